"""Checks and conversions of users' input, free of scikit-learn."""

from numbers import Integral
from typing import Any

import numpy as np

from fastdr._input.values import is_sparse
from fastdr._linalg.blocks import largest_magnitude
from fastdr._machine.memory import Array, frozen

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
# float64 holds every integer below this, and only some above.
_EXACT_INTEGERS = 2.0**53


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
    X = unmasked(X, name)
    try:
        values = np.asarray(X)
        if values.dtype == object and hasattr(X, "isna"):
            values = np.where(X.isna(), np.nan, values)  # pandas.NA has no float value.
        if values.dtype.kind in "cmM":
            raise TypeError(f"got {values.dtype}")
        single = values.dtype.kind == "f" and values.itemsize == 4
        floats = values.astype(np.float32 if single else np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a table of real numbers: {error}") from None
    check_integers(X, floats, name)
    return floats


def unmasked(X: Any, name: str = "X") -> Any:
    """A masked array, or a list of masked rows, with NaN for what is masked. Else X itself."""
    if isinstance(X, (list, tuple)) and any(hasattr(kind, "filled") for kind in set(map(type, X))):
        X = np.ma.stack(X)
    if not (isinstance(X, np.ndarray) and hasattr(X, "filled")):
        return X
    if not np.ma.is_masked(X):
        return np.ma.getdata(X)
    if X.dtype.kind not in "biu":
        return np.ma.filled(X if X.dtype.kind == "f" else X.astype(object), np.nan)
    floats = np.ma.filled(X.astype(np.float64), np.nan)
    check_integers(np.ma.filled(X, 0), floats, name)
    return floats


def check_integers(X: Any, floats: Any, name: str = "X") -> None:
    """Refuse a table or vector whose integers were rounded on their way into `floats`."""
    if is_sparse(X):
        if X.dtype.kind not in "iu":
            return
        X = X.tocoo().data
        floats = X.astype(np.float64)
    dtype = getattr(X, "dtype", None)
    if isinstance(dtype, np.dtype) and (dtype.kind not in "iuO" or dtype.itemsize < 8):
        return
    if floats.ndim not in (1, 2) or not floats.size:
        return
    # A frame that is viewed in place holds nothing but floats.
    if hasattr(X, "iloc") and np.may_share_memory(floats, _column(X, 0, floats.ndim)):
        return
    if largest_magnitude(floats) < _EXACT_INTEGERS:
        return
    for j in np.flatnonzero((abs(floats) >= _EXACT_INTEGERS).any(axis=0)).tolist():
        column = _column(X, j, floats.ndim)
        for value in () if str(getattr(column, "dtype", "")).lower() == "float64" else column:
            if isinstance(value, Integral) and int(value) != float(value):
                raise ValueError(
                    f"{name} holds the integer {value}, which floating-point numbers cannot hold "
                    "exactly. Subtract an offset from it, or convert to float to accept rounding."
                )


def _column(X: Any, j: int, ndim: int) -> Any:
    if ndim == 1:
        return X
    if isinstance(X, (list, tuple)):
        return [row.iloc[j] if hasattr(row, "iloc") else row[j] for row in X]
    if hasattr(X, "iloc"):
        return X.iloc[:, j]
    return X.to_series(j) if hasattr(X, "to_series") else np.asarray(X)[:, j]  # polars


def check_count(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")
    return int(value)


def check_choice(value: Any, name: str, choices: Any) -> None:
    if not (value in choices if isinstance(value, str) else any(value is one for one in choices)):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def label_codes(labels: Any, n_rows: int, name: str = "y") -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    labels = unmasked(labels)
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
