"""Leading eigenpairs of symmetric matrices, and the sign rule for components."""

import numpy as np
from scipy.linalg.lapack import dsyevr

from fastdr._kernels.linear.signs import orient
from fastdr._machine.memory import Array

# Finding eigenvectors one by one pays for up to this share of them.
FEW = 1 / 8


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues in falling order, and their eigenvectors as columns.

    Reads the lower triangle. The caller limits LAPACK's threads.
    """
    size = len(matrix)
    if 0 < count <= FEW * size:
        values, vectors, found, _, failure = dsyevr(
            matrix, range="I", lower=1, il=size - count + 1, iu=size, lwork=64 * size
        )
        if found == count and not failure:  # It can miss values in a tight cluster.
            return values[:count][::-1], vectors[:, ::-1]
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def oriented(vectors: Array, key: int = 0) -> Array:
    """Flip kinds x components x entries in place, by the rule of `orient`. Returns the signs."""
    signs = np.empty(vectors.shape[1], vectors.dtype)
    orient(vectors, key, signs)
    return signs


def leading_signs(rows: Array) -> Array:
    """1 or -1 for each row: the factor that makes its first entry of largest magnitude positive."""
    return oriented(rows[None].copy())
