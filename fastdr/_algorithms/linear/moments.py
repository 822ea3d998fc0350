"""Means and spreads of the columns of a dense or sparse float matrix, always in float64."""

from typing import Any

import numpy as np

from fastdr._algorithms.linear.products import Centred
from fastdr._machine.memory import Array

# Between this and its reciprocal, numbers can be squared and summed in float64.
SAFE_MAGNITUDE = 1e130


def column_means(X: Any) -> Array:
    """A constant column's mean is exactly its value. NaN or infinity makes a mean not finite."""
    return column_moments(X)[0]


@np.errstate(all="ignore")
def column_moments(X: Any, ddof: int = 0) -> tuple[Array, Array]:
    """Means and standard deviations. A deviation is 0 exactly when its column is constant."""
    # One sweep about the first row, which lies within sqrt(n) deviations of the mean.
    Z = Centred(X, dtype=np.float64)
    Z.centre = Z.toarray(slice(1))[0]
    sums, squares, largest = Z.lines(columns=True).moments()
    if largest.max() > SAFE_MAGNITUDE or largest[largest < 1 / SAFE_MAGNITUDE].any():
        Z.weights = unit_scale(largest)
        sums, squares, _ = Z.lines(columns=True).moments()
    n_rows = Z.shape[0]
    shifts = sums / n_rows
    deviations = np.sqrt(np.maximum(squares - sums * shifts, 0) / max(n_rows - ddof, 1))
    return Z.centre + shifts / Z.weights, deviations / Z.weights


def reciprocals(deviations: Array) -> Array:
    """The weights that standardise columns, and give constant ones no say."""
    return np.divide(1.0, deviations, out=np.zeros_like(deviations), where=deviations > 0)


def unit_scale(magnitudes: Any, dtype: Any = np.float64) -> Any:
    """Powers of two, so exact as factors, that bring magnitudes as near to 1 as `dtype` can."""
    limit = np.finfo(dtype).maxexp - 2
    return np.ldexp(1.0, -np.minimum(np.maximum(np.frexp(magnitudes)[1], -limit), limit))
