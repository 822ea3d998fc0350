"""Products with any sparse matrix, given as CSR `(values, columns, starts)`."""

from typing import Any

import numpy as np

from fastdr._linalg.kernels.transpose import turn_strip
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

Rows = tuple[Array, Array, Array]


@kernel
def project_packed(
    X: Array, matrix: Rows, start: int, stop: int, panel: Array, out: Array, first: int
) -> None:
    """`matrix @ X.T` for a range of samples. `out` has a row per component.

    X's first sample goes to the column `first`.
    """
    lanes = vec.lanes(X, 1)
    for row in range(start, stop, lanes):
        turn_strip(X, row, 0, X.shape[1], panel, 0, lanes, 0)
        for component in range(len(out)):
            total = _weighted_sum(matrix, component, panel, 0, lanes, lanes, lanes)
            vec.store_first(out, component * out.shape[1] + first + row, total, stop - row)


@kernel
def project_columns(
    features: Array, matrix: Rows, start: int, stop: int, out: Array, first: int
) -> None:
    """The same for data with a row per feature, which needs no packing."""
    lanes, stride = vec.lanes(features, 4), features.shape[1]
    for row in range(start, stop, lanes):
        for component in range(len(out)):
            total = _weighted_sum(matrix, component, features, row, stride, lanes, stop - row)
            vec.store_first(out, component * out.shape[1] + first + row, total, stop - row)


@inline
def _weighted_sum(
    matrix: Rows, component: int, source: Array, offset: int, stride: int, lanes: int, count: int
) -> Any:
    values, columns, starts = matrix
    # The sums take turns, so that none waits for its own last addition.
    a = b = c = vec.zeros(source, lanes, 1)
    for at in range(np.uint64(starts[component]), np.uint64(starts[component + 1])):
        feature = vec.load_first(source, offset + columns[at] * stride, lanes, count)
        a, b, c = b, c, vec.fma(feature, values[at], a)
    return a + b + c


@kernel
def multiply_rows(left: Rows, right: Rows, start: int, stop: int, out: Array) -> None:
    """Fill a range of rows of `out = left @ right`."""
    values, columns, starts = left
    weights, targets, firsts = right
    for row in range(start, stop):
        sums = out[row]
        for column in range(len(sums)):
            sums[column] = 0
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value, inner = values[at], np.uint64(columns[at])
            for entry in range(np.uint64(firsts[inner]), np.uint64(firsts[inner + np.uint64(1)])):
                sums[np.uint64(targets[entry])] += value * weights[entry]


@kernel
def multiply_rows_sparsely(
    left: Rows, right: Rows, start: int, stop: int, sums: Array, marks: Array, out: Rows
) -> tuple[int, np.int64]:
    """Rows of `left @ right` from `start` on, as far as they surely fit: the next row, the count.

    `out` takes values, columns and each row's length. `sums` holds a zero for each column, and
    `marks` the last row, counted from 1, that touched it.
    """
    values, columns, starts = left
    weights, targets, firsts = right
    products, places, lengths = out
    row, used = start, np.uint64(0)
    while row < stop and np.int64(used) + len(sums) < len(places):
        begin = touched = used
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            value, inner = values[at], np.uint64(columns[at])
            for entry in range(np.uint64(firsts[inner]), np.uint64(firsts[inner + np.uint64(1)])):
                target = np.uint64(targets[entry])
                sums[target] += value * weights[entry]
                places[touched] = target
                touched += np.uint64(marks[target] <= row)
                marks[target] = row + 1
        for at in range(begin, touched):
            target = np.uint64(places[at])
            products[used], places[used] = sums[target], target
            used += np.uint64(sums[target] != 0)
            sums[target] = 0
        lengths[row] = used - begin
        row += 1
    return row, np.int64(used)
