"""Products of a matrix with so few columns that panels would be nearly empty.

Here the lanes of a register are rows. The lines of `source` are the columns, and `block` is
scratch space with a row of THIN_BLOCK_ROWS numbers for each column, and a spare one.
"""

from typing import Any

import numpy as np

from fastdr._linalg.kernels.moments import centred_run
from fastdr._linalg.kernels.panels import Source
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import THIN_BLOCK_ROWS


@inline
def _fill(source: Source, top: int, n_rows: int, block: Array) -> None:
    side = vec.lanes(block, 2)
    for column in range(len(block) - 1):
        for row in range(0, n_rows, side):
            run = centred_run(source, column, top + row, n_rows - row, block)
            vec.store(block, column * THIN_BLOCK_ROWS + row, run)


@kernel
def add_thin_square(source: Source, start: int, stop: int, block: Array, sums: Array) -> None:
    """Add the products of all pairs of columns, over rows `start:stop`."""
    side = vec.lanes(block, 2)
    for top in range(start, stop, THIN_BLOCK_ROWS):
        n_rows = min(THIN_BLOCK_ROWS, stop - top)
        _fill(source, top, n_rows, block)
        for i in range(len(sums)):
            for j in range(i + 1):
                products = vec.zeros(block, side, 1)
                for row in range(0, n_rows, side):
                    left = vec.load(block, i * THIN_BLOCK_ROWS + row, side)
                    products = vec.fma(
                        left, vec.load(block, j * THIN_BLOCK_ROWS + row, side), products
                    )
                sums[j, i] = sums[i, j] = sums[i, j] + vec.total(vec.cast(products, sums))


@kernel
def multiply_thin(
    source: Source, start: int, stop: int, factor: Array, block: Array, out: tuple[Any, ...]
) -> None:
    """Rows `start:stop` times `factor`. `out` is flat, with its strides down and across."""
    (result, down, across), side, spare = out, vec.lanes(block, 4), len(factor)
    for top in range(start, stop, THIN_BLOCK_ROWS):
        n_rows = min(THIN_BLOCK_ROWS, stop - top)
        _fill(source, top, n_rows, block)
        for k in range(factor.shape[1]):
            at = top * down + k * across
            for row in range(0, n_rows, side):
                sums = vec.zeros(block, side, 1)
                for column in range(len(factor)):
                    run = vec.load(block, column * THIN_BLOCK_ROWS + row, side)
                    sums = vec.fma(run, factor[column, k], sums)
                if down == 1:
                    vec.store_first(result, at + row, sums, n_rows - row)
                else:
                    vec.store(block, spare * THIN_BLOCK_ROWS + row, sums)
            for row in range(0 if down == 1 else n_rows):
                result[np.uint64(at + row * down)] = block[spare, row]
