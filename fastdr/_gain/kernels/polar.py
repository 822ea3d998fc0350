"""Marsaglia's polar method, by which NumPy's `RandomState` makes normal numbers of uniform ones."""

import math

import numpy as np

from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array


@kernel
def keep_in_disc(uniforms: Array, points: Array) -> int:
    """Spread pairs of uniform numbers over a square. Keep and count those in the unit disc."""
    n_kept = 0
    for i in range(len(uniforms)):
        x, y = 2 * uniforms[i, 0] - 1, 2 * uniforms[i, 1] - 1
        points[np.uint64(n_kept), 0], points[np.uint64(n_kept), 1] = x, y
        n_kept += (x * x + y * y < 1) & (x * x + y * y != 0)
    return n_kept


@kernel
def make_normal(points: Array) -> None:
    """Turn each point of the disc into two normal numbers, in the order that NumPy gives them."""
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        square = x * x + y * y
        factor = math.sqrt(-2 * math.log(square) / square)
        points[i, 0], points[i, 1] = factor * y, factor * x
