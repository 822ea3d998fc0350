"""Putting the rows of a long column nearly in order of value, by a radix sort on short codes.

A code rises with the value, and has just enough bits that few values share one. A long run of one
code is sorted again with codes for its own narrower range. Short runs are left to `unpack`.
"""

import math
from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import RADIX_DIGIT_BITS, RADIX_SHORT_RUN, RADIX_SPARE_BITS

# A key has its row number in these low bits, and its code above them.
_ROW_BITS, _MOST_CODE_BITS = 32, 30
COUNTERS_SHAPE = -(-_MOST_CODE_BITS // RADIX_DIGIT_BITS), 1 << RADIX_DIGIT_BITS


@kernel
def radix_sort(
    columns: Array, levels: Array, row_mask: int, keys: Array, scratch: tuple[Array, ...]
) -> int:
    """Give the next row of `keys` to each column with no `levels`, and count them.

    On meeting infinity, gives up and returns -1.
    """
    gathered, spare, counters, waiting = scratch
    n_rows, n_sorted = columns.shape[1], 0
    for j in range(len(columns)):
        if levels[j]:
            continue
        column, order = columns[j], keys[n_sorted]
        for row in range(n_rows):
            order[row] = row
        waiting[0], waiting[1], n_waiting = 0, n_rows, 2
        while n_waiting:
            n_waiting -= 2
            start, stop = waiting[n_waiting], waiting[n_waiting + 1]
            run, values = order[start:stop], column
            if len(run) < n_rows:
                for i in range(len(run)):
                    gathered[i] = column[np.uint64(run[i] & row_mask)]
                values = gathered[: len(run)]
            low, high = _extremes(values)
            if low == -np.inf or high == np.inf:
                return -1
            if low < high:
                _sort_by_code(values, low, high, run, row_mask, spare[: len(run)], counters)
                n_waiting = _add_long_runs(run, start, waiting, n_waiting)
        n_sorted += 1
    return n_sorted


@inline
def _extremes(values: Array) -> tuple[float, float]:
    """The least and the greatest value, passing over NaN."""
    width = vec.lanes(values, 4)
    lows, highs = vec.splat(np.inf, width), vec.splat(-np.inf, width)
    for at in range(0, len(values), width):
        some = vec.load_first(values, at, width, len(values) - at)
        some = vec.where(vec.iota(np.int64, width) < len(values) - at, some, np.nan)
        lows, highs = vec.minimum(some, lows), vec.maximum(some, highs)
    return vec.smallest(lows), vec.largest(highs)


@inline
def _pattern(value: float) -> Any:
    """The bits of a float, which rise with it if it is not negative. NaN is above all."""
    return np.float64(value).view(np.uint64)


@inline
def _sort_by_code(
    values: Array, low: float, high: float, run: Array, row_mask: int, spare: Array, counters: Array
) -> None:
    n_bits = min(int(math.log2(len(run))) + RADIX_SPARE_BITS, _MOST_CODE_BITS)
    n_passes = -(-n_bits // RADIX_DIGIT_BITS)
    digit_bits = -(-n_bits // n_passes)
    # The codes span just under 16 octaves above the least value, so skewed columns spread too.
    floor = high / 65_000 - low / 65_000
    base = _pattern(floor)
    span = _pattern(high - low + floor) - base
    dropped = np.uint64(max(0, int(math.log2(span)) + 1 - n_passes * digit_bits))
    source, target = (spare, run) if n_passes % 2 else (run, spare)
    for i in range(len(run)):
        code = min(_pattern(values[i] - low + floor) - base, span) >> dropped
        source[i] = np.int64(code) << _ROW_BITS | run[i] & row_mask
    for done in range(n_passes):  # Counting is slower once equal digits lie side by side.
        _find_places(source, _ROW_BITS + done * digit_bits, counters[done, : 1 << digit_bits])
    for done in range(n_passes):
        places, shift, mask = counters[done], _ROW_BITS + done * digit_bits, (1 << digit_bits) - 1
        for i in range(len(source)):
            key = source[i]
            place = places[np.uint64(key >> shift & mask)]
            places[np.uint64(key >> shift & mask)], target[place] = place + 1, key
        source, target = target, source


@inline
def _find_places(keys: Array, shift: int, places: Array) -> None:
    """Where the keys with each digit begin, once they are sorted by it."""
    mask, total = len(places) - 1, 0
    for digit in range(len(places)):
        places[digit] = 0
    for i in range(len(keys)):
        places[np.uint64(keys[i] >> shift & mask)] += 1
    for digit in range(len(places)):
        places[digit], total = total, total + places[digit]


@inline
def _add_long_runs(keys: Array, offset: int, waiting: Array, n_waiting: int) -> int:
    at = 0
    while at + RADIX_SHORT_RUN < len(keys):
        code, stop = keys[at] >> _ROW_BITS, at + RADIX_SHORT_RUN
        if keys[stop] >> _ROW_BITS == code:
            while at > 0 and keys[at - 1] >> _ROW_BITS == code:
                at -= 1
            while stop < len(keys) and keys[stop] >> _ROW_BITS == code:
                stop += 1
            waiting[n_waiting], waiting[n_waiting + 1] = offset + at, offset + stop
            n_waiting += 2
        at = stop
    return n_waiting
