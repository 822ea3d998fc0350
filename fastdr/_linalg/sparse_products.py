"""Products of a sparse matrix, centred afterwards so that it stays sparse. Sums are float64."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fastdr._linalg.dense_products import merged_moments
from fastdr._linalg.kernels.compressed import gather_and_scatter, gather_rows, scatter_rows
from fastdr._linalg.kernels.moments import add_stored_moments
from fastdr._linalg.structure import check_structure
from fastdr._machine.memory import Array, aligned_empty, frozen, require_memory
from fastdr._machine.threads import accumulate, spread
from fastdr._machine.tuning import (
    DOUBLE_LANES,
    FEW_STORED,
    SPARSE_SQUARE_SECONDS,
    SPARSE_SWEEP_COLUMNS,
    STORED_VALUE_SECONDS,
)


class SparseLines:
    """The rows, or else the columns, of (X - centre) * weights, for CSR or CSC X.

    The kernels see CSC as the CSR of its transpose. Either way the matrix is
    scales[:, None] * (A - outer(shares, offsets)) * factors.
    """

    def __init__(self, X: Any, centre: Array, weights: Array, columns: bool, dtype: Any) -> None:
        self.X, self.columns, self.dtype = X, columns, dtype
        self.centre, self.weights = centre, weights
        self.matrix = tuple(frozen(np.ascontiguousarray(a)) for a in (X.data, X.indices, X.indptr))
        self.size, self.depth = X.shape[::-1] if columns else X.shape
        self.compressed = columns == (X.format == "csc")
        self.n_bytes = sum(part.nbytes for part in self.matrix)
        ones = frozen(np.ones(X.shape[0]))
        per_row, per_column = (ones, ones), (self.centre, self.weights)
        self.rows, (self.offsets, self.factors) = (
            (per_row, per_column) if X.format == "csr" else (per_column, per_row)
        )
        self.shifts = self.offsets * self.factors

    def seconds(self, count: float) -> float:
        """A guess at one thread's time for a product with `count` columns."""
        n_values = len(self.matrix[0]) + self.size + self.depth
        return STORED_VALUE_SECONDS * n_values * max(1, count / DOUBLE_LANES)

    def square_seconds(self) -> float:
        return 2 * self.seconds(self.size) + SPARSE_SQUARE_SECONDS * self.size**2

    def square(self) -> Array:
        """The products of all pairs of lines."""
        require_memory(24 * self.size**2, f"A {self.size:,} x {self.size:,} matrix of products")
        square = self.times_square(np.eye(self.size))
        return (square + square.T) / 2

    def times_square(self, rows: Array) -> Array:
        """`rows @ self.square()`, without forming the square."""
        lines, out = self._by_depth, np.empty(rows.shape)
        for start in range(0, len(rows), SPARSE_SWEEP_COLUMNS):
            part = rows[start : start + SPARSE_SWEEP_COLUMNS]
            factor = lines._gatherable(part.T)
            out[start : start + SPARSE_SWEEP_COLUMNS] = lines._scattered(
                gather_and_scatter, factor, len(part)
            ).T
        return out

    @cached_property
    def _by_depth(self) -> "SparseLines":
        if not self.compressed:
            return self
        X = self.X.tocsr() if self.columns else self.X.tocsc()
        return SparseLines(X, self.centre, self.weights, self.columns, self.dtype)

    def times(self, factor: Array, by_column: bool) -> Array:
        """A row of products for each line. `by_column` stores them in Fortran order."""
        count = factor.shape[1]
        if self.compressed:
            out = np.empty((self.size, count))
            data, indices, indptr = self.matrix
            picked: slice | Array = slice(None)
            if FEW_STORED * self.X.nnz < self.depth:  # Each value gets a row of its own.
                picked = indices[: self.X.nnz]
                indices = frozen(np.arange(self.X.nnz, dtype=indices.dtype))
            matrix = data, indices, indptr
            operands = self._gatherable(factor, picked), count, out
            spread(
                lambda start, stop: gather_rows(matrix, self.rows, start, stop, *operands),
                self.size,
                self.seconds(count),
            )
        else:
            out = self._scattered(
                scatter_rows, frozen(np.ravel(factor.astype(float, copy=False))), count
            )
        return np.asarray(out, self.dtype, order="F" if by_column else "C")

    def _gatherable(self, factor: Array, picked: Array | slice = slice(None)) -> Array:
        used = factor[picked]
        flat = _room(*used.shape)
        table = flat[:-DOUBLE_LANES].reshape(len(used) + 1, -1)
        np.multiply(used.T, self.factors[picked], out=table[:-1].T, order="C")
        np.einsum("ij,i->j", factor, self.shifts, out=table[-1])
        return frozen(flat)

    def _scattered(self, sweep: Callable[..., None], factor: Array, count: int) -> Array:
        flat, *others = accumulate(
            lambda part, start, stop: sweep(
                self.matrix, self.rows, start, stop, factor, count, part
            ),
            lambda: _room(len(self.offsets), count),
            len(self.rows[0]),
            self.seconds(count),
            scratch_bytes=8 * len(self.offsets) * count,
            data_bytes=self.n_bytes,
        )
        for other in others:
            flat += other
        table = flat[:-DOUBLE_LANES].reshape(len(self.offsets) + 1, -1)
        # Transposed, so that NumPy's inner loops are long.
        out = table[-1, :, None] * self.offsets
        np.subtract(table[:-1].T, out, out=out)
        out *= self.factors
        return out.T

    @np.errstate(all="ignore")
    def moments(self) -> Array:
        """Three rows: each column's sum, sum of squares and largest magnitude."""
        options = self.compressed, self.centre, self.weights
        parts = accumulate(
            lambda part, start, stop: add_stored_moments(self.matrix, start, stop, *options, part),
            lambda: np.zeros((self.size, 4)),
            len(self.rows[0]),
            self.seconds(1),
            scratch_bytes=32 * self.size,
            data_bytes=self.n_bytes,
        )
        sums, squares, largest, stored = merged_moments([part.T for part in parts])
        n_zeros = self.depth - stored
        zero = np.where(n_zeros, -self.centre, 0) * self.weights
        sums, squares = sums + n_zeros * zero, squares + n_zeros * zero**2
        return np.array([sums, squares, np.maximum(largest, abs(zero))])


def _room(n_rows: int, count: int) -> Array:
    size = (n_rows + 1) * count + DOUBLE_LANES
    if count % DOUBLE_LANES:  # The rows cannot all start on a cache line.
        return np.zeros(size)
    room = aligned_empty(size, np.float64)
    room.fill(0)
    return room


def checked_sparse(X: Any) -> Any:
    """X as CSR or CSC whose indices stay inside it, with one entry at most in each place."""
    X = X if X.format in ("csr", "csc") else X.tocsr()
    check_structure(X, "X")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
