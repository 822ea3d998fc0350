"""Exact neighbours by screening with integer arithmetic and measuring only the survivors.

The design note of this package derives the inequality that every near point satisfies.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import HAS_BYTE_PAIRS, TILE_REGISTERS, TILE_ROWS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import (
    MEASURED_PAIRS,
    RUN_COLUMNS,
    SCREEN_CHUNK_BYTES,
    SCREEN_CHUNK_POINTS,
    SCREEN_PANEL,
    SURVIVOR_BATCH,
)
from fastdr._neighbors.kernels.codes import (
    ERROR,
    HALF_NORM,
    SCALE,
    Codes,
    are_paired,
    rounding_margin,
)
from fastdr._neighbors.kernels.distances import COSINE, MANHATTAN, measure
from fastdr._neighbors.kernels.shortlists import Shortlists, first_bits, offer

SURVIVOR_ROOM = TILE_ROWS * SCREEN_CHUNK_POINTS + SURVIVOR_BATCH * SCREEN_PANEL + MEASURED_PAIRS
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
    metric: int


@kernel
def scan(
    job: Screened,
    manhattan: bool | None,
    lists: Shortlists,
    first_query: int,
    order: Array,
    work: Array,
    terms: Array,
) -> int:
    """Offer each query its near points among the panels in `order`. Returns how many it measured.

    `first_query` numbers the list of the first query. `manhattan` is None for other
    metrics: Numba then compiles a loop apart for each.
    """
    X, Q, (words, corrections) = job.X, job.Q, job.points
    stride = corrections.shape[1]
    longest = max(
        1, min(SCREEN_CHUNK_BYTES // words.strides[0], SCREEN_CHUNK_POINTS) // SCREEN_PANEL
    )
    done = waiting = measured = 0
    while done < len(order):
        # The k-th best improves fastest at first, so chunks start short and double.
        chunk = order[done : done + max(1, min(done, longest))]
        done += len(chunk)
        for tile in range(0, len(Q), TILE_ROWS):
            for row in range(TILE_ROWS):
                query = min(tile + row, len(Q) - 1)
                radius = lists.distances[first_query + query, lists.k - 1]
                terms[0, row] = job.queries.corrections[SCALE, query]
                terms[1, row], terms[2, row] = query_terms(job, query, radius)
            for panel in chunk:
                point = panel * SCREEN_PANEL
                sums = tile_sums(job, point, tile, manhattan)
                scales = vec.broadcast(terms, vec.strided(0, 1, TILE_ROWS), SCREEN_PANEL)
                allowances = vec.broadcast(
                    terms, vec.strided(TILE_ROWS, 1, TILE_ROWS), SCREEN_PANEL
                )
                floors = vec.broadcast(
                    terms, vec.strided(2 * TILE_ROWS, 1, TILE_ROWS), SCREEN_PANEL
                )
                scores = vec.fma(
                    vec.fma(vec.cast(sums, terms), scales, allowances),
                    vec.load(corrections, SCALE * stride + point, SCREEN_PANEL),
                    -vec.load(corrections, HALF_NORM * stride + point, SCREEN_PANEL),
                )
                real = first_bits(min(SCREEN_PANEL, len(X) - point))
                far = vec.bits(scores < floors)
                for row in range(TILE_ROWS):
                    near = ~far[row] & (real if tile + row < len(Q) else 0)
                    work[0, np.uint64(waiting)] = near
                    work[1, np.uint64(waiting)] = (tile + row) << _POINT_BITS | point
                    waiting += near != 0
            if waiting >= SURVIVOR_BATCH or (waiting and tile + TILE_ROWS >= len(Q)):
                measured += _measure_survivors(
                    X, job.first, Q, job.metric, lists, first_query, work, waiting
                )
                waiting = 0
    return measured


@inline
def query_terms(job: Screened, query: int, radius: float) -> tuple[float, float]:
    """R * c and the right-hand side, in the inequality of the design note."""
    corrections = job.queries.corrections
    radius = np.sqrt(2 * radius) if job.metric == COSINE else radius
    widened = (radius * job.unit + corrections[ERROR, query]) * (
        1 + rounding_margin(job.X.shape[1])
    )
    squared = widened if job.metric == MANHATTAN else widened * widened
    return widened * job.worst_error, corrections[HALF_NORM, query] - squared / 2


@inline
def tile_sums(job: Screened, point: int, first: int, manhattan: bool | None) -> Any:
    """Add up the products, or the minima, of a panel's codes and those of TILE_ROWS queries."""
    points, queries = job.points.words, job.queries.words
    rows = vec.strided(first * queries.shape[1], queries.shape[1], TILE_ROWS)
    sums = first_sums(points, queries, rows)
    return add_products(sums, points, point, queries, rows, manhattan)


