"""The drop-in for scikit-learn's PLSRegression."""

import inspect
import warnings
from functools import wraps
from typing import Any, Self, cast

import numpy as np
from sklearn import cross_decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length

from fastdr._input.validation import unmasked
from fastdr._input.values import check_finite, is_sparse
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._pls.nipals import Nipals, nipals
from fastdr._sklearn.base import SPARSE_FORMATS, fitted_array, validated
from fastdr._sklearn.drop_in import DropIn, HandBack, Method, fast_path
from fastdr._sklearn.private import PLS_STATE, validate_parameters

# We iterate on a targets x targets matrix. Up to this many targets that is never the slower way.
FEW_TARGETS = 100


def unless_old_spelling(method: Method) -> Method:
    """scikit-learn 1.6 also takes the targets as `Y`, third in line: leave such calls to it."""
    if "Y" not in inspect.signature(cross_decomposition.PLSRegression.fit).parameters:
        return method
    fitting = method.__name__ == "fit"

    @wraps(method)
    def dispatch(self: DropIn, *arguments: Any, **options: Any) -> Any:
        lacks_y = fitting and len(arguments) < 2 and "y" not in options
        if len(arguments) < 3 and "Y" not in options and not lacks_y:
            return method(self, *arguments, **options)
        raise HandBack("the argument Y")

    return cast(Method, dispatch)


