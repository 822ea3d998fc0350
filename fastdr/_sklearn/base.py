"""What all our estimators share: quick validation, stable pickles and handing work back."""

import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

import fastdr
from fastdr._input.validation import FLOATS
from fastdr._input.values import check_finite, check_structure, is_sparse
from fastdr._machine.memory import Array, frozen

log = logging.getLogger("fastdr")

Method = TypeVar("Method", bound=Callable[..., Any])

SPARSE_FORMATS = ("csr", "csc")

# Raise this, and migrate in __setstate__, whenever the meaning of a stored attribute changes.
PICKLE_FORMAT = 1


class Estimator(BaseEstimator):
    """Fitted state is parameters and plain arrays.

    What depends on the CPU goes in attributes named `_packed...`, which are never pickled.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("fastdr.") and cls.__name__ in fastdr.__all__:
            cls.__module__ = "fastdr"  # Pickles then name the class, not the file that holds it.

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in vars(self).items() if not key.startswith("_packed")}
        return state | {"_fastdr_format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self.__dict__.pop("_fastdr_format") > PICKLE_FORMAT:
            raise ValueError(f"This {type(self).__name__} was saved by a newer fastdr: upgrade.")

    def _validated(
        self,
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
        if not reset and "n_features_in_" not in vars(self):
            check_is_fitted(self)
        values = X.to_numpy() if _is_dense_pandas(X) else X
        plain = type(values) is np.ndarray and values.dtype in FLOATS and values.ndim == 2
        if not (plain and values.size and len(values) >= min_samples):
            values = validate_data(
                self,
                X,
                reset=reset,
                accept_sparse=accept_sparse,
                dtype=list(FLOATS),
                ensure_all_finite=False,
                ensure_min_samples=min_samples,
            )
        elif values is not X:
            self._check_columns(X, reset)
        elif "feature_names_in_" in vars(self):
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            self.n_features_in_ = X.shape[1]
        elif X.shape[1] != getattr(self, "n_features_in_", None):
            validate_data(self, X, reset=False, skip_check_array=True)
        if is_sparse(values) and values.format in ("csr", "csc"):
            check_structure(values, "X")
        if finite:
            check_finite(values, allow_nan=finite == "allow-nan")
        return values if is_sparse(values) else frozen(values)

    def _check_columns(self, frame: Any, reset: bool) -> None:
        """Record or check a frame's names. scikit-learn's own way outlasts a small fit."""
        names = np.array(frame.columns, object)
        plain = frame.columns.is_unique and set(map(type, names)) == {str}
        if plain and reset:
            self.feature_names_in_, self.n_features_in_ = names, len(names)
        elif not (plain and np.array_equal(names, vars(self).get("feature_names_in_", ()))):
            validate_data(self, frame, reset=reset, skip_check_array=True)

    def _fitted_array(self, name: str, *shape: int | None) -> Array:
        """A fitted attribute on its way to a kernel, refused if altered to another shape."""
        array = np.asarray(getattr(self, name))
        fits = array.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype.kind not in "biuf":
            raise ValueError(
                f"{name} should be numbers of shape {shape}, but is {array.dtype} of shape "
                f"{array.shape}. Was it changed after fit?".replace("None", "any")
            )
        return array


def _is_dense_pandas(X: Any) -> bool:
    """Such frames skip scikit-learn's column-by-column checks, which are slow on wide data."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, pandas.DataFrame) or not X.shape[1]:
        return False
    return isinstance(next(X.items())[1].dtype, np.dtype)


class DropIn(Estimator):
    """Goes before scikit-learn's class among the bases, and hands it what has no fast path."""

    backend_: str

    def _hands_back(self, reason: str | None) -> bool:
        """In `fit`: record who does the work. `reason` names what has no fast path, if anything."""
        self.backend_ = "sklearn" if reason else "fastdr"
        if reason:
            self._log_hand_back(reason)
        return bool(reason)

    def _log_hand_back(self, reason: str) -> None:
        log.info("%s is handed to scikit-learn: no fast path for %s.", type(self).__name__, reason)

    @property
    def _sklearn(self) -> Any:
        """This estimator, seen with scikit-learn's own methods."""
        return super()


def unless_handed_back(method: Method) -> Method:
    """Run scikit-learn's method of the same name instead, unless our own `fit` did the fitting."""

    @wraps(method)
    def dispatch(self: DropIn, *arguments: Any, **options: Any) -> Any:
        if vars(self).get("backend_") == "fastdr":
            return method(self, *arguments, **options)
        return getattr(self._sklearn, method.__name__)(*arguments, **options)

    return cast(Method, dispatch)
