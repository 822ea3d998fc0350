"""The SIMPLS transformer."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastdr._input.validation import as_matrix, check_choice, check_count, class_codes
from fastdr._input.values import is_sparse
from fastdr._machine.memory import Array
from fastdr._pls.simpls import class_responses, scores, simpls
from fastdr._sklearn.base import SPARSE_FORMATS, Estimator


class SIMPLS(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Partial least squares scores by de Jong's SIMPLS, for class labels or numeric responses.

    Each component is the direction of X that has the most covariance with the responses, among
    those whose scores are uncorrelated with the earlier ones. `transform` gives the scores alone,
    so the class can stand in the middle of a Pipeline.

    Parameters
    ----------
    n_components : int, default=2
        How many components to find. With a warning, `fit` stops sooner at the rank of X, or when
        all that is left of the covariance with y is rounding error.
    scale : bool, default=False
        Whether to divide each feature by its standard deviation. Responses are never scaled.

    Attributes
    ----------
    n_components_ : int
        The number of components found.
    x_weights_ : ndarray of shape (n_features, n_components_)
        The scores are ``(X - x_mean_) / x_scale_ @ x_weights_``. Each column has length 1, and
        its largest entry is positive. A constant feature has weight 0.
    x_loadings_ : ndarray of shape (n_features, n_components_)
        The regression of the centred and scaled X on the scores.
    y_loadings_ : ndarray of shape (n_responses, n_components_)
        The regression of the centred responses, or class indicators, on the scores.
    explained_x_variance_ratio_, explained_y_variance_ratio_ : ndarray of shape (n_components_,)
        The share of the variance of X, and of the responses, that each component explains.
    vip_ : ndarray of shape (n_features,)
        Variable importance in projection. Its squares average 1.
    x_mean_, x_scale_ : ndarray of shape (n_features,)
        What is subtracted from each feature, and what it is then divided by.
    classes_ : ndarray of shape (n_responses,)
        The sorted labels. Only when y is 1-D.
    n_features_in_ : int
        The number of features seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string names.

    See Also
    --------
    PLSRegression : scikit-learn's algorithm, which also predicts.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastdr import SIMPLS
    >>> X, y = load_iris(return_X_y=True)
    >>> pls = SIMPLS(n_components=2).fit(X, y)
    >>> pls.transform(X).shape
    (150, 2)
    >>> int(pls.vip_.argmax())  # Petal length.
    2
    """

    def __init__(self, n_components: int = 2, scale: bool = False) -> None:
        self.n_components = n_components
        self.scale = scale

    def fit(self, X: Any, y: Any) -> Self:
        """Find the components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,) or (n_samples, n_responses)
            Class labels if 1-D, numeric responses if 2-D.

        Returns
        -------
        self : SIMPLS
        """
        wanted = check_count(self.n_components, "n_components")
        check_choice(np.asarray(self.scale).item(), "scale", (False, True))
        X = self._validated(
            X, reset=True, accept_sparse=SPARSE_FORMATS, finite=False, min_samples=2
        )
        classes, responses = _responses(y, X.shape[0])
        fit = simpls(X, responses, wanted, self.scale)
        found = fit.weights.shape[1]
        if not found:
            raise ValueError("X and y have no covariance, so there is no component to find.")
        if found < wanted:
            warnings.warn(
                f"SIMPLS stopped at {found} of {wanted} components: that is the rank of X, or "
                "only rounding error is left of its covariance with y.",
                stacklevel=2,
            )
        self.__dict__.pop("classes_", None)
        if classes is not None:
            self.classes_ = classes
        self.n_components_ = found
        self.x_mean_, self.x_scale_ = fit.mean, fit.scale
        self.x_weights_, self.vip_ = fit.weights, fit.vip()
        self.x_loadings_, self.y_loadings_ = fit.x_loadings, fit.y_loadings
        self.explained_x_variance_ratio_ = fit.x_shares
        self.explained_y_variance_ratio_ = fit.y_shares
        return self

    def transform(self, X: Any) -> Array:
        """The scores of some samples.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            float32 if X is, else float64.
        """
        check_is_fitted(self, "x_weights_")
        X = self._validated(X, reset=False, accept_sparse=SPARSE_FORMATS)
        width = X.shape[1]
        mean, scale = (self._fitted_array(name, width) for name in ("x_mean_", "x_scale_"))
        return scores(X, mean, scale, self._fitted_array("x_weights_", width, self.n_components_))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _responses(y: Any, n_rows: int) -> tuple[Array | None, Array]:
    """The classes, if y holds labels, and the matrix to regress."""
    if is_sparse(y):
        y = y.toarray()
    if np.asarray(y).ndim != 2:
        classes, codes = class_codes(y, n_rows)
        return classes, class_responses(codes, len(classes))
    responses = as_matrix(y, "A 2-D y")
    if len(responses) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(responses)}.")
    return None, responses