class PLSRegression(DropIn, cross_decomposition.PLSRegression):
    """Partial least squares regression: scikit-learn's class and results, computed sooner.

    X is neither copied nor deflated, and may also be sparse. Beyond the rank of X, `fit` warns and
    leaves the remaining components zero.

    Parameters
    ----------
    n_components : int, default=2
        How many components to find, at most the number of samples and of features.
    scale : bool, default=True
        Whether to divide features and targets by their standard deviations.
    max_iter : int, default=500
        The most power iterations for one component.
    tol : float, default=1e-6
        The iterations end when the squared change in the weights is below this.
    copy : bool, default=True
        False asks for X and y to be overwritten, which is handed to scikit-learn.

    Attributes
    ----------
    backend_ : {"fastdr", "sklearn"}
        Who did the fitting. All other attributes are those of
        :class:`sklearn.cross_decomposition.PLSRegression`.

    See Also
    --------
    SIMPLS : Takes class labels and gives scores alone, for the middle of a Pipeline.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from fastdr import PLSRegression
    >>> X, y = load_linnerud(return_X_y=True)
    >>> PLSRegression(n_components=2).fit(X, y).predict(X[:1]).round(1)
    array([[180.3,  35.6,  56.1]])
    """

    @fast_path
    @unless_old_spelling
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to samples X and targets y, of shape (n_samples,) or (n_samples, n_targets)."""
        validate_parameters(self)
        if not self.copy:
            raise HandBack("copy=False")
        values = _features(self, X, reset=True, finite=False, min_samples=2)
        targets = _targets(y)
        if len(targets) != values.shape[0]:
            check_consistent_length(values, targets)
        Y = targets.reshape(len(targets), -1)
        (n_rows, n_features), n_targets = values.shape, Y.shape[1]
        if self.n_components > min(n_rows, n_features):
            raise ValueError(
                f"`n_components` upper bound is {min(n_rows, n_features)}. "
                f"Got {self.n_components} instead. Reduce `n_components`."
            )
        many = n_targets > FEW_TARGETS and n_targets**2 > 4 * n_rows * (n_features + n_targets)
        if many and not is_sparse(values):
            raise HandBack("far more targets than samples")
        fit = nipals(values, Y, self.n_components, self.scale, int(self.max_iter), float(self.tol))
        _warn_about(self, fit)
        _keep(self, fit, one_dimensional=targets.ndim == 1)
        return self

    @fast_path
    @unless_old_spelling
    def transform(self, X: Any, y: Any = None, copy: bool = True) -> Any:
        """The scores of X, or if y is given a pair: the scores of X and those of y."""
        if not copy:
            raise HandBack("transform with copy=False")
        x_scores = _scores(self, _features(self, X, reset=False), "x")
        if y is None:
            return x_scores
        y = _targets(y)
        Y, n_targets = y.reshape(len(y), -1), len(self.y_rotations_)
        if Y.shape[1] != n_targets:
            raise ValueError(f"y has {Y.shape[1]} targets, but fit saw {n_targets}.")
        check_finite(Y, "y")
        return x_scores, _scores(self, Y, "y")

    @fast_path
    def predict(self, X: Any, copy: bool = True) -> Array:
        """The predicted targets, 1-D if they were in `fit`."""
        if not copy:
            raise HandBack("predict with copy=False")
        X = _features(self, X, reset=False)
        mean = fitted_array(self, PLS_STATE["x_mean"], X.shape[1])
        coefficients = fitted_array(self, "coef_", None, X.shape[1])
        predicted = Centred(X, mean, None, np.float64).times(coefficients.T)
        predicted += self.intercept_
        return predicted.ravel() if getattr(self, PLS_STATE["one_dimensional"]) else predicted

    def inverse_transform(self, X: Any, y: Any = None, **old_spelling: Any) -> Any:
        """The rows whose scores are X, or if the scores y are given, a pair: X's and y's."""
        return self._hand_back("inverse_transform", X, y, **old_spelling)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = bool(self.copy)
        return tags


def _warn_about(pls: PLSRegression, fit: Nipals) -> None:
    for _ in range(fit.n_iter.count(pls.max_iter)):
        warnings.warn("Maximum number of iterations reached", ConvergenceWarning, stacklevel=4)
    found = len(fit.n_iter)
    if found < pls.n_components:
        rank = f"X has rank {found}, so the later components are zero."
        constant = f"y residual is constant at iteration {found}"
        warnings.warn(constant if fit.y_used_up else rank, stacklevel=4)


def _keep(pls: PLSRegression, fit: Nipals, one_dimensional: bool) -> None:
    pls.x_weights_, pls.y_weights_ = fit.weights, fit.y_loadings.copy()
    pls.x_loadings_, pls.y_loadings_ = fit.x_loadings, fit.y_loadings
    pls.x_rotations_, pls.y_rotations_ = fit.rotations, fit.y_rotations
    pls.x_scores_, pls.y_scores_ = fit.x_scores, fit.y_scores
    pls.coef_, pls.intercept_ = fit.coefficients, fit.y.mean
    pls.n_iter_ = fit.n_iter
    state = {
        "x_mean": fit.x.mean,
        "x_scale": fit.x.scale,
        "x_scores": fit.x_scores,
        "y_mean": fit.y.mean,
        "y_scale": fit.y.scale,
        "y_scores": fit.y_scores,
        "one_dimensional": one_dimensional,
        "n_outputs": pls.n_components,
        "unit_y_weights": False,
    }
    pls.__dict__.update({PLS_STATE[name]: value for name, value in state.items()})


def _scores(pls: PLSRegression, values: Any, side: str) -> Array:
    width = values.shape[1]
    mean = fitted_array(pls, PLS_STATE[f"{side}_mean"], width)
    scale = fitted_array(pls, PLS_STATE[f"{side}_scale"], width)
    rotations = fitted_array(pls, f"{side}_rotations_", width, None)
    return Centred(values, mean, 1 / scale, np.float64).times(rotations)


def _features(pls: PLSRegression, X: Any, **checks: Any) -> Any:
    """Only the drop-in takes sparse data: scikit-learn's own class must go on refusing it."""
    formats = SPARSE_FORMATS if isinstance(pls, DropIn) else False
    return validated(pls, X, accept_sparse=formats, **checks)


def _targets(y: Any) -> Array:
    """y as a float64 vector or matrix. Its values may not have been checked yet."""
    if type(y) is np.ndarray and y.dtype.kind in "biuf" and y.ndim in (1, 2) and y.size:
        return y.astype(np.float64, copy=False)
    return check_array(unmasked(y, "y"), input_name="y", dtype=np.float64, ensure_2d=False)
