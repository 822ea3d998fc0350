"""Distances by direct differences in float64.

Every search measures in one order, so a distance has the same bits whichever route, batch or thread
asked for it. Within each block of BLOCK columns, column c joins partial sum c % 8, and the partial
sums are added as ((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7)). Blocks are added in turn. A pair whose
squares leave the range of float64 is summed again at another scale, so no pair affects another.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import MEASURED_PAIRS

# COSINE takes rows from `unit_rows`, for which it is half the squared Euclidean distance.
EUCLIDEAN, MANHATTAN, COSINE = range(3)
# The sum that EUCLIDEAN and COSINE are made from.
SQUARES = 4

# These two fix the order of the additions, and so the last bit of every distance.
PARTIAL_SUMS, BLOCK = 8, 256
# A sum of squares outside this range may have overflowed, or lost digits to underflow.
SMALLEST_SUM, LARGEST_SUM = 1e-280, 1e300
_RESCALING = 2.0**600


@inline
def add_gaps(sums: Any, x: Any, y: Any, metric: int) -> Any:
    """Add the gaps between `x[i]` and `y[j]` to row `j * len(x) + i`."""
    if metric & MANHATTAN:
        # `metric` is a 1 that LLVM cannot fold away, so the sum runs on the idle multipliers.
        return vec.outer_magnitudes(sums, x, y, metric)
    return vec.outer_squares(sums, x, y)


@inline
def finish(totals: Any, metric: int) -> Any:
    if metric == EUCLIDEAN:
        return vec.sqrt(totals)
    if metric == COSINE:
        return vec.where(totals == totals, vec.minimum(totals * 0.5, 2.0), 1.0)
    return totals


@inline
def measure(X: Array, points: Any, Q: Array, queries: Any, metric: int) -> Any:
    """The distances between the rows at two tuples of offsets. Columns lie across the lanes."""
    width = X.shape[1]
    totals, zero = vec.zeros(np.float64, MEASURED_PAIRS, 1), vec.zeros(np.float64, PARTIAL_SUMS, 1)
    for block in range(0, width, BLOCK):
        whole = min(block + BLOCK, width - width % PARTIAL_SUMS)
        sums = vec.zeros(totals, PARTIAL_SUMS, MEASURED_PAIRS)
        for column in range(block, whole, PARTIAL_SUMS):
            x = vec.load(X, vec.offsets(points, column), PARTIAL_SUMS)
            q = vec.load(Q, vec.offsets(queries, column), PARTIAL_SUMS)
            sums = add_gaps(sums, vec.cast(x, sums) - vec.cast(q, sums), zero, metric)
        if whole < min(block + BLOCK, width):
            x = vec.load_first(X, vec.offsets(points, whole), PARTIAL_SUMS, width - whole)
            q = vec.load_first(Q, vec.offsets(queries, whole), PARTIAL_SUMS, width - whole)
            sums = add_gaps(sums, vec.cast(x, sums) - vec.cast(q, sums), zero, metric)
        totals += vec.row_sums(sums)
    distances = finish(totals, metric)
    if _may_leave_range(X, Q, metric):
        huge = vec.bits(totals > LARGEST_SUM)
        extreme = huge | vec.bits(totals < SMALLEST_SUM)
        while extreme:
            pair = vec.lowest_bit(extreme)
            is_huge = huge >> pair & 1 != 0
            distance = rescaled(X, points[pair], Q, queries[pair % len(queries)], is_huge)
            distances = vec.where(vec.iota(np.int64, MEASURED_PAIRS) == pair, distance, distances)
            extreme &= extreme - 1
    return distances


@inline
def finish_pair(total: float, X: Array, point: int, Q: Array, query: int, metric: int) -> float:
    """What `measure` makes of this sum over the rows with these numbers."""
    if _may_leave_range(X, Q, metric) and (total < SMALLEST_SUM or total > LARGEST_SUM):
        return rescaled(X, point * X.shape[1], Q, query * X.shape[1], total > 1)
    return vec.total(finish(vec.splat(total, 1), metric))


@inline
def _may_leave_range(X: Array, Q: Array, metric: int) -> bool:
    """The squares of float32 gaps are always within the range of float64."""
    return metric == EUCLIDEAN and X.itemsize + Q.itemsize > 8


@kernel
def rescaled(X: Array, point: int, Q: Array, query: int, is_huge: bool) -> float:
    """A Euclidean distance, summed from gaps that a power of two has brought into range."""
    width, sums = X.shape[1], vec.zeros(np.float64, PARTIAL_SUMS, 1)
    factor = 1 / _RESCALING if is_huge else _RESCALING
    for column in range(0, width, PARTIAL_SUMS):
        x = vec.load_first(X, point + column, PARTIAL_SUMS, width - column)
        q = vec.load_first(Q, query + column, PARTIAL_SUMS, width - column)
        gaps = (vec.cast(x, sums) - vec.cast(q, sums)) * factor
        sums = vec.fma(gaps, gaps, sums)
    return np.sqrt(vec.total(sums)) / factor


@kernel
def mend_extremes(X: Array, Q: Array, out: Array, start: int, stop: int) -> None:
    """Measure again wherever these queries' Euclidean distances in `out` are out of range."""
    width = X.shape[1]
    for query in range(start, stop):
        row = out[query]
        for point in range(len(X)):
            if not SMALLEST_SUM <= row[point] ** 2 <= LARGEST_SUM:
                row[point] = rescaled(X, point * width, Q, query * width, row[point] > 1)


