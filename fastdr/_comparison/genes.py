"""Whether a table holds sequencing counts, and which of its columns are the genes."""

import re
from typing import Any

import numpy as np

from fastdr._comparison.samples import Samples
from fastdr._machine.memory import Array
from fastdr._steps.counts import are_reads
from fastdr._steps.encoding import numeric_columns

# The judgement rests on about this many rows.
_ROWS_JUDGED = 64
# A table of counts may have this many other measurements, which their values give away.
_MOST_COVARIATES = 5
_COVARIATE = re.compile(
    r"(.*[ _.-])?(age|sex|gender|bmi|weight|height|stage|grade|batch|rin|dose|time|days|months"
    r"|year)([ _.(-].*)?",
    re.IGNORECASE,
)
# A narrower table is taken for clinical measurements. Up to the second width, it must have the wide
# range of abundances that genes have, or two halves of it must agree this well on the depths.
_FEWEST_GENES, _MANY_GENES, _ABUNDANCE_RANGE, _DEPTH_CORRELATION = 30, 500, 10, 0.8
# Counts have no ceiling and no floor but zero. Pixels, genotypes and clipped intensities reach
# their ceiling in more than this share of the columns, or their floor in this share of the values.
_SHARE_AT_A_BOUND = 0.02
# Adjacent pixels correlate at least this much better than distant ones, and genes do not.
_SMOOTHNESS = 0.3


def gene_columns(samples: Samples, names: Any, normalize: bool | str) -> Array | None:
    """A mask of the columns to correct for depth, or None if there are none."""
    if not normalize:
        return None
    values = samples.values
    genes = numeric_columns(values.shape[1], samples.levels)
    X = np.nan_to_num(values[samples.by_unit()[:: -(-len(values) // _ROWS_JUDGED)]])
    if normalize == "auto" and (genes.sum() < _FEWEST_GENES or np.mean(X[0] < 0) > 1 / 4):
        return None
    is_signed = np.fmin.reduce(values) < 0
    for is_odd in (is_signed, (np.rint(X) != X).any(axis=0)):
        if np.count_nonzero(is_odd) <= min(_MOST_COVARIATES, genes.sum() / 10):
            genes &= ~is_odd
    if normalize == "auto" and (is_signed[genes].any() or not _are_counts(X[:, genes])):
        return None
    if names is not None:
        genes &= [_COVARIATE.fullmatch(str(name)) is None for name in names]
    return genes if genes.any() else None


def _are_counts(X: Array) -> bool:
    floor, ceiling = X.min(), X.max()
    if ceiling <= 2 or not are_reads(X):
        return False
    if np.sum(X.max(axis=0) == ceiling) > 2 + _SHARE_AT_A_BOUND * X.shape[1]:
        return False
    if floor > 1 and np.mean(floor == X) > _SHARE_AT_A_BOUND:
        return False
    shares = np.sqrt(X / np.maximum(X.sum(axis=1, keepdims=True), 1))
    adjacent, distant = (_correlation(shares[:, n:], shares[:, :-n]) for n in (1, len(X.T) // 7))
    if adjacent - distant > _SMOOTHNESS or not _vary_as_counts(X[:, X.any(axis=0)]):
        return False
    low, high = np.quantile(X.mean(axis=0), [0.1, 0.9])
    halves = (np.log1p(X[:, first::2]).sum(axis=1) for first in (0, 1))
    return bool(
        X.shape[1] >= _MANY_GENES
        or high > _ABUNDANCE_RANGE * low
        or (X.shape[1] >= 2 * _FEWEST_GENES and _correlation(*halves) > _DEPTH_CORRELATION)
    )


def _vary_as_counts(X: Array) -> bool:
    """A count's variance is at least its mean, and grows with it. A measurement's need not."""
    means, variances = X.mean(axis=0), X.var(axis=0, ddof=1)
    ratios = variances / means
    # Poisson counts fall two standard errors short in one column of forty, or fewer.
    if np.mean(ratios < max(1 - np.sqrt(8 / (len(X) - 1)), 0.01)) > 0.1:
        return False
    # Peak areas are never small, and vary far more than counting would make them.
    if X.min() > 20 and np.median(ratios) > 1000:
        return False
    ordered = np.argsort(means)
    rare, abundant = ordered[: 1 + len(means) // 3], ordered[-1 - len(means) // 3 :]
    span = np.median(means[abundant]) / np.median(means[rare])
    return bool(
        span < 1.5 or np.median(variances[abundant]) > span**0.5 * np.median(variances[rare])
    )


def _correlation(first: Array, second: Array) -> float:
    """Between matching columns, pooled over them."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))
