"""A first radius for each query, from the codes of the nearest cells and without measuring."""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import TILE_ROWS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import SCREEN_PANEL
from fastdr._neighbors.kernels.candidates import kth_at_most
from fastdr._neighbors.kernels.cell_codes import (
    COUNT,
    HALF_NORM,
    START,
    WORST_ERROR,
    Cells,
)
from fastdr._neighbors.kernels.cell_pairs import (
    PLAIN,
    PROJECTION,
    TERM_LIMIT,
    Frame,
    frame_of,
    project,
    set_plain_terms,
)
from fastdr._neighbors.kernels.screen import add_products, first_sums

# Covers the float32 arithmetic below, and the smallest float32 covers its underflow.
_MARGIN, _TINY = 2.0**-18, 1e-37


@kernel
def bound_radii(
    queries: Cells,
    cell: int,
    points: Cells,
    nearest: Array,
    k: int,
    radii: Array,
    line: Array,
    terms: Array,
    piles: Array,
) -> None:
    """Set a radius that surely holds k points for each query of a cell.

    The points of the `nearest` cells are dealt into piles. A query's row of the float32 `piles`
    keeps the least upper bound in each, so its k-th smallest holds k different points.
    """
    first, count, n_piles = queries.spans[cell, START], queries.spans[cell, COUNT], piles.shape[1]
    piles[:count] = np.inf
    unit = np.nan
    for rank, other in enumerate(nearest):
        frame = frame_of(queries, cell, points, other, line)
        unit = unit if unit == unit else frame.unit
        project(queries, cell, line, 1, terms[0])
        project(points, other, line, -1, terms[1])
        set_plain_terms(points, other, frame, frame.other_step, terms[1])
        pile = rank * SCREEN_PANEL % n_piles
        _lower_piles(queries, cell, points, other, frame, unit, terms, piles, pile)
    for row in range(count):
        bound = kth_at_most(piles, row * n_piles, n_piles, k, (len(piles) - 1) * n_piles) * unit
        radii[first + row] = bound if bound == bound else np.inf


@inline
def _lower_piles(
    queries: Cells,
    cell: int,
    points: Cells,
    other: int,
    frame: Frame,
    unit: float,
    terms: Array,
    piles: Array,
    pile: int,
) -> None:
    first, count = queries.spans[cell, START], queries.spans[cell, COUNT]
    length, n_piles, plain = queries.words.shape[1], piles.shape[1], terms[1, PLAIN]
    errors = queries.sizes[cell, WORST_ERROR] + points.sizes[other, WORST_ERROR] + frame.line_error
    scale, error = frame.unit / unit * (1 + _MARGIN) + _TINY, errors / unit * (1 + _MARGIN) + _TINY
    half_line = (frame.line_step * frame.line_length) ** 2 / 2
    point, n_points = points.spans[other, START], points.spans[other, COUNT]
    for at in range(0, n_points, SCREEN_PANEL):
        # A term at either limit was cut off, or is that of a spare slot, and proves nothing.
        known = vec.load(plain, at, SCREEN_PANEL)
        is_known = (known > -TERM_LIMIT) & (known < 2 * TERM_LIMIT)
        vec.store(plain, at, vec.where(is_known, known, -3 * TERM_LIMIT))
    # The spare row holds each query's part of the squared distance.
    own = piles[len(piles) - 1]
    for tile in range(0, count, TILE_ROWS):
        for row in range(TILE_ROWS):
            at = min(tile + row, count - 1)
            half_square = half_line + frame.step**2 * queries.corrections[HALF_NORM, first + at]
            half_square -= frame.step * frame.line_step * terms[0, PROJECTION, at]
            own[row] = 2 * (half_square + abs(half_square) * _MARGIN + 2)
        places = vec.clamped(vec.strided(tile * length, length, TILE_ROWS), (count - 1) * length)
        rows = vec.offsets(places, first * length)
        best = vec.zeros(plain, SCREEN_PANEL, TILE_ROWS) - 6 * TERM_LIMIT
        for at in range(0, n_points, SCREEN_PANEL):
            sums = vec.zeros(plain, SCREEN_PANEL, TILE_ROWS) + vec.load(plain, at, SCREEN_PANEL)
            sums = add_products(sums, points.panels, point + at, queries.words, rows, None)
            best = vec.maximum(best, sums)
        best += first_sums(points.panels, queries.words, rows)
        squares = vec.broadcast(own, vec.strided(0, 1, TILE_ROWS), SCREEN_PANEL)
        squares = vec.fma(vec.cast(best, piles), -2, squares)
        bounds = vec.fma(vec.sqrt(squares), scale, error)
        bounds = vec.where(best > -2 * TERM_LIMIT, bounds, np.inf)
        kept = vec.strided(tile * n_piles + pile, n_piles, TILE_ROWS)
        vec.store(piles, kept, vec.minimum(bounds, vec.load(piles, kept, SCREEN_PANEL)))
