"""Screening pairs of cells: noting the pairs of rows that no bound rules out."""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import TILE_ROWS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import SCREEN_PANEL, SURVIVOR_BATCH
from fastdr._neighbors.kernels.cell_codes import COUNT, START, Cells
from fastdr._neighbors.kernels.cell_pairs import (
    NEED,
    NO_NEED,
    PLAIN,
    PROJECTION,
    REACHING,
    SCRATCH,
    WITH_RADIUS,
    Limits,
    frame_of,
    list_by_need,
    project,
    set_needs,
    set_plain_terms,
    set_radius_terms,
)
from fastdr._neighbors.kernels.cell_survivors import (
    MEASURED,
    MUTUAL,
    SCREENED,
    SLOT_BITS,
    Measured,
    measure_survivors,
)
from fastdr._neighbors.kernels.codes import are_paired
from fastdr._neighbors.kernels.screen import add_products, first_sums
from fastdr._neighbors.kernels.shortlists import first_bits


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
            measure_survivors(job, limits, work, waiting, tally)
            waiting = 0
    if waiting:
        measure_survivors(job, limits, work, waiting, tally)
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
    extent = project(queries, cell, line, 1, ours)
    other_extent = project(points, other, line, -1, theirs)
    steps, extents = (step, other_step), (extent, other_extent)
    going = set_needs(queries, cell, limits, points, other, frame, steps, extents, ours)
    coming = 0
    if mutual:
        steps, extents = (other_step, step), (other_extent, extent)
        coming = set_needs(points, other, limits, queries, cell, frame, steps, extents, theirs)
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
    tally[SCREENED] += going * other_count + coming * count
    if going:
        list_by_need(ours, count, other_extent, NO_NEED if at_once else other_extent)
        waiting = _screen_rows(
            queries, cell, ours, going, points, other, theirs, at_once, work, waiting
        )
    if coming:
        list_by_need(theirs, other_count, extent, extent)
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
    first, length = queries.spans[cell, START], queries.words.shape[1]
    point, count = points.spans[other, START], points.spans[other, COUNT]
    listed, own, edges = ours[REACHING], ours[SCRATCH], theirs[SCRATCH]
    for panel in range(0, count, SCREEN_PANEL):  # Each one's farthest projection and least need.
        edges[panel] = vec.largest(vec.load(theirs[PROJECTION], panel, SCREEN_PANEL))
        needs = vec.load(theirs[NEED], panel, SCREEN_PANEL)
        edges[panel + 1] = vec.smallest(needs) if mutual else NO_NEED
    for spare in range(n_listed, n_listed + TILE_ROWS):
        listed[spare] = listed[n_listed - 1]
    for tile in range(0, n_listed, TILE_ROWS):
        need, extent = NO_NEED, -NO_NEED
        for row in range(TILE_ROWS):
            at = np.uint64(listed[np.uint64(tile + row)])
            need, extent = min(need, ours[NEED, at]), max(extent, ours[PROJECTION, at])
            start = first_sums(points.panels, queries.words, ((first + np.int64(at)) * length,))
            own[row] = -vec.largest(start) - ours[PLAIN if mutual else WITH_RADIUS, at]
            own[TILE_ROWS + row] = ours[WITH_RADIUS, at] - ours[PLAIN, at]
        slots = vec.cast(vec.load(listed, tile, TILE_ROWS), np.int64) + first
        rows = vec.offsets(slots * length, 0)
        for panel in range(0, count, SCREEN_PANEL):
            if (edges[np.uint64(panel)] < need) & (extent < edges[np.uint64(panel + 1)]):
                continue
            # Terms that wait for sums of 16 bits would only crowd the registers.
            sums = vec.zeros(own, SCREEN_PANEL, TILE_ROWS)
            if not are_paired(points.panels):
                sums = _tile_terms(own, theirs, panel, mutual)
            sums = add_products(sums, points.panels, point + panel, queries.words, rows, None)
            if are_paired(points.panels):
                sums += _tile_terms(own, theirs, panel, mutual)
            floors = vec.strided(0, 1, TILE_ROWS)
            best = vec.register_maxima(sums)
            any_passed = 0
            for mask in vec.bits(best >= vec.broadcast(own, floors, vec.lanes(own, 1))):
                any_passed |= mask
            if not any_passed:
                continue
            passed = vec.bits(sums >= vec.broadcast(own, floors, SCREEN_PANEL))
            real = first_bits(min(SCREEN_PANEL, count - panel))
            for row in range(TILE_ROWS):
                near = passed[row] & (real if tile + row < n_listed else 0)
                slot = first + listed[np.uint64(tile + row)]
                work[0, np.uint64(waiting)] = near
                work[1, np.uint64(waiting)] = mutual * MUTUAL | slot << SLOT_BITS | point + panel
                waiting += near != 0
    return waiting


@inline
def _tile_terms(own: Array, theirs: Array, panel: int, mutual: bool) -> Any:
    plain = vec.load(theirs, PLAIN * theirs.shape[1] + panel, SCREEN_PANEL)
    if not mutual:
        return vec.zeros(plain, SCREEN_PANEL, TILE_ROWS) + plain
    radii = vec.broadcast(own, vec.strided(TILE_ROWS, 1, TILE_ROWS), SCREEN_PANEL)
    back = vec.load(theirs, WITH_RADIUS * theirs.shape[1] + panel, SCREEN_PANEL)
    return vec.maximum(radii + plain, back)  # Either radius will do, so take the larger.
