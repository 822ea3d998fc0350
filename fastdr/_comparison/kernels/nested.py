"""Nearest neighbours in the first few columns, for several such widths in one sweep.

Each lane is a query. A tile of points keeps its squared distances in registers from one width to
the next, and each width has a sorted list per lane, so no distance matrix is stored.
"""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array

LANES = VECTOR_BYTES // 8
# Enough independent sums to hide the latency of a fused multiply-add.
POINTS = 8


@kernel
def nested_nearest(
    points: Array,
    queries: Array,
    widths: Array,
    panel: Array,
    tile: Array,
    best: Array,
    found: Array,
    out: Array,
) -> None:
    """Fill `out[query, width]` with the nearest points, by distance and then row.

    Scratch: `panel` is columns x LANES, `tile` POINTS x LANES, `best` (floats) and `found`
    (integers) widths x neighbours x LANES.
    """
    n_points, n_widths, k = len(points), len(widths), out.shape[2]
    for first in range(0, len(queries), LANES):
        for lane in range(LANES):
            query = min(first + lane, len(queries) - 1)
            for column in range(len(panel)):
                panel[column, lane] = queries[query, column]
        for slot in range(n_widths * k):
            vec.store(best, slot * LANES, vec.splat(np.inf, LANES))
            vec.store(found, slot * LANES, vec.splat(slot % k, LANES))

        for top in range(0, n_points, POINTS):
            starts = vec.minimum(vec.iota(widths, POINTS) + top, n_points - 1) * points.shape[1]
            rows = vec.offsets(starts, 0)
            sums, done = vec.zeros(points, LANES, POINTS), 0
            for level in range(n_widths):
                for column in range(done, widths[level]):
                    values = vec.broadcast(points, vec.offsets(rows, column), LANES)
                    gaps = values - vec.load(panel, column * LANES, LANES)
                    sums = vec.fma(gaps, gaps, sums)
                done = widths[level]
                vec.store(tile, vec.strided(0, LANES, POINTS), sums)
                last = ((level + 1) * k - 1) * LANES
                for point in range(top, min(top + POINTS, n_points)):
                    distance = vec.load(tile, (point - top) * LANES, LANES)
                    if not vec.bits(distance < vec.load(best, last, LANES)):
                        continue
                    # From the first farther entry on, each slot hands its entry to the next.
                    held, who = distance, vec.splat(point, LANES)
                    for slot in range(level * k, (level + 1) * k):
                        old = vec.load(best, slot * LANES, LANES)
                        other = vec.load(found, slot * LANES, LANES)
                        moves = distance < old
                        vec.store(best, slot * LANES, vec.where(moves, held, old))
                        vec.store(found, slot * LANES, vec.where(moves, who, other))
                        held, who = vec.where(moves, old, held), vec.where(moves, other, who)

        for lane in range(min(LANES, len(queries) - first)):
            for level in range(n_widths):
                for rank in range(k):
                    out[first + lane, level, rank] = found[level, rank, lane]


@kernel
def majorities(neighbors: Array, codes: Array, ks: Array, counts: Array, out: Array) -> None:
    """`out[row, i]` is the commonest class of the first `ks[i]` neighbours; ties to the lowest.

    `counts` is scratch: a zero for each class.
    """
    for row in range(len(neighbors)):
        leader, done = 0, 0
        for level in range(len(ks)):
            for rank in range(done, ks[level]):
                code = codes[neighbors[row, rank]]
                counts[code] += 1
                ahead = counts[code] + (code < leader) > counts[leader]
                leader = code if ahead else leader
            out[row, level], done = leader, ks[level]
        for rank in range(done):
            counts[codes[neighbors[row, rank]]] = 0
