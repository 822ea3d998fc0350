"""Spreading the products of a dense matrix over threads. Any layout is read where it lies."""

from functools import reduce
from itertools import pairwise, product

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastdr._linalg.kernels.moments import add_moments
from fastdr._linalg.kernels.panels import PANEL_BYTES, PANEL_STEPS, Source
from fastdr._linalg.kernels.products import ROWS, add_square, mirror, multiply
from fastdr._linalg.kernels.thin import add_thin_square, multiply_thin
from fastdr._machine.memory import Array, aligned_empty, aligned_zeros, frozen, require_memory
from fastdr._machine.threads import (
    accumulate,
    map_tasks,
    share_count,
    spread,
    thread_count,
    thread_limit,
)
from fastdr._machine.tuning import (
    BLOCK_BYTES,
    BYTES_PER_SECOND,
    MULTIPLY_SECONDS,
    PACK_SECONDS,
    PACKED_LINES,
    PRIVATE_SQUARE_BYTES,
    STRIPE_LINES,
    THIN_BLOCK_ROWS,
    THIN_COLUMNS,
)


class DenseLines:
    """The rows, or else the columns, of (X - centre) * weights, in the dtype of `centre`.

    `centre` and `weights` are read-only, and so is any `shift` that is added to each column.
    """

    def __init__(
        self, X: Array, centre: Array, weights: Array, columns: bool, shift: Array | None = None
    ) -> None:
        self.X, self.columns = X, columns
        self.terms = centre, weights, frozen(np.zeros_like(centre)) if shift is None else shift
        values, start, *strides = flattened(X.T if columns else X)
        self.source: Source = (values, start, *strides, self.terms, columns)
        self.size, self.depth = X.shape[::-1] if columns else X.shape
        self.dtype, self.n_bytes = centre.dtype, X.size * centre.itemsize
        self.width = PANEL_BYTES // centre.itemsize
        self.thin = X.shape[1] <= THIN_COLUMNS

    def seconds(self, count: float) -> float:
        """A guess at one thread's time for a product with `count` columns."""
        return self.n_bytes * (PACK_SECONDS + max(count, ROWS) * MULTIPLY_SECONDS)

    def square_seconds(self) -> float:
        return self.seconds((self.size + self.width) / 2)

    def square(self, gaps: bool = False) -> Array:
        """The products of all pairs of lines: a view into a slightly larger array.

        With `gaps`, the squared distances of all pairs of rows.
        """
        if self.thin and self.columns:
            return self._thin_square()
        room, seconds = _rounded_up(self.size, self.width), self.square_seconds()
        require_memory(8 * room**2, f"A {self.size:,} x {self.size:,} matrix of products")

        n_copies, stripes = self._square_shares(room, seconds)
        copies = [np.zeros((room, room)) for _ in range(n_copies)]

        def fill(share: tuple[int, tuple[int, int]]) -> None:
            copy, (first, last) = share
            top, bottom = (self.depth * edge // n_copies for edge in (copy, copy + 1))
            state = self._panels(last), copies[copy]

            def add(start: int, stop: int) -> None:
                add_square(self.source, gaps or None, first, last, top + start, top + stop, *state)

            with thread_limit(1):  # Blocks only let Ctrl-C through.
                spread(add, bottom - top, seconds / (n_copies * len(stripes)))

        map_tasks(fill, list(product(range(n_copies), stripes)))
        sums = copies[0]
        for other in copies[1:]:
            sums += other
        mirror(sums, self.size)
        return sums[: self.size, : self.size]

    def _square_shares(self, room: int, seconds: float) -> tuple[int, list[tuple[int, int]]]:
        """Into how many copies of the square to sum, and the stripes of rows to cut each into.

        A copy costs memory, and a stripe packs the lines above it again.
        """
        square, panels = 8 * room**2, room * PANEL_STEPS * self.dtype.itemsize
        if (n_threads := thread_count(seconds, panels, self.n_bytes)) == 1:
            return 1, [(0, self.size)]
        budget = min(PRIVATE_SQUARE_BYTES, max(self.n_bytes, PRIVATE_SQUARE_BYTES / 8))
        fitting = max(1, int(max(budget, self.n_bytes / 6) // square))
        n_copies = min(fitting, thread_count(seconds, square + panels, self.n_bytes))
        n_stripes = min(n_threads // n_copies, max(2, self.size // STRIPE_LINES))
        if n_stripes == 1:
            n_copies = share_count(seconds, n_copies, fitting)
        # The stripes of the triangle have equal areas.
        shares = np.sqrt(np.arange(n_stripes) / n_stripes).tolist()
        edges = {int(share * self.size / self.width) * self.width for share in shares}
        return n_copies, list(pairwise([*sorted(edges), self.size]))

    def times_square(self, rows: Array) -> Array:
        """`rows @ self.square()`, without forming the square."""
        others = DenseLines(self.X, *self.terms[:2], not self.columns, self.terms[2])
        step, out = ROWS * max(1, BLOCK_BYTES // (8 * ROWS * self.depth)), np.empty(rows.shape)
        for start in range(0, len(rows), step):
            halfway = others.times(rows[start : start + step].T, by_column=True)
            out[start : start + step] = self.times(halfway, by_column=True).T
        return out

    def times(self, factor: Array, by_column: bool, gaps: bool = False) -> Array:
        """A row of products for each line. `by_column` stores them in Fortran order.

        With `gaps`, the squared distances from each line to each column of `factor`.
        """
        count = factor.shape[1]
        factor = factor.astype(self.dtype, copy=False)
        if self.thin and not self.columns and count <= THIN_COLUMNS and not gaps:
            return self._thin_times(factor, by_column)
        values, _, down, across = flattened(factor if factor.flags.forc else factor.copy())
        sums_shape = _rounded_up(count, ROWS), _rounded_up(min(self.size, PACKED_LINES), self.width)
        out_stride = self.size if by_column or count == 1 else 0

        def fill(out: Array, *span: int) -> Array:
            scratch = self._panels(PACKED_LINES), aligned_empty(sums_shape, np.float64)
            operands = (values, down, across), (out, out_stride), count
            multiply(self.source, gaps or None, span, *operands, *scratch)
            return out

        def add(total: Array, start: int, stop: int) -> None:
            total += fill(np.empty(room, self.dtype), 0, self.size, start, stop)[:n_entries]

        n_entries, room = self.size * count, _rounded_up(self.size, self.width) * count
        seconds = self.seconds(count)
        if 4 * self.size >= self.depth or thread_count(seconds) == 1:
            out = np.empty(room, self.dtype)
            spread(lambda *span: fill(out, *span, 0, self.depth), self.size, seconds, self.width)
        else:
            sizes = {"scratch_bytes": 16 * room, "data_bytes": self.n_bytes}
            parts = accumulate(add, lambda: np.zeros(n_entries), self.depth, seconds, 1, **sizes)
            out = reduce(np.add, parts)
        shaped = out[:n_entries].reshape((self.size, count), order="F" if by_column else "C")
        return shaped.astype(self.dtype, copy=False)

    def moments(self) -> Array:
        """Three rows: each line's sum, sum of squares and largest magnitude."""

        def fill(out: Array, *span: int) -> Array:
            add_moments(self.source, span, out)
            return out

        shape, seconds = (3, self.size), self.X.nbytes / BYTES_PER_SECOND
        if self.size >= self.depth:
            out = np.zeros(shape)
            spread(lambda *span: fill(out, *span, 0, self.depth), self.size, seconds, self.width)
            return out
        parts = spread(
            lambda *span: fill(np.zeros(shape), 0, self.size, *span), self.depth, seconds
        )
        return merged_moments(parts)

    def _thin_square(self) -> Array:
        def fill(start: int, stop: int) -> Array:
            sums = np.zeros((self.size, self.size))
            add_thin_square(self.source, start, stop, self._block(), sums)
            return sums

        return reduce(np.add, spread(fill, self.depth, self.seconds(self.size), THIN_BLOCK_ROWS))

    def _thin_times(self, factor: Array, by_column: bool) -> Array:
        values, origin, down, across = self.source[:4]
        columns = values, origin, across, down, self.terms, True
        factor, count = frozen(np.ascontiguousarray(factor)), factor.shape[1]
        flat = np.empty(self.size * count, self.dtype)
        out = (flat, 1, self.size) if by_column else (flat, count, 1)
        spread(
            lambda start, stop: multiply_thin(columns, start, stop, factor, self._block(), out),
            self.size,
            self.seconds(count),
            THIN_BLOCK_ROWS,
        )
        return flat.reshape((self.size, count), order="F" if by_column else "C")

    def _block(self) -> Array:
        # Stray subnormal numbers in unused lanes would be slow to multiply.
        return aligned_zeros((self.X.shape[1] + 1, THIN_BLOCK_ROWS), self.dtype)

    def _panels(self, n_lines: int) -> Array:
        room = _rounded_up(min(n_lines, self.size), self.width)
        return aligned_empty(room * PANEL_STEPS, self.dtype)


def merged_moments(parts: list[Array]) -> Array:
    """Row 2 of each part holds maxima, and the others sums."""
    total, *others = parts
    for other in others:
        with np.errstate(all="ignore"):  # The caller refuses what is not finite.
            total[:2] += other[:2]
            total[3:] += other[3:]
        np.maximum(total[2], other[2], out=total[2])
    return total


def _rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def flattened(X: Array) -> tuple[Array, int, int, int]:
    """The memory that X spans, where in it X begins, and its strides, all in elements."""
    if X.flags.c_contiguous:
        return frozen(X.ravel()), 0, X.shape[1], 1
    if X.flags.f_contiguous:
        return frozen(X.ravel("F")), 0, 1, len(X)
    if any(stride % X.itemsize for stride in X.strides):  # A field of a record array.
        return flattened(X.copy())
    down, across = (stride // X.itemsize for stride in X.strides)
    reaches = down * (len(X) - 1), across * (X.shape[1] - 1)
    forwards = X[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    values = as_strided(forwards, (sum(map(abs, reaches)) + 1,), (X.itemsize,), writeable=False)
    return values, -sum(min(reach, 0) for reach in reaches), down, across
