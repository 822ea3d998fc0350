"""Correlations among features."""

from typing import Any

import numpy as np

from fastdr._linalg.moments import reciprocals
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array, require_memory

# Callers work on a few copies of the matrix.
N_COPIES = 6


def correlation_matrix(X: Any, means: Array, deviations: Array) -> Array:
    """Pearson's correlations among the columns that vary, given `column_moments(X, 1)`."""
    require_memory(N_COPIES * 8 * len(means) ** 2, f"Correlating {len(means):,} features")
    scatter = Centred(X, means, reciprocals(deviations), np.float64).scatter()
    matrix = scatter[np.ix_(deviations > 0, deviations > 0)] / (X.shape[0] - 1)
    np.fill_diagonal(matrix, 1)
    return matrix
