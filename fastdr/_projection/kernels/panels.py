"""Panels for the random projections: a vector per feature, with a sample in each lane."""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline
from fastdr._machine.memory import Array


@inline
def pack(
    X: Array, transposed: bool, row: int, first: int, count: int, panel: Array, step: int
) -> None:
    """Copy `count` features from `first` on, of the samples from `row` on, `step` apart.

    `X` has a row per sample, or per feature if `transposed`. The panel needs room for `count`
    rounded up to whole tiles. Lanes past the last sample hold nothing of use.
    """
    lanes = vec.lanes(X, 1)
    height, width = X.shape
    if transposed:
        for j in range(count):
            feature = vec.load_first(X, (first + j) * width + row, lanes, width - row)
            vec.store(panel, j * step, feature)
    else:
        starts = vec.minimum(vec.iota(np.int64, lanes) + row, height - 1) * width
        for j in range(0, count, lanes):
            tile = vec.load_first(X, vec.offsets(starts, first + j), lanes, count - j)
            vec.store(panel, vec.strided(j * step, step, lanes), vec.transpose(tile))
