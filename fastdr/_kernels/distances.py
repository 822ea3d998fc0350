"""Distances by direct differences in float64.

Every route gets its final distances from `measure`, which always sums in the same order. So a
distance has the same bits whichever route, batch or thread asked for it.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# COSINE takes rows from `unit_rows`, for which it is half the squared Euclidean distance.
EUCLIDEAN, MANHATTAN, COSINE = range(3)

# Column c is summed in lane c % LANES, on every CPU.
LANES = 8
# Pairs measured together: enough to hide the additions' latency, few enough for the registers.
PAIRS = 8 if VECTOR_BYTES == 64 else 4
# A 4 x 4 tile loads each value once for four pairs, but only AVX-512 has room for its sums.
SIDE = 4 if VECTOR_BYTES == 64 else 2
SQUARE = SIDE * SIDE
# A run of points this large stays in the L2 cache while the queries pass over it.
_RUN_BYTES = 1 << 18


@inline
def add_gaps(sums: Any, gaps: Any, metric: int) -> Any:
    if metric & MANHATTAN:
        # `metric` is a 1 that LLVM cannot fold away, so the sum runs on the idle multipliers.
        return vec.fma(abs(gaps), metric, sums)
    return vec.fma(gaps, gaps, sums)


@inline
def finish(sums: Any, metric: int) -> Any:
    """A lane of distance for each row of partial sums."""
    totals = vec.row_sums(sums)
    if metric == EUCLIDEAN:
        return vec.sqrt(totals)
    if metric == COSINE:
        return vec.where(totals == totals, vec.minimum(totals * 0.5, 2.0), 1.0)
    return totals


@inline
def measure(X: Array, points: Any, Q: Array, queries: Any, pairs: int, metric: int) -> Any:
    """The distances between the rows that start at two tuples of offsets, pair by pair."""
    width = X.shape[1]
    whole = width - width % LANES
    sums = vec.zeros(np.float64, LANES, pairs)
    for column in range(0, whole, LANES):
        x = vec.load(X, vec.offsets(points, column), LANES)
        q = vec.load(Q, vec.offsets(queries, column), LANES)
        sums = add_gaps(sums, vec.cast(x, np.float64) - vec.cast(q, np.float64), metric)
    if whole < width:
        x = vec.load_first(X, vec.offsets(points, whole), LANES, width - whole)
        q = vec.load_first(Q, vec.offsets(queries, whole), LANES, width - whole)
        sums = add_gaps(sums, vec.cast(x, np.float64) - vec.cast(q, np.float64), metric)
    return finish(sums, metric)


@inline
def _run(first: int, stop: int, width: int, count: int) -> Any:
    """The offsets of `count` consecutive rows. Those from `stop` on repeat the last row."""
    return vec.clamped(vec.strided(first * width, width, count), (stop - 1) * width)


@inline
def measure_run(X: Array, first: int, stop: int, Q: Array, query: int, metric: int) -> Any:
    """One query against PAIRS consecutive points, as far as `stop`."""
    width = X.shape[1]
    return measure(X, _run(first, stop, width, PAIRS), Q, (query * width,), PAIRS, metric)


@kernel
def distance_block(
    X: Array, first: int, stop: int, Q: Array, out: Array, column: int, metric: int
) -> None:
    """Fill `out`, from `column` on, with the distances from each query to `X[first:stop]`."""
    width, stride = X.shape[1], out.shape[1]
    tiled = len(Q) - len(Q) % SIDE
    run_length = (1 + _RUN_BYTES // (PAIRS * width * X.itemsize)) * PAIRS
    for begin in range(first, stop, run_length):
        end = min(stop, begin + run_length)
        for query in range(0, tiled, SIDE):
            queries = vec.repeat(vec.strided(query * width, width, SIDE), SIDE, 1)
            for point in range(begin, end, SIDE):
                points = vec.repeat(_run(point, end, width, SIDE), 1, SIDE)
                tile = vec.as_rows(measure(X, points, Q, queries, SQUARE, metric), SIDE)
                at = vec.strided(query * stride + column + point - first, stride, SIDE)
                vec.store_first(out, at, vec.cast(tile, out), end - point)
        for query in range(tiled, len(Q)):
            for point in range(begin, end, PAIRS):
                run = vec.cast(measure_run(X, point, end, Q, query, metric), out)
                vec.store_first(out, query * stride + column + point - first, run, end - point)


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
