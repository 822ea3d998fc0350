"""Short coordinates for the rows of a wide table."""

import math

from fastdr._linalg.blocks import largest_magnitude
from fastdr._linalg.cholesky import RowSpan
from fastdr._linalg.moments import column_means
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array

# The Gram matrix squares X. A direction with this share of the variance keeps eight digits.
_LEAST_SHARE = 1e-8
# Values within this power of two can be squared and summed freely.
_MODERATE_EXPONENT = 300


def span_coordinates(X: Array) -> Array:
    """The same points, shifted and rotated into fewer columns than rows, or else X itself.

    Every distance is kept, so PCA and PLS of any of the rows give the scores that they give on X.
    """
    if X.shape[1] < 2 * len(X) or abs(math.frexp(largest_magnitude(X))[1]) > _MODERATE_EXPONENT:
        return X
    span = RowSpan(Centred(X, column_means(X)), _LEAST_SHARE)
    return span.coordinates() if span.complete else X
