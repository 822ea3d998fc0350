"""The Achlioptas projection of dense rows, by additions alone.

Samples lie across lanes. For a block of features, a table holds the eight signed sums of each
pair (a, b), and each component has a list of the entries that it needs. Four pairs in nine need
none, so one look-up serves 3.6 entries of the matrix. Lists are drawn once per block and serve
many panels; the matrix itself is never stored.
"""

from typing import Any

import numpy as np

from fastdr._kernels.achlioptas_matrix import DICE, MINUS_FROM, PLUS_BELOW, component_key, dice
from fastdr._kernels.projection_panels import pack
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# Features per table: its 512 vectors stay in the level 1 cache.
BLOCK = 128
# After the sums comes a vector of zeros, with which lists are padded to whole words.
ZERO_ENTRY = 4 * BLOCK
TABLE_VECTORS = ZERO_ENTRY + 1
PAIRS = DICE // 2
# The longest list, and what is written past its end.
LIST_ROOM = BLOCK // 2 + PAIRS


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
    `lists` is each list's length and then LIST_ROOM for each.
    """
    lanes = vec.lanes(X, 1)
    n_features = X.shape[0] if transposed else X.shape[1]
    count = components[1] - components[0]
    panel_size = (count + lanes - 1) // lanes * lanes * lanes
    for first in range(0, n_features, BLOCK):
        width = BLOCK if n_features - first > BLOCK else n_features - first
        _draw_lists(seed, components[0], count, first, width, lanes, lists)
        sums = TABLE_VECTORS * lanes
        for row in range(rows[0], rows[1], lanes):
            pack(X, transposed, row, first, width, scratch)
            alarm = _tabulate(scratch, width)
            is_last = row + lanes >= rows[1]
            ahead = (rows[0], first + BLOCK) if is_last else (row + lanes, first)
            _look_up(scratch, lists, count, sums, first > 0, X, transposed, ahead)
            vec.store(scratch, sums, vec.load(scratch, sums, lanes) + alarm)
            if first + width == n_features:
                height = rows[1] - row if is_last else lanes
                _unpack(scratch, sums, factor, row, height, components[0], count, out)
            sums += panel_size


@inline
def _draw_lists(
    seed: np.uint64, component: int, count: int, first: int, width: int, lanes: int, lists: Array
) -> None:
    at = count
    for c in range(count):
        key, start = component_key(seed, np.uint64(component + c)), at
        for j in range(0, width, DICE):
            thrown = dice(key, first + j)
            digits = (
                vec.cast(thrown < PLUS_BELOW, lists) | vec.cast(thrown >= MINUS_FROM, lists) << 1
            )
            both = vec.reinterpret(digits, np.uint32)
            codes = vec.cast(both + (both >> 16) * 3, lists)
            features = vec.iota(lists, PAIRS) * 2 + j
            entries = (features * 4 + codes - 1) * lanes
            at += vec.store_where(lists, at, entries, (codes != 0) & (features < width))
        vec.store(lists, at, vec.splat(np.uint16(ZERO_ENTRY * lanes), 4))
        at = start + (((at - start - 1) | 3) + 1 if at > start else 4)
        lists[np.uint64(c)] = at - start


@inline
def _tabulate(table: Array, width: int) -> Any:
    """Expand a panel in place, last pair first. Returns 0 for finite samples, else NaN.

    With digits 1 for plus and 2 for minus, the sum with code a + 3 b is its pair's entry code - 1.
    """
    lanes = vec.lanes(table, 1)
    alarm = vec.zeros(table, lanes, 1)
    vec.store(
        table, vec.offsets((width * lanes, ZERO_ENTRY * lanes), 0), vec.zeros(table, lanes, 2)
    )
    for pair in range((width - 1) >> 1, -1, -1):
        a, b = (
            vec.load(table, 2 * pair * lanes, lanes),
            vec.load(table, (2 * pair + 1) * lanes, lanes),
        )
        entries = vec.stack((a, -a, b, a + b, b - a, -b, a - b, -a - b))
        vec.store(table, vec.strided(8 * pair * lanes, lanes, 8), entries)
        alarm += (a - a) + (b - b)
    return alarm


@inline
def _look_up(
    table: Array,
    lists: Array,
    count: int,
    sums: int,
    adding: bool,
    X: Array,
    transposed: bool,
    ahead: tuple[int, int],
) -> None:
    lanes = vec.lanes(table, 1)
    at = count
    stride = X.shape[1]
    corner = ahead[1] * stride + ahead[0] if transposed else ahead[0] * stride + ahead[1]
    line = 0
    for c in range(count):
        if line < BLOCK:
            if transposed:
                vec.prefetch(X, vec.strided(corner + line * stride, stride, 2))
            else:
                vec.prefetch(
                    X,
                    vec.strided(corner + line % lanes * stride + line // lanes * lanes, stride, 2),
                )
            line += 2
        end = at + np.int64(lists[np.uint64(c)])
        parts = vec.load(table, _four_entries(lists, at), lanes)
        at += 4
        while at < end:
            parts += vec.load(table, _four_entries(lists, at), lanes)
            at += 4
        total = (parts[0] + parts[1]) + (parts[2] + parts[3])
        if adding:
            total += vec.load(table, sums + c * lanes, lanes)
        vec.store(table, sums + c * lanes, total)


@inline
def _four_entries(lists: Array, at: int) -> tuple[int, int, int, int]:
    """One load and some shifts: further loads would compete with those of the table."""
    word = np.int64(vec.total(vec.reinterpret(vec.load(lists, at, 4), np.int64)))
    return word & 0xFFFF, word >> 16 & 0xFFFF, word >> 32 & 0xFFFF, word >> 48


@inline
def _unpack(
    scratch: Array,
    sums: int,
    factor: float,
    row: int,
    height: int,
    first: int,
    count: int,
    out: Array,
) -> None:
    lanes = vec.lanes(out, 1)
    for c in range(0, count, lanes):
        tile = vec.load(scratch, vec.strided(sums + c * lanes, lanes, lanes), lanes)
        vec.store(scratch, vec.strided(0, lanes, lanes), vec.transpose(tile))
        for r in range(height):
            sample = vec.load(scratch, r * lanes, lanes) * factor
            vec.store_first(out, (row + r) * out.shape[1] + first + c, sample, count - c)
