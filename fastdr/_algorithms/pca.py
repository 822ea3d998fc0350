"""Exact principal components."""

from typing import Any, NamedTuple

import numpy as np

from fastdr._algorithms.eigen import leading_eigenpairs
from fastdr._algorithms.moments import column_means
from fastdr._algorithms.products import Centred
from fastdr._machine.memory import Array


class Components(NamedTuple):
    """`axes` and `scores` have the dtype of X; the rest is float64."""

    mean: Array
    # A unit row per component, whose largest loading is positive.
    axes: Array
    singular_values: Array
    # The Frobenius norm of the centred, weighted data: all singular values together.
    norm: float
    scores: Array | None


def principal_components(
    X: Any, wanted: int | float, *, weights: Array | None = None, scores: bool = False
) -> Components:
    """The leading components of (X - mean) * weights, for dense or sparse X.

    `wanted` is a count up to min(X.shape), or a share of the variance that must be exceeded.
    """
    mean = column_means(X)
    Z = Centred(X, mean, weights)
    _, singular, axes = np.linalg.svd(Z.toarray().astype(np.float64), full_matrices=False)
    norm = float(np.linalg.norm(singular))
    if isinstance(wanted, float):
        wanted = int(np.searchsorted(np.cumsum((singular / norm) ** 2), wanted, "right")) + 1
    axes = axes[:wanted].astype(X.dtype)
    axes *= np.sign(axes[np.arange(len(axes)), abs(axes).argmax(axis=1)])[:, None]
    return Components(mean, axes, singular[:wanted], norm, Z.times(axes.T) if scores else None)


def gram_scores(gram: Array, train: Array, test: Array, count: int) -> tuple[Array, Array] | None:
    """The scores of rows `train` and `test` on the components of the former, up to sign.

    `gram` holds the products of all rows about any centre among them. The answer is None if it is
    too coarse for `count` components, which `principal_components` must then find.
    """
    products = gram[:, train]
    products -= products[train].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = leading_eigenpairs(products[train], count)
    if not values[-1] > 1e-7 * gram.diagonal()[train].sum():
        return None
    singular = np.sqrt(values)
    return vectors * singular, products[test] @ (vectors / singular)
