"""Leading eigenpairs of symmetric matrices."""

import numpy as np

from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array


def leading_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues in falling order, and their eigenvectors as columns."""
    with blas_threads(1):
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]
