"""Distances of many pairs by direct differences, a register tile at a time.

Both kernels write each query's distances to all of X as a row of `out`, from the offset `at` on.
They work in the number type of `scratch`, which has SCRATCH_BYTES.
"""

from typing import Any

import numpy as np

from fastdr._linalg.kernels.transpose import turn_strip
from fastdr._machine import vectors as vec
from fastdr._machine.cpu import TILE_REGISTERS, VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import CACHE_LINE, Array
from fastdr._machine.tuning import (
    NARROW_TILE_ROWS,
    NARROW_WIDTH,
    QUERIES_PER_PANEL,
    WIDE_BAND,
    WIDE_CHUNK,
    WIDE_STRIP,
    WIDE_TILE_SIDE,
)
from fastdr._neighbors.kernels.distances import (
    BLOCK,
    EUCLIDEAN,
    MANHATTAN,
    PARTIAL_SUMS,
    add_gaps,
    finish,
)

_PAIRS, _LINE_REGISTERS = WIDE_TILE_SIDE * WIDE_TILE_SIDE, 8 * PARTIAL_SUMS // VECTOR_BYTES
SCRATCH_BYTES = CACHE_LINE + max(
    NARROW_WIDTH * (TILE_REGISTERS * VECTOR_BYTES + 8 * QUERIES_PER_PANEL),
    8 * (WIDE_STRIP * BLOCK + WIDE_BAND * WIDE_CHUNK),
)


@kernel
def narrow_tiles(X: Array, Q: Array, metric: int, out: Array, at: int, scratch: Array) -> None:
    """Points lie across the lanes, so a pair's sum needs no folding."""
    width, stride, n_points = X.shape[1], out.shape[1], vec.lanes(scratch, TILE_REGISTERS)
    panel = scratch[_first_aligned(scratch) :]
    strip = panel[NARROW_WIDTH * n_points :]
    for first in range(0, len(Q), QUERIES_PER_PANEL):
        count = min(QUERIES_PER_PANEL, len(Q) - first)
        _copy(Q, first * width, count * width, strip, 0)
        for point in range(0, len(X), n_points):
            for part in range(0, n_points, vec.lanes(scratch, 1)):
                turn_strip(X, point + part, 0, width, panel, part, n_points, n_points * width)
            for query in range(0, count, NARROW_TILE_ROWS):
                rows = vec.clamped(
                    vec.strided(query * width, width, NARROW_TILE_ROWS), (count - 1) * width
                )
                if metric & MANHATTAN:  # Decided here, or it is in the innermost loop.
                    sums = _narrow_sums(panel, strip, rows, width, metric)
                else:
                    sums = _narrow_sums(panel, strip, rows, width, EUCLIDEAN)
                corner = at + first * stride + point
                rows = vec.clamped(
                    vec.strided(query * stride, stride, NARROW_TILE_ROWS), (count - 1) * stride
                )
                tile = vec.cast(finish(sums, metric), out)
                vec.store_first(out, vec.offsets(rows, corner), tile, len(X) - point)


@inline
def _narrow_sums(panel: Array, strip: Array, rows: Any, width: int, metric: int) -> Any:
    n_points = vec.lanes(panel, TILE_REGISTERS)
    sums = vec.zeros(panel, n_points, NARROW_TILE_ROWS)
    for column in range(width):
        x = vec.load(panel, column * n_points, n_points)
        sums = add_gaps(sums, x, vec.broadcast(strip, vec.offsets(rows, column), n_points), metric)
    return sums


