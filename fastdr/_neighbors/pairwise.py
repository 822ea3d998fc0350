"""The full matrix of distances."""

from functools import reduce

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._linalg.dense_products import DenseLines
from fastdr._linalg.kernels.transpose import SIDE, transpose
from fastdr._machine.memory import Array, frozen, require_memory
from fastdr._machine.threads import accumulate, map_tasks, thread_count
from fastdr._neighbors.distances import (
    DOUBLE,
    Metric,
    direct_seconds,
    fill_distances,
    summed,
)
from fastdr._neighbors.kernels.distance_tiles import QUERIES_PER_PANEL
from fastdr._neighbors.kernels.distances import BLOCK, COSINE, EUCLIDEAN

# Narrower rows are measured again sooner than a distance is written down a column, and smaller
# jobs (rows times rows times width) sooner than they are cut into strips.
_MIRRORED_WIDTH, _MIRRORED_STEPS = 32, 8_000_000
# Swapping the tables costs a copy, which this many rows repay when so few would fill the lanes.
_SWAPPED_ROWS, _FEW_POINTS = 400, 16
# Touching fresh memory is slow, and keeps Ctrl-C waiting, so a block spans few rows of the result.
_FRESH_BYTES, _LEAST_ROWS = 1 << 27, 256
# A copy of this many values stays in the cache.
_COPIED_CELLS = 1 << 17


def pairwise(X: Array, Y: Array, metric: str, largest: float) -> Array:
    """The distance from each row of X to each row of Y. `largest` is their largest magnitude."""
    dtype = X.dtype if X.itemsize > Y.itemsize else Y.dtype
    require_memory(len(X) * len(Y) * dtype.itemsize, f"A {len(X):,} x {len(Y):,} distance matrix")
    if len(Y) < _FEW_POINTS and len(X) > _SWAPPED_ROWS:
        return np.ascontiguousarray(pairwise(Y, X, metric, largest).T)
    measured, out = Metric(metric, X.shape[1], largest), np.empty((len(X), len(Y)), dtype)
    long_rows = X.shape[1] > 4 * max(len(X), len(Y), BLOCK)
    if long_rows and X is Y and _packing_pays(X, measured):
        zeros, ones = frozen(np.zeros(X.shape[1])), frozen(np.ones(X.shape[1]))
        np.sqrt(DenseLines(X, zeros, ones, columns=False).square(gaps=True), out=out)
    elif long_rows and _splitting_pays(X, Y, measured):
        out[:] = _by_columns(X, Y, measured)
    else:
        _fill(X, Y, measured, measured.code, out)
    return measured.from_kernel(out)


def _packing_pays(X: Array, measured: Metric) -> bool:
    """A matrix product's panels read any layout in place, and reuse it best."""
    unsuited = not X.flags.c_contiguous or X.nbytes > BLOCK_BYTES
    return unsuited and measured.code == EUCLIDEAN and not measured.exponent


def _splitting_pays(X: Array, Y: Array, measured: Metric) -> bool:
    to_copy = sum(table.nbytes for table in (X, Y) if not table.flags.c_contiguous)
    sums_fit = 8 * len(X) * len(Y) * thread_count() <= BLOCK_BYTES
    return to_copy > BLOCK_BYTES // 2 and sums_fit and measured.code != COSINE


def _by_columns(X: Array, Y: Array, measured: Metric) -> Array:
    """Threads share the columns, so that each value is copied once, and into the cache."""
    shape, width = (len(X), len(Y)), X.shape[1]
    step = BLOCK * -(-max(*shape, _COPIED_CELLS // max(shape)) // BLOCK)

    def add(totals: Array, start: int, stop: int) -> None:
        part = np.empty(shape)
        for left in range(start, stop, step):
            queries = X[:, left : min(stop, left + step)]
            points = queries if X is Y else Y[:, left : min(stop, left + step)]
            _fill(queries, points, measured, summed(measured.code), part)
            totals += part

    seconds = len(Y) * direct_seconds(width, len(X))
    totals = reduce(np.add, accumulate(add, lambda: np.zeros(shape), width, seconds, BLOCK))
    return np.sqrt(totals) if measured.code == EUCLIDEAN else totals


def _fill(X: Array, Y: Array, measured: Metric, metric: int, out: Array) -> None:
    mirrored = X is Y and X.shape[1] >= _MIRRORED_WIDTH and X.size * len(X) > _MIRRORED_STEPS
    height = len(X) if measured.reads_in_place(X) else measured.block_length(X)
    height = min(height, max(_LEAST_ROWS, _FRESH_BYTES // out.strides[0]))
    width = len(Y) if measured.reads_in_place(Y) else measured.block_length(Y)
    width = height if mirrored else width
    for column in range(0, len(Y), width):
        points = measured.prepare(Y, column, width)
        for row in range(0, column + 1 if mirrored else len(X), height):
            same = X is Y and row == column and min(height, len(X) - row) == len(points)
            queries = points if same else measured.prepare(X, row, height)
            if mirrored:
                _fill_mirrored(points, queries, metric, out, row, column)
            else:
                fill_distances(points, queries, metric, out, row * len(Y) + column, DOUBLE)


def _fill_mirrored(
    points: Array, queries: Array, metric: int, out: Array, row: int, column: int
) -> None:
    """Fill `out[row:, column:]` on and above the diagonal, and the transpose of that."""
    size, end = len(out), column + len(points)
    # Thin strips waste little below the diagonal, but each must outweigh its call.
    height = max(len(queries) // 20, _MIRRORED_STEPS // (4 * points.size))
    step = SIDE * min(max(1, height // SIDE), QUERIES_PER_PANEL // SIDE)

    def fill(top: int) -> None:
        strip, left = queries[top - row : top - row + step], max(top, column)
        fill_distances(points[left - column :], strip, metric, out, top * size + left, DOUBLE)
        done, left = out[top : top + len(strip)], max(top + len(strip), column)
        if end - left >= SIDE:
            transpose(frozen(done), left, end, out, left * size + top)
        else:
            out[left:end, top : top + len(strip)] = done[:, left:end].T

    map_tasks(fill, range(row, row + len(queries), step))
