"""Products and moments of a CSR matrix, given as `(data, indices, indptr)`.

Dense operands are float64, with rows of whole registers.
"""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array

Compressed = tuple[Array, Array, Array]


@kernel
def gather_rows(matrix: Compressed, start: int, stop: int, factor: Array, out: Array) -> None:
    """out[start:stop] = matrix[start:stop] @ factor"""
    data, indices, indptr = matrix
    side, width = vec.lanes(out, 1), out.shape[1]
    for row in range(start, stop):
        first, last = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        for lane in range(0, width, side):
            # Two sums take turns, so that each addition need not wait for the one before.
            total = other = vec.zeros(out, side, 1)
            for at in range(first, last):
                values = vec.load(factor, indices[at] * width + lane, side)
                total, other = other, vec.fma(values, data[at], total)
            vec.store(out, row * width + lane, total + other)


@kernel
def scatter_rows(matrix: Compressed, start: int, stop: int, factor: Array, out: Array) -> None:
    """out += matrix[start:stop].T @ factor[start:stop]"""
    data, indices, indptr = matrix
    side, width = vec.lanes(out, 1), out.shape[1]
    for row in range(start, stop):
        first, last = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        for lane in range(0, width, side):
            values = vec.load(factor, row * width + lane, side)
            for at in range(first, last):
                place = indices[at] * width + lane
                vec.store(out, place, vec.fma(values, data[at], vec.load(out, place, side)))


@kernel
def add_stored_moments(
    matrix: Compressed,
    start: int,
    stop: int,
    by_row: bool,
    centre: Array,
    weights: Array,
    out: Array,
) -> None:
    """Update each column's, or row's, sum, sum of squares, largest magnitude and count."""
    data, indices, indptr = matrix
    for row in range(start, stop):
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            line = np.uint64(row if by_row else indices[at])
            value = (data[at] - centre[line]) * weights[line]
            out[line, 0] += value
            out[line, 1] += value * value
            out[line, 2] = max(out[line, 2], abs(value))
            out[line, 3] += 1
