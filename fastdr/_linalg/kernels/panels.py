"""Packing part of a matrix into panels, centring and weighting it on the way.

A *source* is `(values, start, line_stride, depth_stride, columns, lines_are_columns)`, where
`columns` is `(centre, weights, shift)` and an entry x stands for `(x - centre) * weight + shift`.
Its *lines* are the rows or columns that survive a product, and its *depth* is what is summed
over. A panel holds `lanes(panels, PANEL_REGISTERS)` lines side by side, one step of depth after
another. Lanes past the last line hold arbitrary numbers, whose results are never used.
"""

from typing import Any

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import PACKED_DEPTH

Source = tuple[Any, ...]

PANEL_REGISTERS = 3
PANEL_BYTES = PANEL_REGISTERS * VECTOR_BYTES
# One spare step keeps successive panels out of each other's cache sets.
PANEL_STEPS = PACKED_DEPTH + 1


@kernel
def pack(source: Source, line: int, n_lines: int, step: int, n_steps: int, panels: Array) -> None:
    """Move square tiles, reading along whichever axis lies closer together in memory."""
    values, start, line_stride, depth_stride, (centre, weights, shift), lines_are_columns = source
    side, width = vec.lanes(panels, 1), vec.lanes(panels, PANEL_REGISTERS)
    along_lines = abs(line_stride) < abs(depth_stride)
    lines, steps = (line, n_lines, line_stride), (step, n_steps, depth_stride)
    outer, n_outer, outer_stride = steps if along_lines else lines
    inner, n_inner, inner_stride = lines if along_lines else steps
    for i in range(0, n_outer, side):
        rows = vec.minimum(vec.iota(i, side) + i, n_outer - 1) + outer
        starts = vec.offsets(rows * outer_stride, start)
        for j in range(0, n_inner, side):
            lane, level = (j, i) if along_lines else (i, j)
            at = panel_at(panels, lane) + level * width
            places, left = vec.strided(at, width, side), n_inner - j
            if inner_stride == 1:
                vec.prefetch(values, vec.offsets(starts, inner + j + side * outer_stride))
                read = vec.load_first(values, vec.offsets(starts, inner + j), side, left)
                tile = vec.cast(read, panels)
            else:
                for k in range(min(side, left)):
                    column = vec.gather(
                        values, rows * outer_stride + (start + (inner + j + k) * inner_stride)
                    )
                    vec.store(panels, at + k * width, vec.cast(column, panels))
                tile = vec.transpose(vec.load(panels, places, side))
            if along_lines == lines_are_columns:
                tile -= vec.load_first(centre, inner + j, side, left)
                factors = vec.load_first(weights, inner + j, side, left)
                tile = vec.fma(tile, factors, vec.load_first(shift, inner + j, side, left))
            else:
                tile -= vec.broadcast(centre, rows, side)
                factors = vec.broadcast(weights, rows, side)
                tile = vec.fma(tile, factors, vec.broadcast(shift, rows, side))
            vec.store(panels, places, tile if along_lines else vec.transpose(tile))


@inline
def panel_at(panels: Array, line: int) -> int:
    """Where the first step of a line lies."""
    width = vec.lanes(panels, PANEL_REGISTERS)
    return line // width * PANEL_STEPS * width + line % width
