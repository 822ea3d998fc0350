"""The Achlioptas projection of dense rows, by additions alone.

Samples lie across lanes. For a block of features, a table holds a, b - a, b and a + b for each
pair (a, b). Each component has a list of the entries to add, and one of those to subtract. Four
pairs in nine need neither, so one look-up serves 3.6 entries of the matrix. Lists are drawn once
per block and serve many panels; the matrix itself is never stored.

A list is a run of words, each of four 16-bit offsets into the table. Its last word is negative.
"""

from typing import Any

import numpy as np

from fastdr._linalg.kernels.transpose import turn_strip
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._projection.kernels.achlioptas_matrix import (
    DICE,
    MINUS_FROM,
    PLUS_BELOW,
    component_key,
    dice,
)

# Features per table: its 512 vectors stay in the level 1 cache.
BLOCK = 256
# After the sums comes a vector of zeros, with which lists are padded to whole words.
ZERO_ENTRY = 2 * BLOCK
TABLE_VECTORS = ZERO_ENTRY + 1
PAIRS = DICE // 2
# The longest two lists of a component, with their padding and what is written past it.
LIST_ROOM = BLOCK // 2 + 8 + PAIRS


@kernel
def project_rows(
    X: Array,
    transposed: bool,
    seed: np.uint64,
    factor: float,
    rows: tuple[int, int],
    components: tuple[int, int],
    features: tuple[int, int],
    scratch: Array,
    lists: Array,
    out: Array,
) -> None:
    """Fill a range of rows and components of `out`. A row with NaN or infinity starts with NaN.

    `X` has a row per sample, or per feature if `transposed`. The `features` that are summed over
    start at a multiple of BLOCK.
    `scratch` is the table and then, for each panel, a vector per component up to whole tiles.
    `lists` has LIST_ROOM for each component, and as much again.
    """
    lanes, stride = vec.lanes(X, 1), X.shape[1]
    count, (start, stop) = components[1] - components[0], features
    for first in range(start, stop, BLOCK):
        width = BLOCK if stop - first > BLOCK else stop - first
        _draw_lists(seed, components, first, width, lanes, lists)
        sums = TABLE_VECTORS * lanes
        for row in range(rows[0], rows[1], lanes):
            if transposed:
                for j in range(width):
                    feature = vec.load_first(X, (first + j) * stride + row, lanes, stride - row)
                    vec.store(scratch, 2 * j * lanes, feature)
            else:
                turn_strip(X, row, first, width, scratch, 0, 2 * lanes, 0)
            alarm = _tabulate(scratch, width)
            is_last = row + lanes >= rows[1]
            top, left = (rows[0], first + BLOCK) if is_last else (row + lanes, first)
            # The next panel is fetched tile by tile between look-ups. Its vectors may straddle
            # cache lines, and then it is their ends that have not been read before.
            ahead = (left * stride + top if transposed else top * stride + left) + lanes - 1
            c = at = 0
            for j in range(0, width, lanes):
                corner = ahead + (j * stride if transposed else j)
                vec.prefetch(X, vec.strided(corner, stride, lanes))
                due = count * (j + lanes) // BLOCK if j + lanes < width else count
                while c < due:
                    plus, at = _look_up(scratch, lists, at)
                    minus, at = _look_up(scratch, lists, at)
                    total = plus - minus
                    vec.prefetch(scratch, sums + (c + 8) * lanes)
                    if first > start:
                        total += vec.load(scratch, sums + c * lanes, lanes)
                    vec.store(scratch, sums + c * lanes, total)
                    c += 1
            vec.store(scratch, sums, vec.load(scratch, sums, lanes) + alarm)
            if first + width == stop:
                samples = row, rows[1] if is_last else row + lanes
                _unpack(scratch, sums, factor, samples, components, out)
            sums += ((count + lanes - 1) & -lanes) * lanes


