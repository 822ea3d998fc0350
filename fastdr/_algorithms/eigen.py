"""Leading eigenpairs of symmetric matrices, and the sign rule for components."""

import numpy as np

from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._machine.threads import thread_count

# Below this many rows LAPACK gains less from threads than their spinning afterwards costs.
THREADED_SIZE = 400


def lapack_threads(size: int) -> int:
    return thread_count() if size >= THREADED_SIZE else 1


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues in falling order, and their eigenvectors as columns."""
    with blas_threads(lapack_threads(len(matrix))):
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def leading_signs(rows: Array) -> Array:
    """1 or -1 for each row: the factor that makes its first entry of largest magnitude positive."""
    high, low, each = rows.argmax(axis=1), rows.argmin(axis=1), np.arange(len(rows))
    excess = rows[each, high] + rows[each, low]
    return np.where((excess > 0) | (excess == 0) & (high <= low), 1, -1).astype(rows.dtype)
