"""The drop-in for scikit-learn's PCA."""

import math
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import decomposition, get_config
from sklearn.utils import check_random_state

from fastdr._input.values import check_finite, is_sparse
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._pca.components import Components, principal_components
from fastdr._sklearn.base import SPARSE_FORMATS, fitted_array, validated
from fastdr._sklearn.drop_in import DropIn, HandBack, fast_path
from fastdr._sklearn.private import set_pca_solver, validate_parameters


class PCA(DropIn, decomposition.PCA):
    """Exact principal component analysis, in place of :class:`sklearn.decomposition.PCA`.

    Arguments, methods and attributes are scikit-learn's. The answer is that of its full solver,
    also where its default would approximate, and needs no seed.

    Parameters
    ----------
    n_components : int, float or "mle", default=None
        How many components to keep, or the share of the variance that they must exceed. None
        keeps all. "mle" is handed to scikit-learn.
    copy : bool, default=True
        Matters only to work that is handed back: fastdr neither copies nor changes X.
    whiten : bool, default=False
        Scale the scores to unit variance.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        "randomized" is handed to scikit-learn. The others all give the exact answer, by a route
        that suits the data, and accept what they accept in scikit-learn.
    tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Matter only to work that is handed back.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features_in_)
        Orthonormal axes by falling variance, each with its largest loading positive.
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray
        For each component: the variance of its scores, that as a share of the total, and the
        length of its column of scores.
    mean_ : ndarray of shape (n_features_in_,)
        The mean of each feature.
    noise_variance_ : float
        The mean variance of the components that are left out.
    n_components_, n_samples_, n_features_in_ : int
        The sizes of the fit.
    feature_names_in_ : ndarray of str
        The names of the columns, if X had them.
    backend_ : {"fastdr", "sklearn"}
        Which library did the fitting.

    Examples
    --------
    >>> from fastdr import PCA
    >>> pca = PCA(n_components=1)
    >>> pca.fit_transform([[0.0, 0.0], [3.0, 4.0], [9.0, 12.0], [0.0, 0.0]]).ravel().round(6) + 5
    array([ 0.,  5., 15.,  0.])
    >>> pca.components_
    array([[0.6, 0.8]])
    """

    @fast_path
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, dense or sparse. `y` is ignored."""
        _fit_exactly(self, X, scores=False)
        return self

    @fast_path
    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Find the components of X and return its scores on them. `y` is ignored."""
        return _whitened(self, _fit_exactly(self, X, scores=True).scores)

    @fast_path
    def transform(self, X: Any) -> Array:
        """The scores of X, dense or sparse, on the fitted components."""
        _require_numpy(X)
        X = validated(self, X, reset=False, accept_sparse=SPARSE_FORMATS, finite=False)
        axes = fitted_array(self, "components_", None, X.shape[1])
        mean = _precise_mean(self, fitted_array(self, "mean_", X.shape[1]))
        dtype = np.float32 if X.dtype == axes.dtype == np.float32 else np.float64
        scores = Centred(X, mean, dtype=dtype).times(axes.T)
        # NaN or infinity in a row of X reaches all its scores, which saves a sweep of X.
        if not (scores.size and np.isfinite(scores[:, 0]).all()):
            check_finite(X)
        return _whitened(self, scores)

    def inverse_transform(self, X: Any) -> Array:
        """The rows whose scores are X, in the space of the original features."""
        return self._hand_back("inverse_transform", X)

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row of X under the probabilistic PCA model."""
        return self._hand_back("score_samples", X)


def _fit_exactly(pca: PCA, X: Any, scores: bool) -> Components:
    validate_parameters(pca)
    if pca.n_components == "mle":
        raise HandBack('n_components="mle"')
    if pca.svd_solver == "randomized":
        raise HandBack('svd_solver="randomized"')
    _require_numpy(X)
    if pca.svd_solver == "full" and is_sparse(X):
        raise TypeError(
            'PCA only support sparse inputs with the "arpack" and "covariance_eigh" solvers, '
            'while "full" was passed.'
        )
    X = validated(pca, X, reset=True, accept_sparse=SPARSE_FORMATS, finite=False)
    found = principal_components(X, _wanted(pca, X), scores=scores)
    singular, degrees = found.singular_values, X.shape[0] - 1
    left_out = min(X.shape) - len(singular)
    # The variances of one sample are NaN, as in scikit-learn.
    per_degree = 1 / math.sqrt(degrees) if degrees else math.nan
    pca.n_samples_, pca.n_components_ = X.shape[0], len(singular)
    pca.mean_, pca.components_ = found.mean.astype(X.dtype), found.axes
    if X.dtype == np.float32:
        pca._float64_mean = found.mean
    pca.singular_values_ = singular.astype(X.dtype)
    pca.explained_variance_ = np.square(singular * per_degree).astype(X.dtype)
    pca.explained_variance_ratio_ = found.shares
    noise = np.square(found.residual_norm * per_degree)
    pca.noise_variance_ = X.dtype.type(noise / left_out) if left_out else 0.0
    set_pca_solver(pca, solver := _named_solver(pca, X))
    if not isinstance(pca, DropIn):
        _draw_as_sklearn_would(pca, solver, min(X.shape))
    return found


def _precise_mean(pca: PCA, mean: Array) -> Array:
    """Where the spread is tiny beside the mean, rounding that to float32 would shift the scores."""
    precise = vars(pca).get("_float64_mean", mean)
    return precise if np.array_equal(precise.astype(mean.dtype), mean) else mean


def _require_numpy(X: Any) -> None:
    if get_config()["array_api_dispatch"] and not isinstance(X, np.ndarray):
        raise HandBack("array API dispatch")


def _named_solver(pca: PCA, X: Any) -> str:
    """The solver that scikit-learn would use, by the rule in its documentation."""
    if pca.svd_solver != "auto":
        return pca.svd_solver
    if is_sparse(X):
        return "arpack"
    if X.shape[1] <= 1000 and X.shape[0] >= 10 * X.shape[1]:
        return "covariance_eigh"
    few = 1 <= (pca.n_components or 0) < 0.8 * min(X.shape)
    return "randomized" if few and max(X.shape) > 500 else "full"


def _draw_as_sklearn_would(pca: PCA, solver: str, rank: int) -> None:
    """An unedited script that seeds NumPy once must still get the same later random numbers."""
    if isinstance(pca.random_state, Integral):
        return
    generator = check_random_state(pca.random_state)
    if solver == "randomized":
        generator.normal(size=(rank, pca.n_components + pca.n_oversamples))
    elif solver == "arpack":
        generator.uniform(size=rank)


def _wanted(pca: PCA, X: Any) -> int | float:
    """`n_components`, within the limits that scikit-learn sets for the named solver."""
    wanted, most = pca.n_components, min(X.shape)
    solver = pca.svd_solver
    if solver == "auto":
        solver = "arpack" if is_sparse(X) else "full"
    least = int(solver == "arpack")
    if wanted is None:
        wanted = most - least
    limit = f"min(n_samples, n_features)={most} with svd_solver={solver!r}"
    if not least <= wanted <= most:
        raise ValueError(f"n_components={wanted} must be between {least} and {limit}")
    if least and wanted == most:
        raise ValueError(f"n_components={wanted} must be strictly less than {limit}")
    return int(wanted) if isinstance(wanted, Integral) else float(wanted)


def _whitened(pca: PCA, scores: Any) -> Array:
    if pca.whiten and scores.size:
        deviations = np.sqrt(fitted_array(pca, "explained_variance_", scores.shape[1]))
        # Components beyond the rank have no variance to divide by.
        least = np.finfo(deviations.dtype).eps * min(deviations.max() or 1, 1)
        scores /= np.maximum(deviations, least)
    return scores
