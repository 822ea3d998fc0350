"""Rounding each row's offset from the centre of its cell to small integers."""

from typing import Any, NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._neighbors.kernels.codes import (
    TOP_BYTE,
    are_paired,
    halves,
    longest_codes,
    padded_width,
    run_length,
    set_start,
)

# Every length in a bound is widened by this share, which covers all rounding in float64.
MARGIN = 2.0**-20
# Steps outside this range are not trusted to float64.
_SMALLEST_STEP, _LARGEST_STEP = 1e-290, 1e290

# The columns of `Cells.spans`, of `Cells.sizes`, and the rows of `Cells.corrections`.
START, COUNT, FIRST_ROW = range(3)
STEP, WORST_ERROR = range(2)
HALF_NORM, ERROR = range(2)


class Cells(NamedTuple):
    """Rows stored cell by cell. A cell fills whole panels; spare slots repeat its last row."""

    # For each cell. A step of 0 means that its rows are equal, and NaN that nothing is known.
    spans: Array
    centres: Array
    sizes: Array
    # For each slot: its row number, its codes as a query, and the same shifted and in panels.
    rows: Array
    words: Array
    panels: Array
    corrections: Array
    top_code: int


@inline
def _offsets(X: Array, row: int, centres: Array, cell: int, column: int) -> Any:
    lanes, width = vec.lanes(centres, 2), X.shape[1]
    x = vec.cast(vec.load_first(X, row * width + column, lanes, width - column), centres)
    return x - vec.load_first(centres, cell * width + column, lanes, width - column)


@inline
def top_offset(X: Array, row: int, centres: Array, cell: int, words: Array) -> float:
    """The least that the top code must stand for, to encode this row. NaN counts as infinite."""
    lanes, width, length = vec.lanes(centres, 2), X.shape[1], run_length(words)
    gaps = zero = vec.zeros(centres, lanes, 1)
    for column in range(0, width, lanes):
        offsets = abs(_offsets(X, row, centres, cell, column))
        gaps = vec.maximum(gaps, vec.minimum(offsets, np.inf))
    widest = vec.largest(gaps)
    if not (are_paired(words) and _SMALLEST_STEP < widest < np.inf):
        return widest
    longest = 0.0
    for run in range(0, width, length):
        squares = zero
        for column in range(run, min(run + length, width), lanes):
            shares = _offsets(X, row, centres, cell, column) * (1 / widest)
            squares = vec.fma(shares, shares, squares)
        longest = max(longest, max(halves(squares)))
    return widest * max(1.0, np.sqrt(longest) * (TOP_BYTE / longest_codes(words)))


@inline
def step_for(widest: float, top_code: int) -> float:
    step = max(widest / top_code, _SMALLEST_STEP)
    return step if step < _LARGEST_STEP else np.nan


@inline
def round_offsets(
    X: Array, row: int, centres: Array, cell: int, step: float, words: Array, slot: int
) -> tuple[float, float]:
    """Store the codes of one row. Returns their squared norm, and the row's error."""
    lanes, width, inverse = vec.lanes(centres, 2), X.shape[1], 1 / step
    first, padded, length = slot * words.shape[1], padded_width(words, width), run_length(words)
    norms = errors = zero = vec.zeros(centres, lanes, 1)
    for number, run in enumerate(range(0, width, length)):
        sums = zero
        for column in range(run, min(run + length, width), lanes):
            steps = _offsets(X, row, centres, cell, column) * inverse
            steps = vec.where(steps == steps, steps, 0.0)
            code = vec.rint(steps)
            norms, sums = vec.fma(code, code, norms), sums + code
            errors = vec.fma(steps - code, steps - code, errors)
            stored = vec.cast(vec.cast(code, np.int32), words)
            vec.store_first(words, first + column, stored, padded - column)
        set_start(words, slot, width, number, sums)
    norm = vec.total(norms)
    error = np.sqrt(vec.total(errors)) * (1 + MARGIN) + (np.sqrt(norm) + 1) * MARGIN
    return norm, error * step


@kernel
def encode_cells(X: Array, cells: Cells, ends: Array, start: int, stop: int) -> None:
    """Find the centre, step and codes of these cells. `ends` is where each cell's slots end."""
    centres, corrections = cells.centres, cells.corrections
    for cell in range(start, stop):
        first, count = cells.spans[cell, START], cells.spans[cell, COUNT]
        rows = cells.rows[first : first + count]
        _set_centre(X, rows, centres, cell)
        widest = worst_error = 0.0
        for row in rows:
            widest = max(widest, top_offset(X, row, centres, cell, cells.words))
        step = step_for(widest, cells.top_code)
        for slot in range(first, ends[cell]):
            row = cells.rows[slot]
            norm, error = round_offsets(X, row, centres, cell, step, cells.words, slot)
            corrections[HALF_NORM, slot] = norm / 2 if slot < first + count else np.inf
            corrections[ERROR, slot] = error
            worst_error = max(worst_error, error)
        cells.sizes[cell, STEP] = step if widest else 0.0
        cells.sizes[cell, WORST_ERROR] = worst_error


@inline
def _set_centre(X: Array, rows: Array, centres: Array, cell: int) -> None:
    """The first row plus the mean offset from it, so equal rows lie exactly on their centre."""
    lanes, width = vec.lanes(centres, 2), X.shape[1]
    for column in range(0, width, lanes):
        left = width - column
        origin = vec.cast(vec.load_first(X, rows[0] * width + column, lanes, left), centres)
        sums = vec.zeros(centres, lanes, 1)
        for row in rows:
            sums += vec.cast(vec.load_first(X, row * width + column, lanes, left), centres) - origin
        vec.store_first(centres, cell * width + column, origin + sums / len(rows), left)
