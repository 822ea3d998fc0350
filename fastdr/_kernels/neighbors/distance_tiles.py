"""The distances of `distances.measure`, bit for bit, for many queries at a time.

With points across the lanes, each value that is loaded serves a whole row or column of a tile.
"""

from fastdr._kernels.neighbors.distances import (
    BLOCK,
    EUCLIDEAN,
    LANES,
    MANHATTAN,
    PAIRS,
    add_gaps,
    finish,
    row_offsets,
)
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# A tile is PAIRS queries by a panel of points. A block of a panel fits the L1 cache.
PANEL, _HALF = 2 * PAIRS, PAIRS // 2
# Enough to repay a panel's transposition, and few enough that their output stays in the cache.
QUERIES_PER_PANEL = 64
_TOTALS = BLOCK + LANES * PAIRS
SCRATCH_SHAPE = (_TOTALS + QUERIES_PER_PANEL, PANEL)


@kernel
def distance_tiles(
    X: Array, Q: Array, metric: int, out: Array, at: int, mirror: int, scratch: Array
) -> None:
    """Each float64 query's distances to all of X, a row of `out` each, from the offset `at` on.

    The transpose is written too, from the offset `mirror` on, unless that is negative.
    """
    panel, partials, totals = scratch[:BLOCK], scratch[BLOCK:_TOTALS], scratch[_TOTALS:]
    width, stride = X.shape[1], out.shape[1]
    for first in range(0, len(Q), QUERIES_PER_PANEL):
        stop = min(len(Q), first + QUERIES_PER_PANEL)
        for point in range(0, len(X), PANEL):
            for block in range(0, width, BLOCK):
                columns = min(BLOCK, width - block)
                _transpose(X, point, block, columns, panel)
                for query in range(first, stop, PAIRS):
                    if metric & MANHATTAN:  # Decided here, or it is in the innermost loop.
                        _partial_sums(panel, columns, Q, query, block, metric, partials)
                    else:
                        _partial_sums(panel, columns, Q, query, block, EUCLIDEAN, partials)
                    _add_up(partials, columns, totals[query - first :], block > 0)
            for query in range(first, stop, PAIRS):
                for column in range(point, min(len(X), point + PANEL), PAIRS):
                    kept = vec.strided((query - first) * PANEL + column - point, PANEL, PAIRS)
                    tile = vec.cast(finish(vec.load(totals, kept, PAIRS), metric), out)
                    rows = vec.offsets(row_offsets(query, stop, stride), at + column)
                    vec.store_first(out, rows, tile, len(X) - column)
                    if mirror >= 0:
                        rows = vec.offsets(row_offsets(column, len(X), stride), mirror + query)
                        vec.store_first(out, rows, vec.transpose(tile), stop - query)


@inline
def _transpose(X: Array, point: int, block: int, columns: int, panel: Array) -> None:
    for half in range(0, PANEL, PAIRS):
        rows = row_offsets(point + half, len(X), X.shape[1])
        for column in range(0, columns, PAIRS):
            square = vec.load_first(X, vec.offsets(rows, block + column), PAIRS, columns - column)
            vec.prefetch(X, vec.offsets(rows, block + BLOCK + column))
            across = vec.strided(column * PANEL + half, PANEL, PAIRS)
            vec.store(panel, across, vec.transpose(vec.cast(square, panel)))


@inline
def _partial_sums(
    panel: Array, columns: int, Q: Array, query: int, block: int, metric: int, partials: Array
) -> None:
    """A tile for each partial sum of a block. With few columns, one tile of zeros ends them."""
    width, last = Q.shape[1], (len(Q) - 1) * Q.shape[1] + block
    # In halves, or LLVM runs out of registers for the gaps.
    upper_rows = vec.clamped(vec.strided(query * width + block, width, _HALF), last)
    lower_rows = vec.clamped(vec.offsets(upper_rows, _HALF * width), last)
    for lane in range(min(LANES, columns + 1)):
        upper = lower = vec.zeros(panel, PANEL, _HALF)
        column, next_query = lane, (query + PAIRS + lane) * width + block
        while column < columns:
            x = vec.load(panel, column * PANEL, PANEL)
            q = vec.broadcast(Q, vec.offsets(upper_rows, column), PANEL)
            upper = add_gaps(upper, x - q, metric)
            q = vec.broadcast(Q, vec.offsets(lower_rows, column), PANEL)
            lower = add_gaps(lower, x - q, metric)
            vec.prefetch(Q, next_query + column)
            column += LANES
        tile = vec.stack((upper, lower))
        vec.store(partials, vec.strided(lane * PAIRS * PANEL, PANEL, PAIRS), tile)


@inline
def _add_up(partials: Array, columns: int, totals: Array, continued: bool) -> None:
    tiles = vec.clamped(vec.strided(0, PAIRS * PANEL, LANES), columns * PAIRS * PANEL)
    for at in range(0, PAIRS * PANEL, PANEL):
        s = vec.load(partials, vec.offsets(tiles, at), PANEL)
        total = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
        vec.store(totals, at, total + vec.load(totals, at, PANEL) if continued else total)
