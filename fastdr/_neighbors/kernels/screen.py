"""Exact neighbours by screening with integer arithmetic and measuring only the survivors.

`codes` derives the inequality that every near point satisfies.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import TILE_REGISTERS, TILE_ROWS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._neighbors.kernels.codes import ERROR, HALF_NORM, OFFSET, PANEL, SCALE, Codes, slack
from fastdr._neighbors.kernels.distances import COSINE, MANHATTAN, PAIRS, measure
from fastdr._neighbors.kernels.shortlists import Shortlists, first_bits, offer

# Panels are reused by all queries while they are in the L2 cache.
CHUNK_BYTES, _CHUNK_POINTS = 1 << 18, 4096
# Survivors wait until there are enough to fill several calls of `measure`.
_BATCH = 64
SURVIVOR_ROOM = TILE_ROWS * _CHUNK_POINTS + _BATCH * PANEL + PAIRS
# A survivor is noted as one integer: its query above this many bits, and its point below.
_POINT_BITS = 40
_POINT_MASK = (1 << _POINT_BITS) - 1


class Screened(NamedTuple):
    """Points and queries with their codes."""

    X: Array
    points: Codes
    # The number of the first row of X, and the largest error of any, in steps.
    first: int
    worst_error: float
    Q: Array
    queries: Codes
    # What the codes were made with.
    unit: float
    shift: int
    metric: int


@kernel
def scan(
    job: Screened,
    minima: bool | None,
    lists: Shortlists,
    first_query: int,
    order: Array,
    work: Array,
    terms: Array,
    offsets: Array,
) -> int:
    """Offer each query its near points among the panels in `order`. Returns how many it measured.

    `first_query` numbers the list of the first query. `minima` is None but for Manhattan
    distances: Numba then compiles a loop apart for each.
    """
    X, Q, (words, facts) = job.X, job.Q, job.points
    n_facts = facts.shape[1]
    longest = max(1, min(CHUNK_BYTES // words.strides[0], _CHUNK_POINTS) // PANEL)
    done = waiting = measured = 0
    while done < len(order):
        # The k-th best improves fastest at first, so chunks start short and double.
        chunk = order[done : done + max(1, min(done, longest))]
        done += len(chunk)
        for tile in range(0, len(Q), TILE_ROWS):
            for row in range(TILE_ROWS):
                query = min(tile + row, len(Q) - 1)
                radius = lists.distances[first_query + query, lists.k - 1]
                terms[0, row] = job.queries.facts[SCALE, query]
                terms[1, row], terms[2, row] = reach_and_floor(job, query, radius)
            start_sums(job, tile, offsets)
            for panel in chunk:
                point = panel * PANEL
                sums = tile_sums(job, point, tile, offsets, minima)
                scales = vec.broadcast(terms, vec.strided(0, 1, TILE_ROWS), PANEL)
                reaches = vec.broadcast(terms, vec.strided(TILE_ROWS, 1, TILE_ROWS), PANEL)
                floors = vec.broadcast(terms, vec.strided(2 * TILE_ROWS, 1, TILE_ROWS), PANEL)
                scores = vec.fma(
                    vec.fma(vec.cast(sums, terms), scales, reaches),
                    vec.load(facts, SCALE * n_facts + point, PANEL),
                    -vec.load(facts, HALF_NORM * n_facts + point, PANEL),
                )
                real = first_bits(min(PANEL, len(X) - point))
                far = vec.bits(scores < floors)
                for row in range(TILE_ROWS):
                    near = ~far[row] & (real if tile + row < len(Q) else 0)
                    work[0, np.uint64(waiting)] = near
                    work[1, np.uint64(waiting)] = (tile + row) << _POINT_BITS | point
                    waiting += near != 0
            if waiting >= _BATCH or (waiting and tile + TILE_ROWS >= len(Q)):
                measured += _settle(X, job.first, Q, job.metric, lists, first_query, work, waiting)
                waiting = 0
    return measured


@inline
def reach_and_floor(job: Screened, query: int, radius: float) -> tuple[float, float]:
    """R * c and the right-hand side, in the inequality of `codes`."""
    facts = job.queries.facts
    radius = np.sqrt(2 * radius) if job.metric == COSINE else radius
    reach = (radius * job.unit + facts[ERROR, query]) * (1 + slack(job.X.shape[1]))
    squared = reach if job.metric == MANHATTAN else reach * reach
    return reach * job.worst_error, facts[HALF_NORM, query] - squared / 2


@inline
def start_sums(job: Screened, first: int, offsets: Array) -> None:
    """Set what `tile_sums` starts from, for TILE_ROWS queries."""
    for row in range(TILE_ROWS):
        offsets[row] = -job.shift * np.int64(job.queries.facts[OFFSET, first + row])


@inline
def tile_sums(job: Screened, point: int, first: int, offsets: Array, minima: bool | None) -> Any:
    """Add up the products, or the minima, of a panel's codes and those of TILE_ROWS queries."""
    points, queries = job.points.words, job.queries.words
    padded, lanes = points.shape[1], vec.lanes(points, TILE_REGISTERS)
    sums = vec.broadcast(offsets, vec.strided(0, 1, TILE_ROWS), PANEL)
    for column in range(0, padded, vec.per_word(points)):
        x = vec.load(points, point * padded + column * PANEL, lanes)
        rows = vec.strided(first * padded + column, padded, TILE_ROWS)
        q = vec.broadcast_word(queries, rows, PANEL)
        if minima is not None:
            sums = vec.dot_add(sums, vec.minimum(x, q), vec.zeros(points, lanes, 1) + 1)
        else:
            sums = vec.dot_add(sums, x, q)
    return sums


@inline
def _settle(
    X: Array,
    first: int,
    Q: Array,
    metric: int,
    lists: Shortlists,
    first_query: int,
    work: Array,
    waiting: int,
) -> int:
    """Measure and offer the survivors: `work[0]` has their bits, `work[1]` query and panel."""
    masks, places = work[0], work[1]
    at, count = np.uint64(0), np.uint64(waiting)
    while at < count:
        # Take one bit and requeue the rest, which leaves no branch to mispredict.
        mask, place = masks[at], places[at]
        places[at] = place + vec.lowest_bit(mask)
        masks[count], places[count] = mask & (mask - 1), place
        count += np.uint64(mask & (mask - 1) != 0)
        at += np.uint64(1)
    total, width = int(np.int64(count)), X.shape[1]
    vec.store(places, total, vec.splat(places[total - 1], PAIRS))
    for pair in range(0, total, PAIRS):
        both = vec.load(places, pair, PAIRS)
        points, queries = (both & _POINT_MASK) * width, (both >> _POINT_BITS) * width
        distances = measure(X, vec.offsets(points, 0), Q, vec.offsets(queries, 0), metric)
        vec.store(masks, pair, vec.reinterpret(distances, masks))
    found = masks.view(np.float64)
    for pair in range(np.uint64(total)):
        place = places[pair]
        offer(
            lists, first_query + (place >> _POINT_BITS), found[pair], first + (place & _POINT_MASK)
        )
    return total
