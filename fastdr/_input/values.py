"""Checks on what a matrix holds."""

import math
import sys
from typing import Any

import numpy as np

from fastdr._linalg.blocks import largest_magnitude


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


def check_structure(matrix: Any, name: str) -> None:
    """Refuse a CSR or CSC matrix whose index arrays point outside it: SciPy does not check."""
    starts, indices = matrix.indptr, matrix.indices
    n_lines, length = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    if not (
        starts.shape == (n_lines + 1,)
        and matrix.data.ndim == indices.ndim == 1
        and starts.dtype.kind == indices.dtype.kind == "i"
        and starts[0] == 0
        and starts[-1] <= min(len(indices), len(matrix.data))
        and (starts[1:] >= starts[:-1]).all()
        # Read as unsigned, a negative index is too large.
        and (not starts[-1] or indices[: starts[-1]].view(f"u{indices.itemsize}").max() < length)
    ):
        raise ValueError(f"{name} is a damaged sparse matrix: its indices do not fit its shape.")
