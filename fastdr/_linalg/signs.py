"""The sign rule for components."""

import numpy as np

from fastdr._linalg.kernels.signs import orient
from fastdr._machine.memory import Array


def oriented(vectors: Array, key: int = 0) -> Array:
    """Flip kinds x components x entries in place, by the rule of `orient`. Returns the signs."""
    signs = np.empty(vectors.shape[1], vectors.dtype)
    orient(vectors, key, signs)
    return signs


def leading_signs(rows: Array) -> Array:
    """1 or -1 for each row: the factor that makes its first entry of largest magnitude positive."""
    return oriented(rows[None].copy())
