"""Whether a table suits PCA, and rotating loadings so that they can be read."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from fastdr._factors.correlation import correlation_matrix
from fastdr._factors.varimax import varimax_rotation
from fastdr._input.validation import as_matrix
from fastdr._input.values import check_finite
from fastdr._linalg.cholesky import square_root, whitening
from fastdr._linalg.moments import moments_of
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array


class BartlettTest(NamedTuple):
    statistic: float
    df: int
    p_value: float


class KMOResult(NamedTuple):
    overall: float
    per_feature: Array
    bartlett: BartlettTest


def kmo(X: Any) -> KMOResult:
    """The Kaiser-Meyer-Olkin measure of how well a table suits PCA, and Bartlett's test.

    KMO is the sum of the squared correlations between different features, over that sum plus the
    sum of their squared partial correlations. Above 0.5 or 0.6 is the usual bar. Both results
    equal those of R's ``psych``.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)

    Returns
    -------
    overall : float
    per_feature : ndarray of shape (n_features,)
        0.5, the limit of weak correlations, for a feature that correlates with no other.
    bartlett : named tuple of `statistic`, `df` and `p_value`
        The chi-squared test that no features are correlated.

    Raises
    ------
    ValueError
        If the correlation matrix is singular, as it is without more samples than features.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> import fastdr
    >>> result = fastdr.kmo(load_breast_cancer().data)
    >>> round(result.overall, 3), result.bartlett.df
    (0.832, 435)
    """
    names, X = getattr(X, "columns", None), as_matrix(X)
    check_finite(X)
    n_rows, width = X.shape
    if width < 2:
        raise ValueError("KMO needs at least two features, but X has one.")
    if n_rows <= width:
        raise _singular(f"X has {n_rows} samples and needs more than its {width} features")
    moments = moments_of(X, 1)
    names = range(width) if names is None else list(names)
    if not moments.deviations.all():
        raise _singular(f"column {names[moments.deviations.argmin()]!r} is constant")
    correlations = correlation_matrix(X, moments)
    with blas_threads(1):
        root, rows = square_root(correlations)
        if len(rows) < width:
            redundant = names[np.setdiff1d(range(width), rows)[0]]
            raise _singular(f"column {redundant!r} is a linear combination of others")
        white = whitening(root, rows)
        white /= np.linalg.norm(white, axis=0)
        plain, partial = _off_diagonal_squares(correlations), _off_diagonal_squares(white.T @ white)
    log_determinant = 2 * np.log(root[rows].diagonal()).sum()
    statistic, df = (
        abs((n_rows - 1 - (2 * width + 5) / 6) * log_determinant),
        width * (width - 1) // 2,
    )
    return KMOResult(
        float(_share(plain.sum(), partial.sum())),
        _share(plain, partial).astype(X.dtype),
        BartlettTest(float(statistic), df, float(chdtrc(df, statistic))),
    )


def _singular(cause: str) -> ValueError:
    return ValueError(f"KMO is undefined because the correlation matrix is singular: {cause}.")


def _off_diagonal_squares(matrix: Array) -> Array:
    squares = matrix**2
    np.fill_diagonal(squares, 0)
    return squares.sum(axis=1)


def _share(part: Array, rest: Array) -> Array:
    return np.divide(part, part + rest, out=np.full_like(part, 0.5), where=part + rest > 0)


def varimax(loadings: Any, *, normalize: bool = True) -> tuple[Array, Array]:
    """Rotate loadings so that each component has a few large ones and the rest near zero.

    The result is that of R's ``stats::varimax`` run to convergence: columns are neither reordered
    nor flipped. Where R's iteration stalls short of a maximum, this goes on to it.

    Parameters
    ----------
    loadings : array-like of shape (n_features, n_components)
    normalize : bool, default=True
        Whether to weigh all features alike, by giving each row length 1 while rotating (Kaiser).

    Returns
    -------
    rotated : ndarray of shape (n_features, n_components)
        ``loadings @ rotation``.
    rotation : ndarray of shape (n_components, n_components)
        An orthogonal matrix.

    Examples
    --------
    >>> import fastdr
    >>> rotated, rotation = fastdr.varimax([[0.7, 0.5], [0.6, 0.6], [0.6, -0.5], [0.7, -0.6]])
    >>> abs(rotated).round(1)
    array([[0.1, 0.8],
           [0. , 0.8],
           [0.8, 0.1],
           [0.9, 0.1]])
    """
    loadings = as_matrix(loadings, "loadings")
    check_finite(loadings, "loadings")
    if loadings.shape[1] > len(loadings):
        raise ValueError(
            f"loadings has {loadings.shape[1]} components but only {len(loadings)} features: "
            "it needs a row per feature, so transpose scikit-learn's components_."
        )
    rotation = varimax_rotation(loadings, normalize).astype(loadings.dtype)
    with blas_threads(1):
        return loadings @ rotation, rotation
