"""Correcting sequencing counts for depth.

Dividing by depth is not enough. A shallow sample's low counts are noisier and more often zero, and
a classifier finds that. So each sample is first thinned: every read is kept with the probability
that brings the sample's total to a common depth, which is what shallower sequencing would have
given. Each sample is then divided by a size factor in which no gene has much weight, so that a few
abundant genes do not move all the others. No gene is dropped.

Tables are float64 with NaN for missing. `genes` marks the columns that hold counts.
"""

import math
import zlib

import numpy as np

from fastdr._machine.memory import Array
from fastdr._machine.threads import spread
from fastdr._machine.tuning import BINOMIAL_DRAW_SECONDS

# The common depth is rounded down to this many steps per doubling, so that most folds share it.
_DEPTH_STEPS = 4
# Beyond this, float64 no longer holds every whole number.
_LARGEST_COUNT = 2.0**53
# Whether values are reads is judged on about this many genes (this many of them rare) and rows.
_GENES_JUDGED, _FEWEST_RARE_GENES, _ROWS_JUDGED = 2000, 20, 200


def are_whole(X: Array) -> bool:
    """Whether most values other than 0 are whole and positive."""
    values = X[abs(X) > 0]
    is_whole = (values > 0) & (values == np.rint(values)) & (values < _LARGEST_COUNT)
    return bool(2 * np.count_nonzero(is_whole) >= len(values))


def are_reads(X: Array) -> bool:
    """Whether these genes' values are numbers of reads: whole, or estimated as salmon's are.

    A rare gene's number of reads has a variance near its mean. Values in another unit, such as
    RPKM, do not; logarithms are never large; and shares add up alike in every sample.
    """
    if are_whole(X):
        return True
    if not 100 < np.fmax.reduce(X, None) < _LARGEST_COUNT:
        return False
    X = np.nan_to_num(X)
    means, totals = X.mean(axis=0), X.sum(axis=1)
    rare = X[:, (means > 0.1) & (means < 2)]
    if rare.shape[1] < _FEWEST_RARE_GENES or np.ptp(totals) < totals.max() / 100:
        return False
    return bool(0.6 < np.median(rare.var(axis=0, ddof=1) / rare.mean(axis=0)) < 3)


def totals(X: Array, genes: Array) -> Array:
    """Each sample's depth."""
    if (least := np.fmin.reduce(X, None, where=genes, initial=0)) < 0:
        raise ValueError(
            f"Correcting for sequencing depth (normalize) needs counts, but X has {least:g}."
        )
    return X.sum(axis=1, where=genes & ~np.isnan(X))


def common_depth(X: Array, rows: Array, genes: Array, depths: Array) -> float:
    """The depth to thin to, from these training rows and every row's `totals`; infinity for none.

    It is the least of theirs, unless that is a failed sample's, far below the shallowest tenth.
    """
    depths, judged = depths[rows], np.flatnonzero(genes)[:: 1 + genes.sum() // _GENES_JUDGED]
    if not len(depths := depths[depths > 0]) or not are_reads(
        X[np.ix_(rows[:_ROWS_JUDGED], judged)]
    ):
        return math.inf
    least = max(depths.min(), np.quantile(depths, 0.1, method="higher") / 2)
    return 2 ** (math.floor(_DEPTH_STEPS * math.log2(least)) / _DEPTH_STEPS)


def thinned(X: Array, genes: Array, depth: float) -> Array:
    """A copy of X in which deeper samples are thinned to about `depth`.

    A sample's own counts seed its draws, so it gets the same result in any batch.
    """
    depths, out = totals(X, genes), X.copy()

    def thin(start: int, stop: int) -> None:
        for row in start + np.flatnonzero(depths[start:stop] > depth):
            seen = np.flatnonzero(genes & (X[row] > 0))
            # An estimated count stands for the nearest number of reads, each of a weight near 1.
            reads = np.rint(X[row, seen]).clip(1, _LARGEST_COUNT).astype("<i8")
            kept = np.random.default_rng(zlib.crc32(reads)).binomial(reads, depth / depths[row])
            out[row, seen] = kept * (X[row, seen] / reads)

    spread(thin, len(X), X.size * BINOMIAL_DRAW_SECONDS)
    return out


def size_weights(X: Array, genes: Array) -> Array:
    """From thinned training rows: each gene's weight in a size factor, and its usual part in one.

    The weights of the other columns are 0, and no gene's is.
    """
    seen = ~np.isnan(X)
    means = genes * X.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
    weights = genes / (means + (means.mean() or 1))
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
