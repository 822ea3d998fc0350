"""Means and spreads of the columns of a dense or sparse float matrix, always in float64."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastdr._linalg.kernels.moments import finish_moments
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array


class Moments(NamedTuple):
    """A constant column's mean is exactly its value, and only its deviation is 0.

    NaN or infinity in a column makes its mean not finite.
    """

    mean: Array
    deviations: Array
    # What rounding took from the mean. It counts where a column varies only in its last digits.
    remainder: Array

    def centred(self, X: Any, weights: Array, dtype: Any = np.float64) -> Centred:
        return Centred(X, self.mean, weights, dtype, self.remainder)

    def standardised(self, X: Any) -> Centred:
        return self.centred(X, reciprocals(self.deviations))


def column_means(X: Any) -> Array:
    return moments_of(X).mean


def column_moments(X: Any, ddof: int = 0) -> tuple[Array, Array]:
    """Means and standard deviations."""
    return moments_of(X, ddof)[:2]


def moments_of(X: Any, ddof: int = 0) -> Moments:
    # One sweep about the first row, which lies within sqrt(n) deviations of the mean.
    first = X[0] if isinstance(X, np.ndarray) else Centred(X).toarray(slice(1))[0]
    weights, out = None, np.empty((3, X.shape[1]))
    for _ in range(2):
        Z = Centred(X, first, weights, np.float64)
        moments = Z.lines(columns=True).moments()
        if finish_moments(moments, Z.centre, Z.weights, X.shape[0], ddof, out):
            break
        weights = unit_scale(moments[2])
    return Moments(out[0], out[1], out[2])


def reciprocals(deviations: Array) -> Array:
    """The weights that standardise columns, and give constant ones no say."""
    return 1 / np.where(deviations > 0, deviations, np.inf)


def unit_scale(magnitudes: Any, dtype: Any = np.float64) -> Any:
    """Powers of two, so exact as factors, that bring magnitudes as near to 1 as `dtype` can."""
    limit = np.finfo(dtype).maxexp - 2
    if isinstance(magnitudes, float):  # NumPy's functions are slow on a single number.
        return 2.0 ** -min(max(math.frexp(magnitudes)[1], -limit), limit)
    return np.ldexp(1.0, -np.minimum(np.maximum(np.frexp(magnitudes)[1], -limit), limit))
