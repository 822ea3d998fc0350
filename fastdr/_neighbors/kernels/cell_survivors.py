"""Measuring the pairs of rows that survive the screen of cells, and keeping the nearest."""

from typing import Any, NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import CACHE_LINE, Array
from fastdr._machine.spin_locks import acquire, release
from fastdr._machine.tuning import (
    MEASURED_PAIRS,
    MEASURING_BATCH,
    PREFETCHED_LIST_LINES,
    PREFETCHED_ROW_LINES,
)
from fastdr._neighbors.kernels.cell_pairs import Limits
from fastdr._neighbors.kernels.distances import COSINE, SMALLEST_SUM, measure
from fastdr._neighbors.kernels.screen import expand_survivors
from fastdr._neighbors.kernels.shortlists import Shortlists, offer, wanted

# A survivor is one integer: its point's slot, its query's above that, and whether both gain.
SLOT_BITS = 31
_SLOT_MASK, MUTUAL = (1 << SLOT_BITS) - 1, 1 << 2 * SLOT_BITS
_LINE_REGISTERS = CACHE_LINE // VECTOR_BYTES
# The end of each row of `work` holds a batch's offers, of which a pair can make two.
PENDING_ROOM = 2 * MEASURING_BATCH + 1
# The entries of a `tally`.
SCREENED, MEASURED, KEPT = range(3)


class Measured(NamedTuple):
    """The rows behind the slots, and the lists of the queries by row number."""

    X: Array
    point_rows: Array
    Q: Array
    query_rows: Array
    metric: int
    lists: Shortlists
    # Whether query i must not find point i.
    others: bool


@kernel
def measure_survivors(
    job: Measured, limits: Limits, work: Array, waiting: int, tally: Array
) -> None:
    """`work[0]` has the masks of survivors, and `work[1]` the place of each mask's first bit."""
    X, Q, masks, places = job.X, job.Q, work[0], work[1]
    total, width = expand_survivors(masks, places, waiting), X.shape[1]
    tally[MEASURED] += total
    # Rows and lists lie anywhere in memory, so each batch asks for all before it uses any.
    pending, found = places[-PENDING_ROOM:], masks[-PENDING_ROOM:].view(np.float64)
    for first in range(0, total, MEASURING_BATCH):
        stop, n_pending = min(first + MEASURING_BATCH, total), np.uint64(0)
        for place in places[first:stop]:
            _prefetch(X, job.point_rows[np.uint64(place & _SLOT_MASK)], PREFETCHED_ROW_LINES)
            _prefetch(
                Q, job.query_rows[np.uint64(place >> SLOT_BITS & _SLOT_MASK)], PREFETCHED_ROW_LINES
            )
        for pair in range(first, stop, MEASURED_PAIRS):
            both = vec.load(places, pair, MEASURED_PAIRS)
            points = vec.gather(job.point_rows, both & _SLOT_MASK) * width
            queries = vec.gather(job.query_rows, both >> SLOT_BITS & _SLOT_MASK) * width
            run = measure(X, vec.offsets(points, 0), Q, vec.offsets(queries, 0), job.metric)
            vec.store(masks, pair, vec.reinterpret(run, masks))
        for pair in range(np.uint64(first), np.uint64(stop)):
            place, distance = places[pair], masks.view(np.float64)[pair]
            slot, other = place >> SLOT_BITS & _SLOT_MASK, place & _SLOT_MASK
            length, is_mutual = _euclidean(distance, job.metric), place >= MUTUAL
            pending[n_pending], found[n_pending] = slot << SLOT_BITS | other, distance
            is_itself = job.others & (slot == other)
            n_pending += np.uint64((length <= limits.radii[np.uint64(slot)]) & ~is_itself)
            pending[n_pending], found[n_pending] = other << SLOT_BITS | slot, distance
            n_pending += np.uint64(
                is_mutual & (length <= limits.radii[np.uint64(other * is_mutual)])
            )
        for place in pending[:n_pending]:
            row = job.query_rows[np.uint64(place >> SLOT_BITS)]
            _prefetch(job.lists.distances, row, PREFETCHED_LIST_LINES)
            _prefetch(job.lists.indices, row, PREFETCHED_LIST_LINES)
        for at in range(n_pending):
            slot, other = np.uint64(pending[at] >> SLOT_BITS), np.uint64(pending[at] & _SLOT_MASK)
            tally[KEPT] += _keep(
                job, limits, slot, job.query_rows[slot], found[at], job.point_rows[other]
            )


@inline
def _prefetch(X: Array, row: int, n_lines: int) -> None:
    """Ask for the first cache lines of a row. The CPU follows a longer one by itself."""
    vec.prefetch(X, vec.strided(row * X.shape[1], vec.lanes(X, _LINE_REGISTERS), n_lines))


@inline
def _euclidean(distance: float, metric: int) -> float:
    """At least the straight distance between two rows that were measured to be this far apart."""
    return np.sqrt(2 * distance + SMALLEST_SUM) if metric == COSINE else distance


@inline
def _keep(job: Measured, limits: Limits, slot: Any, row: int, distance: float, point: int) -> bool:
    """Offer a point to a query, whose list another thread may be changing."""
    lists, last = job.lists, (np.uint64(row), np.uint64(job.lists.k - 1))
    acquire(limits.locks, slot)
    is_wanted = wanted(lists, row, distance, point)
    if is_wanted:
        offer(lists, row, distance, point)
        limits.radii[slot] = min(limits.radii[slot], _euclidean(lists.distances[last], job.metric))
        if not lists.distances[last]:
            limits.last_rows[slot] = lists.indices[last]
    release(limits.locks, slot)
    return is_wanted
