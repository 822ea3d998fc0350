"""The sign rule for components."""

import numpy as np

from fastdr._machine.memory import Array


def leading_signs(rows: Array) -> Array:
    """1 or -1 for each row: the factor that makes its first entry of largest magnitude positive."""
    each, high, low = np.arange(len(rows)), rows.argmax(axis=1), rows.argmin(axis=1)
    balance = rows[each, high] + rows[each, low]
    return np.copysign(1, np.where(balance, balance, rows[each, np.minimum(high, low)]))