@kernel
def has_tiny_values(values: Array) -> bool:
    """Whether a flat array holds a number so near 0 that its gap to another may underflow."""
    lanes, found = vec.lanes(values, 2), 0
    for at in range(0, len(values), lanes):
        sizes = abs(vec.load_first(values, at, lanes, len(values) - at))
        found |= vec.bits((sizes > 0) & (sizes < 1e-120))
    return found != 0


@inline
def measure_run(X: Array, first: int, stop: int, Q: Array, query: int, metric: int) -> Any:
    """One query against MEASURED_PAIRS consecutive points. Those from `stop` on repeat the last."""
    width = X.shape[1]
    points = vec.clamped(vec.strided(first * width, width, MEASURED_PAIRS), (stop - 1) * width)
    return measure(X, points, Q, (query * width,), metric)


@kernel
def unit_rows(X: Array, out: Array, centre: bool, start: int, stop: int) -> None:
    """Scale rows to length 1. One with no direction becomes NaN, at distance 1 from all others."""
    width = X.shape[1]
    lanes = vec.lanes(np.float64, 2)
    lane = vec.iota(np.int64, lanes)
    for row in range(start, stop):
        base, end = row * width, (row + 1) * width
        factor = 1.0
        while True:  # A row near either end of the range of float64 is read again, rescaled.
            # Moving the first value to 0 makes a constant row exactly 0, and keeps the mean exact.
            origin = X[row, 0] * factor if centre else 0.0
            sums = top = squares = vec.zeros(np.float64, lanes, 1)
            for at in range(base, end, lanes):
                values = vec.cast(vec.load_first(X, at, lanes, end - at), np.float64) * factor
                values = vec.where(lane < end - at, values - origin, 0.0)
                sums, top = sums + values, vec.maximum(top, abs(values))
                vec.store_first(out, at, values, end - at)
            largest = vec.largest(top)
            if 1e-280 < largest < 1e280 or not largest or factor != 1:
                break
            factor = 1 / _RESCALING if largest > 1 else _RESCALING
        mean = vec.total(sums) / width if centre else 0.0
        scale = 1 / largest  # Keeps the squares in range.
        for at in range(base, end, lanes):
            values = (vec.load_first(out, at, lanes, end - at) - mean) * scale
            values = vec.where(lane < end - at, values, 0.0)
            squares = vec.fma(values, values, squares)
        inverse = 1 / np.sqrt(vec.total(squares))
        for at in range(base, end, lanes):
            values = (vec.load_first(out, at, lanes, end - at) - mean) * scale * inverse
            vec.store_first(out, at, values, end - at)
