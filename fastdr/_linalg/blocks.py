"""Walking over arrays of any layout or size without copying them whole."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from fastdr._linalg.kernels.magnitude import largest_between
from fastdr._linalg.kernels.transpose import SIDE, transpose
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import INLINE_SECONDS, spread
from fastdr._machine.tuning import (
    BLOCK_BYTES,
    BYTES_PER_SECOND,
    FRESH_BYTES_PER_SECOND,
    SMALL_COPY_BYTES,
)


def contiguous_rows(X: Array, start: int = 0, stop: int | None = None) -> Array:
    """`X[start:stop]`, read-only and C-contiguous: a view if possible, else a threaded copy."""
    rows = X[start:stop]
    if rows.flags.c_contiguous or rows.nbytes < SMALL_COPY_BYTES:
        return frozen(np.ascontiguousarray(rows))
    out = np.empty(rows.shape, rows.dtype)

    def copy(top: int, bottom: int) -> None:
        if X.flags.f_contiguous and bottom - top >= SIDE and X.dtype.kind == "f":
            transpose(frozen(X.T), start + top, start + bottom, out, top * X.shape[1])
        else:
            out[top:bottom] = rows[top:bottom]

    spread(copy, len(rows), 3 * rows.nbytes / BYTES_PER_SECOND, SIDE)
    return frozen(out)


def copied(X: Array, dtype: DTypeLike) -> Array:
    """A C-ordered copy, made in blocks: touching fresh memory is slow enough to delay Ctrl-C."""
    out = np.empty(X.shape, dtype)
    seconds = out.nbytes / FRESH_BYTES_PER_SECOND
    spread(lambda start, stop: np.copyto(out[start:stop], X[start:stop]), len(X), seconds)
    return out


def taken_columns(X: Array, columns: Array) -> Array:
    """`X[:, columns]` in C order, made in blocks as `copied` is."""
    out = np.empty((len(X), len(columns)), X.dtype)
    spread(
        # With the default mode, `take` would fill a buffer first.
        lambda start, stop: X[start:stop].take(columns, 1, out[start:stop], "clip"),
        len(X),
        out.nbytes / FRESH_BYTES_PER_SECOND,
    )
    return out


def row_blocks(X: Array, n_bytes: int = BLOCK_BYTES) -> Iterator[tuple[int, Array]]:
    """Each block of rows with its first row's number: contiguous, read-only, copied if need be."""
    step = max(1, n_bytes // max(1, X[:1].nbytes))
    for start in range(0, len(X), step):
        yield start, contiguous_rows(X, start, start + step)


def largest_magnitude(X: Array) -> float:
    """The largest absolute value of a float array, or NaN if it holds one."""
    if X.flags.f_contiguous:
        X = X.T
    if not X.flags.c_contiguous:
        return float(np.max([largest_magnitude(block) for _, block in row_blocks(X)]))
    values, seconds = frozen(X.ravel()), X.nbytes / BYTES_PER_SECOND / 2  # Often in the cache.
    if seconds < INLINE_SECONDS:
        return largest_between(values, 0, X.size)
    return float(np.max(spread(partial(largest_between, values), X.size, seconds)))
