"""Scaling columns by what some of the rows say. X is C-ordered float64.

A scaling has four rows: the bounds to clip to, the centre to subtract and the factor to apply.
"""

import numpy as np

from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import spread
from fastdr._machine.tuning import BLOCK_BYTES, BYTES_PER_SECOND, FRESH_BYTES_PER_SECOND
from fastdr._steps.kernels.scaling import column_ranges, scale_rows, scaled_sums

# A range this small beside the values themselves is rounding error: the column is constant.
_ROUNDING = 4 * np.finfo(float).eps
# The reciprocal of a smaller range could overflow, and so could the range between larger bounds.
_LEAST_RANGE, _LARGEST_BOUND = 1e-300, 8e307
# A value this many ranges away swamps all others, and its square is still finite.
_FARTHEST = 1e100
# A value this many times farther out than the middle four fifths of its column are wide is wild: a
# slip or a code for "missing". Its z-score would leave all the others alike.
_WILD = 1e6


def range_scaling(X: Array, rows: Array) -> Array:
    """Maps these rows onto 0..1. Constant columns become 0."""
    return _unclipped(unit_scaling(*_ranges(X, rows)))


def z_scaling(X: Array, rows: Array, clip: bool) -> Array:
    """Gives these rows mean 0 and variance 1, and may clip to the range of their tame values."""
    X, rows = frozen(X), frozen(rows)
    low, high = _ranges(X, rows)
    scaling = unit_scaling(*(_tame_ranges(X, rows, low, high) if clip else (low, high)))
    (low, high, centre, factor), sums = scaling, np.empty((2, X.shape[1]))
    spread(
        lambda start, stop: scaled_sums(X, rows, start, stop, frozen(scaling), sums),
        X.shape[1],
        X.nbytes / BYTES_PER_SECOND,
    )
    mean, mean_square = sums / len(rows)
    centre += mean * (high - low)
    np.divide(factor, np.sqrt(mean_square - mean * mean), out=factor, where=factor > 0)
    return scaling if clip else _unclipped(scaling)


def has_wild_values(X: Array) -> bool:
    rows = np.arange(len(X))
    ranges = _ranges(X, rows)
    return not np.array_equal(ranges, _tame_ranges(X, rows, *ranges))


def unit_scaling(low: Array, high: Array) -> Array:
    """Clips each column to these bounds, and maps them onto 0..1."""
    span = high - low
    varies = span > abs(low) * _ROUNDING + _LEAST_RANGE
    return np.array([low, high, low, np.divide(1, span, out=np.zeros(len(span)), where=varies)])


def _unclipped(scaling: Array) -> Array:
    with np.errstate(over="ignore"):
        reach = (scaling[1] - scaling[0]) * _FARTHEST
    scaling[0] -= reach
    scaling[1] += reach
    return scaling


def _ranges(X: Array, rows: Array) -> Array:
    X, rows, ranges = frozen(X), frozen(rows), np.empty((2, X.shape[1]))
    spread(
        lambda start, stop: column_ranges(X, rows, start, stop, *ranges),
        X.shape[1],
        X.nbytes / BYTES_PER_SECOND,
    )
    return ranges.clip(-_LARGEST_BOUND, _LARGEST_BOUND)


def _tame_ranges(X: Array, rows: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The ranges without wild values."""
    # Beside a wild value, most of any few rows look alike. Only such columns are sorted.
    few = X[rows[:: -(-len(rows) // 8)]] / 2
    alike = (abs(few[1:] - few[:-1]) < (high - low) * (100 / _WILD)).sum(axis=0)
    if not len(suspects := np.flatnonzero(2 * alike >= len(few) - 2)):
        return low, high
    values, tail = np.sort(X.T[suspects[:, None], rows]), -(-len(rows) // 10)
    lower, upper = values[:, tail % len(rows), None], values[:, -1 - tail % len(rows), None]
    with np.errstate(over="ignore"):
        reach = np.where(upper > lower, (upper - lower) * _WILD, np.inf)
        tame = (values >= lower - reach) & (values <= upper + reach)
    low, high = low.copy(), high.copy()
    low[suspects] = np.maximum(low[suspects], values.min(axis=1, where=tame, initial=np.inf))
    high[suspects] = np.minimum(high[suspects], values.max(axis=1, where=tame, initial=-np.inf))
    return low, high


def scaled(X: Array, rows: Array, scaling: Array) -> Array:
    """These rows of X, scaled."""
    X, rows, scaling = frozen(X), frozen(rows), frozen(scaling)
    out = np.empty((len(rows), X.shape[1]))
    spread(
        lambda start, stop: scale_rows(X, rows[start:stop], scaling, out[start:stop]),
        len(rows),
        out.nbytes / (FRESH_BYTES_PER_SECOND if out.nbytes > BLOCK_BYTES else BYTES_PER_SECOND / 2),
    )
    return out