@kernel
def wide_tiles(X: Array, Q: Array, metric: int, out: Array, at: int, scratch: Array) -> None:
    """Columns lie across the lanes. In float64 the results are those of `measure`, bit for bit."""
    width, stride, block_width = X.shape[1], out.shape[1], BLOCK * 8 // scratch.itemsize
    strip = scratch[_first_aligned(scratch) :]
    totals = strip[WIDE_STRIP * block_width :]
    for left in range(0, len(X), WIDE_CHUNK):
        points = X[left : left + WIDE_CHUNK]
        for top in range(0, len(Q), WIDE_BAND):
            band = Q[top : top + WIDE_BAND]
            for block in range(0, width, block_width):
                for first in range(0, len(band), WIDE_STRIP):
                    queries, sums = band[first : first + WIDE_STRIP], totals[first * WIDE_CHUNK :]
                    _add_block(points, queries, block, metric, strip, sums)
            for query in range(len(band)):
                for point in range(0, len(points), _PAIRS):
                    run = finish(vec.load(totals, query * WIDE_CHUNK + point, _PAIRS), metric)
                    place = at + (top + query) * stride + left + point
                    vec.store_first(out, place, vec.cast(run, out), len(points) - point)


@inline
def _add_block(X: Array, Q: Array, block: int, metric: int, strip: Array, totals: Array) -> None:
    """Add the sums over the block of columns that begins at `block`. The first block sets them."""
    width, block_width = X.shape[1], BLOCK * 8 // strip.itemsize
    columns = min(block_width, width - block)
    for row in range(len(Q) + -len(Q) % WIDE_TILE_SIDE):
        _copy(Q, min(row, len(Q) - 1) * width + block, columns, strip, row * block_width)
    for point in range(0, len(X), WIDE_TILE_SIDE):
        rows = vec.clamped(vec.strided(point * width, width, WIDE_TILE_SIDE), X.size - width)
        rows = vec.offsets(rows, block)
        later = rows[0] + (
            WIDE_TILE_SIDE * width if point + WIDE_TILE_SIDE < len(X) else columns - point * width
        )
        for query in range(0, len(Q), WIDE_TILE_SIDE):
            queries = vec.strided(query * block_width, block_width, WIDE_TILE_SIDE)
            ahead = (
                later + query // 2 % WIDE_TILE_SIDE * width
            )  # Each tile fetches two of the next rows.
            if metric & MANHATTAN:
                sums = _wide_sums(X, rows, strip, queries, columns, ahead, metric)
            else:
                sums = _wide_sums(X, rows, strip, queries, columns, ahead, EUCLIDEAN)
            tile, kept = (
                vec.as_rows(sums, WIDE_TILE_SIDE),
                vec.strided(query * WIDE_CHUNK + point, WIDE_CHUNK, WIDE_TILE_SIDE),
            )
            vec.store(
                totals, kept, tile + vec.load(totals, kept, WIDE_TILE_SIDE) if block else tile
            )


@inline
def _wide_sums(
    X: Array, points: Any, strip: Array, queries: Any, columns: int, ahead: int, metric: int
) -> Any:
    lanes = vec.lanes(strip, _LINE_REGISTERS)
    whole, sums = columns - columns % lanes, vec.zeros(strip, lanes, _PAIRS)
    for column in range(0, whole, lanes):
        vec.prefetch(X, vec.strided(ahead + column, X.shape[1], 2))
        x = vec.cast(vec.load(X, vec.offsets(points, column), lanes), strip)
        q = vec.load(strip, vec.offsets(queries, column), lanes)
        sums = add_gaps(sums, x, q, metric)
    if whole < columns:
        x = vec.cast(vec.load_first(X, vec.offsets(points, whole), lanes, columns - whole), strip)
        q = vec.load(strip, vec.offsets(queries, whole), lanes)
        sums = add_gaps(sums, x, q, metric)
    return vec.row_sums(sums)


@inline
def _copy(Q: Array, source: int, count: int, strip: Array, at: int) -> None:
    """Convert `count` values, and pad them with zeros to a whole cache line."""
    lanes = vec.lanes(strip, _LINE_REGISTERS)
    for done in range(0, count, lanes):
        values = vec.load_first(Q, source + done, lanes, count - done)
        vec.store(strip, at + done, vec.cast(values, strip))


@inline
def _first_aligned(scratch: Array) -> Any:
    """Where a cache line starts. `aligned_empty` would be a tenth of a small call."""
    return (CACHE_LINE - np.int64(scratch.ctypes.data) % CACHE_LINE) // scratch.itemsize
