"""Nearest neighbours in the first few columns, for several such widths in one sweep.

Each lane is a query. A tile of points keeps its squared distances in registers from one width to
the next, and each width has a sorted list per lane, so no distance matrix is stored.

Points and queries are flat arrays, in which row r has its values at `r * step + columns`. A table
may therefore be stored by rows or by columns, and need not be copied to choose its columns.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import SWEEP_TILE_POINTS

QUERY_LANES, VOTE_LANES = VECTOR_BYTES // 8, VECTOR_BYTES // 4
# Squared distances are equal if they differ by less than this share, and a distance is zero if it
# is below this share of `usual_range`. Both are far above rounding error, and far below the gaps
# between the distances of measured data.
SAME_DISTANCE, NO_DISTANCE = 1e-10, 1e-11
# Where a squared distance overflows, it counts as this.
_FARTHEST = 1e308
# Points that are offered to a list together. `_offer` is written out for four.
_OFFERED = 4


@kernel
def usual_range(points: Array, n_points: int, step: int, columns: Array) -> float:
    """A length on the scale of the data that no outlier inflates, or 0 if none is at hand.

    It is the least range of any of the first four columns in any of four runs of eight rows.
    """
    least = np.inf
    for column in columns[:4]:
        for top in range(0, min(n_points, 32), 8):
            low = high = points[top * step + column]
            for row in range(top, min(top + 8, n_points)):
                value = points[row * step + column]
                low, high = min(low, value), max(high, value)
            least = min(least, high - low) if high > low else least
    return least if least < np.inf else 0.0


@inline
def _sweep(
    points: Array,
    n_points: int,
    queries: Array,
    step: int,
    columns: Array,
    widths: Array,
    scratch: tuple[Array, Array, Array, Array],
    out: Array,
) -> None:
    """Fill `out[query, width]` with the nearest points. A later point must be clearly nearer.

    Scratch has QUERY_LANES numbers for each column, for each point of a tile, and twice (floats,
    then integers) for each width and neighbour.
    """
    panel, tile, best, found = scratch
    n_queries, n_widths, k = out.shape
    floor = (NO_DISTANCE * usual_range(points, n_points, step, columns)) ** 2
    for first in range(0, n_queries, QUERY_LANES):
        lanes = vec.minimum(vec.iota(widths, QUERY_LANES) + first, n_queries - 1) * step
        for at in range(widths[-1]):
            vec.store(panel, at * QUERY_LANES, vec.gather(queries, lanes + columns[at]))
        for slot in range(n_widths * k):
            vec.store(best, slot * QUERY_LANES, vec.splat(np.inf, QUERY_LANES))

        for top in range(0, n_points, SWEEP_TILE_POINTS):
            starts = vec.minimum(vec.iota(widths, SWEEP_TILE_POINTS) + top, n_points - 1) * step
            rows = vec.offsets(starts, 0)
            sums, done = vec.zeros(points, QUERY_LANES, SWEEP_TILE_POINTS), 0
            for level in range(n_widths):
                for at in range(np.uint64(done), np.uint64(widths[level])):
                    values = vec.broadcast(points, vec.offsets(rows, columns[at]), QUERY_LANES)
                    gaps = vec.load(panel, at * np.uint64(QUERY_LANES), QUERY_LANES) - values
                    sums = vec.fma(gaps, gaps, sums)
                done = widths[level]
                places = vec.strided(0, QUERY_LANES, SWEEP_TILE_POINTS)
                vec.store(tile, places, vec.minimum(sums, _FARTHEST))
                for absent in range(n_points - top, SWEEP_TILE_POINTS):
                    vec.store(tile, absent * QUERY_LANES, vec.splat(np.inf, QUERY_LANES))
                for at in range(0, SWEEP_TILE_POINTS, _OFFERED):
                    group = vec.strided(at * QUERY_LANES, QUERY_LANES, _OFFERED)
                    distances = vec.load(tile, group, QUERY_LANES)
                    _offer(distances, top + at, floor, best[level], found[level])

        for lane in range(min(QUERY_LANES, n_queries - first)):
            for level in range(n_widths):
                for rank in range(k):
                    out[first + lane, level, rank] = found[level, rank, lane]


@inline
def _offer(distances: Any, first: int, floor: float, best: Array, found: Array) -> None:
    """Enter four points in the lists. Each passes every slot, and a slot sees them in turn."""
    padded = vec.fma(distances, 1 + SAME_DISTANCE, floor)
    least = vec.minimum(vec.minimum(padded[0], padded[1]), vec.minimum(padded[2], padded[3]))
    if not vec.bits(least < vec.load(best, best.size - QUERY_LANES, QUERY_LANES)):
        return
    point = vec.splat(first, QUERY_LANES)
    a, b = (distances[0], point), (distances[1], point + 1)
    c, d = (distances[2], point + 2), (distances[3], point + 3)
    for at in range(0, best.size, QUERY_LANES):
        entry = vec.load(best, at, QUERY_LANES), vec.load(found, at, QUERY_LANES)
        entry, a = _exchanged(padded[0], entry, a)
        entry, b = _exchanged(padded[1], entry, b)
        entry, c = _exchanged(padded[2], entry, c)
        entry, d = _exchanged(padded[3], entry, d)
        vec.store(best, at, entry[0])
        vec.store(found, at, entry[1])


@inline
def _exchanged(padded: Any, entry: Any, held: Any) -> tuple[Any, Any]:
    """From the first farther entry on, each slot takes what is held and hands on its own."""
    moves = padded < entry[0]
    kept = vec.where(moves, held[0], entry[0]), vec.where(moves, held[1], entry[1])
    return kept, (vec.where(moves, entry[0], held[0]), vec.where(moves, entry[1], held[1]))


@kernel
def nested_nearest(
    points: Array,
    n_points: int,
    queries: Array,
    step: int,
    columns: Array,
    widths: Array,
    scratch: tuple[Array, Array, Array, Array],
    out: Array,
) -> None:
    """`_sweep` for each row of `columns`, into the matching part of `out`."""
    for at in range(len(columns)):
        _sweep(points, n_points, queries, step, columns[at], widths, scratch, out[at])


@kernel
def majorities(voters: Array, ks: Array, panel: Array, out: Array) -> None:
    """`out[i, row]` is the commonest of the first `ks[i]` classes in a row; ties to the lowest.

    Each lane is a row. `panel` is scratch: VOTE_LANES integers for each voter.
    """
    n_rows, width = voters.shape
    zero = vec.zeros(panel, VOTE_LANES, 1)
    for first in range(0, n_rows, VOTE_LANES):
        starts = vec.minimum(vec.iota(ks, VOTE_LANES) + first, n_rows - 1) * width
        leader, most, done = zero, zero, 0
        for level in range(len(ks)):
            for rank in range(done, ks[level]):
                code, count = vec.gather(voters, starts + rank), zero + 1
                for earlier in range(rank):
                    is_same = vec.load(panel, earlier * VOTE_LANES, VOTE_LANES) == code
                    count = vec.where(is_same, count + 1, count)
                vec.store(panel, rank * VOTE_LANES, code)
                leads = (count > most) | ((count == most) & (code < leader))
                leader, most = vec.where(leads, code, leader), vec.maximum(most, count)
            done = ks[level]
            vec.store_first(out, level * n_rows + first, leader, n_rows - first)
