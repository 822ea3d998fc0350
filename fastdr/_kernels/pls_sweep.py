"""The fused sweep of partial least squares: t = Xr and X't from one reading of X."""

from typing import Any

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# Rows that share each load of the centre, the weights and the loading.
ROWS = 4


@kernel
def sweep(
    X: Array, centre: Array, weights: Array, scores: Array, loading: Array, start: int, stop: int
) -> None:
    """For some rows Z of X - centre: set `scores` to Z @ weights, and add scores @ Z to `loading`.

    A group of rows is scored, then added to the loading while it is still in the cache. Each half
    of that work prefetches half of the next group. Arithmetic is in float64.
    """
    width, lanes = X.shape[1], vec.lanes(centre, 1)
    whole, rest = width - width % lanes, width % lanes
    for row in range(start, stop, ROWS):
        # The last row stands in for those beyond it, with a score of 0.
        starts = vec.minimum(vec.iota(row, ROWS) + row, stop - 1) * width
        ahead = (row + ROWS) * width
        sums = vec.load_first(weights, whole, lanes, rest) * _tile(X, starts, centre, whole, rest)
        for at in range(0, whole, lanes):
            vec.prefetch(X, vec.strided(ahead + at, width, 2))
            sums = vec.fma(_tile(X, starts, centre, at, lanes), vec.load(weights, at, lanes), sums)
        vec.store_first(scores, row, vec.row_sums(sums), stop - row)
        group = (
            scores[row],
            scores[row + 1] if row + 1 < stop else 0.0,
            scores[row + 2] if row + 2 < stop else 0.0,
            scores[row + 3] if row + 3 < stop else 0.0,
        )
        for at in range(0, whole, lanes):
            vec.prefetch(X, vec.strided(ahead + 2 * width + at, width, 2))
            _add_rows(loading, group, _tile(X, starts, centre, at, lanes), at, lanes)
        _add_rows(loading, group, _tile(X, starts, centre, whole, rest), whole, rest)


@inline
def _tile(X: Array, starts: Any, centre: Array, at: int, count: int) -> Any:
    """`count` centred columns of a group of rows, then zeros."""
    lanes = vec.lanes(centre, 1)
    values = vec.cast(vec.load_first(X, vec.offsets(starts, at), lanes, count), centre)
    return values - vec.load_first(centre, at, lanes, count)


@inline
def _add_rows(loading: Array, scores: Any, tile: Any, at: int, count: int) -> None:
    total = vec.fma(tile[0], scores[0], vec.load_first(loading, at, vec.lanes(loading, 1), count))
    total = vec.fma(tile[1], scores[1], total)
    total = vec.fma(tile[2], scores[2], total)
    vec.store_first(loading, at, vec.fma(tile[3], scores[3], total), count)
