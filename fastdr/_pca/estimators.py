"""The drop-in for scikit-learn's PCA."""

import math
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import decomposition, get_config

from fastdr._input.values import check_finite, is_sparse
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._pca.components import Components, principal_components
from fastdr._sklearn.base import SPARSE_FORMATS, DropIn
from fastdr._sklearn.private import validate_parameters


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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, dense or sparse. `y` is ignored."""
        if self._hands_back(self._slow_option(X)):
            return self._sklearn.fit(X, y)
        self._fit_exactly(X, scores=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Find the components of X and return its scores on them. `y` is ignored."""
        if self._hands_back(self._slow_option(X)):
            return self._sklearn.fit_transform(X, y)
        return self._whitened(self._fit_exactly(X, scores=True).scores)

    def transform(self, X: Any) -> Array:
        """The scores of X, dense or sparse, on the fitted components."""
        # Unfitted, we raise NotFittedError ourselves: scikit-learn 1.6 raises AttributeError.
        if vars(self).get("backend_") == "sklearn":
            return self._sklearn.transform(X)
        X = self._validated(X, reset=False, accept_sparse=SPARSE_FORMATS, finite=False)
        axes = self._fitted_array("components_", None, X.shape[1])
        mean = self._fitted_array("mean_", X.shape[1])
        dtype = np.float32 if X.dtype == axes.dtype == np.float32 else np.float64
        scores = Centred(X, mean, dtype=dtype).times(axes.T)
        # NaN or infinity in a row of X reaches all its scores, which saves a sweep of X.
        if not (scores.size and np.isfinite(scores[:, 0]).all()):
            check_finite(X)
        return self._whitened(scores)

    def _slow_option(self, X: Any) -> str | None:
        validate_parameters(self)
        if self.n_components == "mle":
            return 'n_components="mle"'
        if self.svd_solver == "randomized":
            return 'svd_solver="randomized"'
        if get_config()["array_api_dispatch"] and not isinstance(X, np.ndarray):
            return "array API dispatch"
        return None

    def _fit_exactly(self, X: Any, scores: bool) -> Components:
        if self.svd_solver == "full" and is_sparse(X):
            raise TypeError(
                'PCA only support sparse inputs with the "arpack" and "covariance_eigh" solvers, '
                'while "full" was passed.'
            )
        X = self._validated(X, reset=True, accept_sparse=SPARSE_FORMATS, finite=False)
        found = principal_components(X, self._wanted(X), scores=scores)
        singular, degrees = found.singular_values, X.shape[0] - 1
        left_out = min(X.shape) - len(singular)
        # The variances of one sample are NaN, as in scikit-learn.
        per_degree = 1 / math.sqrt(degrees) if degrees else math.nan
        self.n_samples_, self.n_components_ = X.shape[0], len(singular)
        self.mean_, self.components_ = found.mean.astype(X.dtype), found.axes
        self.singular_values_ = singular.astype(X.dtype)
        self.explained_variance_ = np.square(singular * per_degree).astype(X.dtype)
        self.explained_variance_ratio_ = found.shares
        noise = np.square(found.residual_norm * per_degree)
        self.noise_variance_ = X.dtype.type(noise / left_out) if left_out else 0.0
        return found

    def _wanted(self, X: Any) -> int | float:
        """`n_components`, within the limits that scikit-learn sets for the named solver."""
        wanted, most = self.n_components, min(X.shape)
        solver = self.svd_solver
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

    def _whitened(self, scores: Any) -> Array:
        if self.whiten and scores.size:
            deviations = np.sqrt(self._fitted_array("explained_variance_", scores.shape[1]))
            # Components beyond the rank have no variance to divide by.
            least = np.finfo(deviations.dtype).eps * min(deviations.max() or 1, 1)
            scores /= np.maximum(deviations, least)
        return scores
