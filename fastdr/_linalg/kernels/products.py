"""Products of packed panels, a register tile at a time. Sums across packings are float64."""

from typing import Any

import numpy as np

from fastdr._linalg.kernels.panels import (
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
from fastdr._machine.tuning import PACKED_DEPTH, PACKED_LINES

# A tile's sums take at most three quarters of the registers, and its rows lie in one panel.
ROWS = max(rows for rows in range(1, REGISTERS // 4 + 1) if PANEL_BYTES // 8 % rows == 0)

# Lines of a matrix, as the offsets at which they begin and the stride between their steps.
Factors = tuple[Array, Any, int]


@inline
def _add_tile(
    left: Factors,
    panels: Array,
    line: int,
    stop: int,
    n_steps: int,
    sums: Array,
    row: int,
    gaps: bool | None,
) -> None:
    """Add the products of ROWS lines with those of one panel, as far as the line `stop`."""
    side, first = vec.lanes(panels, 1), panel_at(panels, line)
    rows = vec.strided(row * sums.shape[1] + line, sums.shape[1], ROWS)
    if stop - line > 2 * side:
        _add_registers(left, panels, first, vec.strided(0, side, 3), n_steps, sums, rows, gaps)
    elif stop - line > side:
        _add_registers(left, panels, first, vec.strided(0, side, 2), n_steps, sums, rows, gaps)
    else:
        _add_registers(left, panels, first, vec.strided(0, side, 1), n_steps, sums, rows, gaps)


@inline
def _add_registers(
    left: Factors,
    panels: Array,
    first: int,
    registers: Any,
    n_steps: int,
    sums: Array,
    rows: Any,
    gaps: bool | None,
) -> None:
    (values, starts, stride), places = left, vec.offsets(rows, registers)
    side, width = vec.lanes(panels, 1), vec.lanes(panels, PANEL_REGISTERS)
    tile = vec.zeros(panels, side, places)
    for step in range(n_steps):
        vec.keep_rolled()
        factors = vec.broadcast(values, vec.offsets(starts, step * stride), side)
        lines = vec.load(panels, vec.offsets(registers, first + step * width), side)
        if gaps is None:
            tile = vec.outer_add(tile, factors, lines)
        else:
            tile = vec.outer_squares(tile, factors, lines)
    vec.store(sums, places, vec.load(sums, places, side) + vec.cast(tile, sums))


@kernel
def add_square(
    source: Source,
    gaps: bool | None,
    first: int,
    last: int,
    start: int,
    stop: int,
    panels: Array,
    sums: Array,
) -> None:
    """Add to rows `first:last` of the lower triangle the lines' products over steps `start:stop`.

    `sums` has room for whole panels both ways, and `first` begins a panel. Unless `gaps` is None,
    squared differences take the place of products: Numba compiles a loop apart for each.
    """
    width = vec.lanes(panels, PANEL_REGISTERS)
    top: Any = np.int64(0)  # A literal would compile `pack` a second time.
    for step in range(start, stop, PACKED_DEPTH):
        n_steps = min(PACKED_DEPTH, stop - step)
        pack(source, top, last, step, n_steps, panels)
        for chunk in range(0, last, PACKED_LINES):
            for row in range(max(first, chunk), last, ROWS):
                left = panels, vec.strided(panel_at(panels, row), 1, ROWS), width
                for line in range(chunk, min(chunk + PACKED_LINES, row + 1), width):
                    _add_tile(left, panels, line, row + ROWS, n_steps, sums, row, gaps)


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
    gaps: bool | None,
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
    `gaps` is as for `add_square`.
    """
    first, last, start, stop = span
    left, step_stride, column_stride = factor
    side, width = vec.lanes(sums, 1), vec.lanes(panels, PANEL_REGISTERS)
    for chunk in range(first, last, PACKED_LINES):
        n_lines = min(PACKED_LINES, last - chunk)
        for at in range(0, sums.size, side):
            vec.store(sums, at, vec.zeros(sums, side, 1))
        for step in range(start, stop, PACKED_DEPTH):
            n_steps = min(PACKED_DEPTH, stop - step)
            pack(source, chunk, n_lines, step, n_steps, panels)
            for row in range(0, count, ROWS):
                columns = vec.minimum(vec.iota(row, ROWS) + row, count - 1)
                starts = vec.offsets(columns * column_stride, step * step_stride)
                for line in range(0, n_lines, width):
                    _add_tile(
                        (left, starts, step_stride), panels, line, n_lines, n_steps, sums, row, gaps
                    )
        _write(sums, chunk, n_lines, out, count)