@inline
def _draw_lists(
    seed: np.uint64, components: tuple[int, int], first: int, width: int, lanes: int, lists: Array
) -> None:
    """With signs a and b, a pair's code is a + 3 b. Its entry is the code's magnitude less 1."""
    place_values = (vec.iota(lists, DICE) & 1) * 2 + 1
    at = 0
    for component in range(components[0], components[1]):
        key, start = component_key(seed, np.uint64(component)), at
        waiting = spare = len(lists) - LIST_ROOM
        for j in range(0, width, DICE):
            thrown = dice(key, first + j)
            minus = vec.where(thrown >= MINUS_FROM, 0 - place_values, 0)
            both = vec.reinterpret(vec.where(thrown < PLUS_BELOW, place_values, minus), np.int32)
            features = vec.iota(lists, PAIRS) * 2 + j
            codes = vec.where(features < width, vec.cast(both + (both >> 16), lists), 0)
            before = features * 2 - 1
            at += vec.store_where(lists, at, (before + codes) * lanes, codes > 0)
            waiting += vec.store_where(lists, waiting, (before - codes) * lanes, codes < 0)
        start = _closed(lists, start, at, lanes)
        for done in range(0, waiting - spare, PAIRS):
            vec.store(lists, start + done, vec.load(lists, spare + done, PAIRS))
        at = _closed(lists, start, start + waiting - spare, lanes)


@inline
def _closed(lists: Array, start: int, end: int, lanes: int) -> int:
    """Pad a list to whole words and mark its last. Returns where the next one starts."""
    vec.store(lists, end, vec.splat(np.int16(ZERO_ENTRY * lanes), 4))
    end = (end + 3) & -4 if end > start else end + 4
    lists[np.uint64(end - 1)] |= -0x8000
    return end


@inline
def _tabulate(table: Array, width: int) -> Any:
    """Put sums and differences between the features. Returns 0 for finite samples, else NaN."""
    lanes = vec.lanes(table, 1)
    alarm = vec.zeros(table, lanes, 1)
    vec.store(table, 2 * width * lanes, alarm)  # The partner of an odd last feature.
    vec.store(table, ZERO_ENTRY * lanes, alarm)
    for at in range(0, 2 * width * lanes, 4 * lanes):
        a, b = vec.load(table, at, lanes), vec.load(table, at + 2 * lanes, lanes)
        vec.store(table, vec.strided(at + lanes, 2 * lanes, 2), vec.stack((b - a, a + b)))
        alarm += vec.fma(a, 0, b * 0)
    return alarm


@inline
def _look_up(table: Array, lists: Array, at: int) -> tuple[Any, int]:
    """The sum of the list that starts at `at`, and where the next one starts."""
    parts, word = _four_entries(table, lists, at)
    while word >= 0:
        at += 4
        more, word = _four_entries(table, lists, at)
        parts += more
    return (parts[0] + parts[1]) + (parts[2] + parts[3]), at + 4


@inline
def _four_entries(table: Array, lists: Array, at: int) -> tuple[Any, int]:
    """Offsets come from one load and some shifts: more loads would compete with the table's."""
    word = vec.total(vec.reinterpret(vec.load(lists, at, 4), np.int64))
    offsets = word & 0xFFFF, word >> 16 & 0xFFFF, word >> 32 & 0xFFFF, word >> 48 & 0x7FFF
    return vec.load(table, offsets, vec.lanes(table, 1)), word


@inline
def _unpack(
    scratch: Array,
    sums: int,
    factor: float,
    rows: tuple[int, int],
    components: tuple[int, int],
    out: Array,
) -> None:
    """Write one panel's sums, turning each tile in the table's space."""
    lanes, (first, stop) = vec.lanes(out, 1), components
    top, height, stride = rows[0], rows[1] - rows[0], out.shape[1]
    if stride == 1:  # A single column needs no turning.
        vec.store_first(out, top, vec.load(scratch, sums, lanes) * factor, height)
        return
    for c in range(first, stop, lanes):
        tile = vec.load(scratch, vec.strided(sums + (c - first) * lanes, lanes, lanes), lanes)
        vec.store(scratch, vec.strided(0, lanes, lanes), vec.transpose(tile))
        for r in range(height):
            sample = vec.load(scratch, r * lanes, lanes) * factor
            vec.store_first(out, (top + r) * stride + c, sample, stop - c)
