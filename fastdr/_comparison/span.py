"""Short coordinates for the rows of a wide table."""

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrf

from fastdr._linalg.moments import column_means
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array

# The Gram matrix squares the condition number. Above this, eight digits survive in every direction.
_LEAST_RECIPROCAL_CONDITION = 1e-8


def span_coordinates(X: Array) -> Array:
    """The same points, shifted and rotated into as many columns as rows, or else X itself.

    Every distance is kept, so PCA and PLS of any of the rows give the scores that they give on X.
    """
    if X.shape[1] < 2 * len(X):
        return X
    gram = Centred(X, column_means(X)).gram()
    # Centred rows lack one dimension, which a constant column makes up.
    gram = gram + gram.diagonal().mean() / len(X)
    lower, failed = dpotrf(gram, lower=True)
    if (
        failed
        or not dpocon(lower, abs(gram).sum(axis=0).max(), "L")[0] > _LEAST_RECIPROCAL_CONDITION
    ):
        return X
    return np.ascontiguousarray(lower)
