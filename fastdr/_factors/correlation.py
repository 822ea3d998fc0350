"""Correlations among features."""

from typing import Any

import numpy as np

from fastdr._linalg.moments import Moments
from fastdr._machine.memory import Array, require_memory

# Callers work on a few copies of the matrix.
N_COPIES = 6


def correlation_matrix(X: Any, moments: Moments) -> Array:
    """Pearson's correlations among the columns that vary, given `moments_of(X, 1)`."""
    require_memory(N_COPIES * 8 * X.shape[1] ** 2, f"Correlating {X.shape[1]:,} features")
    scatter, varies = moments.standardised(X).scatter(), moments.deviations > 0
    matrix = scatter[np.ix_(varies, varies)] / (X.shape[0] - 1)
    np.fill_diagonal(matrix, 1)
    return matrix
