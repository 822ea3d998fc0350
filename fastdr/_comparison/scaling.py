"""Scaling columns by what some of the rows say. X is C-ordered float64.

A scaling has four rows: the bounds to clip to, the centre to subtract and the factor to apply.
"""

import numpy as np

from fastdr._comparison.kernels.scaling import column_moments, column_ranges, scale_rows
from fastdr._linalg.blocks import BYTES_PER_SECOND
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import spread

# A range this small beside the values themselves is rounding error: the column is constant.
_ROUNDING = 4 * np.finfo(float).eps
# The reciprocal of a smaller range could overflow.
_LEAST_RANGE = 1e-300
# A value this many ranges away swamps all others, and its square is still finite.
_FARTHEST = 1e100


def range_scaling(X: Array, rows: Array) -> Array:
    """Maps these rows onto 0..1. Constant columns become 0."""
    return _unclipped(_unit_range(frozen(X), frozen(rows)))


def z_scaling(X: Array, rows: Array, clip: bool) -> Array:
    """Gives these rows mean 0 and variance 1, and may clip others to their range."""
    X, rows = frozen(X), frozen(rows)
    scaling, sums = _unit_range(X, rows), np.empty((2, X.shape[1]))
    low, high, centre, factor = scaling
    spread(
        lambda start, stop: column_moments(X, rows, start, stop, low, factor, sums),
        X.shape[1],
        X.nbytes / BYTES_PER_SECOND,
    )
    mean, mean_square = sums / len(rows)
    centre += mean * (high - low)
    np.divide(factor, np.sqrt(mean_square - mean * mean), out=factor, where=factor > 0)
    return scaling if clip else _unclipped(scaling)


def _unclipped(scaling: Array) -> Array:
    with np.errstate(over="ignore"):
        reach = (scaling[1] - scaling[0]) * _FARTHEST
    scaling[0] -= reach
    scaling[1] += reach
    return scaling


def _unit_range(X: Array, rows: Array) -> Array:
    scaling = np.zeros((4, X.shape[1]))
    low, high, centre, factor = scaling
    spread(
        lambda start, stop: column_ranges(X, rows, start, stop, low, high),
        X.shape[1],
        X.nbytes / BYTES_PER_SECOND,
    )
    centre[:] = low
    span = high - low
    np.divide(1, span, out=factor, where=span > abs(low) * _ROUNDING + _LEAST_RANGE)
    return scaling


def scaled(X: Array, rows: Array, scaling: Array) -> Array:
    """These rows of X, scaled."""
    X, rows, scaling = frozen(X), frozen(rows), frozen(scaling)
    out = np.empty((len(rows), X.shape[1]))
    spread(
        lambda start, stop: scale_rows(X, rows[start:stop], scaling, out[start:stop]),
        len(rows),
        2 * out.nbytes / BYTES_PER_SECOND,
    )
    return out
