"""The out-of-fold predictions of every cell.

One fit per fold and method serves every size, and one ordering of the neighbours every k.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastdr._comparison.features import Fold, Shared, nested_tables
from fastdr._comparison.folds import Split
from fastdr._comparison.study import Study, parts
from fastdr._linalg.blocks import copied
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory
from fastdr._projection import achlioptas
from fastdr._steps.neighbors import majority_votes, nested_neighbors
from fastdr._steps.scaling import range_scaling, scaled


@dataclass
class Outcome:
    """One method in one repeat. Arrays are runs (random matrices) x samples x sizes x k."""

    # Class codes, and -1 for a sample that was not tested.
    predicted: Array
    # For AUC alone, each class's votes along one more axis. Of two classes, the first will do.
    votes: Array
    # Whether every fold could give that size.
    supported: Array


Outcomes = dict[str, Outcome]


def search(
    study: Study, repeats: Iterable[int], report: Callable[[float], object] = lambda _: None
) -> list[Outcomes]:
    """The outcomes of these repeats. `report` hears of each share of the work that is done."""
    searches = [_RepeatSearch(study, repeat) for repeat in repeats]
    with blas_threads(1):
        shared = Shared(study)
        tasks = [task for one in searches for task in one.tasks(shared)]

        def run(task: Callable[[], None]) -> None:
            task()
            report(1 / len(tasks))

        shared.map(run, tasks)
    return [one.outcomes for one in searches]


class _RepeatSearch:
    def __init__(self, study: Study, repeat: int) -> None:
        self.study, self.splits = study, study.repeats[repeat]
        self.seeds = {method: study.matrices(method, repeat) for method in study.sizes}
        self.outcomes = {method: self._blank(method) for method in study.sizes}

    def _blank(self, method: str) -> Outcome:
        study, n_classes = self.study, len(self.study.classes)
        shape = len(self.seeds[method]), len(study.codes), len(study.sizes[method]), len(study.ks)
        n_counts = (study.scoring == "roc_auc") * (n_classes if n_classes > 2 else 1)
        cells = np.prod(shape, dtype=float) * len(study.repeats)
        require_memory(cells * (1 + n_counts), f"Keeping the predictions of {method!r}")
        return Outcome(
            copied(np.broadcast_to(np.int8(-1), shape), np.min_scalar_type(-n_classes)),
            np.zeros((*shape, n_counts), np.min_scalar_type(study.ks[-1])),
            np.ones(shape[2], bool),
        )

    def tasks(self, shared: Shared) -> list[Callable[[], None]]:
        methods = [method for method, sizes in self.study.sizes.items() if sizes]
        tasks: list[Callable[[], None]] = []
        if shared.fixed and "rp" in methods:
            methods.remove("rp")
            tasks += [partial(self._matrix, shared.X, run) for run in range(len(self.seeds["rp"]))]
        if methods:
            tasks += [partial(self._fold, shared, methods, split) for split in self.splits]
        return tasks

    def _matrix(self, X: Array, run: int) -> None:
        """Where all folds see the same numbers, one projection serves them all."""
        sizes = self.study.sizes["rp"]
        projected = achlioptas.project(X, self.seeds["rp"][run], sizes[-1])
        for split in self.splits:
            neighbors = self._neighbors(projected, np.concatenate(split), len(split[0]), sizes)
            self._record("rp", run, split, 0, neighbors)

    def _fold(self, shared: Shared, methods: list[str], split: Split) -> None:
        study, (train, test) = self.study, split
        if not np.ptp(study.codes[train]):  # Shuffled labels can leave a fold with one class.
            for method in methods:
                self.outcomes[method].predicted[:, test] = study.codes[train[0]]
            return
        fold = Fold(shared, train, test)
        largest: dict[str, int] = {}
        for method in methods:
            for part in parts(method):
                largest[part] = max(largest.get(part, 0), study.sizes[method][-1])
        found = {
            part: fold.features(part, size, 0) for part, size in largest.items() if part != "rp"
        }
        for method in methods:
            sizes = study.sizes[method]
            for run, seed in enumerate(self.seeds[method]):
                if "rp" in parts(method):
                    found["rp"] = fold.features("rp", sizes[-1], seed)
                done = 0
                for table, widths in nested_tables(method, found, sizes, study.rescale):
                    neighbors = self._neighbors(table, None, fold.n_train, widths)
                    self._record(method, run, split, done, neighbors)
                    done += len(widths)
                self.outcomes[method].supported[done:] = False

    def _neighbors(
        self, table: Array, rows: Array | None, n_train: int, widths: Sequence[int]
    ) -> Array:
        """`rows` lists the training rows and then the test rows, unless they come in that order."""
        table = np.ascontiguousarray(table)
        if self.study.rescale:
            rows = np.arange(len(table)) if rows is None else rows
            table = scaled(table, rows, range_scaling(table, rows[:n_train]))
        elif rows is not None:
            table = table[rows]
        # Groups dealt for shuffled labels can leave fewer training rows than k. Then all vote.
        k = min(self.study.ks[-1], n_train)
        return nested_neighbors(table[:n_train], table[n_train:], widths, k)

    def _record(self, method: str, run: int, split: Split, first: int, neighbors: Array) -> None:
        study, outcome, (train, test) = self.study, self.outcomes[method], split
        codes, cells = study.codes[train], (run, test, slice(first, first + neighbors.shape[1]))
        ks = np.minimum(study.ks, neighbors.shape[2])
        outcome.predicted[cells] = majority_votes(codes[neighbors], len(study.classes), ks)
        for code in range(outcome.votes.shape[-1]):
            votes = (codes[neighbors] == code).cumsum(axis=2)
            outcome.votes[..., code][cells] = votes[..., ks - 1]
