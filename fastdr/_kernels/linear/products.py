"""Products of packed panels, a register tile at a time. Sums across packings are float64."""

from typing import Any

import numpy as np

from fastdr._kernels.linear.panels import (
    DEPTH,
    LINES,
    PANEL_BYTES,
    PANEL_REGISTERS,
    Source,
    pack,
    panel_at,
)
from fastdr._machine import vectors as vec
from fastdr._machine.cpu import REGISTERS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# A tile's sums take at most three quarters of the registers, and its rows lie in one panel.
ROWS = max(rows for rows in range(1, REGISTERS // 4 + 1) if PANEL_BYTES // 8 % rows == 0)
TILE_REGISTERS = ROWS * PANEL_REGISTERS


@inline
def _add_tile(
    left: Array,
    starts: Any,
    stride: int,
    panels: Array,
    line: int,
    n_steps: int,
    sums: Array,
    at: int,
) -> None:
    """Add the products of the lines of `left` that begin at `starts` with one panel's."""
    side, width = vec.lanes(panels, 1), vec.lanes(panels, PANEL_REGISTERS)
    first = panel_at(panels, line)
    tile = vec.zeros(panels, side, TILE_REGISTERS)
    for step in range(n_steps):
        factors = vec.broadcast(left, vec.offsets(starts, step * stride), side)
        thirds = vec.load(panels, vec.strided(first + step * width, side, PANEL_REGISTERS), side)
        tile = vec.outer_add(tile, factors, thirds)
    rows = vec.strided(at, sums.shape[1], ROWS)
    places = rows + vec.offsets(rows, side) + vec.offsets(rows, 2 * side)
    vec.store(sums, places, vec.load(sums, places, side) + vec.cast(tile, sums))


@kernel
def add_square(
    source: Source, first: int, last: int, start: int, stop: int, panels: Array, sums: Array
) -> None:
    """Add to rows `first:last` of the lower triangle the lines' products over steps `start:stop`.

    `sums` has room for whole panels both ways, and `first` begins a panel.
    """
    width = vec.lanes(panels, PANEL_REGISTERS)
    top: Any = np.int64(0)  # A literal would compile `pack` a second time.
    for step in range(start, stop, DEPTH):
        n_steps = min(DEPTH, stop - step)
        pack(source, top, last, step, n_steps, panels)
        for chunk in range(0, last, LINES):
            for row in range(max(first, chunk), last, ROWS):
                starts = vec.strided(panel_at(panels, row), 1, ROWS)
                for line in range(chunk, min(chunk + LINES, row + 1), width):
                    at = row * sums.shape[1] + line
                    _add_tile(panels, starts, width, panels, line, n_steps, sums, at)


@kernel
def mirror(sums: Array, size: int) -> None:
    """Fill in the upper triangle, of a matrix with room for whole panels."""
    side, stride = vec.lanes(sums, 1), sums.shape[1]
    for row in range(0, size, side):
        for column in range(0, row + 1, side):
            tile = vec.load(sums, vec.strided(row * stride + column, stride, side), side)
            vec.store(sums, vec.strided(column * stride + row, stride, side), vec.transpose(tile))


@inline
def _write(sums: Array, line: int, n_lines: int, out: tuple[Array, int], count: int) -> None:
    """Copy sums to a flat result: column by column, or else, with no such stride, row by row."""
    (result, column_stride), side = out, vec.lanes(sums, 1)
    for column in range(0, count, 1 if column_stride else side):
        rows = vec.minimum(vec.iota(column, side) + column, count - 1) * sums.shape[1]
        for at in range(0, n_lines, side):
            if column_stride:
                values = vec.cast(vec.load(sums, column * sums.shape[1] + at, side), result)
                vec.store_first(result, column * column_stride + line + at, values, n_lines - at)
            else:
                tile = vec.cast(vec.transpose(vec.load(sums, vec.offsets(rows, at), side)), result)
                places = vec.strided((line + at) * count + column, count, side)
                vec.store_first(result, places, tile, count - column)


@kernel
def multiply(
    source: Source,
    span: tuple[int, ...],
    factor: tuple[Array, int, int],
    out: tuple[Array, int],
    count: int,
    panels: Array,
    sums: Array,
) -> None:
    """The products of lines `span[:2]`, over steps `span[2:]`, with `count` columns of a factor.

    `factor` is flat, with its strides between rows and between columns. `out` has room for whole
    panels of lines. `sums` has a row for each column, in whole tiles, as wide as `panels`.
    """
    first, last, start, stop = span
    left, step_stride, column_stride = factor
    side, width = vec.lanes(sums, 1), vec.lanes(panels, PANEL_REGISTERS)
    for chunk in range(first, last, LINES):
        n_lines = min(LINES, last - chunk)
        for at in range(0, sums.size, side):
            vec.store(sums, at, vec.zeros(sums, side, 1))
        for step in range(start, stop, DEPTH):
            n_steps = min(DEPTH, stop - step)
            pack(source, chunk, n_lines, step, n_steps, panels)
            for row in range(0, count, ROWS):
                columns = vec.minimum(vec.iota(row, ROWS) + row, count - 1)
                starts = vec.offsets(columns * column_stride, step * step_stride)
                for line in range(0, n_lines, width):
                    at = row * sums.shape[1] + line
                    _add_tile(left, starts, step_stride, panels, line, n_steps, sums, at)
        _write(sums, chunk, n_lines, out, count)
