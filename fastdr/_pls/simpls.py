"""SIMPLS (de Jong 1993)."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fastdr._linalg.moments import reciprocals
from fastdr._linalg.products import Centred
from fastdr._linalg.signs import leading_signs
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory
from fastdr._pls.deflation import ROUNDING, Deflation, ImpreciseRoute, Standardised
from fastdr._pls.routes import Gram, routes

# What one step leaves of Y'X, at most, when it should leave nothing and X has been squared.
GRAM_ROUNDING = 1e-12
# Well above where squares underflow.
VANISHING = 1e-100


@dataclass
class Simpls:
    """A fit. Matrices have a column per component; shares are of the total variance."""

    mean: Array
    scale: Array
    weights: Array
    x_loadings: Array
    y_loadings: Array
    x_shares: Array
    y_shares: Array

    def transform(self, X: Any) -> Array:
        return scores(X, self.mean, self.scale, self.weights)

    def vip(self) -> Array:
        """Variable importance in projection: its squares average 1 over the features."""
        shares = self.y_shares * len(self.weights) / self.y_shares.sum()
        return np.sqrt(np.einsum("ja,a->j", np.square(self.weights), shares))


def scores(X: Any, mean: Array, scale: Array, weights: Array) -> Array:
    if not weights.size:
        return np.empty((X.shape[0], 0), X.dtype)
    return Centred(X, mean, 1 / scale).times(weights)


def class_responses(codes: Array, n_classes: int) -> Array:
    """An indicator column per class."""
    require_memory(8 * n_classes * (len(codes) + n_classes), f"SIMPLS with {n_classes} classes")
    return np.equal.outer(np.arange(n_classes), codes).astype(float).T


def simpls(X: Any, Y: Array, n_components: int, scale: bool = False) -> Simpls:
    """At most `n_components` components of a dense or sparse X, for responses in Y's columns."""
    n_components = min(n_components, X.shape[0] - 1, X.shape[1])
    x, y = Standardised(X, scale, "X", n_components), Standardised(Y, False, "y")
    responses = y.columns()
    with blas_threads(1):
        for route in routes(x.Z, x.lengths, n_components):
            with suppress(ImpreciseRoute):
                mixes, cross = _independent(route.cross(responses), route.lengths)
                found = Deflation(route, x, cross, n_components, nipals=False)
                _follow_y(found, y, n_components)
                break
        kept, both = slice(found.count), found.over_features(slice(2))
        weights, loadings = both = both[:, kept]
        signs = leading_signs(weights)
        both *= signs[:, None]
        return Simpls(
            x.mean,
            x.scale,
            weights.T,
            loadings.T,
            (found.y_loadings[kept] @ mixes).T * (signs * y.unit / x.unit),
            found.x_squares()[kept] / x.squares,
            found.y_squares()[kept] / y.squares,
        )


def _independent(cross: Array, lengths: Array) -> tuple[Array, Array]:
    """Orthonormal mixes of the responses, and Y'X for those.

    Dependent responses, as class indicators are, would add a mix that is all rounding error.
    """
    tall = (cross * reciprocals(lengths)).T  # One long column must not hide the others' mixes.
    _, values, mixes, _ = lapack.dgesvd(tall, full_matrices=0)
    mixes = mixes[values > ROUNDING * values[0]]
    return mixes, mixes @ cross


def _follow_y(found: Deflation, y: Standardised, n_components: int) -> None:
    """Add components while Y'X is more than rounding error."""
    size, floor = found.remaining, ROUNDING * found.first_size(y)
    while found.count < n_components and size > floor and found.add(_leading_mix(found.inner)):
        if isinstance(found.route, Gram):  # Here rounding errors shrink along with Y'X.
            floor = max(GRAM_ROUNDING * size, VANISHING)
        size = found.remaining


def _leading_mix(inner: Array) -> Array:
    """The leading eigenvector."""
    return lapack.dsyevr(inner, range="I", il=len(inner), iu=len(inner))[1][:, 0]
