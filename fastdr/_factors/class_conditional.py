"""Simultaneous diagonalisation of within- and between-class scatter.

Features are standardised, the within-class covariance is whitened, and the between-class
scatter's eigenvectors are found in the whitened space.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdr._factors.class_means import class_means, pieces
from fastdr._factors.local_scatter import local_between_scatter
from fastdr._linalg.cholesky import RowSpan, square_root, whitening
from fastdr._linalg.eigen import leading_eigenpairs
from fastdr._linalg.moments import Moments, moments_of
from fastdr._linalg.products import Centred
from fastdr._linalg.signs import leading_signs
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory

# Total less between-class scatter loses three digits when this share of a feature's is left.
CANCELLED = 1e-3
# Within-class scatter below this share of a feature's total is the rounding of its class means.
ROUNDING = 1e-22
# Square matrices alive at once, for the memory estimate.
N_SQUARES = 10


class Discriminants(NamedTuple):
    """Scores are (X - mean) @ components.T. All is float64."""

    mean: Array
    components: Array
    eigenvalues: Array
    shrinkage: float


def class_conditional(
    X: Any,
    codes: Array,
    n_components: int | None = None,
    *,
    method: str = "parametric",
    n_neighbors: int = 10,
    alpha: float = 1.0,
    shrinkage: float | str = "auto",
    moments: Moments | None = None,
) -> Discriminants:
    """The leading directions of dense or CSR X: fewer than asked if the data has no more.

    `moments` is `moments_of(X, 1)`, if the caller has it.
    """
    require_memory(N_SQUARES * 8 * min(X.shape) ** 2, "The class-conditional projection")
    counts = np.bincount(codes)
    codes, counts = (np.cumsum(counts > 0) - 1)[codes], counts[counts > 0]
    moments = moments or moments_of(X, 1)
    mean, n_varying = moments.mean, np.count_nonzero(moments.deviations)
    if len(counts) < 2 or not n_varying:
        return Discriminants(mean, np.empty((0, len(mean))), np.empty(0), 0.0)
    Z = moments.standardised(X)
    with blas_threads(1):
        span = RowSpan(Z) if X.shape[1] >= X.shape[0] else None
        space = span.centred() if span else Z
        means, within, total = _class_statistics(space, codes, counts)
        dof = max(len(codes) - len(counts), 1)
        white, rank, amount = _whiten(within / dof, total, shrinkage, dof, int(n_varying))
        count = min(n_components or rank, rank)
        if method == "parametric":
            values, vectors = _between_axes(means @ white.T, counts, count)
        else:
            between = local_between_scatter(space.times(white.T), codes, n_neighbors, alpha)
            values, vectors = leading_eigenpairs(between, count)
        axes = span.over_features(vectors.T @ white) if span else vectors.T @ white
    # In single precision, weights that differ only by rounding tie, and the first sets the sign.
    signs = leading_signs(axes.astype(np.float32))
    components = np.ascontiguousarray(axes * signs[:, None] * Z.weights)
    return Discriminants(mean, components, np.maximum(values, 0), amount)


def _class_statistics(Z: Centred, codes: Array, counts: Array) -> tuple[Array, Array, Array]:
    """The class means, and the within-class and total scatter."""
    means, total = class_means(Z, codes, counts), Z.scatter()
    within = total - (means.T * counts) @ means
    if (within.diagonal() < CANCELLED * total.diagonal()).any():
        within[:] = 0
        for piece, labels in pieces(Z, codes, 2 * Z.shape[1]):
            within += Centred(piece.toarray() - means[labels]).scatter()
        flat = within.diagonal() < ROUNDING * total.diagonal()
        within[flat] = within[:, flat] = 0
    return means, within, total


def _whiten(
    within: Array, total: Array, shrinkage: float | str, dof: int, n_features: int
) -> tuple[Array, int, float]:
    """The whitening matrix, the number of dimensions that the samples span, and the shrinkage.

    A constant or redundant feature adds no dimension, so it is no cause to shrink.
    """
    root, rows = square_root(within)
    varying = total.diagonal() > 0
    complete = len(rows) == varying.sum()
    rank = len(rows) if complete else max(len(rows), len(square_root(total)[1]))
    if isinstance(shrinkage, str):
        shrinkage = _oracle_shrinkage(within, dof, n_features) if len(rows) < rank else 0.0
    if shrinkage:
        # With no spread inside any class, that of the standardised features sets the scale.
        average = np.trace(within) / n_features or 1.0
        root, rows = square_root((1 - shrinkage) * within + np.diag(shrinkage * average * varying))
    if len(rows) < rank:
        raise ValueError(
            f"The within-class scatter is singular, so shrinkage={shrinkage} has no solution: "
            'use a larger one, or "auto".'
        )
    white = whitening(root, rows)
    if len(rows) < varying.sum():  # Redundant features share a weight, whatever the pivots were.
        span = np.linalg.qr(root)[0]
        white = white @ span @ span.T
    return white, rank, float(shrinkage)


def _oracle_shrinkage(S: Array, dof: int, n_features: int) -> float:
    """Chen, Wiesel, Eldar and Hero's OAS, from traces that are the same in the samples' span."""
    squared_trace, trace_of_square = np.trace(S) ** 2, np.vdot(S, S)
    error = (1 - 2 / n_features) * trace_of_square + squared_trace
    distance = (dof + 1 - 2 / n_features) * (trace_of_square - squared_trace / n_features)
    return error / distance if 0 < error < distance else 1.0


def _between_axes(means: Array, counts: Array, count: int) -> tuple[Array, Array]:
    """Eigenpairs of the size-weighted covariance of the class means, which is never formed."""
    free = len(counts) - 1
    _, singular, axes = np.linalg.svd(means * np.sqrt(counts / free)[:, None], full_matrices=False)
    return singular[: min(count, free)] ** 2, axes[: min(count, free)].T
