"""Products of a sparse matrix, centred afterwards so that it stays sparse. Sums are float64."""

from typing import Any

import numpy as np

from fastdr._algorithms.dense_products import merged_moments
from fastdr._algorithms.sparse_structure import check_structure
from fastdr._kernels.compressed import add_stored_moments, gather_rows, scatter_rows
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import accumulate, spread

LANES = VECTOR_BYTES // 8
# For guessing at times on one thread: a stored value, or a row, times one register.
ENTRY_SECONDS = 1e-9


class SparseLines:
    """The rows, or else the columns, of (X - centre) * weights, for CSR or CSC X."""

    def __init__(self, X: Any, centre: Array, weights: Array, columns: bool) -> None:
        self.matrix = tuple(frozen(np.ascontiguousarray(a)) for a in (X.data, X.indices, X.indptr))
        self.size, self.depth = X.shape[::-1] if columns else X.shape
        self.columns, self.compressed = columns, columns == (X.format == "csc")
        self.centre, self.weights = frozen(centre.astype(float)), frozen(weights.astype(float))
        self.dtype, self.n_bytes = centre.dtype, X.data.nbytes + X.indices.nbytes

    def seconds(self, count: float) -> float:
        """A guess at one thread's time for a product with `count` columns."""
        entries = len(self.matrix[0]) + LANES * (self.size + self.depth)
        return ENTRY_SECONDS * entries * max(1, count / LANES)

    def square_seconds(self) -> float:
        return 2 * self.seconds(self.size)

    def times(self, factor: Array, by_column: bool) -> Array:
        """A row of products for each line. `by_column` stores them in Fortran order."""
        count = factor.shape[1]
        padded = _registers(self.depth, count)
        padded[:, :count] = factor if self.columns else factor * self.weights[:, None]
        out = self._uncentred_times(padded)[:, :count]
        if self.columns:
            out -= self.centre[:, None] * np.einsum("ij->j", padded)[:count]
            out *= self.weights[:, None]
        else:
            out -= np.einsum("i,ij->j", self.centre, padded)[:count]
        return np.asarray(out, self.dtype, order="F" if by_column else "C")

    def _uncentred_times(self, factor: Array) -> Array:
        count = factor.shape[1]
        factor, seconds = frozen(factor), self.seconds(count)
        if self.compressed:
            out = aligned_empty((self.size, count), np.float64)
            spread(lambda *span: gather_rows(self.matrix, *span, factor, out), self.size, seconds)
            return out
        out, *others = accumulate(
            lambda part, start, stop: scatter_rows(self.matrix, start, stop, factor, part),
            lambda: _registers(self.size, count),
            self.depth,
            seconds,
        )
        for other in others:
            out += other
        return out

    def moments(self) -> Array:
        """Three rows: each column's sum, sum of squares and largest magnitude."""
        options = self.compressed, self.centre, self.weights
        parts = accumulate(
            lambda part, start, stop: add_stored_moments(self.matrix, start, stop, *options, part),
            lambda: np.zeros((self.size, 4)),
            len(self.matrix[2]) - 1,
            self.seconds(1),
        )
        sums, squares, largest, stored = merged_moments([part.T for part in parts])
        n_zeros = self.depth - stored
        zero = np.where(n_zeros, -self.centre, 0) * self.weights
        return np.array(
            [sums + n_zeros * zero, squares + n_zeros * zero**2, np.maximum(largest, abs(zero))]
        )


def checked_sparse(X: Any) -> Any:
    """X as CSR or CSC whose indices stay inside it, with one entry at most in each place."""
    X = X if X.format in ("csr", "csc") else X.tocsr()
    check_structure(X, "X")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _registers(n_rows: int, count: int) -> Array:
    """Zeros, with room for `count` columns in whole registers."""
    room = aligned_empty((n_rows, -(-count // LANES) * LANES), np.float64)
    room.fill(0)
    return room
