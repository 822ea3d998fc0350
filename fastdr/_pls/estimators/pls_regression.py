"""The drop-in for scikit-learn's PLSRegression."""

import inspect
import warnings
from functools import wraps
from typing import Any, Self, cast

import numpy as np
from sklearn import cross_decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length

from fastdr._input.values import check_finite, is_sparse
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._pls.nipals import Nipals, nipals
from fastdr._sklearn.base import SPARSE_FORMATS, DropIn, Method, unless_handed_back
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
        (self._hands_back if fitting else self._log_hand_back)("the argument Y")
        return getattr(self._sklearn, method.__name__)(*arguments, **options)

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

    @unless_old_spelling
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to samples X and targets y, of shape (n_samples,) or (n_samples, n_targets)."""
        validate_parameters(self)
        if self._hands_back(None if self.copy else "copy=False"):
            return self._sklearn.fit(X, y)
        values = self._validated(
            X, reset=True, accept_sparse=SPARSE_FORMATS, finite=False, min_samples=2
        )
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
            self._hands_back("far more targets than samples")
            return self._sklearn.fit(X, y)
        fit = nipals(values, Y, self.n_components, self.scale, int(self.max_iter), float(self.tol))
        self._warn_about(fit)
        self._keep(fit, one_dimensional=targets.ndim == 1)
        return self

    def _warn_about(self, fit: Nipals) -> None:
        for _ in range(fit.n_iter.count(self.max_iter)):
            warnings.warn("Maximum number of iterations reached", ConvergenceWarning, stacklevel=3)
        found = len(fit.n_iter)
        if found < self.n_components:
            rank = f"X has rank {found}, so the later components are zero."
            constant = f"y residual is constant at iteration {found}"
            warnings.warn(constant if fit.y_used_up else rank, stacklevel=3)

    def _keep(self, fit: Nipals, one_dimensional: bool) -> None:
        self.x_weights_, self.y_weights_ = fit.weights, fit.y_loadings.copy()
        self.x_loadings_, self.y_loadings_ = fit.x_loadings, fit.y_loadings
        self.x_rotations_, self.y_rotations_ = fit.rotations, fit.y_rotations
        self.x_scores_, self.y_scores_ = fit.x_scores, fit.y_scores
        self.coef_, self.intercept_ = fit.coefficients, fit.y.mean
        self.n_iter_ = fit.n_iter
        state = {
            "x_mean": fit.x.mean,
            "x_scale": fit.x.scale,
            "x_scores": fit.x_scores,
            "y_mean": fit.y.mean,
            "y_scale": fit.y.scale,
            "y_scores": fit.y_scores,
            "one_dimensional": one_dimensional,
            "n_outputs": self.n_components,
        }
        self.__dict__.update({PLS_STATE[name]: value for name, value in state.items()})

    @unless_old_spelling
    @unless_handed_back
    def transform(self, X: Any, y: Any = None, copy: bool = True) -> Any:
        """The scores of X, or if y is given a pair: the scores of X and those of y."""
        if not copy:
            self._log_hand_back("transform with copy=False")
            return self._sklearn.transform(X, y, copy=copy)
        x_scores = self._scores(self._validated(X, reset=False, accept_sparse=SPARSE_FORMATS), "x")
        if y is None:
            return x_scores
        y = _targets(y)
        Y, n_targets = y.reshape(len(y), -1), len(self.y_rotations_)
        if Y.shape[1] != n_targets:
            raise ValueError(f"y has {Y.shape[1]} targets, but fit saw {n_targets}.")
        check_finite(Y, "y")
        return x_scores, self._scores(Y, "y")

    def _scores(self, values: Any, side: str) -> Array:
        width = values.shape[1]
        mean = self._fitted_array(PLS_STATE[f"{side}_mean"], width)
        scale = self._fitted_array(PLS_STATE[f"{side}_scale"], width)
        rotations = self._fitted_array(f"{side}_rotations_", width, None)
        return Centred(values, mean, 1 / scale, np.float64).times(rotations)

    @unless_handed_back
    def predict(self, X: Any, copy: bool = True) -> Array:
        """The predicted targets, 1-D if they were in `fit`."""
        if not copy:
            self._log_hand_back("predict with copy=False")
            return self._sklearn.predict(X, copy)
        X = self._validated(X, reset=False, accept_sparse=SPARSE_FORMATS)
        mean = self._fitted_array(PLS_STATE["x_mean"], X.shape[1])
        coefficients = self._fitted_array("coef_", None, X.shape[1])
        predicted = Centred(X, mean, None, np.float64).times(coefficients.T)
        predicted += self.intercept_
        return predicted.ravel() if getattr(self, PLS_STATE["one_dimensional"]) else predicted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = bool(self.copy)
        return tags


def _targets(y: Any) -> Array:
    """y as a float64 vector or matrix. Its values may not have been checked yet."""
    if type(y) is np.ndarray and y.dtype.kind in "biuf" and y.ndim in (1, 2) and y.size:
        return y.astype(np.float64, copy=False)
    return check_array(y, input_name="y", dtype=np.float64, ensure_2d=False)
