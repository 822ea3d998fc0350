"""Screening pairs of cells, and measuring the pairs of rows that survive."""

from typing import NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import TILE_ROWS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import CACHE_LINE, Array
from fastdr._machine.spin_locks import acquire, release
from fastdr._neighbors.kernels.cell_codes import CODE_SUM, COUNT, START, Cells
from fastdr._neighbors.kernels.cell_pairs import (
    PLAIN,
    REACHING,
    WITH_RADIUS,
    Limits,
    frame_of,
    list_reaching,
    project,
    set_plain_terms,
    set_radius_terms,
)
from fastdr._neighbors.kernels.distances import COSINE, SMALLEST_SUM, measure
from fastdr._neighbors.kernels.screen import add_products, expand_survivors
from fastdr._neighbors.kernels.shortlists import Shortlists, first_bits, offer, wanted
from fastdr._neighbors.tuning import MEASURED_PAIRS, SCREEN_PANEL, SURVIVOR_BATCH

# A survivor is one integer: its point's slot, its query's above that, and whether both gain.
_SLOT_BITS = 31
_SLOT_MASK, _MUTUAL = (1 << _SLOT_BITS) - 1, 1 << 2 * _SLOT_BITS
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
def screen_pairs(
    queries: Cells,
    points: Cells,
    symmetric: bool,
    pairs: Array,
    job: Measured,
    limits: Limits,
    line: Array,
    terms: Array,
    work: Array,
    tally: Array,
    budget: int,
) -> int:
    """Search (query cell, point cell) pairs in turn, and return how many were done.

    If `symmetric`, the queries are the points and each pair is searched in both directions. The
    call returns early once it has measured `budget` pairs of rows.
    """
    done = waiting = 0
    while done < len(pairs) and tally[MEASURED] < budget:
        cell, other = pairs[done, 0], pairs[done, 1]
        mutual = symmetric and cell != other
        waiting = _screen_pair(
            queries, cell, points, other, mutual, limits, line, terms, work, waiting, tally
        )
        done += 1
        if waiting >= SURVIVOR_BATCH:
            _measure_survivors(job, limits, work, waiting, tally)
            waiting = 0
    if waiting:
        _measure_survivors(job, limits, work, waiting, tally)
    return done


@inline
def _screen_pair(
    queries: Cells,
    cell: int,
    points: Cells,
    other: int,
    mutual: bool,
    limits: Limits,
    line: Array,
    terms: Array,
    work: Array,
    waiting: int,
    tally: Array,
) -> int:
    frame, ours, theirs = frame_of(queries, cell, points, other, line), terms[0], terms[1]
    step, other_step = frame.step, frame.other_step
    extent = project(queries, cell, frame, line, 1, ours) * step
    other_extent = project(points, other, frame, line, -1, theirs) * other_step
    going = list_reaching(queries, cell, limits, points, other, frame, step, other_extent, ours)
    coming = 0
    if mutual:
        coming = list_reaching(
            points, other, limits, queries, cell, frame, other_step, extent, theirs
        )
    if going:
        set_radius_terms(queries, cell, limits, points, other, frame, step, ours)
        set_plain_terms(points, other, frame, other_step, theirs)
    if coming:
        set_radius_terms(points, other, limits, queries, cell, frame, other_step, theirs)
        set_plain_terms(queries, cell, frame, step, ours)

    count, other_count = queries.spans[cell, COUNT], points.spans[other, COUNT]
    # If most rows reach across, one pass over all pairs serves both cells.
    at_once = going * other_count + coming * count > count * other_count
    if at_once:
        going, coming = count, 0
        for at in range(count):
            ours[REACHING, at] = at
    tally[SCREENED] += going * other_count + coming * count
    waiting = _screen_rows(
        queries, cell, ours, going, points, other, theirs, at_once, work, waiting
    )
    if coming:
        waiting = _screen_rows(
            points, other, theirs, coming, queries, cell, ours, at_once, work, waiting
        )
    return waiting


