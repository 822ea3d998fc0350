"""Checks and conversions of users' input, free of scikit-learn."""

from numbers import Integral
from typing import Any

import numpy as np

from fastdr._input.values import is_sparse
from fastdr._machine.memory import Array, frozen

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def as_matrix(X: Any, name: str = "X") -> Array:
    """A read-only float matrix, in the layout that it came in. Its values are not yet checked."""
    if type(X) is not np.ndarray or X.dtype not in FLOATS:
        X = _as_floats(X, name)
    if X.ndim != 2:
        raise ValueError(f"{name} must be 2-D, with a row per sample, but has shape {X.shape}.")
    if X.size == 0:
        raise ValueError(f"{name} is empty: it has {len(X)} rows and {X.shape[1]} columns.")
    return frozen(X)


def _as_floats(X: Any, name: str) -> Array:
    if is_sparse(X):
        raise TypeError(f"{name} is sparse, but this call needs dense data: use {name}.toarray().")
    try:
        values = X.astype(float).filled(np.nan) if hasattr(X, "filled") else np.asarray(X)
        if values.dtype == object and hasattr(X, "isna"):
            values = np.where(X.isna(), np.nan, values)  # pandas.NA has no float value.
        if values.dtype.kind in "cmM":
            raise TypeError(f"got {values.dtype}")
        single = values.dtype.kind == "f" and values.itemsize == 4
        return values.astype(np.float32 if single else np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of real numbers: {error}") from None


def check_count(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")
    return int(value)


def check_choice(value: Any, name: str, choices: Any) -> None:
    if not (value in choices if type(value) is str else any(value is one for one in choices)):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def label_codes(labels: Any, n_rows: int, name: str = "y") -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    values = np.asarray(labels)
    if values.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        given = np.asarray(labels, dtype=object)  # NumPy would spell a NaN among strings "nan".
        values = values if np.all(given == given) else given
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must be 1-D, a label per sample, but has shape {values.shape}.")
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(values)} labels.")
    if values.dtype == object:
        return _object_codes(values.tolist(), name)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError(f"Input {name} contains NaN or infinity: every sample needs a label.")
    if values.dtype.kind == "i" and n_rows and 0 <= values.min() <= values.max() < n_rows:
        present = np.bincount(values) > 0  # Counting is many times quicker than sorting.
        return present.nonzero()[0].astype(values.dtype), (present.cumsum() - 1).take(values)
    return np.unique(values, return_inverse=True)


def is_present(value: Any) -> bool:
    """NaN differs from itself, and pandas.NA will not say."""
    return value is not None and str(value == value) == "True"


def _object_codes(labels: list[Any], name: str) -> tuple[Array, Array]:
    """Hashing the labels is many times quicker than sorting them all as Python objects."""
    distinct = set(labels)
    if not all(map(is_present, distinct)):
        raise ValueError(f"Input {name} contains NaN or None: every sample needs a label.")
    try:
        position = {label: code for code, label in enumerate(sorted(distinct))}
    except TypeError as error:
        raise ValueError(f"{name} mixes labels of different types: {error}.") from None
    return np.fromiter(position, object), np.fromiter(map(position.get, labels), np.intp)


def class_codes(y: Any, n_rows: int) -> tuple[Array, Array]:
    """Like `label_codes`, for a target that must tell at least two classes apart."""
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    classes, codes = label_codes(y, n_rows)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; at least two are needed.")
    if (
        classes.dtype.kind == "f"
        and (classes != classes.round()).any()
        and 2 * len(classes) > n_rows
    ):
        raise ValueError("Unknown label type: y looks continuous, but class labels are needed.")
    return classes, codes
