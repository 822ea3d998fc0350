"""The out-of-fold predictions of every configuration.

One fit per fold and method serves every size, and one ordering of the neighbours every k.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastdr._comparison.features import Fold, Shared, table_neighbors
from fastdr._comparison.folds import Split
from fastdr._comparison.study import Study
from fastdr._linalg.blocks import copied
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory
from fastdr._projection import achlioptas
from fastdr._steps.neighbors import majority_votes


@dataclass
class Outcome:
    """One method in one repeat. Arrays are runs (random matrices) x tested rows x sizes x k."""

    # Class codes, and -1 for a row that only another repeat tests.
    predicted: Array
    # For AUC alone, each class's votes along one more axis. Of two classes, the first will do.
    votes: Array
    # Whether every fold could give that size.
    supported: Array


Outcomes = dict[str, Outcome]


# Hears of each share of the work that is done.
Report = Callable[[float], object]


def search(study: Study, repeats: Iterable[int], report: Report = lambda _: None) -> list[Outcomes]:
    """The outcomes of these repeats."""
    searches = [_RepeatSearch(study, repeat) for repeat in repeats]
    total = sum(one.cost for one in searches)
    with blas_threads(1):
        shared = Shared(study)
        tasks = [task for one in searches for task in one.tasks(shared)]
        shared.map(lambda task: task(lambda cost: report(cost / total)), tasks)
    return [one.outcomes for one in searches]


class _RepeatSearch:
    def __init__(self, study: Study, repeat: int) -> None:
        self.study, self.splits = study, study.repeats[repeat]
        self.seeds = {method: study.matrices(method, repeat) for method in study.sizes}
        self.outcomes = {method: self._blank(method) for method in study.sizes}
        # For progress, a run is taken to cost as much as it has sizes.
        runs = sum(len(self.seeds[method]) * len(sizes) for method, sizes in study.sizes.items())
        self.cost = len(self.splits) * runs

    def _blank(self, method: str) -> Outcome:
        study, n_classes = self.study, len(self.study.classes)
        shape = len(self.seeds[method]), len(study.tested), len(study.sizes[method]), len(study.ks)
        n_counts = (study.scoring == "roc_auc") * (n_classes if n_classes > 2 else 1)
        count = np.prod(shape, dtype=float) * len(study.repeats)
        require_memory(count * (1 + n_counts), f"Keeping the predictions of {method!r}")
        return Outcome(
            copied(np.broadcast_to(np.int8(-1), shape), np.min_scalar_type(-n_classes)),
            np.zeros((*shape, n_counts), np.min_scalar_type(study.ks[-1])),
            np.ones(shape[2], bool),
        )

    def tasks(self, shared: Shared) -> list[Callable[[Report], None]]:
        methods = [method for method, sizes in self.study.sizes.items() if sizes]
        tasks: list[Callable[[Report], None]] = []
        if shared.fixed and "rp" in methods:
            methods.remove("rp")
            splits = [(self.study.in_order(train), test) for train, test in self.splits]
            runs = range(len(self.seeds["rp"]))
            tasks += [partial(self._matrix, shared.X, splits, run) for run in runs]
        if methods:
            tasks += [partial(self._fold, shared, methods, split) for split in self.splits]
        return tasks

    def _matrix(self, X: Array, splits: list[Split], run: int, report: Report) -> None:
        """Where all folds see the same numbers, one projection serves them all."""
        sizes = self.study.sizes["rp"]
        projected = achlioptas.project(X, self.seeds["rp"][run], sizes[-1])
        for train, test in splits:
            table = projected[np.concatenate([train, test])]
            neighbors = table_neighbors(self.study, table, len(train), sizes)
            self._record("rp", run, test, self.study.codes[train][neighbors])
            report(len(sizes))

    def _fold(self, shared: Shared, methods: list[str], split: Split, report: Report) -> None:
        fold = Fold(shared, self.study.in_order(split[0]), split[1])
        for method in methods:
            for run, seed in enumerate(self.seeds[method]):
                self._record(method, run, split[1], fold.codes[fold.neighbors(method, seed)])
                report(len(self.study.sizes[method]))

    def _record(self, method: str, run: int, test: Array, voters: Array) -> None:
        """`voters` has the classes of the neighbours: test rows x supported sizes x k."""
        study, outcome, n_sizes = self.study, self.outcomes[method], voters.shape[1]
        at, ks = (run, study.tested.searchsorted(test), slice(n_sizes)), np.array(study.ks)
        outcome.supported[n_sizes:] = False
        outcome.predicted[at] = majority_votes(voters, ks).transpose(1, 2, 0)
        for code in range(outcome.votes.shape[-1]):
            outcome.votes[..., code][at] = (voters == code).cumsum(axis=2)[..., ks - 1]
