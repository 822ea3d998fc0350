"""Leading eigenpairs of symmetric matrices, and the sign rule for components."""

import math

import numpy as np
from scipy.linalg import eigh, lapack

from fastdr._kernels.linear.signs import orient
from fastdr._machine.memory import Array

# Finding eigenvectors one by one pays for up to this share of them.
FEW = 1 / 8
# At this ratio of values, five products bring a vector to rounding error.
DWARFED = 1e-3
# A matrix is flat if its effective rank is this share of its size.
FLAT = 1 / 8


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues in falling order, and their eigenvectors as columns.

    Reads the lower triangle, and works in its dtype. The caller limits LAPACK's threads.
    """
    size, single = len(matrix), matrix.dtype == np.float32
    if 0 < count <= FEW * size:
        values, vectors, found, _, failure = (lapack.ssyevr if single else lapack.dsyevr)(
            matrix, range="I", lower=1, il=size - count + 1, iu=size, lwork=64 * size
        )
        if found == count and not failure:  # It can miss values in a tight cluster.
            return values[:count][::-1], vectors[:, ::-1]
    # NumPy always works in float64.
    values, vectors = eigh(matrix, driver="evd") if single else np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def dominant_pair(matrix: Array) -> tuple[float, Array]:
    """The leading value and vector, where the other values add up to under DWARFED of it."""
    vector = matrix[matrix.diagonal().argmax()]
    for _ in range(5):
        vector = matrix.dot(unit := vector / math.sqrt(vector.dot(vector)))
    return unit.dot(vector), vector / math.sqrt(vector.dot(vector))


def is_flat(matrix: Array) -> bool:
    """Whether so many values are near the largest that float32 resolves the leading ones."""
    return bool(FLAT * len(matrix) * np.vdot(matrix, matrix) < matrix.trace() ** 2)


class Complement:
    """An orthonormal basis of what is at right angles to some rows, held as reflections."""

    def __init__(self, rows: Array) -> None:
        self.skipped, self.size = rows.shape
        self._reflections = lapack.dgeqrf(rows.T, lwork=64 * self.size)[:2] if len(rows) else ()

    def coordinates(self, rows: Array) -> Array:
        return self._reflected("T", rows)[:, self.skipped :]

    def rows(self, coordinates: Array) -> Array:
        padded = np.zeros((len(coordinates), self.size))
        padded[:, self.skipped :] = coordinates
        return self._reflected("N", padded)

    def _reflected(self, way: str, rows: Array) -> Array:
        if not (self.skipped and len(rows)):
            return rows
        return lapack.dormqr("L", way, *self._reflections, rows.T, 64 * self.size)[0].T


def oriented(vectors: Array, key: int = 0) -> Array:
    """Flip kinds x components x entries in place, by the rule of `orient`. Returns the signs."""
    signs = np.empty(vectors.shape[1], vectors.dtype)
    orient(vectors, key, signs)
    return signs


def leading_signs(rows: Array) -> Array:
    """1 or -1 for each row: the factor that makes its first entry of largest magnitude positive."""
    return oriented(rows[None].copy())
