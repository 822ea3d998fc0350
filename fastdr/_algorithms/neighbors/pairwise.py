"""The full matrix of distances."""

import numpy as np

from fastdr._algorithms.neighbors.distances import DOUBLE, Metric, fill_distances
from fastdr._kernels.neighbors.distance_tiles import QUERIES_PER_PANEL
from fastdr._kernels.transpose import SIDE, transpose
from fastdr._machine.memory import Array, frozen, require_memory
from fastdr._machine.threads import map_tasks

# Narrower rows are measured again sooner than a distance is written down a column, and smaller
# jobs (rows times rows times width) sooner than they are cut into strips.
_MIRRORED_WIDTH, _MIRRORED_STEPS = 32, 8e6
# Swapping the tables costs a copy, which this many rows repay when so few would fill the lanes.
_SWAPPED_ROWS, _FEW_POINTS = 400, 16
# Touching fresh memory is slow, and keeps Ctrl-C waiting, so a block spans few rows of the result.
_FRESH_BYTES, _LEAST_ROWS = 1 << 27, 256


def pairwise(X: Array, Y: Array, metric: str, largest: float) -> Array:
    """The distance from each row of X to each row of Y. `largest` is their largest magnitude."""
    dtype = X.dtype if X.itemsize > Y.itemsize else Y.dtype
    require_memory(len(X) * len(Y) * dtype.itemsize, f"A {len(X):,} x {len(Y):,} distance matrix")
    if len(Y) < _FEW_POINTS and len(X) > _SWAPPED_ROWS:
        return np.ascontiguousarray(pairwise(Y, X, metric, largest).T)
    measured, out = Metric(metric, X.shape[1], largest), np.empty((len(X), len(Y)), dtype)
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
                _fill_mirrored(points, queries, measured.code, out, row, column)
            else:
                fill_distances(points, queries, measured.code, out, row * len(Y) + column, DOUBLE)
    return measured.from_kernel(out)


def _fill_mirrored(
    points: Array, queries: Array, metric: int, out: Array, row: int, column: int
) -> None:
    """Fill `out[row:, column:]` on and above the diagonal, and the transpose of that."""
    size, end = len(out), column + len(points)
    # Strips of a triangle differ in length, so there must be several for each thread.
    step = SIDE * min(max(1, len(queries) // (6 * SIDE)), QUERIES_PER_PANEL // SIDE)

    def fill(top: int) -> None:
        strip, left = queries[top - row : top - row + step], max(top, column)
        fill_distances(points[left - column :], strip, metric, out, top * size + left, DOUBLE)
        done, left = out[top : top + len(strip)], max(top + len(strip), column)
        if end - left >= SIDE:
            transpose(frozen(done), left, end, out, left * size + top)
        else:
            out[left:end, top : top + len(strip)] = done[:, left:end].T

    map_tasks(fill, range(row, row + len(queries), step))
