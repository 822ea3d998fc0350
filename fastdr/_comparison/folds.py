"""Drawing folds, checking the user's own, and shuffling labels."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from fastdr._input.validation import check_count
from fastdr._machine.memory import Array

Split = tuple[Array, Array]
# Folds whose test rows do not overlap, so that their predictions can be pooled.
Repeat = list[Split]

MOST_FOLDS = 10
# Below this many samples, the score of a single repeat moves by several points with the seed.
FEW_SAMPLES = 200
REPEATS_FOR_FEW_SAMPLES = 10


def class_sizes(codes: Array, units: Array) -> Array:
    """How many independent units (samples or groups) hold each class."""
    n_classes = codes.max() + 1
    return np.bincount(np.unique(units * n_classes + codes) % n_classes)


def fold_plan(cv: Any, n_repeats: Any, codes: Array, units: Array) -> tuple[Any, int]:
    """`cv` as a count, a splitter or a list of pairs, and how often to apply it."""
    if cv is None:
        cv = int(np.clip(np.sort(class_sizes(codes, units))[-2], 2, MOST_FOLDS))
    if isinstance(cv, Integral):
        cv, n_units = check_count(cv, "cv", 2), units.max() + 1
        if cv > n_units:
            kind = "samples" if n_units == len(codes) else "groups"
            raise ValueError(f"cv={cv} asks for more folds than there are {kind} ({n_units}).")
    elif isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"cv must be a count, a splitter or (train, test) pairs, got {cv!r}.")
    elif not hasattr(cv, "split"):
        cv = list(cv)
    if n_repeats is None:
        few = isinstance(cv, int) and len(codes) < FEW_SAMPLES
        return cv, REPEATS_FOR_FEW_SAMPLES if few else 1
    return cv, check_count(n_repeats, "n_repeats")


def dealt_folds(codes: Array, units: Array, n_folds: int, rng: np.random.Generator) -> Repeat:
    """Deal the shuffled units like cards, class by class, so a class may be smaller than n_folds.

    A group with several classes counts as the rarest of them.
    """
    strata = np.empty(units.max() + 1, np.intp)
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        strata[units[codes == code]] = code
    shuffled = rng.permutation(len(strata))
    fold = np.empty_like(strata)
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(fold)) % n_folds
    fold = fold[units]
    return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(n_folds)]


def given_folds(pairs: Iterable[Any], units: Array) -> list[Repeat]:
    """The user's folds. A new repeat starts wherever a row is tested again."""
    repeats: list[Repeat] = []
    tested = np.ones(len(units), bool)
    for number, pair in enumerate(pairs):
        train, test = _checked_split(pair, units, f"Fold {number} of cv")
        if tested[test].any():
            repeats.append([])
            tested[:] = False
        repeats[-1].append((train, test))
        tested[test] = True
    if not repeats:
        raise ValueError("cv holds no folds. Was it a generator that is already used up?")
    return repeats


def _checked_split(pair: Any, units: Array, name: str) -> Split:
    try:
        train, test = (np.arange(len(units))[np.asarray(rows)] for rows in pair)
        if not (train.ndim == test.ndim == 1 and len(train) and len(test)):
            raise ValueError("each must be a list with at least one row")
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a (train, test) pair of row numbers: {error}.") from None
    if len(np.unique(test)) < len(test):
        raise ValueError(f"{name} tests a row twice.")
    if np.isin(test, train).any():
        raise ValueError(f"{name} tests a row that it also trains on.")
    if np.isin(units[test], units[train]).any():
        raise ValueError(
            f"{name} splits a group between training and test rows: "
            "give cv as a count, or use a splitter that respects groups."
        )
    return train, test


def shuffled_labels(codes: Array, units: Array, rng: np.random.Generator) -> Array:
    """Groups of one class swap labels as wholes; mixed groups shuffle theirs within."""
    by_unit = np.argsort(units, kind="stable")
    shuffled = np.empty_like(codes)
    shuffled[by_unit] = codes[np.lexsort((rng.random(len(codes)), units))]
    label = np.empty(units.max() + 1, codes.dtype)
    label[units] = codes
    pure = np.bincount(units, codes != label[units]) == 0
    label[pure] = rng.permutation(label[pure])
    return np.where(pure[units], label[units], shuffled)