@inline
def first_sums(points: Array, queries: Array, rows: Any) -> Any:
    """What must be added to `add_products` to undo the points' shift, if it cannot do so itself."""
    starts = vec.broadcast_word(queries, vec.offsets(rows, points.shape[1]), SCREEN_PANEL)
    return vec.reinterpret(starts, np.int32) & np.int32(0 if are_paired(points) else -1)


@inline
def add_products(
    sums: Any, points: Array, point: int, queries: Array, rows: Any, manhattan: bool | None
) -> Any:
    """The innermost loop: the panel that starts at `point`, by the queries at these offsets."""
    if HAS_BYTE_PAIRS:  # noqa: SIM102  Numba drops this branch only if it stands alone.
        if are_paired(points):
            x8, q8 = points.view(np.int8), queries.view(np.int8)
            products, run = _paired_products(x8, point, q8, rows, 0, manhattan), 1
            while run * RUN_COLUMNS < points.shape[1]:
                products += _paired_products(x8, point, q8, rows, run, manhattan)
                run += 1
            return sums + products
    padded, lanes = points.shape[1], vec.lanes(points, TILE_REGISTERS)
    for column in range(0, padded, vec.per_word(points)):
        x = vec.load(points, point * padded + column * SCREEN_PANEL, lanes)
        q = vec.broadcast_word(queries, vec.offsets(rows, column), SCREEN_PANEL)
        sums = vec.dot_add(sums, x, q, manhattan)
    return sums


@inline
def _paired_products(
    points: Array, point: int, queries: Array, rows: Any, run: int, manhattan: bool | None
) -> Any:
    """One run's sums. In 16 bits they may wrap around, but the codes make them end in range."""
    padded, lanes = points.shape[1], vec.lanes(points, TILE_REGISTERS)
    starts = vec.broadcast_word(queries, vec.offsets(rows, padded + 4 * run), SCREEN_PANEL)
    halves, column = vec.reinterpret(starts, np.int16), run * RUN_COLUMNS
    stop = min(column + RUN_COLUMNS, padded)
    while True:
        x = vec.load(points, point * padded + column * SCREEN_PANEL, lanes)
        q = vec.broadcast_word(queries, vec.offsets(rows, column), SCREEN_PANEL)
        halves = vec.pair_add(halves, x, q, manhattan)
        column += 4
        if column >= stop:
            break
    ones = vec.zeros(np.int16, vec.lanes(np.int16, TILE_REGISTERS), 1) + 1
    return vec.dot_add(vec.reinterpret(starts, np.int32) & 0, halves, ones, None)


@inline
def _measure_survivors(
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
    total, width = expand_survivors(masks, places, waiting), X.shape[1]
    for pair in range(0, total, MEASURED_PAIRS):
        both = vec.load(places, pair, MEASURED_PAIRS)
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


@inline
def expand_survivors(masks: Array, places: Array, waiting: int) -> int:
    """Turn masks into a place for each set bit, padded to whole vectors. Returns how many."""
    at, count = np.uint64(0), np.uint64(waiting)
    while at < count:
        # Take one bit and requeue the rest, which leaves no branch to mispredict.
        mask, place = masks[at], places[at]
        places[at] = place + vec.lowest_bit(mask)
        masks[count], places[count] = mask & (mask - 1), place
        count += np.uint64(mask & (mask - 1) != 0)
        at += np.uint64(1)
    total = int(np.int64(count))
    vec.store(places, total, vec.splat(places[total - 1], MEASURED_PAIRS))
    return total
