"""The fused sweep of partial least squares: t = Xr and X't from one reading of X."""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# Rows that share each load of the centre, the weights and the loading.
ROWS = 4


@kernel
def sweep(X: Array, centre: Array, weights: Array, loading: Array, start: int, stop: int) -> float:
    """For some rows Z of X - centre, and t = Z @ weights: add t @ Z to `loading`, return t @ t.

    Each group of rows is scored as it arrives from memory while the group before it, still in
    the cache, is added to the loading. Arithmetic is in float64.
    """
    width, lanes = X.shape[1], vec.lanes(centre, 1)
    whole = width - width % lanes
    previous = vec.zeros(np.int64, ROWS, 1) + start * width
    scores, squares = (0.0, 0.0, 0.0, 0.0), 0.0
    for row in range(start, stop + ROWS, ROWS):
        # The last row stands in for those beyond it, with a score of 0.
        current = vec.minimum(vec.iota(np.int64, ROWS) + row, stop - 1) * width
        sums = vec.zeros(centre, lanes, ROWS)
        for at in range(0, whole, lanes):
            sums = _step(X, centre, weights, loading, previous, scores, current, sums, at, lanes)
        rest = width - whole
        sums = _step(X, centre, weights, loading, previous, scores, current, sums, whole, rest)
        scores = (
            vec.total(sums[0]) if row < stop else 0.0,
            vec.total(sums[1]) if row + 1 < stop else 0.0,
            vec.total(sums[2]) if row + 2 < stop else 0.0,
            vec.total(sums[3]) if row + 3 < stop else 0.0,
        )
        for score in scores:
            squares += score * score
        previous = current
    return squares


@inline
def _step(
    X: Array,
    centre: Array,
    weights: Array,
    loading: Array,
    previous: Any,
    scores: Any,
    current: Any,
    sums: Any,
    at: int,
    count: int,
) -> Any:
    """One vector of columns, `count` of them real."""
    lanes = vec.lanes(centre, 1)
    middle = vec.load_first(centre, at, lanes, count)
    old = vec.cast(vec.load_first(X, vec.offsets(previous, at), lanes, count), centre) - middle
    total = vec.fma(old[0], scores[0], vec.load_first(loading, at, lanes, count))
    total = vec.fma(
        old[3], scores[3], vec.fma(old[2], scores[2], vec.fma(old[1], scores[1], total))
    )
    vec.store_first(loading, at, total, count)
    new = vec.cast(vec.load_first(X, vec.offsets(current, at), lanes, count), centre) - middle
    return vec.fma(new, vec.load_first(weights, at, lanes, count), sums)
