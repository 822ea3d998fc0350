"""Column statistics of some rows, and the scaling that follows from them."""

from typing import Any

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import SCALING_PANEL_REGISTERS


@inline
def _scaled(x: Any, terms: Any) -> Any:
    """Clip to `terms[0]..terms[1]`, subtract `terms[2]` and multiply by `terms[3]`."""
    return (vec.minimum(vec.maximum(x, terms[0]), terms[1]) - terms[2]) * terms[3]


@kernel
def column_ranges(X: Array, rows: Array, start: int, stop: int, low: Array, high: Array) -> None:
    lanes, width = vec.lanes(X, SCALING_PANEL_REGISTERS), X.shape[1]
    for column in range(start, stop, lanes):
        count = stop - column
        least = most = vec.load_first(X, rows[0] * width + column, lanes, count)
        for row in rows:
            x = vec.load_first(X, row * width + column, lanes, count)
            least, most = vec.minimum(least, x), vec.maximum(most, x)
        vec.store_first(low, column, least, count)
        vec.store_first(high, column, most, count)


@kernel
def scaled_sums(X: Array, rows: Array, start: int, stop: int, scaling: Array, sums: Array) -> None:
    """Sums of the scaled values and of their squares, which neither overflow nor vanish."""
    lanes, width = vec.lanes(X, SCALING_PANEL_REGISTERS), X.shape[1]
    for column in range(start, stop, lanes):
        count = stop - column
        terms = vec.load_first(scaling, vec.strided(column, width, 4), lanes, count)
        total = squares = vec.zeros(X, lanes, 1)
        for row in rows:
            x = _scaled(vec.load_first(X, row * width + column, lanes, count), terms)
            total, squares = total + x, vec.fma(x, x, squares)
        vec.store_first(sums, column, total, count)
        vec.store_first(sums, width + column, squares, count)


@kernel
def scale_rows(X: Array, rows: Array, scaling: Array, out: Array) -> None:
    lanes, width = vec.lanes(X, 1), X.shape[1]
    for position in range(len(rows)):
        source, target = rows[position] * width, position * width
        for column in range(0, width, lanes):
            count = width - column
            terms = vec.load_first(scaling, vec.strided(column, width, 4), lanes, count)
            x = vec.load_first(X, source + column, lanes, count)
            vec.store_first(out, target + column, _scaled(x, terms), count)
