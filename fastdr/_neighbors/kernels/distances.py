"""Distances by direct differences in float64.

Every search measures in one order, so a distance has the same bits whichever route, batch or thread
asked for it. Within each block of BLOCK columns, column c joins partial sum c % LANES, and the
partial sums are added as ((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7)). Blocks are added in turn.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# COSINE takes rows from `unit_rows`, for which it is half the squared Euclidean distance.
EUCLIDEAN, MANHATTAN, COSINE = range(3)
# The sum that EUCLIDEAN and COSINE are made from.
SQUARES = 4

LANES, BLOCK = 8, 256
# Pairs measured together: enough to hide the additions' latency, few enough for the registers.
PAIRS = 8 if VECTOR_BYTES == 64 else 4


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
    totals, zero = vec.zeros(np.float64, PAIRS, 1), vec.zeros(np.float64, LANES, 1)
    for block in range(0, width, BLOCK):
        whole = min(block + BLOCK, width - width % LANES)
        sums = vec.zeros(totals, LANES, PAIRS)
        for column in range(block, whole, LANES):
            x = vec.load(X, vec.offsets(points, column), LANES)
            q = vec.load(Q, vec.offsets(queries, column), LANES)
            sums = add_gaps(sums, vec.cast(x, sums) - vec.cast(q, sums), zero, metric)
        if whole < min(block + BLOCK, width):
            x = vec.load_first(X, vec.offsets(points, whole), LANES, width - whole)
            q = vec.load_first(Q, vec.offsets(queries, whole), LANES, width - whole)
            sums = add_gaps(sums, vec.cast(x, sums) - vec.cast(q, sums), zero, metric)
        totals += vec.row_sums(sums)
    return finish(totals, metric)


@inline
def measure_run(X: Array, first: int, stop: int, Q: Array, query: int, metric: int) -> Any:
    """One query against PAIRS consecutive points. Those from `stop` on repeat the last."""
    width = X.shape[1]
    points = vec.clamped(vec.strided(first * width, width, PAIRS), (stop - 1) * width)
    return measure(X, points, Q, (query * width,), metric)


@kernel
def unit_rows(X: Array, out: Array, centre: bool, start: int, stop: int) -> None:
    """Scale rows to length 1. One with no direction becomes NaN, at distance 1 from all others."""
    width = X.shape[1]
    lanes = vec.lanes(np.float64, 2)
    lane = vec.iota(np.int64, lanes)
    for row in range(start, stop):
        base, end = row * width, (row + 1) * width
        # Moving the first value to 0 makes a constant row exactly 0, and spares the mean's digits.
        origin = np.float64(X[row, 0]) if centre else 0.0
        sums = top = squares = vec.zeros(np.float64, lanes, 1)
        for at in range(base, end, lanes):
            values = vec.cast(vec.load_first(X, at, lanes, end - at), np.float64) - origin
            values = vec.where(lane < end - at, values, 0.0)
            sums, top = sums + values, vec.maximum(top, abs(values))
            vec.store_first(out, at, values, end - at)
        mean = vec.total(sums) / width if centre else 0.0
        scale = 1 / max(vec.largest(top), 1e-300)  # Keeps the squares in range.
        for at in range(base, end, lanes):
            values = (vec.load_first(out, at, lanes, end - at) - mean) * scale
            values = vec.where(lane < end - at, values, 0.0)
            squares = vec.fma(values, values, squares)
        inverse = 1 / np.sqrt(vec.total(squares))
        for at in range(base, end, lanes):
            values = (vec.load_first(out, at, lanes, end - at) - mean) * scale * inverse
            vec.store_first(out, at, values, end - at)
