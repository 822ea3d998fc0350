"""What to expect of the winner, by bootstrap bias correction (Tsamardinos et al. 2018).

Each resample of the stored predictions picks its own winner, which is then scored on the samples
that the resample left out. Nothing is refitted.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fastdr._comparison.folds import class_sizes
from fastdr._comparison.scoring import (
    DECIMALS,
    class_weights,
    stratum_weights,
    supported,
    weighted_scorer,
)
from fastdr._comparison.search import Outcomes
from fastdr._comparison.study import BOOTSTRAP, Study
from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._machine.tuning import CACHED_WEIGHTS

N_RESAMPLES = 1000
TAILS = (0.025, 0.975)


class Estimate(NamedTuple):
    """A score and its 95% interval."""

    score: float
    low: float
    high: float


def corrected_estimate(
    study: Study, outcomes: list[Outcomes], preference: Array, best: float
) -> Estimate:
    """`preference` orders the table's rows as ties are settled, and `best` is its top score."""
    with blas_threads(1):
        strata = _held_out_scores(study, outcomes, preference)
    scored = ~np.isnan(strata).all(axis=1)
    strata = strata[scored]
    if not len(strata):
        return Estimate(best, 0.0, 1.0)  # Too few samples were tested to leave any out.
    strata = strata[:, ~np.isnan(strata).all(axis=0)]
    # A class that a resample did not leave out still counts, at its average.
    strata = np.where(np.isnan(strata), np.nanmean(strata, axis=1)[:, None], strata)
    scores = np.average(strata, axis=0, weights=stratum_weights(study)[scored])
    score = min(float(scores.mean()), best)
    bounds = [*np.quantile(scores, TAILS), *wilson(score, _n_independent(study))]
    return Estimate(score, float(max(0, min(bounds))), float(min(1, max(score, *bounds))))


def _held_out_scores(study: Study, outcomes: list[Outcomes], preference: Array) -> Array:
    """Strata x resamples: each resample's winner, on the units that it did not draw."""
    methods = [[outcome[method] for outcome in outcomes] for method in study.sizes]
    scorers = [weighted_scorer(study, own) for own in methods if supported(own).any()]
    rng = np.random.default_rng([study.seed, BOOTSTRAP])
    known, units = np.unique(study.units[study.tested], return_inverse=True)
    shares = stratum_weights(study)[:, None, None] / stratum_weights(study).max()
    step, found = max(1, BLOCK_BYTES // (2 * len(units))), []
    for start in range(0, N_RESAMPLES, step):
        counts = _times_drawn(rng, len(known), min(step, N_RESAMPLES - start))
        weights = counts.T.copy()[units]
        inside, outside = (
            np.concatenate([score(w) for score in scorers], axis=1)[:, preference]
            for w in (weights, weights == 0)
        )
        winners = np.nansum(inside * shares, axis=0).round(DECIMALS).argmax(axis=0)
        found.append(outside[:, winners, np.arange(len(counts))])
    return np.hstack(found)


def _times_drawn(rng: np.random.Generator, n_units: int, n_resamples: int) -> Array:
    """Resamples x units. A count passes 255 with odds under 1e-500."""
    counts, step = np.empty((n_resamples, n_units), np.uint8), -(-CACHED_WEIGHTS // n_units)
    for start in range(0, n_resamples, step):
        block = counts[start : start + step]
        draws = rng.integers(n_units, size=(len(block), n_units))
        draws += np.arange(0, block.size, n_units)[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=block.size).reshape(block.shape)
    return counts


def _n_independent(study: Study) -> float:
    """Rows of unequal weight count as fewer, and a small class limits a score of all classes."""
    tested = study.tested
    n_units = int(np.count_nonzero(np.bincount(study.units[tested])))
    if study.scoring == "accuracy":
        weights = class_weights(study)[study.codes[tested]]
        return min(n_units, weights.sum() ** 2 / np.sum(weights**2))
    sizes = class_sizes(study.codes[tested], study.units[tested])
    return min(n_units, np.count_nonzero(sizes) ** 2 / np.sum(1 / sizes[sizes > 0]))


def wilson(share: float, n: float) -> tuple[float, float]:
    z = NormalDist().inv_cdf(TAILS[1])
    centre, reach = share + z * z / (2 * n), z * np.sqrt(share * (1 - share) / n + (z / n / 2) ** 2)
    return (centre - reach) / (1 + z * z / n), (centre + reach) / (1 + z * z / n)
