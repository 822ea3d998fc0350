"""Rows from column-major data."""

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array

SIDE = 8
# Long enough to read whole cache lines of each column, short enough to keep the rows in L1.
_ROWS_AT_A_TIME = 64


@kernel
def transpose(columns: Array, first: int, stop: int, out: Array, at: int) -> None:
    """Copy `columns[:, first:stop].T`, of SIDE rows or more, into `out` from the offset `at` on."""
    (width, length), stride = columns.shape, out.shape[1]
    for top in range(first, stop, _ROWS_AT_A_TIME):
        for column in range(0, width, SIDE):
            starts = vec.clamped(vec.strided(column * length, length, SIDE), (width - 1) * length)
            for row in range(top, min(stop, top + _ROWS_AT_A_TIME), SIDE):
                row = min(row, stop - SIDE)  # The last square overlaps the one before.
                square = vec.transpose(vec.load(columns, vec.offsets(starts, row), SIDE))
                rows = vec.strided(at + (row - first) * stride + column, stride, SIDE)
                vec.store_first(out, rows, square, width - column)
