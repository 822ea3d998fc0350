"""The fused sweep of partial least squares: t = Zr and Z't from one reading of Z = X - centre.

Both kernels set `scores[0, start:stop]` to those rows of Z @ weights, unless `weights` is empty.
For each row t of `scores` they then add that share of Z't to a row of `loadings`, which has room
for whole registers. Sums are float64. X is `(values, origin, stride, backward)`: its contiguous
lines, rows for one kernel and columns for the other, begin `stride` apart in the flat `values`.
Successive sweeps go in opposite directions, so that each begins with what the last left cached.
"""

from typing import Any

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import SWEEP_BLOCK_ROWS, SWEEP_BLOCK_VALUES

Lines = tuple[Array, int, int, bool]

# Lines that share each load of the other operands. The steps below are written out for four.
SWEPT_LINES = 4


@kernel
def sweep_rows(
    X: Lines, centre: Array, weights: Array, scores: Array, loadings: Array, start: int, stop: int
) -> None:
    """Score a group of rows, then add it. Each pass over it prefetches half of the next group."""
    values, origin, stride, backward = X
    lanes = vec.lanes(centre, 1)
    rest = len(centre) % lanes
    whole = len(centre) - rest
    last_centre = vec.load_first(centre, whole, lanes, rest)
    step = -SWEPT_LINES if backward else SWEPT_LINES
    for row in _starts(start, stop, SWEPT_LINES, backward):
        starts, ahead = line_group(row, stop) * stride + origin, (row + step) * stride + origin
        last = _tile(values, starts, whole, rest, last_centre)
        if len(weights):
            sums = last * vec.load_first(weights, whole, lanes, rest)
            for at in range(0, whole, lanes):
                vec.prefetch(values, vec.strided(ahead + at, stride, 2))
                tile = _tile(values, starts, at, lanes, vec.load(centre, at, lanes))
                sums = vec.fma(tile, vec.load(weights, at, lanes), sums)
            if row + SWEPT_LINES <= stop:  # Reading back a masked store would stall.
                vec.store(scores, row, vec.row_sums(sums))
            else:
                vec.store_first(scores, row, vec.row_sums(sums), stop - row)
        for j in range(len(scores)):
            factors, out = _factors(scores[j], row, stop), loadings[j]
            half = ahead + (0 if j & 1 else 2 * stride)
            for at in range(0, whole, lanes):
                vec.prefetch(values, vec.strided(half + at, stride, 2))
                tile = _tile(values, starts, at, lanes, vec.load(centre, at, lanes))
                add_lines(out, at, lanes, tile, factors)
            if rest:
                add_lines(out, whole, lanes, last, factors)


@kernel
def sweep_columns(
    X: Lines, centre: Array, weights: Array, scores: Array, loadings: Array, start: int, stop: int
) -> None:
    """Score a block of rows, then add it while it is in the cache. Scores must start at zero."""
    values, origin, stride, backward = X
    width, lanes = len(centre), vec.lanes(centre, 1)
    block = SWEEP_BLOCK_VALUES // width // lanes * lanes
    if block < SWEEP_BLOCK_ROWS:
        block = stop - start
    for first in _starts(start, stop, block, backward):
        end = min(first + block, stop)
        rest = (end - first) % lanes
        whole = end - rest
        for column in range(0, len(weights), SWEPT_LINES):
            group, factors = line_group(column, width), _factors(weights, column, width)
            starts, centres = group * stride + origin, vec.broadcast(centre, group, lanes)
            for at in range(first, whole, lanes):
                vec.prefetch(values, vec.offsets(starts, at + SWEPT_LINES * stride))
                add_lines(scores, at, lanes, _tile(values, starts, at, lanes, centres), factors)
            add_lines(scores, whole, rest, _tile(values, starts, whole, rest, centres), factors)
        for column in range(0, width, SWEPT_LINES):
            group = line_group(column, width)
            starts, centres = group * stride + origin, vec.broadcast(centre, group, lanes)
            for j in range(len(scores)):
                factor, out = scores[j], loadings[j]
                sums = _tile(values, starts, whole, rest, centres)
                sums *= vec.load_first(factor, whole, lanes, rest)
                for at in range(first, whole, lanes):
                    vec.prefetch(values, vec.offsets(starts, at + SWEPT_LINES * stride))
                    tile = _tile(values, starts, at, lanes, centres)
                    sums = vec.fma(tile, vec.load(factor, at, lanes), sums)
                totals = vec.row_sums(sums) + vec.load(out, column, SWEPT_LINES)
                vec.store_first(out, column, totals, width - column)


@inline
def _starts(start: int, stop: int, size: int, backward: bool) -> range:
    """Where each block of `size` begins."""
    last = start + (stop - 1 - start) // size * size
    return range(last, start - 1, -size) if backward else range(start, stop, size)


@inline
def line_group(line: int, stop: int) -> Any:
    """The numbers of a group of lines. The last line stands in for those beyond it."""
    return vec.minimum(vec.iota(line, SWEPT_LINES) + line, stop - 1)


@inline
def _factors(values: Array, line: int, stop: int) -> tuple[float, float, float, float]:
    """A value for each line of a group, and 0 for the stand-ins."""
    return (
        values[line],
        values[line + 1] if line + 1 < stop else 0.0,
        values[line + 2] if line + 2 < stop else 0.0,
        values[line + 3] if line + 3 < stop else 0.0,
    )


@inline
def _tile(values: Array, starts: Any, at: int, count: int, centre: Any) -> Any:
    """One register of each line, centred. Only the first `count` lanes are read."""
    read = vec.load_first(values, vec.offsets(starts, at), vec.lanes(centre, 1), count)
    return vec.cast(read, centre) - centre


@inline
def add_lines(out: Array, at: int, count: int, tile: Any, factors: Any) -> None:
    """Add each line of a tile, times its factor, to `count` entries of `out`."""
    total = vec.fma(tile[0], factors[0], vec.load_first(out, at, vec.lanes(out, 1), count))
    total = vec.fma(tile[1], factors[1], total)
    total = vec.fma(tile[2], factors[2], total)
    vec.store_first(out, at, vec.fma(tile[3], factors[3], total), count)
