"""Nearest neighbours in the first few columns, for several such widths in one sweep.

Each lane is a query. A tile of points keeps its squared distances in registers from one width to
the next, and each width has a sorted list per lane, so no distance matrix is stored.

Points and queries are flat arrays, in which row r has its values at `r * step + columns`. A table
may therefore be stored by rows or by columns, and need not be copied to choose its columns.
"""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import SWEEP_TILE_POINTS

QUERY_LANES = VECTOR_BYTES // 8
# Squared distances are equal if they differ by less than this share, and a distance is zero if it
# is below this share of `usual_range`. Both are far above rounding error, and far below the gaps
# between the distances of measured data.
SAME_DISTANCE, NO_DISTANCE = 1e-10, 1e-11
# Where a squared distance overflows, it counts as this.
_FARTHEST = 1e308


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
                    gaps = values - vec.load(panel, at * np.uint64(QUERY_LANES), QUERY_LANES)
                    sums = vec.fma(gaps, gaps, sums)
                done = widths[level]
                places = vec.strided(0, QUERY_LANES, SWEEP_TILE_POINTS)
                vec.store(tile, places, vec.minimum(sums, _FARTHEST))
                last = ((level + 1) * k - 1) * QUERY_LANES
                for point in range(top, min(top + SWEEP_TILE_POINTS, n_points)):
                    distance = vec.load(tile, (point - top) * QUERY_LANES, QUERY_LANES)
                    padded = vec.fma(distance, 1 + SAME_DISTANCE, floor)
                    if not vec.bits(padded < vec.load(best, last, QUERY_LANES)):
                        continue
                    # From the first farther entry on, each slot hands its entry to the next.
                    held, who = distance, vec.splat(point, QUERY_LANES)
                    for slot in range(level * k, (level + 1) * k):
                        old = vec.load(best, slot * QUERY_LANES, QUERY_LANES)
                        other = vec.load(found, slot * QUERY_LANES, QUERY_LANES)
                        moves = padded < old
                        vec.store(best, slot * QUERY_LANES, vec.where(moves, held, old))
                        vec.store(found, slot * QUERY_LANES, vec.where(moves, who, other))
                        held, who = vec.where(moves, old, held), vec.where(moves, other, who)

        for lane in range(min(QUERY_LANES, n_queries - first)):
            for level in range(n_widths):
                for rank in range(k):
                    out[first + lane, level, rank] = found[level, rank, lane]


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
def majorities(voters: Array, ks: Array, counts: Array, out: Array) -> None:
    """`out[row, i]` is the commonest of the first `ks[i]` classes in a row; ties to the lowest.

    `counts` is scratch: a zero for each class.
    """
    for row in range(len(voters)):
        leader, most, done = 0, 0, 0
        for level in range(len(ks)):
            for rank in range(np.uint64(done), np.uint64(ks[level])):
                code = int(voters[row, rank])
                count = counts[np.uint64(code)] + 1
                counts[np.uint64(code)] = count
                leader = code if count + (code < leader) > most else leader
                most = max(most, count)
            out[row, level], done = leader, ks[level]
        for rank in range(np.uint64(done)):
            counts[np.uint64(voters[row, rank])] = 0
