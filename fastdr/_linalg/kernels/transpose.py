"""Turning rows into columns, a square of registers at a time."""

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import TRANSPOSED_ROWS

SIDE = 8


@kernel
def transpose(columns: Array, first: int, stop: int, out: Array, at: int) -> None:
    """Copy `columns[:, first:stop].T`, of SIDE rows or more, into `out` from the offset `at` on."""
    (width, length), stride = columns.shape, out.shape[1]
    for top in range(first, stop, TRANSPOSED_ROWS):
        for column in range(0, width, SIDE):
            starts = vec.clamped(vec.strided(column * length, length, SIDE), (width - 1) * length)
            for row in range(top, min(stop, top + TRANSPOSED_ROWS), SIDE):
                row = min(row, stop - SIDE)  # The last square overlaps the one before.
                square = vec.transpose(vec.load(columns, vec.offsets(starts, row), SIDE))
                rows = vec.strided(at + (row - first) * stride + column, stride, SIDE)
                vec.store_first(out, rows, square, width - column)


@inline
def turn_strip(
    X: Array, row: int, first: int, count: int, panel: Array, at: int, step: int, ahead: int
) -> None:
    """Store `count` columns from `first` on, `step` apart from `at` on, with a row in each lane.

    The rows fill one register of the panel's type, from `row` on; the last row of X stands in for
    those beyond it. The panel needs room for `count` rounded up to a whole register's lanes.
    Unless `ahead` is 0, what lies that many elements on in X is prefetched.
    """
    lanes, (height, width) = vec.lanes(panel, 1), X.shape
    starts = vec.clamped(vec.strided(row * width, width, lanes), (height - 1) * width)
    for j in range(0, count, lanes):
        if ahead:
            vec.prefetch(X, vec.offsets(starts, first + j + ahead))
        tile = vec.load_first(X, vec.offsets(starts, first + j), lanes, count - j)
        turned = vec.transpose(vec.cast(tile, panel))
        vec.store(panel, vec.strided(at + j * step, step, lanes), turned)
