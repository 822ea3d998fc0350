"""Drawing folds, and checking the user's own."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastdr._comparison.samples import Samples
from fastdr._input.validation import check_count
from fastdr._machine.memory import Array

Split = tuple[Array, Array]
# Folds whose test rows do not overlap, so that their predictions can be pooled.
Repeat = list[Split]

MOST_FOLDS = 10
# Below this many samples, the score of a single repeat moves by several points with the seed.
FEW_SAMPLES = 200
REPEATS_FOR_FEW_SAMPLES = 10
# This many test rows fix an accuracy to within 0.007. Testing more makes the cost quadratic.
ENOUGH_TESTS = 20_000
# A class is tested in full up to this size, unless there are too many classes for that.
RARE_CLASS = 5_000


def class_sizes(codes: Array, units: Array) -> Array:
    """How many independent units (samples or groups) hold each class."""
    if units.max() + 1 == len(units):
        return np.bincount(codes)
    n_classes = codes.max() + 1
    return np.bincount(np.unique(units * n_classes + codes) % n_classes)


def fold_count(samples: Samples, cv: Any) -> int:
    codes, units = samples.codes, samples.units
    if cv is None:
        cv = int(np.clip(np.sort(class_sizes(codes, units))[-2], 2, MOST_FOLDS))
    if (cv := check_count(cv, "cv", 2)) > (n_units := units.max() + 1):
        kind = "samples" if n_units == len(codes) else "groups"
        raise ValueError(f"cv={cv} asks for more folds than there are {kind} ({n_units}).")
    return cv


def drawn_folds(
    samples: Samples, n_folds: int, n_repeats: Any, sampled: bool, seed: int
) -> list[Repeat]:
    """Stratified folds. If `sampled`, they test no more rows than are needed."""
    codes, units = samples.codes, samples.units
    if n_repeats is None:
        n_repeats = REPEATS_FOR_FEW_SAMPLES if len(codes) < FEW_SAMPLES else 1
    rng, repeats = np.random.default_rng(seed), []
    for _ in range(check_count(n_repeats, "n_repeats")):
        fold = _dealt(codes, units, n_folds, rng)
        tested = _enough_tests(samples, fold, rng) if sampled else True
        tests = {f: np.flatnonzero((fold == f) & tested) for f in range(n_folds)}
        repeats.append([(np.flatnonzero(fold != f), own) for f, own in tests.items() if len(own)])
    return repeats


def is_sampled(cv: Any, n_rows: int) -> bool:
    return cv is None and n_rows > ENOUGH_TESTS


def _dealt(codes: Array, units: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold. Units are dealt like cards, class by class, so a class may be small.

    A group with several classes counts as the rarest of them.
    """
    strata = np.empty(units.max() + 1, np.min_scalar_type(codes.max()))
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        strata[units[codes == code]] = code
    shuffled = rng.permutation(len(strata))
    fold = np.empty_like(shuffled)
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(fold)) % n_folds
    return fold[units]


def _enough_tests(samples: Samples, fold: Array, rng: np.random.Generator) -> Array:
    """A mask of the rows to test: a random sample of each class, from as few folds as hold it."""
    codes, sizes, n_folds = samples.codes, np.bincount(samples.codes), fold.max() + 1
    least = np.minimum(sizes, min(RARE_CLASS, -(-ENOUGH_TESTS // len(sizes))))
    wanted = np.maximum(least, sizes * ENOUGH_TESTS // len(codes))
    held = np.bincount(fold * len(sizes) + codes, minlength=n_folds * len(sizes))
    held = held.reshape(n_folds, -1).cumsum(axis=0)
    # A fold more is not worth the last few rows of a common class. It is groups, and not their
    # rows, that fix the score, so every group is tested unless there are enough without it.
    last = (held >= np.where(wanted < sizes, 0.99 * wanted, sizes)).all(axis=1).argmax()
    last = max(last, n_folds * ENOUGH_TESTS // (samples.units.max() + 2))
    rows = rng.permutation(samples.by_unit())
    rows, tested = rows[fold[rows] <= last], np.zeros(len(codes), bool)
    for code, count in enumerate(wanted):
        tested[rows[codes[rows] == code][:count]] = True
    return tested


def given_folds(samples: Samples, cv: Any, n_repeats: Any, stated: Array | None) -> list[Repeat]:
    """The folds of a splitter or of (train, test) pairs. `stated` has the user's own groups."""
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"cv must be a count, a splitter or (train, test) pairs, got {cv!r}.")
    n_repeats = 1 if n_repeats is None else check_count(n_repeats, "n_repeats")
    if hasattr(cv, "split"):
        groups = None if stated is None else samples.groups
        data = samples.values, samples.classes[samples.codes], groups
        draws = [cv.split(*data) for _ in range(n_repeats)]
    else:
        draws = [list(cv)] * n_repeats
    repeats = [repeat for pairs in draws for repeat in _as_repeats(pairs, samples.units, stated)]
    if n_repeats > 1:
        tests = [test.tolist() for repeat in repeats for _, test in repeat]
        if tests == tests[: len(tests) // n_repeats] * n_repeats:
            raise ValueError(
                f"n_repeats={n_repeats} would repeat the same folds: "
                "give cv as a count, or list every repeat's folds in it."
            )
    return repeats


def _as_repeats(pairs: Iterable[Any], units: Array, stated: Array | None) -> list[Repeat]:
    """A fold that tests a row for the second time starts the next repeat."""
    repeats: list[Repeat] = []
    tested = np.ones(len(units), bool)
    for number, pair in enumerate(pairs):
        train, test = _checked_split(pair, len(units), stated, f"Fold {number} of cv")
        if tested[test].any():
            repeats.append([])
            tested[:] = False
        # The user could not allow for the groups that were found here. The test rows stay as given.
        repeats[-1].append((train[~np.isin(units[train], units[test])], test))
        tested[test] = True
    if not repeats:
        raise ValueError("cv holds no folds. Was it a generator that is already used up?")
    return repeats


def _checked_split(pair: Any, n_rows: int, units: Array | None, name: str) -> Split:
    try:
        train, test = (np.arange(n_rows)[np.asarray(rows)] for rows in pair)
        if not (train.ndim == test.ndim == 1 and len(train) and len(test)):
            raise ValueError("each must be a list with at least one row")
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a (train, test) pair of row numbers: {error}.") from None
    if np.bincount(test).max() > 1:
        raise ValueError(f"{name} tests a row twice.")
    if np.isin(test, train).any():
        raise ValueError(f"{name} tests a row that it also trains on.")
    if units is not None and np.isin(units[test], units[train]).any():
        raise ValueError(
            f"{name} splits a group between training and test rows: "
            "give cv as a count, or use a splitter that respects groups."
        )
    return train, test
