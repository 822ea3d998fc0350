"""Products with a stored matrix of signs, for results too thin to repay tables of sums.

Zeros are multiplied like any other sign, so a value that is not finite spoils every result.
"""

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import (
    CACHED_PRODUCT_ROWS,
    COLUMN_PREFETCH,
    MEMORY_STREAMS,
    THIN_PRODUCT_ROWS,
)


@kernel
def multiply_rows(
    few: Array, many: Array, factor: float, out: Array, start: int, stop: int
) -> None:
    """Fill those columns of `out` with `factor * few @ many.T`. Either may be the signs."""
    lanes, (count, depth) = vec.lanes(out, 1), many.shape
    whole, rest = depth - depth % lanes, depth % lanes
    for first in range(start, stop, THIN_PRODUCT_ROWS):
        starts = vec.clamped(
            vec.strided(first * depth, depth, THIN_PRODUCT_ROWS), (stop - 1) * depth
        )
        last = vec.cast(vec.load_first(many, vec.offsets(starts, whole), lanes, rest), out)
        for row in range(len(few)):
            sums = last * vec.cast(vec.load_first(few, row * depth + whole, lanes, rest), out)
            for at in range(0, whole, lanes):
                tile = vec.cast(vec.load(many, vec.offsets(starts, at), lanes), out)
                sums = vec.fma(tile, vec.cast(vec.load(few, row * depth + at, lanes), out), sums)
            vec.store_first(out, row * count + first, vec.row_sums(sums) * factor, stop - first)


@kernel
def multiply_columns(
    signs: Array, columns: Array, factor: float, out: Array, start: int, stop: int
) -> None:
    """Fill those columns of `out` with `factor * signs @ columns`."""
    lanes, (depth, count) = vec.lanes(out, 4), columns.shape
    for top in range(start, stop, CACHED_PRODUCT_ROWS):
        for left in range(0, depth, MEMORY_STREAMS):
            for first in range(top, min(top + CACHED_PRODUCT_ROWS, stop), lanes):
                for row in range(len(signs)):
                    at = row * count + first
                    sums = vec.load_first(out, at, lanes, stop - first if left else 0)
                    for j in range(left, min(left + MEMORY_STREAMS, depth)):
                        vec.prefetch(
                            columns, vec.strided(j * count + first + COLUMN_PREFETCH, lanes // 4, 4)
                        )
                        values = vec.load_first(columns, j * count + first, lanes, stop - first)
                        sums = vec.fma(values, signs[row, j], sums)
                    is_last = left + MEMORY_STREAMS >= depth
                    vec.store_first(out, at, sums * factor if is_last else sums, stop - first)
