"""Checks on what a matrix holds."""

import math
import sys
from typing import Any

import numpy as np

from fastdr._linalg.blocks import largest_magnitude
from fastdr._linalg.structure import check_structure as check_structure


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return type(X) is not np.ndarray and sparse is not None and sparse.issparse(X)


def check_finite(X: Any, name: str = "X", *, allow_nan: bool = False) -> float:
    """Refuse infinity and NaN in a dense or sparse float array. Returns the largest magnitude."""
    values = X.data if is_sparse(X) else X
    largest = largest_magnitude(values) if values.size else 0.0
    if math.isnan(largest):
        if not allow_nan:
            raise ValueError(f"Input {name} contains NaN: impute or drop the missing values.")
        largest = max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None))
    if math.isinf(largest):
        raise ValueError(f"Input {name} contains infinity.")
    return largest
