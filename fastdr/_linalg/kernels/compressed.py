"""Products with M = scales[:, None] * (A - outer(shares, offsets)), for a CSR matrix A.

A comes as `(data, indices, indptr)`, and `rows` is `(shares, scales)`. Dense operands are float64
with `count` columns. One with a row per column of A has one more, for `offsets` to act through,
and is flat with a register of slack: lanes past `count` spill over, but are dropped or add 0.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import DOUBLE_LANES

Compressed = tuple[Array, ...]
Rows = tuple[Array, Array]


@inline
def _gather(
    matrix: Compressed, rows: Rows, row: int, factor: Array, count: int, lane: int, side: int
) -> Any:
    (data, indices, indptr), (shares, scales) = matrix, rows
    # Two sums take turns, so that each addition need not wait for the one before.
    total = vec.zeros(factor, side, 1)
    other = vec.load(factor, len(factor) - DOUBLE_LANES - count + lane, side) * -shares[row]
    for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        values = vec.load(factor, indices[at] * count + lane, side)
        total, other = other, vec.fma(values, data[at], total)
    return (total + other) * scales[row]


@inline
def _scatter(
    matrix: Compressed,
    rows: Rows,
    row: int,
    values: Any,
    out: Array,
    count: int,
    lane: int,
    side: int,
) -> None:
    (data, indices, indptr), (shares, scales) = matrix, rows
    values = vec.where(vec.iota(out, side) < count - lane, values * scales[row], 0)
    for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        place = indices[at] * count + lane
        vec.store(out, place, vec.fma(values, data[at], vec.load(out, place, side)))
    place = len(out) - DOUBLE_LANES - count + lane
    vec.store(out, place, vec.fma(values, shares[row], vec.load(out, place, side)))


@kernel
def gather_rows(
    matrix: Compressed, rows: Rows, start: int, stop: int, factor: Array, count: int, out: Array
) -> None:
    """out[start:stop] = M[start:stop] @ factor, whose last row is `offsets` times the others."""
    for row in range(start, stop):
        for lane in range(0, count, DOUBLE_LANES):
            values = _gather(matrix, rows, row, factor, count, lane, DOUBLE_LANES)
            vec.store_first(out, row * count + lane, values, count - lane)


@kernel
def scatter_rows(
    matrix: Compressed, rows: Rows, start: int, stop: int, factor: Array, count: int, out: Array
) -> None:
    """out += M[start:stop].T @ factor[start:stop], but for `offsets` times its last row."""
    side = vec.lanes(out, 1)
    for row in range(start, stop):
        for lane in range(0, count, side):
            values = vec.load_first(factor, row * count + lane, side, count - lane)
            _scatter(matrix, rows, row, values, out, count, lane, side)


@kernel
def gather_and_scatter(
    matrix: Compressed, rows: Rows, start: int, stop: int, factor: Array, count: int, out: Array
) -> None:
    """`scatter_rows` of the result of `gather_rows`, in one sweep."""
    for row in range(start, stop):
        # Spare lanes would overlap the next columns' sums, and each addition would wait for them.
        if count == 1:
            _there_and_back(matrix, rows, row, factor, count, out, 1)
        elif count == 2:
            _there_and_back(matrix, rows, row, factor, count, out, 2)
        elif count <= 4 < DOUBLE_LANES:
            _there_and_back(matrix, rows, row, factor, count, out, 4)
        else:
            _there_and_back(matrix, rows, row, factor, count, out, DOUBLE_LANES)


@inline
def _there_and_back(
    matrix: Compressed, rows: Rows, row: int, factor: Array, count: int, out: Array, side: int
) -> None:
    for lane in range(0, count, side):
        values = _gather(matrix, rows, row, factor, count, lane, side)
        _scatter(matrix, rows, row, values, out, count, lane, side)
