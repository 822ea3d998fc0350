"""Turning a column into its entries: (value, label, weight) by rising value, without NaN.

Weights let one form serve all callers. A row outside the training fold weighs 0, and one entry
stands for all the rows of a class that share a count or a sparse column's implicit zero.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

ROW = np.dtype([("label", np.uint32), ("weight", np.uint32)], align=True)
ENTRY = np.dtype([("value", np.float64), *ROW.descr], align=True)

TILE = VECTOR_BYTES // 8
# A counter that began at a literal 0 would make Numba compile each function given it twice.
ZERO: Any = np.int64(0)
# Far enough to hide main memory, and to spare short columns the cost of asking.
_PREFETCH_AHEAD = 128
_ALL_BUT_SIGN = (1 << 63) - 1


@kernel
def transpose(X: Array, first: int, columns: Array) -> None:
    """Copy the columns of X from `first` on into the rows of `columns`, a multiple of TILE."""
    n_rows, width = X.shape
    for row in range(0, n_rows, TILE):
        for j in range(0, len(columns), TILE):
            starts = vec.clamped(vec.strided(row * width, width, TILE), (n_rows - 1) * width)
            vec.prefetch(X, vec.offsets(starts, first + j + 2 * TILE * width))
            tile = vec.load_first(X, vec.offsets(starts, first + j), TILE, width - first - j)
            ends = vec.strided(j * n_rows + row, n_rows, TILE)
            vec.store_first(columns, ends, vec.transpose(vec.cast(tile, columns)), n_rows - row)


@kernel
def pack_keys(columns: Array, most_levels: int, row_mask: int, keys: Array, levels: Array) -> int:
    """Prepare each column for `tally` or else for `unpack`, and count those of the second kind.

    A column of whole numbers from 0 to below `most_levels` needs no sort: `levels` gets its top
    value plus 1. Any other gets 0 there and the next row of `keys`: integers that order as its
    values do, with the row number in the bits of `row_mask`, since NumPy sorts integers several
    times faster than it finds their order. On meeting infinity, gives up and returns -1.
    """
    n_rows, width, n_packed = columns.shape[1], vec.lanes(columns, 1), 0
    for j in range(len(columns)):
        top, whole = vec.zeros(columns, width, 1), True
        for at in range(0, n_rows, width):
            values = vec.load_first(columns, j * n_rows + at, width, n_rows - at)
            top = vec.maximum(top, values)
            if vec.bits(vec.rint(vec.minimum(abs(values), most_levels - 1)) != values):
                whole = False
                break
        levels[j] = vec.largest(top) + 1 if whole else 0
        if not whole:
            finite = True
            for row in range(n_rows):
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

    The weight of each row without a value is taken off its class in `observed`.
    """
    size, previous, in_order = ZERO, -np.inf, True
    for i in range(len(keys)):
        if i + _PREFETCH_AHEAD < len(keys):
            vec.prefetch(column, keys[i + _PREFETCH_AHEAD] & row_mask)
            vec.prefetch(rows, keys[i + _PREFETCH_AHEAD] & row_mask)
        row = np.uint64(keys[i] & row_mask)
        value, label, weight = column[row], rows[row].label, rows[row].weight
        if not value >= previous:
            if value != value:
                observed[label] -= weight
                continue
            in_order = False
        entry, previous = entries[np.uint64(size)], value
        entry.value, entry.label, entry.weight = value, label, weight
        size += weight > 0
    if not in_order:
        _sort_close_values(entries, size, row_mask)
    return size


@inline
def _sort_close_values(entries: Array, size: int, row_mask: int) -> None:
    """Shell-sort each run of values that differ only in the bits that the row number replaced."""
    start, shared = 0, ZERO
    for stop in range(size + 1):
        leading = np.float64(entries[stop].value).view(np.int64) & ~row_mask
        if leading == shared and stop < size:
            continue
        gap = stop - start
        while gap > 1:
            gap = gap // 3 | 1
            for i in range(start + gap, stop):
                while i - gap >= start and entries[i].value < entries[i - gap].value:
                    a, b = entries[i], entries[i - gap]
                    a.value, b.value = b.value, a.value
                    a.label, b.label = b.label, a.label
                    a.weight, b.weight = b.weight, a.weight
                    i -= gap
        start, shared = stop, leading
