"""Eigenpairs of a symmetric tridiagonal matrix T, with a pair in each lane.

Values come from bisection on the count of negative pivots of T - x. Each vector comes from the
twisted factorisation of T - value (Parlett and Dhillon, 1997). Both are chains of divisions, which
LAPACK follows for one pair at a time.

`bands` has the diagonal in row 0 and, in row 1, the entry that joins each line to the one before.
No entry exceeds 1 in size. Both rows end with a spare zero, and row 1 also begins with one.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# Four registers hide a division's latency.
PAIRS = 4 * VECTOR_BYTES // 8
# Values lie within 3 of zero, and this many halvings leave less than their rounding error.
_BOUND, _HALVINGS = 4.0, 57
# Stands in for a pivot of zero. It is far below the errors of the entries.
_LEAST_PIVOT = 1e-60


@kernel
def leading_pairs(bands: Array, values: Array, vectors: Array, scratch: Array) -> float:
    """Fill in the largest values, falling, and unit columns. Returns the longest residual.

    Vectors of nearly equal values are not orthogonal. `scratch` is 2 x size x PAIRS.
    """
    (size, count), worst = vectors.shape, 0.0
    before, after = scratch[0], scratch[1]
    for first in range(0, count, PAIRS):
        ranks = vec.minimum(vec.iota(values, PAIRS) + first, count - 1)
        value = _bisected(bands, size - ranks)
        vec.store_first(values, first, value, count - first)
        twist = _factorised(bands, value, before, after)
        squares = _solved(twist, before, after)
        factor, errors = 1 / vec.sqrt(squares), vec.zeros(values, PAIRS, 1)
        previous, x = errors, vec.load(before, 0, PAIRS) * factor
        for i in range(size):
            following = vec.load(before, min(i + 1, size - 1) * PAIRS, PAIRS) * factor
            error = (bands[0, i] - value) * x + previous * bands[1, i] + following * bands[1, i + 1]
            vec.store_first(vectors, i * count + first, x, count - first)
            previous, x, errors = x, following, vec.fma(error, error, errors)
        worst = max(worst, vec.largest(vec.minimum(errors, np.inf)))  # NaN counts as infinite.
    return np.sqrt(worst)


@inline
def _pivot(shifted: Any, joint: float, previous: Any) -> Any:
    pivot = shifted - joint * joint / previous
    return vec.where(abs(pivot) < _LEAST_PIVOT, _LEAST_PIVOT, pivot)


@inline
def _bisected(bands: Array, ranks: Any) -> Any:
    """The values that have these places, counted from 1, in rising order."""
    zero = vec.zeros(bands, PAIRS, 1)
    middle, step = zero, _BOUND
    for _ in range(_HALVINGS):
        below, pivot, step = zero, zero + 1, step / 2
        for i in range(bands.shape[1] - 1):
            pivot = _pivot(bands[0, i] - middle, bands[1, i], pivot)
            below = vec.where(pivot < 0, below + 1, below)
        middle = vec.where(below >= ranks, middle - step, middle + step)
    return middle


@inline
def _factorised(bands: Array, value: Any, before: Array, after: Array) -> Any:
    """Set each entry's ratios to the next and to the previous, and find the largest entry."""
    size, zero = len(before), vec.zeros(bands, PAIRS, 1)
    pivot = zero + 1
    for i in range(size):
        pivot = _pivot(bands[0, i] - value, bands[1, i], pivot)
        vec.store(before, i * PAIRS, pivot)
    pivot, twist, least = zero + 1, zero, zero + np.inf
    for i in range(size - 1, -1, -1):
        downward, shifted = vec.load(before, i * PAIRS, PAIRS), bands[0, i] - value
        pivot = _pivot(shifted, bands[1, i + 1], pivot)
        defect = abs(downward + (pivot - shifted))
        twist, least = vec.where(defect < least, i, twist), vec.minimum(defect, least)
        vec.store(before, i * PAIRS, -bands[1, i + 1] / downward)
        vec.store(after, i * PAIRS, -bands[1, i] / pivot)
    return twist


@inline
def _solved(twist: Any, before: Array, after: Array) -> Any:
    """Put in `before` the vector that is 1 at the twist. Returns its sum of squares."""
    x = squares = vec.zeros(before, PAIRS, 1)
    for i in range(len(before) - 1, -1, -1):
        x = vec.where(twist == i, 1.0, x * vec.load(before, i * PAIRS, PAIRS))
        vec.store(before, i * PAIRS, x)
    for i in range(len(before)):
        later = x * vec.load(after, i * PAIRS, PAIRS)
        x = vec.where(twist < i, later, vec.load(before, i * PAIRS, PAIRS))
        vec.store(before, i * PAIRS, x)
        squares = vec.fma(x, x, squares)
    return squares
