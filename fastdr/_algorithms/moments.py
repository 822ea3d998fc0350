"""Means and spreads of the columns of a dense or sparse float matrix, always in float64."""

from typing import Any

import numpy as np

from fastdr._machine.memory import Array


def column_means(X: Any) -> Array:
    """A constant column's mean is exactly its value. NaN or infinity makes a mean not finite."""
    return column_moments(X)[0]


def column_moments(X: Any, ddof: int = 0) -> tuple[Array, Array]:
    """Means and standard deviations. A deviation is 0 exactly when its column is constant."""
    X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, np.float64)
    shifted = X - X[0]
    return X[0] + shifted.mean(axis=0), shifted.std(axis=0) * np.sqrt(
        len(X) / max(len(X) - ddof, 1)
    )


def reciprocals(deviations: Array) -> Array:
    """The weights that standardise columns, and give constant ones no say."""
    return np.divide(1.0, deviations, out=np.zeros_like(deviations), where=deviations > 0)
