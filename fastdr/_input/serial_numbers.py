"""Telling whole numbers that were dealt out from those that were measured, by their values alone.

Measurements collide by chance, leave gaps and come in no order. Serial numbers count on from row to
row, or fill their range without a tie. Patients' numbers repeat, but more evenly than chance would
have it, or in order. A table of counts has thousands of candidates, so a few rows are probed first.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastdr._input.categories import FEW_VALUES
from fastdr._machine.memory import Array

# A subject is taken to give no more samples than this on average, unless the heading names one.
_MOST_REPEATS = 10
# Numbers must be about this many times too tidy for chance, for each column looked at.
_ODDS = 400
# Hospital numbers have six digits or more, which few measurements reach.
_LONG_NUMBER = 100_000
# Numbering may start again at each class or site, so only this share of its steps must agree.
_MOST_STEPS = 0.9


class Identifier(NamedTuple):
    reason: str
    groups: bool  # Rows that share a value belong in one fold.


def are_whole(values: Array) -> Any:
    return ~((values < 0) | (values > np.floor(values)) | np.isinf(values)).any(axis=0)


def whole_values(numbers: Any, j: int) -> Array:
    """A column without its missing values if it is all whole numbers, else nothing."""
    values = numbers[:, j]
    return values[~np.isnan(values)] if are_whole(values) else values[:0]


def serial_numbers(
    numbers: Any,
    columns: list[int],
    probe: Array,
    is_measured: Callable[[int], Any],
    has_header: bool,
) -> dict[int, Identifier]:
    """Those of these columns that were dealt out. `probe` holds some of their rows, in order."""
    (n_rows, n_columns), positions = numbers.shape, np.asarray(columns)
    ordered = np.sort(probe, axis=0)
    spans = np.fmax.reduce(ordered) - ordered[0]
    gaps = np.diff(ordered, axis=0)
    is_varied = (3 * (gaps > 0).sum(axis=0) >= len(gaps)) & (2 * _MOST_REPEATS * spans >= n_rows)
    is_dense = 2 * (gaps * len(probe) <= 4 * n_rows).sum(axis=0) >= len(gaps)
    is_in_order = is_varied & _is_in_order(probe)
    is_long = ordered[len(probe) // 4] >= _LONG_NUMBER
    is_long &= is_long.sum() <= 2
    is_time_course = 2 * is_in_order.sum() > max(n_columns, 2)
    # Among many counts, one may well be the one that the table was sorted by.
    is_crowded = is_time_course or 4 * (is_varied.sum() - 1) > max(n_columns, FEW_VALUES)
    least_odds = math.log(_ODDS * max(is_varied.sum(), 1))

    candidates = _without_chance_ties(numbers, positions[is_varied & is_dense].tolist())
    found = {}
    for j in sorted({*candidates, *positions[is_in_order | is_long].tolist()}):
        values = whole_values(numbers, j)
        distinct, repeats = np.unique(values, return_counts=True)
        if len(distinct) < FEW_VALUES or 2 * len(values) < n_rows:
            continue
        if _are_dates(distinct):
            found[j] = Identifier("dates", False)
        elif is_measured(j) or repeats.mean() > _MOST_REPEATS:
            continue
        elif repeats.max() == 1:
            counts_on = not is_time_course and _counts_on(values, np.median(np.diff(values)))
            if counts_on or _number_samples(values, distinct, least_odds, is_crowded):
                found[j] = Identifier("serial numbers", False)
        elif _number_subjects(values, distinct, repeats, least_odds, j in positions[is_long]):
            found[j] = Identifier("an identifier: numbers that a few samples share", True)
    if len(found) > max(2, n_columns / 2):  # The features are ranks.
        return {}
    if not has_header and columns[0] == 0 and is_long[0] and is_varied.sum() == 1:
        values = whole_values(numbers, 0)
        if (n_values := len(np.unique(values))) >= 0.8 * n_rows:
            reason = "an identifier: long whole numbers that seldom repeat"
            found.setdefault(0, Identifier(reason, n_values < len(values)))
    return found


def _is_in_order(values: Array) -> Any:
    """Whether each column rises, or falls, at nearly every step at which it changes."""
    steps = np.diff(values, axis=0)
    up, down = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    return np.maximum(up, down) >= _MOST_STEPS * (up + down)


def _counts_on(values: Array, step: Any) -> Any:
    return (values[1:] - values[:-1] == step).mean(axis=0) >= _MOST_STEPS


def _are_dates(distinct: Array) -> bool:
    """Whether all are like 20240131."""
    if not 1900_00_00 < distinct[0] < distinct[-1] < 2100_00_00:
        return False
    months, days = np.divmod(distinct % 1_00_00, 100)
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def _are_rounded(distinct: Array) -> bool:
    """Whether all are multiples of one number, as doses of 0, 5, 10 are."""
    return bool(np.gcd.reduce(np.fmod(distinct, 2.0**62).astype(np.int64)) > 1)


def _without_chance_ties(numbers: Any, columns: list[int]) -> list[int]:
    """Of many columns, those that count on, or whose values all occur about equally often."""
    if len(columns) <= 5 * FEW_VALUES:
        return columns
    kept: list[int] = []
    step = max(1, 2**18 // numbers.shape[0])
    for start in range(0, len(columns), step):
        block = numbers[:, columns[start : start + step]]
        ordered = np.sort(block, axis=0)
        is_tie = ordered[1:] == ordered[:-1]
        first_run, n_ties = 1 + is_tie.argmin(axis=0), is_tie.sum(axis=0)
        is_even = n_ties * first_run == len(block) * (first_run - 1)
        kept += np.asarray(columns[start : start + step])[is_even | _counts_on(block, 1)].tolist()
    return kept


def _odds_of_a_tie(distinct: Array) -> float:
    """The log odds against so many measurements from so short a range having no tie."""
    n_values, gaps = len(distinct), np.sort(np.diff(distinct))
    # The widest gaps do not count, as numbering may jump from one site or class to the next.
    span = n_values * gaps[: math.ceil(0.8 * len(gaps))].mean()
    return float(-np.log1p(-np.arange(n_values) / span).sum())


def _number_samples(values: Array, distinct: Array, least_odds: float, is_crowded: bool) -> bool:
    """Whether numbers that never repeat are serial numbers."""
    odds = _odds_of_a_tie(distinct)
    # Numbering starts at 1 or in the hundreds. Ages start in between, so must be all but gapless.
    may_be_ages = 1 < distinct[0] < 100
    if _is_in_order(values):
        return odds > (math.log(_ODDS) if is_crowded else 3 if may_be_ages else 0)
    return odds > least_odds and not (may_be_ages and np.quantile(np.diff(distinct), 0.8) > 1)


def _number_subjects(
    values: Array, distinct: Array, repeats: Array, least_odds: float, is_long: bool
) -> bool:
    """Whether numbers that repeat are those of patients, or start again within each class."""
    if len(distinct) <= FEW_VALUES or _are_rounded(distinct):
        return False
    first, is_in_order = distinct[0], _is_in_order(values)
    if _counts_on(values, 1) or _counts_on(values, -1):
        return True
    n_ties = len(values) - len(distinct)
    if is_in_order and _odds_of_a_tie(distinct) > least_odds + 4 * n_ties:  # A few were retested.
        return True
    if distinct[-1] - first < len(distinct):  # There is no gap.
        is_tidy = is_in_order or first > 1000 or are_too_even(repeats, least_odds)
        if not np.ptp(repeats) or (first % 100 <= 1 and is_tidy):
            return True
    # Numbers of four digits or more seldom tie by chance, unless they are years.
    is_large = first >= 1000 and not 1900 <= first < distinct[-1] < 2100
    return bool((is_long or (is_large and is_in_order)) and 3 * (repeats > 1).sum() > len(repeats))


def are_too_even(repeats: Array, least_odds: float = math.log(_ODDS)) -> bool:
    """Whether even equally likely values would seldom all occur this nearly equally often."""
    if (mean := float(repeats.mean())) > _MOST_REPEATS or repeats.max() > 4 * mean:
        return False
    sizes = range(repeats.min(), repeats.max() + 1)
    chance = sum(math.exp(-mean) * mean**size / math.factorial(size) for size in sizes)  # Poisson.
    return -len(repeats) * math.log(chance) > least_odds
