"""Sums, sums of squares and largest magnitudes of centred, weighted columns, in float64.

Results are added to the three rows of `out`, which has a column for each of the data's.
The source's shifts must be zero.
"""

from typing import Any

import numpy as np

from fastdr._linalg.kernels.compressed import Compressed
from fastdr._linalg.kernels.panels import Source
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import GATHERED_COLUMNS, MEMORY_STREAMS, STREAM_PREFETCH

# Between this and its reciprocal, numbers can be squared and summed in float64.
SAFE_MAGNITUDE = 1e130


@inline
def _read(values: Array, at: int, stride: int, count: int, ahead: int, out: Array) -> Any:
    """Two registers of values, of which the first `count` are meant."""
    side = vec.lanes(out, 2)
    if stride != 1:
        places = vec.minimum(vec.iota(at, side), count - 1) * stride + at
        return vec.cast(vec.gather(values, places), out)
    vec.prefetch(values, vec.strided(at + ahead, side // 2, 2))
    if count < side:
        return vec.cast(vec.load_first(values, at, side, count), out)
    return vec.cast(vec.load(values, at, side), out)


@inline
def centred_run(source: Source, column: int, row: int, count: int, like: Array) -> Any:
    """Two registers of a column from `row` on, centred and weighted, with zeros past `count`."""
    values, origin, column_stride, row_stride, (centre, weights, shift), _ = source
    at = origin + row * row_stride + column * column_stride
    run = _read(values, at, row_stride, count, STREAM_PREFETCH, like) - centre[column]
    run = vec.fma(run, weights[column], shift[column])
    return vec.where(vec.iota(like, vec.lanes(like, 2)) < count, run, 0)


@inline
def _including(moments: Any, values: Any) -> Any:
    squares = vec.fma(values, values, moments[1])
    return vec.stack((moments[0] + values, squares, vec.maximum(moments[2], abs(values))))


@kernel
def add_moments(source: Source, span: tuple[int, ...], out: Array) -> None:
    """For columns `span[:2]` and rows `span[2:]`, reading along the closer axis in memory."""
    values, origin, column_stride, row_stride, (centre, weights, _), _ = source
    first, last, start, stop = span
    side = vec.lanes(out, 2)
    if abs(column_stride) < abs(row_stride) and last - first > GATHERED_COLUMNS:
        whole_rows = row_stride == last - first
        for top in range(start, stop, MEMORY_STREAMS):
            for column in range(first, last, side):
                places, count = vec.strided(column, out.shape[1], 3), last - column
                middle = vec.load_first(centre, column, side, count)
                weight = vec.load_first(weights, column, side, count)
                moments = vec.load_first(out, places, side, count)
                # The next rows are asked for in the order in which they lie, not that of use.
                later = (
                    origin
                    + (top + MEMORY_STREAMS) * row_stride
                    + first
                    + (column - first) * MEMORY_STREAMS
                )
                at = origin + top * row_stride + column * column_stride
                ahead = later - at if whole_rows else MEMORY_STREAMS * row_stride
                gain = side - row_stride if whole_rows else 0
                # A whole tile has a loop of its own, which unrolls without branches.
                if column_stride == 1 and count >= side and top + MEMORY_STREAMS <= stop:
                    for i in range(MEMORY_STREAMS):
                        read = _read(values, at + i * row_stride, 1, side, ahead + i * gain, out)
                        moments = _including(moments, (read - middle) * weight)
                else:
                    for i in range(min(MEMORY_STREAMS, stop - top)):
                        place = at + i * row_stride
                        read = _read(values, place, column_stride, count, ahead + i * gain, out)
                        moments = _including(moments, (read - middle) * weight)
                vec.store_first(out, places, moments, count)
        return
    for column in range(first, last):
        moments = vec.zeros(out, side, 3)
        for row in range(start, stop, side):
            moments = _including(moments, centred_run(source, column, row, stop - row, out))
        out[0, column] += vec.total(moments[0])
        out[1, column] += vec.total(moments[1])
        out[2, column] = max(out[2, column], vec.largest(moments[2]))


@kernel
def add_stored_moments(
    matrix: Compressed,
    start: int,
    stop: int,
    by_row: bool,
    centre: Array,
    weights: Array,
    out: Array,
) -> None:
    """For the stored values of some rows. `out` is transposed, with their counts in column 3.

    `by_row` says that the matrix is transposed too.
    """
    data, indices, indptr = matrix
    for row in range(start, stop):
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            line = np.uint64(row if by_row else indices[at])
            value = (data[at] - centre[line]) * weights[line]
            out[line, 0] += value
            out[line, 1] += value * value
            out[line, 2] = max(out[line, 2], abs(value))
            out[line, 3] += 1


@kernel
def finish_moments(
    moments: Array, centre: Array, weights: Array, n_rows: int, ddof: int, out: Array
) -> bool:
    """Put the fields of `Moments` in the rows of `out`. Says if all squares were in range."""
    n_unsafe, degrees = 0, max(n_rows - ddof, 1)
    for j in range(len(centre)):
        shift, largest = moments[0, j] / n_rows, moments[2, j]
        squares = moments[1, j] - moments[0, j] * shift
        out[0, j] = centre[j] + shift / weights[j]
        out[2, j] = (centre[j] - out[0, j]) + shift / weights[j]
        out[1, j] = np.sqrt((0.0 if squares < 0 else squares) / degrees) / weights[j]
        n_unsafe += (largest > SAFE_MAGNITUDE) | ((largest > 0) & (largest < 1 / SAFE_MAGNITUDE))
    return not n_unsafe
