"""Tables with categorical columns, as plain numbers."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from fastdr._input.categories import find_categories, numbered
from fastdr._input.validation import as_matrix
from fastdr._input.values import check_finite
from fastdr._linalg.blocks import contiguous_rows, copied
from fastdr._machine.memory import Array

Levels = dict[int, Array]


def as_frame(X: Any) -> pd.DataFrame | None:
    """X as a pandas frame, if it is a frame at all."""
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(X, polars.DataFrame):
        frame = pd.DataFrame({column.name: column.to_numpy() for column in X})
        declared = [c.name for c in X if c.dtype in (polars.Categorical, polars.Enum)]
        return frame.astype(dict.fromkeys(declared, "category")) if declared else frame
    return X if isinstance(X, pd.DataFrame) else None


def find_levels(frame: pd.DataFrame | None) -> Levels:
    """The values that occur in each categorical or text column, by position, ordered as text."""
    if frame is None:
        return {}
    if times := {dtype for dtype in set(frame.dtypes) if dtype.kind in "mM"}:
        name = next(name for name, dtype in frame.dtypes.items() if dtype in times)
        raise ValueError(f"Column {name!r} holds times: convert it to numbers or drop it.")
    levels = find_categories(frame, None)[1]
    return {j: np.fromiter(sorted(known, key=str), object) for j, known in levels.items()}


def as_numbers(X: Any, levels: Levels) -> Array:
    """C-ordered float64 with NaN for missing, a level's position for a level and -1 for others."""
    given = numbered(X, levels, unknown=-1) if levels else as_matrix(X)
    values = contiguous_rows(given)
    if values.dtype != np.float64:
        values = copied(values, np.float64)
    check_finite(as_matrix(values), allow_nan=True)
    return values


def binarised_names(names: Any, levels: Levels) -> Array:
    """Each column's name, and "name=level" for each level of a categorical one."""
    spelt = [[name] for name in names]
    for position, known in levels.items():
        spelt[position] = [f"{names[position]}={level}" for level in known] or spelt[position]
    return np.fromiter((name for group in spelt for name in group), object)
