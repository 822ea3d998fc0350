"""Which columns of a table are categorical, and numbering the levels of those that hold text."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastdr._input.validation import as_matrix, is_present
from fastdr._machine.memory import Array

# How pandas, Arrow and polars begin the names of such column types.
_CATEGORY_TYPES = ("categor", "dictionary", "enum")
_TEXT_TYPES = ("object", "str", "large_string")

# The levels, in order, of each column that needs numbering.
Levels = dict[int, list[Any]]


def find_categories(X: Any, categorical: Any) -> tuple[Array | None, Levels]:
    """A mask of the categorical columns (None for no column), and the levels of the non-numeric.

    They are those named in `categorical` and, in a DataFrame, those of categories or text.
    """
    is_frame = hasattr(X, "columns") and hasattr(X, "dtypes")
    types = _non_numeric_types(X) if is_frame else {}
    if categorical is None and not types:
        return None, {}
    X = _indexable(X)
    mask = _chosen(categorical, list(X.columns) if is_frame else [], X.shape[1])
    if not is_frame and X.dtype.kind in "OUST":
        types = dict.fromkeys(np.flatnonzero(mask).tolist(), "object")
    levels = {}
    for j, name in types.items():
        found = [value for value in set(_values(X, j)) if is_present(value)]
        declared = mask[j] or name.startswith(_CATEGORY_TYPES)
        if declared or _is_text(found, X.columns[j]):
            mask[j], levels[j] = True, sorted(found, key=lambda v: (type(v).__name__, v))
    return mask, levels


def numbered(X: Any, levels: Mapping[int, Iterable[Any]], unknown: float = np.nan) -> Array:
    """X as floats: a level's position for a level, `unknown` for any other, NaN for missing."""
    X = _indexable(X)
    table = np.empty(X.shape, order="F")
    if others := [j for j in range(X.shape[1]) if j not in levels]:
        table[:, others] = as_matrix(getattr(X, "iloc", X)[:, others])
    for j, known in levels.items():
        values = _values(X, j)
        numbers = {value: unknown if is_present(value) else np.nan for value in set(values)}
        numbers |= {level: number for number, level in enumerate(known)}
        table[:, j] = list(map(numbers.get, values))
    return as_matrix(table)


def _indexable(X: Any) -> Any:
    X = X if hasattr(X, "shape") else np.asarray(X, dtype=object)
    if len(X.shape) != 2:
        raise ValueError(f"X must be 2-D, with a row per sample, but has shape {X.shape}.")
    return X


def _non_numeric_types(frame: Any) -> dict[int, str]:
    types = getattr(frame.dtypes, "values", frame.dtypes)
    names = {kind: str(kind).lower() for kind in set(types)}
    wanted = {kind for kind in names if names[kind].startswith(_CATEGORY_TYPES + _TEXT_TYPES)}
    return {j: names[kind] for j, kind in enumerate(types) if kind in wanted} if wanted else {}


def _chosen(categorical: Any, names: list[Any], n_columns: int) -> Array:
    mask = np.zeros(n_columns, bool)
    if categorical is None:
        return mask
    is_several = np.iterable(categorical) and not isinstance(categorical, str)
    items = list(categorical) if is_several else [categorical]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(f"categorical has {len(items)} flags but X has {n_columns} columns.")
        return np.array(items, bool)
    positions: dict[Any, list[int]] = {}
    for j, name in enumerate(names):
        positions.setdefault(name, []).append(j)
    for item in items:
        is_position = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if isinstance(item, str) and item in positions:
            mask[positions[item]] = True
        elif is_position and -n_columns <= item < n_columns:
            mask[item] = True
        else:
            raise ValueError(
                f"categorical holds {item!r}, which is neither the name nor the position "
                f"of one of the {n_columns} columns of X."
            )
    return mask


def _values(X: Any, j: int) -> list[Any]:
    column = getattr(X, "iloc", X)[:, j]
    return column.to_list() if hasattr(column, "to_list") else column.tolist()


def _is_text(levels: list[Any], name: Any) -> bool:
    """Numbers with a stray "?" among them must not pass for categories, which gain far more."""
    words = sorted((level for level in levels if not is_number(level)), key=str)
    if 0 < len(words) < len(levels):
        raise ValueError(
            f"Column {name!r} mixes numbers with text such as {words[0]!r}. Replace the text "
            "(NaN is a missing value), or name the column in `categorical`."
        )
    return bool(words)


def is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True
