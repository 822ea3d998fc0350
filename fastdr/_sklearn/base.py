"""What all our estimators share: quick validation and stable pickles."""

import sys
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fastdr._input.validation import FLOATS, check_integers, unmasked
from fastdr._input.values import check_finite, check_structure, is_sparse
from fastdr._machine.memory import Array, frozen
from fastdr._sklearn.pickles import PickledByPublicName

SPARSE_FORMATS = ("csr", "csc")

# Raise this, and migrate in __setstate__, whenever the meaning of a stored attribute changes.
PICKLE_FORMAT = 1


def validated(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    accept_sparse: Any = False,
    finite: bool | str = True,
    min_samples: int = 1,
) -> Any:
    """X as a read-only float matrix in its own layout, or a sparse one in an accepted format.

    `reset` records the width and feature names, as `fit` must; otherwise they are checked.
    `finite` may be "allow-nan", or False when the caller checks the values itself.
    """
    if not reset and "n_features_in_" not in vars(estimator):
        check_is_fitted(estimator)
    X = unmasked(X)
    values = X.to_numpy() if _is_dense_pandas(X) else X
    plain = type(values) is np.ndarray and values.dtype in FLOATS and values.ndim == 2
    if not (plain and values.size and len(values) >= min_samples):
        values = validate_data(
            estimator,
            X,
            reset=reset,
            accept_sparse=accept_sparse,
            dtype=list(FLOATS),
            ensure_all_finite=False,
            ensure_min_samples=min_samples,
        )
    elif values is not X:
        _check_columns(estimator, X, reset)
    elif "feature_names_in_" in vars(estimator):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    elif reset:
        estimator.n_features_in_ = X.shape[1]
    elif X.shape[1] != getattr(estimator, "n_features_in_", None):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    if is_sparse(values) and values.format in SPARSE_FORMATS:
        check_structure(values, "X")
    if values is not X:
        check_integers(X, values)
    if finite:
        check_finite(values, allow_nan=finite == "allow-nan")
    return values if is_sparse(values) else frozen(values)


def _is_dense_pandas(X: Any) -> bool:
    """Such frames skip scikit-learn's column-by-column checks, which are slow on wide data."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, pandas.DataFrame) or not X.shape[1]:
        return False
    return isinstance(next(X.items())[1].dtype, np.dtype)


def _check_columns(estimator: Any, frame: Any, reset: bool) -> None:
    """Record or check a frame's names. scikit-learn's own way takes longer than a small fit."""
    names = np.array(frame.columns, object)
    plain = frame.columns.is_unique and set(map(type, names)) == {str}
    if plain and reset:
        estimator.feature_names_in_, estimator.n_features_in_ = names, len(names)
    elif not (plain and np.array_equal(names, vars(estimator).get("feature_names_in_", ()))):
        validate_data(estimator, frame, reset=reset, skip_check_array=True)


def fitted_array(estimator: Any, name: str, *shape: int | None) -> Array:
    """A fitted attribute on its way to a kernel, refused if it was altered to another shape."""
    array = np.asarray(getattr(estimator, name))
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} should be numbers of shape {shape}, but is {array.dtype} of shape "
            f"{array.shape}. Was it changed after fit?".replace("None", "any")
        )
    return array


class Estimator(PickledByPublicName, BaseEstimator):
    """Fitted state is parameters and plain arrays.

    What depends on the CPU goes in attributes named `_packed...`, which are never pickled.
    """

    _validated = validated
    _fitted_array = fitted_array

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in vars(self).items() if not key.startswith("_packed")}
        return state | {"_fastdr_format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self.__dict__.pop("_fastdr_format") > PICKLE_FORMAT:
            raise ValueError(f"This {type(self).__name__} was saved by a newer fastdr: upgrade.")
