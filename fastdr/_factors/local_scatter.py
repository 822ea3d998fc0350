"""Nonparametric between-class scatter, after Fukunaga and Mantock."""

import numpy as np
from scipy.sparse import csr_array

from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array, frozen

# If every weight would be 0, as when all samples have copies, all count alike instead.
LEAST_WEIGHT = 1e-100


def local_between_scatter(X: Array, codes: Array, n_neighbors: int, alpha: float) -> Array:
    """The weighted mean of d d' over each sample and each class but its own.

    d runs to the sample from the mean of its nearest neighbours in that class. With a and b the
    distances to the last neighbour there and in its own class, the weight is
    min(a, b)^alpha / (a^alpha + b^alpha): 1/2 on the boundary, and less away from it.
    """
    from fastdr._neighbors.search import (
        nearest,  # The parametric form loads no kNN kernels.
    )

    classes = [codes == code for code in range(codes.max() + 1)]
    own_reach = np.full(len(X), np.nan)  # Stays unknown for the only sample of a class.
    for members in classes:
        if k := min(n_neighbors, int(members.sum()) - 1):
            own_reach[members] = nearest(frozen(X[members]), None, k)[0][:, -1]
    scatter, total = np.zeros((X.shape[1], X.shape[1])), 0.0
    for members in classes:
        inside, offsets = frozen(X[members]), X[~members]
        distances, indices = nearest(inside, frozen(offsets), min(n_neighbors, len(inside)))
        weights = _boundary_weights(distances[:, -1], own_reach[~members], alpha)
        offsets -= _means_of(inside, indices)
        offsets *= np.sqrt(weights)[:, None]
        scatter += Centred(offsets).scatter()
        total += weights.sum()
    return scatter / total


def _boundary_weights(reach: Array, own_reach: Array, alpha: float) -> Array:
    near, far = np.fmin(reach, own_reach), np.fmax(reach, own_reach)
    odds = np.divide(near, far, out=np.ones_like(near), where=far > 0) ** alpha
    return np.maximum(odds / (1 + odds), LEAST_WEIGHT)


def _means_of(X: Array, indices: Array) -> Array:
    """X[indices].mean(axis=1), without gathering the rows."""
    n_rows, k = indices.shape
    entries = np.full(indices.size, 1 / k), indices.ravel(), np.arange(n_rows + 1) * k
    return csr_array(entries, shape=(n_rows, len(X))) @ X
