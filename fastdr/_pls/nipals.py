"""PLS regression with the answers of NIPALS, which is what scikit-learn runs."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fastdr._linalg.signs import leading_signs
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.threads import spread
from fastdr._machine.tuning import Y_SCORE_VALUES
from fastdr._pls.deflation import ROUNDING, Deflation, ImpreciseRoute, Standardised
from fastdr._pls.kernels.power import power_iterations
from fastdr._pls.routes import Gram, routes

# Y'X counts as used up at this share of its first size, where scikit-learn finds y constant.
USED_UP = 2e-15
# scikit-learn's test for that is absolute: larger responses leave too much rounding to pass it.
LARGEST_UNIT_FOUND_CONSTANT = 8


@dataclass
class Nipals:
    """A fit. Matrices have a column per component asked for, zero beyond the last one found."""

    x: Standardised
    y: Standardised
    weights: Array
    rotations: Array
    x_loadings: Array
    y_loadings: Array
    x_scores: Array
    y_scores: Array
    y_rotations: Array
    # A row per response, acting on the centred X in its own units.
    coefficients: Array
    n_iter: list[int]
    # If there are too few components: whether Y ran out, rather than X.
    y_used_up: bool


def nipals(X: Any, Y: Array, n_components: int, scale: bool, max_iter: int, tol: float) -> Nipals:
    """Regress the columns of Y on a dense or sparse X."""
    require_memory(16 * X.shape[0] * n_components, "The scores of PLS regression")
    x, y = Standardised(X, scale, "X", n_components), Standardised(Y, scale, "y")
    responses = y.columns()
    with blas_threads(1):
        for route in routes(x.Z, x.lengths, n_components, keep_scores=True):
            with suppress(ImpreciseRoute):
                found = Deflation(route, x, route.cross(responses), n_components, nipals=True)
                n_iter = _follow_y(found, y, n_components, max_iter, tol)
                y_used_up = _explains_all(found, y)
                if not y_used_up or y.unit > LARGEST_UNIT_FOUND_CONSTANT:
                    n_iter += _fill_up(found, n_components)
                break
        rotations, x_loadings, weights, signs = _signed_vectors(found)
        y_loadings = found.y_loadings.T * signs
        x_scores = route.scores(found.weights, signs * x.unit)
        y_scores = _y_scores(responses.T, x_scores, y_loadings, x.unit)
        y_loadings *= y.unit / x.unit
        return Nipals(
            x,
            y,
            weights.T,
            rotations.T,
            x_loadings.T,
            y_loadings,
            x_scores,
            y_scores,
            _y_rotations(y_loadings),
            y_loadings * y.scale[:, None] @ rotations / x.scale,
            n_iter,
            y_used_up,
        )


def _follow_y(
    found: Deflation, y: Standardised, n_components: int, max_iter: int, tol: float
) -> list[int]:
    """Add components while Y'X is more than rounding error. Returns their iteration counts."""
    n_iter, work = [], np.zeros((4, len(found.inner)))
    floor = USED_UP * found.first_size(y)
    while found.count < n_components and found.remaining > floor:
        steps = power_iterations(found.inner, work, max_iter, tol)
        if not found.add(work[0]):
            break
        n_iter.append(steps)
    return n_iter


def _explains_all(found: Deflation, y: Standardised) -> bool:
    return bool(found.y_squares().sum() >= y.squares * (1 - 100 * ROUNDING))


def _fill_up(found: Deflation, n_components: int) -> list[int]:
    """Go on to the rank of X with components on which Y has no loading.

    scikit-learn's follow its rounding errors here, so any direction does as well.
    """
    first = found.count
    if first < n_components:
        rng, shape = np.random.default_rng(0), (int(found.width),)
        while found.count < n_components and found.add_unrelated(rng.normal(size=shape)):
            pass
    return [1] * (found.count - first)


def _signed_vectors(found: Deflation) -> tuple[Array, Array, Array, Array]:
    """Rotations, X loadings and weights over the features, and the signs that they were given."""
    # From a Gram matrix each vector costs a product with X, and mixing the weights is cheaper.
    mixed = isinstance(found.route, Gram)
    *_, loadings, weights = vectors = found.over_features(slice(1 if mixed else 0, 3))
    signs = leading_signs(weights)
    vectors *= signs[:, None]
    rotations = found.weights_in_basis() * np.outer(signs, signs) @ weights if mixed else vectors[0]
    return rotations, loadings, weights, signs


def _y_scores(Y: Array, x_scores: Array, loadings: Array, unit: float) -> Array:
    """What the earlier components left of Y, regressed on each component's Y loadings."""
    squares = np.einsum("ij,ij->j", loadings, loadings)
    duals = loadings / np.where(squares > 0, squares, 1)
    direct, earlier = duals * unit, np.triu(loadings.T @ duals, 1)
    scores, step = np.empty(x_scores.shape), -(-Y_SCORE_VALUES // len(earlier))

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            np.subtract(Y[rows] @ direct, x_scores[rows] @ earlier, out=scores[rows])

    spread(fill, len(Y), scores.size * 2e-9)
    return scores


def _y_rotations(loadings: Array) -> Array:
    """C pinv(C'C) for the Y loadings C."""
    left, values, right, _ = lapack.dgesvd(loadings, full_matrices=0)
    kept = values > values[0] * math.sqrt(loadings.shape[1] * np.finfo(float).eps)
    return left[:, kept] / values[kept] @ right[kept]
