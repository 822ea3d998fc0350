"""Operations across the lanes and rows of vectors. Lane counts are powers of two."""

import operator
from functools import partial, reduce
from typing import Any

from numba import types
from numba.extending import lower_builtin, type_callable

from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.vectors.arithmetic import combine
from fastdr._machine.vectors.value import I32, Emitter, Vector, constant, operation


@type_callable(operator.getitem)
def _type_row_of_tile(_: Any) -> Any:
    def typer(tile: Any, row: Any) -> Any:
        fits = isinstance(tile, Vector) and isinstance(row, types.IntegerLiteral)
        return Vector(tile.dtype, tile.lanes) if fits else None

    return typer


@lower_builtin(operator.getitem, Vector, types.IntegerLiteral)
def _row_of_tile(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    e, (tile, row) = Emitter(context, builder), signature.args
    return e.result([e.rows(values[0], tile)[constant(row)]])


@operation
def stack(_: Any, parts: Any) -> Any:
    """One tile from a tuple of rows or tiles."""

    def emit(e: Emitter, values: Any) -> Any:
        items = zip(e.items(values, len(parts)), parts, strict=True)
        return [row for value, kind in items for row in e.rows(value, kind)]

    return Vector(parts[0].dtype, parts[0].lanes, sum(part.rows for part in parts)), emit


@operation
def as_rows(_: Any, row: Any, rows: Any) -> Any:
    """Cut one row into a tile of that many rows."""
    kind = Vector(row.dtype, row.lanes // constant(rows), constant(rows))
    return kind, lambda e, value, _: e.split(e.rows(value, row)[0], kind.rows)


@operation
def slide(_: Any, below: Any, row: Any) -> Any:
    """`row` moved up by a lane, with the last lane of `below` coming in at the bottom."""
    picks = range(row.lanes - 1, 2 * row.lanes - 1)
    return row, lambda e, x, y: [e.shuffle(*e.rows(x, below), *e.rows(y, row), picks)]


def _fold(name: str, x: Vector) -> Any:
    def emit(e: Emitter, value: Any) -> Any:
        row, *others = e.rows(value, x)
        for other in others:
            row = combine(e, name, x.dtype, row, other)
        while row.type.count > 1:
            row = combine(e, name, x.dtype, *e.split(row, 2))
        return e.builder.extract_element(row, I32(0))

    return x.dtype, emit


@operation
def total(_: Any, x: Any) -> Any:
    """The sum of everything: rows first, then the upper half onto the lower until one is left."""
    return _fold("add", x)


@operation
def largest(_: Any, x: Any) -> Any:
    return _fold("max", x)


@operation
def smallest(_: Any, x: Any) -> Any:
    return _fold("min", x)


@operation
def register_maxima(_: Any, tile: Any) -> Any:
    """Each row folded into one register, whose lanes hold the largest of the row's registers."""
    kind = Vector(tile.dtype, VECTOR_BYTES * 8 // tile.dtype.bitwidth, tile.rows)

    def emit(e: Emitter, value: Any) -> Any:
        larger = partial(combine, e, "max", tile.dtype)
        return [
            reduce(larger, e.split(row, tile.lanes // kind.lanes)) for row in e.rows(value, tile)
        ]

    return kind, emit


@operation
def row_sums(_: Any, tile: Any) -> Any:
    """One row whose lane r is `total(tile[r])`, bit for bit. Rows number a power of two."""

    def emit(e: Emitter, value: Any) -> Any:
        rows, group = e.rows(value, tile), tile.lanes
        while group > 1:
            # Each row holds groups of partial sums. Halve the groups, merging rows in pairs.
            group //= 2
            pairs = list(zip(rows[::2], rows[1::2], strict=False)) or [(rows[0], rows[0])]
            span = range(rows[0].type.count * min(2, len(rows)))
            halves = [[lane for lane in span if lane // group % 2 == side] for side in (0, 1)]
            rows = [
                combine(e, "add", tile.dtype, *(e.shuffle(*pair, half) for half in halves))
                for pair in pairs
            ]
        return [e.join(rows)]

    return Vector(tile.dtype, tile.rows), emit


@operation
def transpose(_: Any, tile: Any) -> Any:
    """Transpose a square tile by swapping ever smaller off-diagonal blocks."""
    size = tile.lanes

    def emit(e: Emitter, value: Any) -> Any:
        rows, block = e.rows(value, tile), size // 2
        while block:
            upper = [lane + size - block if lane & block else lane for lane in range(size)]
            lower = [lane + size if lane & block else lane + block for lane in range(size)]
            rows = [
                e.shuffle(rows[r & ~block], rows[r | block], lower if r & block else upper)
                for r in range(size)
            ]
            block //= 2
        return rows

    return Vector(tile.dtype, size, size), emit
