"""Recognising sequencing counts, and correcting them for depth.

Dividing by depth is not enough. A shallow sample's low counts are noisier and more often zero, and
a classifier finds that. So each sample is first thinned: every read is kept with the probability
that brings the sample's total to a common depth, which is what shallower sequencing would have
given. Each sample is then divided by a size factor in which no gene has much weight, so that a few
abundant genes do not move all the others. No gene is dropped.

Tables are float64 with NaN for missing. `numeric` marks the columns that are not categories.
"""

import math
import zlib

import numpy as np

from fastdr._machine.memory import Array
from fastdr._machine.threads import spread
from fastdr._steps.tuning import BINOMIAL_DRAW_SECONDS

# A narrower table is taken for clinical measurements. Up to the second width, it must also show
# that samples differ in depth: the totals of two halves of its columns must correlate this well.
_FEWEST_GENES, _MANY_GENES, _DEPTH_CORRELATION = 50, 500, 0.8
# Counts have no ceiling and no floor but zero. Pixels, genotypes and clipped intensities reach
# theirs in more than this share of the columns.
_SHARE_AT_A_BOUND = 0.02
# Adjacent pixels correlate at least this much better than distant ones, and genes do not.
_SMOOTHNESS = 0.3
# The common depth is rounded down to this many steps per doubling, so that most folds share it.
_DEPTH_STEPS = 4
# Beyond this, float64 no longer holds every whole number.
_LARGEST_COUNT = 2.0**53


def are_whole(X: Array) -> bool:
    """Whether no value is negative, and most samples hold whole numbers."""
    return not (X < 0).any() and 2 * np.count_nonzero(_whole_rows(X)) > len(X)


def _whole_rows(X: Array, numeric: Array | bool = True) -> Array:
    """Estimated counts have some fractions, but most of their positive values are whole too."""
    positive = (X > 0) & numeric
    whole = positive & (np.rint(X) == X) & (X < _LARGEST_COUNT)
    return 2 * np.count_nonzero(whole, axis=1) >= np.count_nonzero(positive, axis=1)


def are_counts(X: Array) -> bool:
    """Whether some rows of a numeric table look like counts of reads."""
    if X.shape[1] < _FEWEST_GENES or not are_whole(X):
        return False
    low, high, most = np.fmin.reduce(X), np.fmax.reduce(X), 2 + _SHARE_AT_A_BOUND * X.shape[1]
    floor, ceiling = np.nanmin(low), np.nanmax(high)
    if np.sum(high == ceiling) > most or (floor > 1 and np.sum(low == floor) > most):
        return False
    X = np.nan_to_num(X)
    shares = np.sqrt(X / np.maximum(X.sum(axis=1, keepdims=True), 1))
    adjacent, distant = (_correlation(shares[:, n:], shares[:, :-n]) for n in (1, len(X.T) // 7))
    if adjacent - distant > _SMOOTHNESS:
        return False
    halves = (np.log1p(X[:, first::2]).sum(axis=1) for first in (0, 1))
    return X.shape[1] >= _MANY_GENES or _correlation(*halves) > _DEPTH_CORRELATION


def _correlation(first: Array, second: Array) -> float:
    """Between matching columns, pooled over them."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def depths(X: Array, numeric: Array) -> tuple[Array, Array]:
    """Each sample's total, and whether its values are counts of reads, which can be thinned."""
    return _totals(X, numeric), _whole_rows(X, numeric)


def _totals(X: Array, numeric: Array) -> Array:
    if (least := np.fmin.reduce(X, None, where=numeric, initial=0)) < 0:
        raise ValueError(
            f"Correcting for sequencing depth (normalize) needs counts, but X has {least:g}."
        )
    return X.sum(axis=1, where=numeric & ~np.isnan(X))


def common_depth(totals: Array, are_reads: Array) -> float:
    """The least total, unless that is a failed sample's, far below the shallowest tenth."""
    if 2 * np.count_nonzero(are_reads) <= len(totals) or not len(totals := totals[totals > 0]):
        return math.inf
    least = max(totals.min(), np.quantile(totals, 0.1, method="higher") / 2)
    return 2 ** (math.floor(_DEPTH_STEPS * math.log2(least)) / _DEPTH_STEPS)


def thinned(X: Array, numeric: Array, depth: float) -> Array:
    """A copy of X in which deeper samples are thinned to about `depth`.

    A sample's own counts seed its draws, so it gets the same result in any batch.
    """
    totals, out = _totals(X, numeric), X.copy()

    def thin(start: int, stop: int) -> None:
        for row in start + np.flatnonzero(totals[start:stop] > depth):
            genes = np.flatnonzero(numeric & (X[row] > 0))
            fractions, reads = np.modf(np.minimum(X[row, genes], _LARGEST_COUNT))
            reads, share = reads.astype("<i8"), depth / totals[row]
            rng = np.random.default_rng(zlib.crc32(reads))
            out[row, genes] = rng.binomial(reads, share) + fractions * share

    spread(thin, len(X), X.size * BINOMIAL_DRAW_SECONDS)
    return out


def size_weights(X: Array, numeric: Array) -> Array:
    """From thinned training rows: each gene's weight in a size factor, and its usual part in one.

    The weights of categorical columns are 0, and no others are.
    """
    seen = ~np.isnan(X)
    means = numeric * X.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
    weights = numeric / (means + (means.mean() or 1))
    return np.array([weights, weights * means])


def divide_by_size(X: Array, weights: Array) -> Array:
    """Divide thinned rows, in place, by their size factors. These use the genes that a row has."""
    found, usual = np.vecdot(X, weights[0]), np.full(len(X), weights[1].sum())
    for row in np.flatnonzero(np.isnan(found)):
        seen = ~np.isnan(X[row])
        found[row], usual[row] = X[row, seen] @ weights[0, seen], weights[1, seen].sum()
    factors = np.divide(usual, found, out=np.ones(len(X)), where=found * usual > 0)
    return np.multiply(X, factors[:, None], out=X, where=weights[0] > 0)


def corrected(X: Array, depth: float, weights: Array) -> Array:
    """X corrected for depth, by what `common_depth` and `size_weights` learnt."""
    return divide_by_size(thinned(X, weights[0] > 0, depth), weights)
