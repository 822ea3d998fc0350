"""Leading eigenpairs of symmetric matrices, and the space that they leave."""

import math

import numpy as np
from scipy.linalg import blas, eig_banded, lapack

from fastdr._linalg.blocks import largest_magnitude
from fastdr._linalg.kernels.tridiagonal import PAIRS, leading_pairs
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, aligned_empty
from fastdr._machine.threads import thread_count
from fastdr._machine.tuning import (
    LARGE_EIGENPROBLEM,
    MOST_EIGENPAIRS,
    SMALL_EIGENPROBLEM,
    THREADED_EIGEN_WORK,
)

# What rounding may leave in an eigenvector's residual, as a share of the largest entry.
RESIDUAL = 2e-15
# At this ratio of values, five products bring a vector to rounding error.
DWARFED = 1e-3


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues in falling order, and their eigenvectors as columns.

    Reads the lower triangle. For a small one, the caller limits LAPACK's threads.
    """
    size, count = len(matrix), min(count, len(matrix))
    if size**2 * (size / 4 + 4 * count) < THREADED_EIGEN_WORK:
        return _leading_eigenpairs(matrix, count)
    with blas_threads(thread_count()):
        return _leading_eigenpairs(matrix, count)


def _leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    size = len(matrix)
    if (
        size <= SMALL_EIGENPROBLEM
        or not count
        or (size > LARGE_EIGENPROBLEM and count > MOST_EIGENPAIRS * size)
    ):
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    bands = np.zeros((2, size + 1))
    reflections, bands[0, :-1], bands[1, 1:-1], scales, _ = lapack.dsytrd(matrix, 1, 32 * size)
    values, vectors = _separate_pairs(bands, count) or _clustered_pairs(bands, count)
    turned = lapack.dormqr("R", "T", reflections[1:, :-1], scales, vectors[1:].T, 64 * size + 5000)
    vectors[1:] = turned[0].T
    return values, vectors


def _separate_pairs(bands: Array, count: int) -> tuple[Array, Array] | None:
    """The pairs of a tridiagonal matrix, found apart and then checked. None if that fails."""
    if not (unit := largest_magnitude(bands)):
        return None
    size = bands.shape[1] - 1
    values, vectors = np.empty(count), np.empty((size, count))
    residual = leading_pairs(bands / unit, values, vectors, aligned_empty((2, size, PAIRS), float))
    if not residual < RESIDUAL * (4 + math.sqrt(size)):
        return None
    # Two vectors overlap by their error over their values' gap, so parting them adds no residual.
    while True:
        overlaps = blas.dgemm(1, vectors.T, vectors.T, trans_b=1)
        overlaps.T.reshape(-1)[:: count + 1] -= 1
        if not (overlap := largest_magnitude(overlaps) * count) < 0.5:
            return None
        vectors = blas.dgemm(-0.5, overlaps, vectors.T, 1, vectors.T).T
        if overlap < 1e-7:  # Each step squares it.
            return values * unit, vectors


def _clustered_pairs(bands: Array, count: int) -> tuple[Array, Array]:
    values, vectors = eig_banded(bands[::-1, :-1], check_finite=False)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def dominant_pair(matrix: Array) -> tuple[float, Array]:
    """The leading value and vector, where the other values add up to under DWARFED of it."""
    vector = matrix[matrix.diagonal().argmax()]
    for _ in range(5):
        vector = matrix @ (unit := vector / math.sqrt(vector.dot(vector)))
    return unit.dot(vector), vector / math.sqrt(vector.dot(vector))


class Complement:
    """An orthonormal basis of what is at right angles to some rows, held as reflections."""

    def __init__(self, rows: Array) -> None:
        self.skipped, self.size = rows.shape
        self._reflections = lapack.dgeqrf(rows.T, lwork=64 * self.size)[:2] if len(rows) else ()

    def coordinates(self, rows: Array) -> Array:
        return self._reflected("T", rows)[:, self.skipped :]

    def rows(self, coordinates: Array) -> Array:
        if not self.skipped:
            return coordinates
        padded = np.zeros((len(coordinates), self.size))
        padded[:, self.skipped :] = coordinates
        return self._reflected("N", padded)

    def _reflected(self, way: str, rows: Array) -> Array:
        if not (self.skipped and len(rows)):
            return rows
        return lapack.dormqr("L", way, *self._reflections, rows.T, 64 * self.size)[0].T
