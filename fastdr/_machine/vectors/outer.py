"""Outer products of tiles, for register counts that are not a power of two."""

from typing import Any

from fastdr._machine.vectors.value import Emitter, operation, suffix


@operation
def outer_add(_: Any, sums: Any, x: Any, y: Any) -> Any:
    """Add `x[i] * y[j]` to row `j * len(x) + i` of `sums`.

    Each row of `x` is used up before the next, so that it needs a register only briefly.
    """

    def emit(e: Emitter, total: Any, a: Any, b: Any) -> Any:
        rows = e.rows(total, sums)
        for i, left in enumerate(e.rows(a, x)):
            for j, right in enumerate(e.rows(b, y)):
                name, at = f"llvm.fmuladd.{suffix(left.type)}", j * x.rows + i
                rows[at] = e.call(name, left.type, left, right, rows[at])
        return rows

    return sums, emit
