"""The full matrix of distances."""

from functools import partial

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES, row_blocks
from fastdr._linalg.dense_products import DenseLines
from fastdr._linalg.kernels.transpose import SIDE, transpose
from fastdr._machine.memory import Array, frozen, require_memory
from fastdr._machine.threads import map_tasks, spread
from fastdr._machine.tuning import (
    DISTANCE_BLOCK_BYTES,
    DISTANCE_BLOCK_ROWS,
    MIRRORED_STEPS,
    MIRRORED_WIDTH,
    PACKED_OTHERS,
    PACKED_TABLE_BYTES,
    QUERIES_PER_PANEL,
    SCALAR_VALUE_SECONDS,
    SWAPPED_POINTS,
    SWAPPED_ROWS,
)
from fastdr._neighbors.distances import DOUBLE, Metric, fill_distances
from fastdr._neighbors.kernels.distances import BLOCK, EUCLIDEAN, has_tiny_values, mend_extremes


def pairwise(X: Array, Y: Array, metric: str, largest: float) -> Array:
    """The distance from each row of X to each row of Y. `largest` is their largest magnitude."""
    dtype = X.dtype if X.itemsize > Y.itemsize else Y.dtype
    require_memory(len(X) * len(Y) * dtype.itemsize, f"A {len(X):,} x {len(Y):,} distance matrix")
    measured = Metric(metric)
    is_packed = _packing_pays(X, Y, measured)
    is_thin = len(Y) < SWAPPED_POINTS and len(X) > SWAPPED_ROWS  # It would leave lanes idle.
    if not is_packed and (_packing_pays(Y, X, measured) or is_thin):
        return np.ascontiguousarray(pairwise(Y, X, metric, largest).T)
    out = np.empty((len(X), len(Y)), dtype)
    if is_packed:
        rows = DenseLines(X, frozen(np.zeros(X.shape[1])), frozen(np.ones(X.shape[1])), False)
        np.sqrt(rows.square(gaps=True) if X is Y else rows.times(Y.T, False, gaps=True), out=out)
    else:
        _fill(X, Y, measured, out)
    may_be_extreme = measured.code == EUCLIDEAN and dtype == DOUBLE
    if may_be_extreme and (largest > 1e140 or _may_have_underflowed(X, Y, out)):
        for left, points in row_blocks(Y):
            for top, queries in row_blocks(X):
                mend = partial(mend_extremes, points, queries, out[top:, left:])
                spread(mend, len(queries), len(queries) * points.size * SCALAR_VALUE_SECONDS)
    return out


def _may_have_underflowed(X: Array, Y: Array, distances: Array) -> bool:
    """Looks at the result or at the tables, whichever is smaller."""
    if distances.size < X.size + Y.size:
        zeros = len(X) if X is Y else 0
        if np.count_nonzero(distances < 1e-130) == zeros:
            return False
    blocks = (block for table in (X, Y) for _, block in row_blocks(table))
    return any(has_tiny_values(block.ravel()) for block in blocks)


def _packing_pays(X: Array, Y: Array, measured: Metric) -> bool:
    """A matrix product's panels read any layout in place, and threads can share out long rows."""
    if measured.code != EUCLIDEAN:
        return False
    long_rows, scattered = X.shape[1] > 4 * max(len(X), BLOCK), not X.flags.c_contiguous
    if X is Y:
        return long_rows and (scattered or X.nbytes > BLOCK_BYTES)
    # Y is read once for each block of X, and may be copied.
    few_others = len(Y) <= min(len(X), X.shape[1] / 8, PACKED_OTHERS) and 8 * Y.size <= BLOCK_BYTES
    return few_others and X.nbytes > PACKED_TABLE_BYTES and (long_rows or scattered)


def _fill(X: Array, Y: Array, measured: Metric, out: Array) -> None:
    metric = measured.code
    mirrored = X is Y and X.shape[1] >= MIRRORED_WIDTH and X.size * len(X) > MIRRORED_STEPS
    height = len(X) if measured.reads_in_place(X) else measured.block_length(X)
    height = min(height, max(DISTANCE_BLOCK_ROWS, DISTANCE_BLOCK_BYTES // out.strides[0]))
    width = len(Y) if measured.reads_in_place(Y) else measured.block_length(Y)
    width = height if mirrored else width
    for column in range(0, len(Y), width):
        points = measured.prepare(Y, column, width)
        for row in range(0, column + 1 if mirrored else len(X), height):
            same = X is Y and row == column and min(height, len(X) - row) == len(points)
            queries = points if same else measured.prepare(X, row, height)
            if mirrored:
                fill_mirrored(points, queries, metric, out, row, column)
            else:
                fill_distances(points, queries, metric, out, row * len(Y) + column, DOUBLE)


def fill_mirrored(
    points: Array, queries: Array, metric: int, out: Array, row: int, column: int
) -> None:
    """Fill `out[row:, column:]` on and above the diagonal, and the transpose of that."""
    stride, end = out.shape[1], column + len(points)
    # Thin strips waste little below the diagonal, but each must outweigh its call.
    height = max(len(queries) // 20, MIRRORED_STEPS // (4 * points.size))
    step = SIDE * min(max(1, height // SIDE), QUERIES_PER_PANEL // SIDE)

    def fill(top: int) -> None:
        strip, left = queries[top - row : top - row + step], max(top, column)
        fill_distances(points[left - column :], strip, metric, out, top * stride + left, DOUBLE)
        done, left = out[top : top + len(strip)], max(top + len(strip), column)
        if end - left >= SIDE:
            transpose(frozen(done), left, end, out, left * stride + top)
        else:
            out[left:end, top : top + len(strip)] = done[:, left:end].T

    map_tasks(fill, range(row, row + len(queries), step))
