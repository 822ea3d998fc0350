"""What a comparison is asked to do, checked and filled in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from fastdr._comparison.folds import Repeat
from fastdr._comparison.samples import Samples
from fastdr._input.validation import check_count
from fastdr._machine.memory import Array
from fastdr._steps.encoding import sources
from fastdr._steps.order import training_order

METHODS = ("raw", "pca", "pls", "ig", "rp", "parametric", "nonparametric")
NEIGHBORS = (1, 3, 5, 7, 9)
# Methods that build components peak early; those that pick or mix features need many more.
FEW_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30)
MANY_SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)

# Apart from the folds, each use of the seed has its own stream.
MATRICES, PERMUTATIONS, BOOTSTRAP, UNSTRATIFIED = 1, 2, 3, 4


@dataclass
class Study(Samples):
    """The samples and the search. Results pickle these fields, so they are plain values."""

    # Which features are corrected for sequencing depth, if any.
    genes: Array | None
    log: bool
    standardize: bool | str
    rescale: bool
    scoring: str
    rp_runs: int
    seed: int
    # The number of folds, or None if they were given.
    cv: int | None
    repeats: list[Repeat]
    # The rows that any fold tests, in ascending order. Predictions are kept for these alone.
    tested: Array
    # Whether they are a sample of each class, whose scores are weighted back to the class's size.
    sampled: bool
    sizes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    ks: tuple[int, ...] = ()

    @property
    def normalize(self) -> bool:
        return self.genes is not None

    @property
    def width(self) -> int:
        """The number of features, once binarised."""
        return len(sources(self.values.shape[1], self.levels))

    def matrices(self, method: str, repeat: int) -> list[int]:
        """The seeds of this repeat's share of the random matrices; one run if there are none."""
        if "rp" not in parts(method):
            return [0]
        seeds = np.random.SeedSequence([self.seed, MATRICES]).generate_state(self.rp_runs)
        return seeds[repeat % self.rp_runs :: len(self.repeats)].tolist()

    def in_order(self, train: Array) -> Array:
        """Training rows, in the order in which a pipeline would learn them."""
        if self.ranks is None:
            return train
        return train[training_order(self.ranks[train], self.codes[train])]


def tested_rows(repeats: list[Repeat]) -> Array:
    rows = np.concatenate([test for repeat in repeats for _, test in repeat])
    return np.flatnonzero(np.bincount(rows))  # np.unique takes many times as long.


def parts(method: str) -> list[str]:
    return method.split("+")


def choose_sizes(methods: Any, n_components: Any, width: int) -> dict[str, tuple[int, ...]]:
    """Each method's ascending sizes, up to the number of features."""
    names = [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else methods
    names = list(dict.fromkeys(map(_checked_method, names)))
    if not names:
        raise ValueError("methods is empty.")
    if not isinstance(n_components, Mapping):
        given = None if n_components is None else _counts(n_components, "n_components")
        n_components = dict.fromkeys(names, given)
    asked = {_checked_method(method): sizes for method, sizes in n_components.items()}

    def grid(method: str) -> tuple[int, ...]:
        if method == "raw":
            return (width,)
        if asked.get(method) is not None:
            return _counts(asked[method], "n_components")
        many = width > FEW_SIZES[-1] and set(parts(method)) <= {"raw", "ig", "rp"}
        return MANY_SIZES if many else FEW_SIZES

    return {method: tuple(size for size in grid(method) if size <= width) for method in names}


def _checked_method(method: Any) -> str:
    names = parts(method) if isinstance(method, str) else [method]
    if not all(name in METHODS for name in names) or len(set(names)) < len(names):
        raise ValueError(
            f"Unknown method {method!r}: choose from {', '.join(METHODS)}, "
            "or join different ones as in 'raw+pca'."
        )
    return str(method)


def _counts(values: Any, name: str) -> tuple[int, ...]:
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not (counts := sorted({check_count(value, name) for value in listed})):
        raise ValueError(f"{name} is empty.")
    return tuple(counts)


def choose_neighbors(n_neighbors: Any, study: Study) -> tuple[int, ...]:
    trains = [train for repeat in study.repeats for train, _ in repeat]
    if n_neighbors is None:
        runner_up = min(np.sort(np.bincount(study.codes[train]))[-2] for train in trains)
        return tuple(k for k in NEIGHBORS if k // 2 < runner_up)
    ks, n_train = _counts(n_neighbors, "n_neighbors"), min(map(len, trains))
    if ks[-1] > n_train:
        raise ValueError(f"n_neighbors={ks[-1]} exceeds the {n_train} training rows of some fold.")
    return ks


def as_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    if random_state is None:
        return as_seed(np.random.default_rng())
    if not isinstance(random_state, Integral):
        raise ValueError(f"random_state must be an integer, a generator or None: {random_state!r}.")
    return check_count(random_state, "random_state", 0)
