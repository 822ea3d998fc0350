"""The full matrix of distances."""

import numpy as np

from fastdr._algorithms.neighbors.distances import Metric, fill_distances
from fastdr._kernels.neighbors.distances import PAIRS
from fastdr._machine.memory import Array, require_memory

# Narrower rows are measured again sooner than a distance is written down a column, and smaller
# tables sooner than they are cut into strips.
_MIRRORED_WIDTH, _MIRRORED_CELLS = 16, 20_000
# Swapping the tables costs a copy, which this many rows repay.
_SWAPPED_ROWS = 400
# Touching fresh memory is slow, and keeps Ctrl-C waiting, so a block spans few rows of the result.
_FRESH_BYTES, _LEAST_ROWS = 1 << 27, 256


def pairwise(X: Array, Y: Array, metric: str, largest: float) -> Array:
    """The distance from each row of X to each row of Y. `largest` is their largest magnitude."""
    dtype = np.result_type(X, Y)
    require_memory(len(X) * len(Y) * dtype.itemsize, f"A {len(X):,} x {len(Y):,} distance matrix")
    if len(Y) < PAIRS and len(X) > _SWAPPED_ROWS:  # Y would leave the lanes nearly empty.
        return np.ascontiguousarray(pairwise(Y, X, metric, largest).T)
    measured, out = Metric(metric, X.shape[1], largest), np.empty((len(X), len(Y)), dtype)
    mirrored = X is Y and X.shape[1] >= _MIRRORED_WIDTH and X.size > _MIRRORED_CELLS
    height, width = measured.block_length(X), measured.block_length(Y)
    if measured.reads_in_place(X) and measured.reads_in_place(Y):
        height = width = max(len(X), len(Y))
    height = min(height, max(_LEAST_ROWS, _FRESH_BYTES // out.strides[0]))
    width = height if X is Y else width
    for column in range(0, len(Y), width):
        points = measured.prepare(Y, column, width)
        for row in range(0, column + 1 if mirrored else len(X), height):
            queries = points if X is Y and row == column else measured.prepare(X, row, height)
            fill_distances(points, queries, measured.code, out, row, column, mirrored)
    return measured.from_kernel(out)
