"""What the screen must know of a pair of cells: which rows can reach across, and their terms.

The design note of this package derives the bounds, and names the quantities as here.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline
from fastdr._machine.memory import Array
from fastdr._machine.tuning import NEED_SHARES, SCREEN_PANEL
from fastdr._neighbors.kernels.cell_codes import (
    COUNT,
    ERROR,
    FIRST_ROW,
    HALF_NORM,
    MARGIN,
    START,
    STEP,
    WORST_ERROR,
    Cells,
    round_offsets,
    step_for,
    top_offset,
)
from fastdr._neighbors.kernels.screen import add_products, first_sums

# No product of codes exceeds this, so terms of up to twice as much add up within 32 bits.
TERM_LIMIT = 1 << 28
# The rows of a cell's int32 `terms`, which has a column for each of its slots.
PROJECTION, PLAIN, WITH_RADIUS, NEED, REACHING, SCRATCH = range(6)
N_TERMS = 6
# The need of a row that wants nothing from the other cell.
NO_NEED = 2 * TERM_LIMIT


class Limits(NamedTuple):
    """What each query slot still accepts. Both only fall, so a stale value is safe."""

    # No wanted point lies beyond this Euclidean distance.
    radii: Array
    # Only cells with a lower first row can help. It binds once a query has k exact copies.
    last_rows: Array
    locks: Array
    # For each cell, no less than the largest of its radii.
    widest: Array


class Frame(NamedTuple):
    """The line between two centres. Steps are in `unit`, the geometric mean of the cells' steps."""

    unit: float
    step: float
    other_step: float
    line_step: float
    # The length of the line's codes, and the error of the line in the data's own units.
    line_length: float
    line_error: float


@inline
def frame_of(queries: Cells, cell: int, points: Cells, other: int, line: Array) -> Frame:
    """Also rounds the line from the first centre to the second into `line`."""
    widest = top_offset(points.centres, other, queries.centres, cell, line)
    line_step = step_for(widest, points.top_code)
    norm, error = round_offsets(points.centres, other, queries.centres, cell, line_step, line, 0)
    step, other_step = queries.sizes[cell, STEP], points.sizes[other, STEP]
    # The codes of equal rows are 0, so any step suits them.
    step = step or other_step or line_step
    other_step = other_step or step
    unit = np.sqrt(step) * np.sqrt(other_step)
    if not (step + other_step + line_step) / unit < 1e100:
        unit = np.nan
    steps = step / unit, other_step / unit, line_step / unit
    return Frame(unit, *steps, np.sqrt(norm), error)


@inline
def project(cells: Cells, cell: int, line: Array, sign: int, terms: Array) -> int:
    """Store how far each row lies towards the other cell, in codes, and return the farthest."""
    first = cells.spans[cell, START]
    farthest = vec.splat(np.int32(-TERM_LIMIT), SCREEN_PANEL)
    for at in range(0, cells.spans[cell, COUNT], SCREEN_PANEL):
        sums = first_sums(cells.panels, line, (0,))
        sums = add_products(sums, cells.panels, first + at, line, (0,), None)
        sums = sums if sign > 0 else 0 - sums
        vec.store(terms, PROJECTION * terms.shape[1] + at, sums)
        farthest = vec.maximum(farthest, sums)
    return vec.largest(farthest)


@inline
def _widened_radii(
    cells: Cells, limits: Limits, slot: int, frame: Frame, other_error: float
) -> Any:
    lanes, corrections = vec.lanes(np.int32, 1), cells.corrections
    errors = vec.load(corrections, ERROR * corrections.shape[1] + slot, lanes)
    radii = vec.fma(vec.load(limits.radii, slot, lanes), 1 + MARGIN, errors)
    return (radii + (other_error + frame.line_error)) * (1 / frame.unit)


