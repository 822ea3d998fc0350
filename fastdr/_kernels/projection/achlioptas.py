"""The Achlioptas projection of dense rows, by additions alone.

Samples lie across lanes. For a block of features, a table holds the eight signed sums of each
pair (a, b), and each component has a list of the entries that it needs. Four pairs in nine need
none, so one look-up serves 3.6 entries of the matrix. Lists are drawn once per block and serve
many panels; the matrix itself is never stored.

A list is a run of words, each of four 16-bit offsets into the table. Its last word is negative.
"""

from typing import Any

import numpy as np

from fastdr._kernels.projection.achlioptas_matrix import (
    DICE,
    MINUS_FROM,
    PLUS_BELOW,
    component_key,
    dice,
)
from fastdr._kernels.projection.panels import pack
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# Features per table: its 512 vectors stay in the level 1 cache.
BLOCK = 128
# After the sums comes a vector of zeros, with which lists are padded to whole words.
ZERO_ENTRY = 4 * BLOCK
TABLE_VECTORS = ZERO_ENTRY + 1
PAIRS = DICE // 2
# The longest list, and the padding that is written past its end.
LIST_ROOM = BLOCK // 2 + 4


@kernel
def project_rows(
    X: Array,
    transposed: bool,
    seed: np.uint64,
    factor: float,
    rows: tuple[int, int],
    components: tuple[int, int],
    scratch: Array,
    lists: Array,
    out: Array,
) -> None:
    """Fill a range of rows and components of `out`. A row with NaN or infinity starts with NaN.

    `scratch` is the table and then, for each panel, a vector per component up to whole tiles.
    """
    lanes, stride = vec.lanes(X, 1), X.shape[1]
    n_features = X.shape[0] if transposed else stride
    count = components[1] - components[0]
    for first in range(0, n_features, BLOCK):
        width = BLOCK if n_features - first > BLOCK else n_features - first
        _draw_lists(seed, components, first, width, lanes, lists)
        sums = TABLE_VECTORS * lanes
        for row in range(rows[0], rows[1], lanes):
            pack(X, transposed, row, first, width, scratch)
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
                    total, at = _look_up(scratch, lists, at)
                    if first:
                        total += vec.load(scratch, sums + c * lanes, lanes)
                    vec.store(scratch, sums + c * lanes, total)
                    c += 1
            vec.store(scratch, sums, vec.load(scratch, sums, lanes) + alarm)
            if first + width == n_features:
                samples = row, rows[1] if is_last else row + lanes
                _unpack(scratch, sums, factor, samples, components, out)
            sums += ((count + lanes - 1) & -lanes) * lanes


@inline
def _draw_lists(
    seed: np.uint64, components: tuple[int, int], first: int, width: int, lanes: int, lists: Array
) -> None:
    """A pair's code is a + 3 b, with digits 1 for plus and 2 for minus. Its entry is code - 1."""
    place_values = (vec.iota(lists, DICE) & 1) * 2 + 1
    at = 0
    for component in range(components[0], components[1]):
        key, start = component_key(seed, np.uint64(component)), at
        for j in range(0, BLOCK, DICE):
            thrown = dice(key, first + j)
            minus = vec.where(thrown >= MINUS_FROM, 2 * place_values, 0)
            both = vec.reinterpret(vec.where(thrown < PLUS_BELOW, place_values, minus), np.uint32)
            codes = vec.cast(both + (both >> 16), lists)
            features = vec.iota(lists, PAIRS) * 2 + j
            entries = (features * 4 + codes - 1) * lanes
            at += vec.store_where(lists, at, entries, (codes != 0) & (features < width))
        vec.store(lists, at, vec.splat(np.uint16(ZERO_ENTRY * lanes), 4))
        at = (at + 3) & -4 if at > start else at + 4
        lists[np.uint64(at - 1)] |= 0x8000


@inline
def _tabulate(table: Array, width: int) -> Any:
    """Expand a panel in place, last pair first. Returns 0 for finite samples, else NaN."""
    lanes = vec.lanes(table, 1)
    alarm = vec.zeros(table, lanes, 1)
    vec.store(table, width * lanes, alarm)  # The partner of an odd last feature.
    vec.store(table, ZERO_ENTRY * lanes, alarm)
    for pair in range((width - 1) >> 1, -1, -1):
        a = vec.load(table, 2 * pair * lanes, lanes)
        b = vec.load(table, (2 * pair + 1) * lanes, lanes)
        entries = vec.stack((a, -a, b, a + b, b - a, -b, a - b, -a - b))
        vec.store(table, vec.strided(8 * pair * lanes, lanes, 8), entries)
        alarm += (a - a) + (b - b)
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
