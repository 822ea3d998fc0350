"""The sign rule for components."""

import numpy as np

from fastdr._machine.memory import Array


def leading_signs(rows: Array) -> Array:
    """1 or -1 for each row: the factor that makes its first entry of largest magnitude positive."""
    return np.copysign(1, rows[np.arange(len(rows)), abs(rows).argmax(axis=1)])