@kernel
def _screen_rows(
    queries: Cells,
    cell: int,
    ours: Array,
    n_listed: int,
    points: Cells,
    other: int,
    theirs: Array,
    mutual: bool,
    work: Array,
    waiting: int,
) -> int:
    """Note the survivors among a cell's listed rows and all rows of the other."""
    first, padded, stride = queries.spans[cell, START], queries.words.shape[1], ours.shape[1]
    point, count = points.spans[other, START], points.spans[other, COUNT]
    listed, starts = ours[REACHING], ours[0]  # The projections have served, so their row is free.
    for spare in range(n_listed, n_listed + TILE_ROWS):
        listed[spare] = listed[max(0, n_listed - 1)]
    for tile in range(0, n_listed, TILE_ROWS):
        for row in range(TILE_ROWS):
            at = np.uint64(listed[np.uint64(tile + row)])
            offset = -queries.shift * np.int64(queries.corrections[CODE_SUM, np.uint64(first) + at])
            starts[row] = ours[WITH_RADIUS, at] + offset
            starts[TILE_ROWS + row] = ours[PLAIN, at] + offset
        slots = vec.cast(vec.load(listed, tile, TILE_ROWS), np.int64) + first
        rows = vec.offsets(slots * padded, 0)
        for panel in range(0, count, SCREEN_PANEL):
            sums = vec.broadcast(starts, vec.strided(0, 1, TILE_ROWS), SCREEN_PANEL)
            sums += vec.load(theirs, PLAIN * stride + panel, SCREEN_PANEL)
            if mutual:
                plain = vec.broadcast(starts, vec.strided(TILE_ROWS, 1, TILE_ROWS), SCREEN_PANEL)
                back = plain + vec.load(theirs, WITH_RADIUS * stride + panel, SCREEN_PANEL)
                sums = vec.maximum(sums, back)
            sums = add_products(sums, points.panels, point + panel, queries.words, rows, None)
            if vec.largest(sums) < 0:
                continue
            passed, real = vec.bits(sums >= 0), first_bits(min(SCREEN_PANEL, count - panel))
            for row in range(TILE_ROWS):
                near = passed[row] & (real if tile + row < n_listed else 0)
                slot = first + listed[np.uint64(tile + row)]
                work[0, np.uint64(waiting)] = near
                work[1, np.uint64(waiting)] = mutual * _MUTUAL | slot << _SLOT_BITS | point + panel
                waiting += near != 0
    return waiting


@kernel
def _measure_survivors(
    job: Measured, limits: Limits, work: Array, waiting: int, tally: Array
) -> None:
    X, Q, masks, places = job.X, job.Q, work[0], work[1]
    total, width = expand_survivors(masks, places, waiting), X.shape[1]
    for place in places[:total]:  # The rows lie anywhere, so ask for all before using any.
        _prefetch_row(X, job.point_rows[np.uint64(place & _SLOT_MASK)])
        _prefetch_row(Q, job.query_rows[np.uint64(place >> _SLOT_BITS & _SLOT_MASK)])
    for pair in range(0, total, MEASURED_PAIRS):
        both = vec.load(places, pair, MEASURED_PAIRS)
        points = vec.gather(job.point_rows, both & _SLOT_MASK) * width
        queries = vec.gather(job.query_rows, both >> _SLOT_BITS & _SLOT_MASK) * width
        distances = measure(X, vec.offsets(points, 0), Q, vec.offsets(queries, 0), job.metric)
        vec.store(masks, pair, vec.reinterpret(distances, masks))
    found = masks.view(np.float64)
    for pair in range(np.uint64(total)):
        length, place = euclidean(found[pair], job.metric), places[pair]
        for slot in (
            place >> _SLOT_BITS & _SLOT_MASK,
            place >> (place < _MUTUAL) * _SLOT_BITS & _SLOT_MASK,
        ):
            row = job.query_rows[np.uint64(slot)] * (length <= limits.radii[np.uint64(slot)])
            _prefetch_row(job.lists.distances, row)
            _prefetch_row(job.lists.indices, row)
    for pair in range(np.uint64(total)):
        place, distance = places[pair], found[pair]
        slot, other_slot = (
            np.uint64(place >> _SLOT_BITS & _SLOT_MASK),
            np.uint64(place & _SLOT_MASK),
        )
        row, other_row = job.query_rows[slot], job.point_rows[other_slot]
        length = euclidean(distance, job.metric)
        if length <= limits.radii[slot] and not (job.others and row == other_row):
            tally[KEPT] += _keep(job, limits, slot, row, distance, other_row)
        if place & _MUTUAL and length <= limits.radii[other_slot]:
            tally[KEPT] += _keep(job, limits, other_slot, other_row, distance, row)
    tally[MEASURED] += total


@inline
def _prefetch_row(X: Array, row: int) -> None:
    """Its first four cache lines. The CPU follows a longer row by itself."""
    first, line = row * X.shape[1], CACHE_LINE // X.itemsize
    vec.prefetch(X, vec.clamped(vec.strided(first, line, 4), first + X.shape[1] - 1))


@inline
def euclidean(distance: float, metric: int) -> float:
    """At least the straight distance between two rows that were measured to be this far apart."""
    return np.sqrt(2 * distance + SMALLEST_SUM) if metric == COSINE else distance


@inline
def _keep(job: Measured, limits: Limits, slot: int, row: int, distance: float, point: int) -> bool:
    """Offer a point to a query, whose list another thread may be changing."""
    lists, last = job.lists, (np.uint64(row), np.uint64(job.lists.k - 1))
    acquire(limits.locks, slot)
    is_wanted = wanted(lists, row, distance, point)
    if is_wanted:
        offer(lists, row, distance, point)
        limits.radii[slot] = min(limits.radii[slot], euclidean(lists.distances[last], job.metric))
        if not lists.distances[last]:
            limits.last_rows[slot] = lists.indices[last]
    release(limits.locks, slot)
    return is_wanted
