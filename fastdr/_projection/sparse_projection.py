"""Projecting dense or sparse data with a sparse matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES, BYTES_PER_SECOND
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import spread
from fastdr._machine.tuning import LEAST_PANEL_SAMPLES, MATRIX_ENTRY_SECONDS, PRODUCT_ENTRIES
from fastdr._projection.kernels.sparse_projection import (
    Rows,
    multiply_rows,
    multiply_rows_sparsely,
    project_columns,
    project_packed,
)
from fastdr._projection.row_blocks import for_contiguous_rows, projected_output

# A panel holds every feature: beyond this many, panels would break the memory budget.
MAX_PANEL_FEATURES = BLOCK_BYTES // VECTOR_BYTES


def rows_of(matrix: Any) -> Rows:
    """A CSR matrix's arrays as kernels take them. For a CSC matrix, those of its transpose."""
    values, columns, starts = matrix.data, matrix.indices, matrix.indptr
    return _clean(values), _clean(columns), _clean(starts)


def _clean(array: Array) -> Array:
    return frozen(np.ascontiguousarray(array))


def project_dense(X: Array, matrix: Any, check: Callable[[Array], object]) -> Array:
    """`X @ matrix.T` for a CSR matrix, in Fortran order as SciPy gives it.

    `check` sees each block of X first, so that strided data is copied once only.
    """
    dtype = np.result_type(X, matrix.data)
    matrix, out = _of_type(matrix, dtype), projected_output(matrix.shape[0], len(X), dtype)

    def fill(block: Array, rows: slice) -> None:
        check(block)
        _project_contiguous(block, matrix, out, rows.start or 0)

    for_contiguous_rows(fill, X, dtype)
    return out.T


def _of_type(matrix: Any, dtype: Any) -> Any:
    if matrix.dtype == dtype:
        return matrix
    # SciPy's astype would sort the indices of the matrix, which is not ours to change.
    return type(matrix)((matrix.data.astype(dtype), matrix.indices, matrix.indptr), matrix.shape)


def _project_contiguous(X: Array, matrix: Any, out: Array, first: int) -> None:
    (n_rows, n_features), lanes = X.shape, VECTOR_BYTES // X.itemsize
    X, rows = frozen(X), rows_of(matrix)
    n_entries = len(matrix.data) + len(out)
    seconds = -(-n_rows // lanes) * n_entries * MATRIX_ENTRY_SECONDS

    def by_columns(start: int, stop: int) -> None:
        project_columns(X.T, rows, start, stop, out, first)

    def by_panels(start: int, stop: int) -> None:
        panel = aligned_empty((n_features + lanes) * lanes, X.dtype)
        project_packed(X, rows, start, stop, panel, out, first)

    def by_samples(start: int, stop: int) -> None:
        for row in range(start, stop):
            out[:, first + row] = matrix @ X[row]

    if X.flags.f_contiguous and n_rows > 1:
        spread(by_columns, n_rows, seconds, lanes)
    elif n_rows < LEAST_PANEL_SAMPLES or n_features > MAX_PANEL_FEATURES:
        spread(by_samples, n_rows, n_rows * n_entries * MATRIX_ENTRY_SECONDS)
    else:
        seconds, scratch = seconds + X.nbytes / BYTES_PER_SECOND, n_features * VECTOR_BYTES
        spread(by_panels, n_rows, seconds, lanes, scratch_bytes=scratch, data_bytes=X.nbytes)


def project_sparse(X: Any, matrix: Any, dense_output: bool) -> Any:
    """`X @ matrix.T` for a CSR matrix and CSR or CSC data. A sparse result is of X's class."""
    dtype = np.result_type(X.data, matrix.data)
    X, matrix = _of_type(X, dtype), _of_type(matrix, dtype)
    shape = X.shape[0], matrix.shape[0]
    # CSC data is a CSR matrix transposed, and so is its result.
    by_rows = X.format == "csr"
    left, right = map(rows_of, (X, matrix.tocsc()) if by_rows else (matrix, X))
    height, width = shape if by_rows else shape[::-1]
    seconds = (len(left[0]) * (1 + len(right[0]) / X.shape[1]) + height) * MATRIX_ENTRY_SECONDS
    if not dense_output:
        return type(X)(_sparse_product(left, right, width, seconds), shape)
    out = projected_output(height, width, dtype)
    spread(lambda start, stop: multiply_rows(left, right, start, stop, out), height, seconds)
    return out if by_rows else out.T


def _sparse_product(left: Rows, right: Rows, width: int, seconds: float) -> Rows:
    dtype, starts = left[0].dtype, np.zeros(len(left[2]), np.int64)
    index_type = np.promote_types(left[1].dtype, right[1].dtype)

    def multiply(row: int, stop: int) -> list[tuple[Array, Array]]:
        sums, marks = np.zeros(width, dtype), np.zeros(width, np.int64)
        room = PRODUCT_ENTRIES + width
        out, pieces = (np.empty(room, dtype), np.empty(room, index_type), starts[1:]), []
        while row < stop:
            row, used = multiply_rows_sparsely(left, right, row, stop, sums, marks, out)
            pieces.append((out[0][:used].copy(), out[1][:used].copy()))
        return pieces

    pieces = [piece for block in spread(multiply, len(starts) - 1, seconds) for piece in block]
    values, columns = map(np.concatenate, zip(*pieces, strict=True))
    fits = len(values) <= np.iinfo(index_type).max
    return values, columns, starts.cumsum(dtype=index_type if fits else np.int64)
