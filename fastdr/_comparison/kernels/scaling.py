"""Column statistics of some rows, and the scaling that follows from them."""

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array

# Three running values of this many registers leave room for a row on any CPU.
PANEL_REGISTERS = 4


@kernel
def column_ranges(X: Array, rows: Array, start: int, stop: int, low: Array, high: Array) -> None:
    lanes, width = vec.lanes(X, PANEL_REGISTERS), X.shape[1]
    for column in range(start, stop, lanes):
        count = stop - column
        least = most = vec.load_first(X, rows[0] * width + column, lanes, count)
        for row in rows:
            x = vec.load_first(X, row * width + column, lanes, count)
            least, most = vec.minimum(least, x), vec.maximum(most, x)
        vec.store_first(low, column, least, count)
        vec.store_first(high, column, most, count)


@kernel
def column_moments(
    X: Array, rows: Array, start: int, stop: int, low: Array, factor: Array, sums: Array
) -> None:
    """Sums of `(x - low) * factor` and of its square, which neither overflows nor vanishes."""
    lanes, width = vec.lanes(X, PANEL_REGISTERS), X.shape[1]
    for column in range(start, stop, lanes):
        count = stop - column
        origin = vec.load_first(low, column, lanes, count)
        unit = vec.load_first(factor, column, lanes, count)
        total = squares = vec.zeros(X, lanes, 1)
        for row in rows:
            x = (vec.load_first(X, row * width + column, lanes, count) - origin) * unit
            total, squares = total + x, vec.fma(x, x, squares)
        vec.store_first(sums, column, total, count)
        vec.store_first(sums, width + column, squares, count)


@kernel
def scale_rows(X: Array, rows: Array, scaling: Array, out: Array) -> None:
    """Clip to `scaling[0]..scaling[1]`, subtract `scaling[2]` and multiply by `scaling[3]`."""
    lanes, width = vec.lanes(X, 1), X.shape[1]
    for position in range(len(rows)):
        source, target = rows[position] * width, position * width
        for column in range(0, width, lanes):
            count = width - column
            terms = vec.load_first(scaling, vec.strided(column, width, 4), lanes, count)
            x = vec.load_first(X, source + column, lanes, count)
            x = vec.minimum(vec.maximum(x, terms[0]), terms[1])
            vec.store_first(out, target + column, (x - terms[2]) * terms[3], count)
