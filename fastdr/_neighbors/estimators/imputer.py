"""The drop-in for scikit-learn's `KNNImputer`."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import impute
from sklearn.utils.validation import check_is_fitted

from fastdr._input.validation import unmasked
from fastdr._machine.memory import Array
from fastdr._neighbors.imputation import impute as fill_in
from fastdr._sklearn.base import validated
from fastdr._sklearn.drop_in import DropIn, HandBack, fast_path, sklearn_method


class KNNImputer(DropIn, impute.KNNImputer):
    """Fill in each missing value from the nearest training samples that have one.

    A drop-in for scikit-learn's class of this name, with the same parameters and attributes.
    Among donors at the same distance, the earlier training sample is taken. A callable `metric`
    or `weights` is handed to scikit-learn.

    Attributes
    ----------
    backend_ : {"fastdr", "sklearn"}
        Which library does the work.

    Examples
    --------
    >>> import fastdr
    >>> X = [[1.0, 10.0], [2.0, float("nan")], [3.0, 20.0], [9.0, 90.0]]
    >>> fastdr.KNNImputer(n_neighbors=2).fit_transform(X)[1]
    array([ 2., 15.])
    """

    @fast_path
    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the training samples, which are the donors."""
        _check_options(self)
        return sklearn_method(self, "fit")(unmasked(X), y)

    @fast_path
    def transform(self, X: Any) -> Any:
        """X with its missing values filled in."""
        check_is_fitted(self)
        _check_options(self)
        is_nan = self.missing_values != self.missing_values
        X = validated(self, X, reset=False, finite="allow-nan" if is_nan else True)
        donors, donors_missing, has_donors = _fitted_state(self)
        missing = np.isnan(X) if is_nan else self.missing_values == X
        if not is_nan:
            donors = np.where(donors_missing, np.nan, donors)
        table = np.where(missing, np.nan, X)
        # No distance depends on a column without donors, and none is to be sought for it.
        table[:, ~has_donors] = 0
        fill_in(donors, table, self.n_neighbors, self.weights == "distance")
        if not (self.keep_empty_features or has_donors.all()):
            table = table[:, has_donors]
        return self._concatenate_indicator(table, self._transform_indicator(missing))


def _check_options(imputer: Any) -> None:
    if imputer.metric != "nan_euclidean":
        raise HandBack("a metric of your own")
    if imputer.weights not in ("uniform", "distance", None):
        raise HandBack("weights of your own")
    if not isinstance(imputer.missing_values, Real):
        raise HandBack(f"missing_values={imputer.missing_values!r}")


def _fitted_state(imputer: Any) -> tuple[Array, Array, Array]:
    """scikit-learn's training table, its missing values, and which columns have any value."""
    if imputer._fit_X.dtype not in (np.float32, np.float64):
        raise HandBack(f"{imputer._fit_X.dtype} values")
    if imputer._fit_X.shape[1:] != (imputer.n_features_in_,):
        raise ValueError("The training table has another width than at fit. Was it changed?")
    return imputer._fit_X, imputer._mask_fit_X, imputer._valid_mask
