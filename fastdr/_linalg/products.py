"""Products of a centred, weighted matrix that is never formed."""

import copy
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastdr._linalg.dense_products import DenseLines
from fastdr._linalg.kernels.products import ROWS
from fastdr._linalg.sparse_products import SparseLines, checked_sparse
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory

Lines = DenseLines | SparseLines


class Centred:
    """Stands for Z = (X - centre) * weights, with a centre and a weight per column.

    X is a float matrix, dense in any layout or sparse. Products are in `dtype`, by default that
    of X. The centre is not rounded to it: what `dtype` cannot hold, and any `remainder` that
    float64 could not, is subtracted in a second step.
    """

    def __init__(
        self,
        X: Any,
        centre: Array | None = None,
        weights: Array | None = None,
        dtype: DTypeLike | None = None,
        remainder: Array | None = None,
    ) -> None:
        self.dense = isinstance(X, np.ndarray)
        self.X: Any = np.asarray(X) if self.dense else checked_sparse(X)
        self.shape = X.shape
        self.dtype: np.dtype[Any] = np.dtype(dtype or X.dtype)
        terms = np.zeros((3, self.shape[1]), self.dtype if self.dense else np.float64)
        terms[1] = 1 if weights is None else weights
        if centre is not None:
            terms[0] = centre
            if terms.itemsize < 8:
                terms[2] = (terms[0] - centre) * terms[1]
            if remainder is not None:
                terms[2] -= remainder * terms[1]
        terms.setflags(write=False)
        # Z = (X - centre) * weights + shift
        self.centre, self.weights, self.shift = terms[0], terms[1], terms[2]

    def rows(self, rows: slice) -> "Centred":
        part = copy.copy(self)
        part.X = self.X[rows]
        part.shape = part.X.shape
        return part

    def lines(self, columns: bool) -> Lines:
        """The columns of Z, or else its rows."""
        if self.dense:
            return DenseLines(self.X, self.centre, self.weights, columns, self.shift)
        return SparseLines(self.X, self.centre, self.weights, columns, self.dtype)

    def gram(self) -> Array:
        """Z @ Z.T, in float64."""
        return np.ascontiguousarray(self.lines(columns=False).square())

    def scatter(self) -> Array:
        """Z.T @ Z, in float64."""
        return np.ascontiguousarray(self.lines(columns=True).square())

    def times(self, W: Array) -> Array:
        """Z @ W, for a 2-D W."""
        if self.dense and self.shape[0] < ROWS:  # Panels would be nearly empty.
            with blas_threads(1), np.errstate(invalid="ignore"):
                return self.toarray() @ W.astype(self.dtype, copy=False)
        return self._product(W, columns=False, by_column=False)

    def transposed_times(self, T: Array, by_column: bool = False) -> Array:
        """Z.T @ T, for a 2-D T. `by_column` asks for Fortran order."""
        return self._product(T, columns=True, by_column=by_column)

    def _product(self, factor: Array, columns: bool, by_column: bool) -> Array:
        lines = self.lines(columns)
        if factor.ndim != 2 or len(factor) != lines.depth:
            raise ValueError(f"Expected a matrix of {lines.depth} rows, got shape {factor.shape}.")
        count = factor.shape[1]
        require_memory(
            lines.size * count * self.dtype.itemsize, f"A {lines.size:,} x {count:,} result"
        )
        return lines.times(factor, by_column)

    def toarray(self, rows: slice = slice(None)) -> Array:
        """Those rows of Z, as a new dense array."""
        block = (self.X[rows] if self.dense else self.X[rows].toarray()) - self.centre
        block *= self.weights
        block += self.shift
        return block
