"""Turning a column into its entries: (value, label, weight) by rising value, without NaN.

Weights let one form serve all callers. A row outside the training fold weighs 0, and one entry
stands for all the rows of a class that share a count or a sparse column's implicit zero.
"""

from typing import Any

import numpy as np

from fastdr._linalg.kernels.transpose import turn_strip
from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import GAIN_PREFETCH_ROWS

ROW = np.dtype([("label", np.uint32), ("weight", np.uint32)], align=True)
ENTRY = np.dtype([("value", np.float64), *ROW.descr], align=True)

TILE = VECTOR_BYTES // 8
# A counter that began at a literal 0 would make Numba compile each function given it twice.
ZERO: Any = np.int64(0)
_ALL_BUT_SIGN = (1 << 63) - 1


@kernel
def copy_columns(X: Array, first: int, count: int, columns: Array) -> None:
    """Copy `count` columns of X, which has TILE rows or more, into the rows of `columns`."""
    for row in range(0, len(X), TILE):
        row = min(row, len(X) - TILE)  # The last strip overlaps the one before.
        turn_strip(X, row, first, count, columns, row, len(X), 2 * TILE * X.shape[1])


@kernel
def count_levels(columns: Array, most_levels: int, levels: Array) -> int:
    """Find the columns of whole numbers from 0 to below `most_levels`, and count the others.

    For the former, which need no sort, `levels` gets the top value plus 1, and for the others 0.
    """
    n_rows, width, n_others = columns.shape[1], vec.lanes(columns, 1), 0
    for j in range(len(columns)):
        top, whole = vec.zeros(columns, width, 1), True
        for at in range(0, n_rows, width):
            values = vec.load_first(columns, j * n_rows + at, width, n_rows - at)
            top = vec.maximum(top, values)
            if vec.bits(vec.rint(vec.minimum(abs(values), most_levels - 1)) != values):
                whole = False
                break
        levels[j] = vec.largest(top) + 1 if whole else 0
        n_others += not whole
    return n_others


@kernel
def pack_keys(columns: Array, levels: Array, row_mask: int, keys: Array) -> int:
    """Give the next row of `keys` to each column with no `levels`, and count them.

    Keys are integers that order as the values do, with the row number in the bits of `row_mask`:
    NumPy sorts integers several times faster than it finds their order. On meeting infinity, gives
    up and returns -1.
    """
    n_packed = 0
    for j in range(len(columns)):
        if levels[j]:
            continue
        finite = True
        for row in range(columns.shape[1]):
            finite &= abs(columns[j, row]) != np.inf
            pattern = np.float64(columns[j, row]).view(np.int64)
            keys[n_packed, row] = (pattern ^ (pattern >> 63 & _ALL_BUT_SIGN)) & ~row_mask | row
        if not finite:
            return -1
        n_packed += 1
    return n_packed


@inline
def tally(
    column: Array, rows: Array, n_levels: int, n_classes: int, counts: Array, entries: Array
) -> int:
    """Fill `entries` from a column of small whole numbers, and return how many there are."""
    for slot in range(n_levels * n_classes):
        counts[slot] = 0
    for row in range(len(column)):
        counts[np.uint64(np.int64(column[row]) * n_classes + rows[row].label)] += rows[row].weight
    size = 0
    for level in range(n_levels):
        for label in range(n_classes):
            entry, weight = entries[np.uint64(size)], counts[np.uint64(level * n_classes + label)]
            entry.value, entry.label, entry.weight = level, label, weight
            size += weight > 0
    return size


@inline
def unpack(
    column: Array, rows: Array, keys: Array, row_mask: int, entries: Array, observed: Array
) -> int:
    """Fill `entries` from a column's sorted keys, and return how many there are.

    The weight of each row without a value is taken off its class in `observed`. Keys hold only a
    value's leading bits, so the few close values that are out of order are inserted in place.
    """
    size, previous = ZERO, -np.inf
    for i in range(len(keys)):
        if i + GAIN_PREFETCH_ROWS < len(keys):
            vec.prefetch(column, keys[i + GAIN_PREFETCH_ROWS] & row_mask)
            vec.prefetch(rows, keys[i + GAIN_PREFETCH_ROWS] & row_mask)
        row = np.uint64(keys[i] & row_mask)
        value, label, weight, place = column[row], rows[row].label, rows[row].weight, size
        if value >= previous:
            previous = value
        elif value != value:
            observed[label] -= weight
            continue
        else:
            while weight and place and entries[place - 1].value > value:
                entries[place] = entries[place - 1]
                place -= 1
        entry = entries[np.uint64(place)]
        entry.value, entry.label, entry.weight = value, label, weight
        size += weight > 0
    return size