@inline
def set_needs(
    cells: Cells,
    cell: int,
    limits: Limits,
    others: Cells,
    other: int,
    frame: Frame,
    steps: tuple[float, float],
    extents: tuple[int, int],
    terms: Array,
) -> int:
    """Store each row's need: the least projection of a point of the other cell that it can reach.

    `steps` and `extents` are of this cell and then the other. Returns how many rows reach across,
    and if none does may store nothing.
    """
    lanes, stride, count = vec.lanes(terms, 1), terms.shape[1], cells.spans[cell, COUNT]
    first, other_error = cells.spans[cell, START], others.sizes[other, WORST_ERROR]
    span = frame.line_step * frame.line_length**2
    errors = cells.sizes[cell, WORST_ERROR] + other_error + frame.line_error
    widest = (limits.widest[cell] * (1 + MARGIN) + errors) / frame.unit
    if span - steps[0] * extents[0] - steps[1] * extents[1] > widest * frame.line_length:
        return 0
    reaching = vec.zeros(terms, lanes, 1)
    for at in range(0, count + -count % SCREEN_PANEL, lanes):
        projections = vec.cast(vec.load(terms, PROJECTION * stride + at, lanes), np.float64)
        radii = _widened_radii(cells, limits, first + at, frame, other_error)
        reaches = vec.fma(radii, frame.line_length, vec.fma(projections, steps[0], -span))
        wants = vec.load(limits.last_rows, first + at, lanes) > others.spans[other, FIRST_ROW]
        needs = vec.where(wants, 0 - _raised(reaches * (1 / steps[1])), NO_NEED)
        vec.store(terms, NEED * stride + at, needs)
        reaching = vec.where(needs <= extents[1], reaching + 1, reaching)
    return vec.total(reaching)


@inline
def list_by_need(terms: Array, count: int, other_extent: int, most: int) -> None:
    """List the rows that need at most so much. Those of like need lie together, to share tiles."""
    lanes, stride, end = vec.lanes(terms, 1), terms.shape[1], REACHING * terms.shape[1]
    for share in NEED_SHARES:
        least = min(most, int(share * other_extent) if share else -NO_NEED - 1)
        for at in range(0, count, lanes):
            needs, places = vec.load(terms, NEED * stride + at, lanes), vec.iota(terms, lanes) + at
            is_listed = (needs > least) & (needs <= most) & (places < count)
            end += vec.store_where(terms, end, places, is_listed)
        most = least


@inline
def _plain_terms(cells: Cells, cell: int, frame: Frame, step: float, terms: Array, at: int) -> Any:
    lanes, corrections = vec.lanes(terms, 1), cells.corrections
    slot = HALF_NORM * corrections.shape[1] + cells.spans[cell, START] + at
    projections = vec.cast(vec.load(terms, PROJECTION * terms.shape[1] + at, lanes), np.float64)
    half_squares = vec.load(corrections, slot, lanes) * (step * step)
    return vec.fma(projections, step * frame.line_step, -half_squares)


@inline
def _raised(values: Any) -> Any:
    """Integers that let no fewer points pass. Too large a value, or NaN, lets all of them pass."""
    raised = vec.maximum(values + 1.0, -TERM_LIMIT)
    return vec.cast(vec.where(values < TERM_LIMIT, raised, 2 * TERM_LIMIT), np.int32)


@inline
def set_plain_terms(cells: Cells, cell: int, frame: Frame, step: float, terms: Array) -> None:
    count = cells.spans[cell, COUNT]
    for at in range(0, count + -count % SCREEN_PANEL, vec.lanes(terms, 1)):
        plain = _plain_terms(cells, cell, frame, step, terms, at)
        vec.store(terms, PLAIN * terms.shape[1] + at, _raised(plain))


@inline
def set_radius_terms(
    cells: Cells,
    cell: int,
    limits: Limits,
    others: Cells,
    other: int,
    frame: Frame,
    step: float,
    terms: Array,
) -> None:
    lanes, first, count = vec.lanes(terms, 1), cells.spans[cell, START], cells.spans[cell, COUNT]
    half_line = (frame.line_step * frame.line_length) ** 2 / 2
    for at in range(0, count + -count % SCREEN_PANEL, lanes):
        radii = _widened_radii(cells, limits, first + at, frame, others.sizes[other, WORST_ERROR])
        plain = _plain_terms(cells, cell, frame, step, terms, at)
        raised = _raised(vec.fma(radii * 0.5, radii, plain - half_line))
        wants = vec.load(limits.last_rows, first + at, lanes) > others.spans[other, FIRST_ROW]
        vec.store(terms, WITH_RADIUS * terms.shape[1] + at, vec.where(wants, raised, -TERM_LIMIT))
