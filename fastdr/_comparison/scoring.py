"""Scores of the stored predictions, as they are and under the bootstrap's weights."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd

from fastdr._comparison.auc import weighted_auc
from fastdr._comparison.folds import Repeat
from fastdr._comparison.search import Outcome, Outcomes
from fastdr._comparison.study import Study
from fastdr._machine.memory import Array
from fastdr._machine.tuning import CACHED_WEIGHTS

SCORINGS = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "roc_auc": "AUC"}
# Scores that agree to this many decimals differ only in the order of their sums.
DECIMALS = 12


def score_table(study: Study, outcomes: list[Outcomes]) -> pd.DataFrame:
    rows = []
    for method, runs in run_scores(study, outcomes).items():
        sizes = np.compress(supported([one[method] for one in outcomes]), study.sizes[method])
        means, spreads = runs.mean(axis=0).flat, (runs - runs[0]).std(axis=0).flat
        own = zip(product(sizes.tolist(), study.ks), means, spreads, strict=True)
        rows += [(method, size, k, mean, spread) for (size, k), mean, spread in own]
    if not rows:
        raise ValueError(
            "No configuration is left: n_components exceeds what the training rows of some fold "
            f"support. X has {len(study.codes)} samples and {study.width} features."
        )
    return pd.DataFrame(rows, columns=["method", "n_components", "n_neighbors", "score", "spread"])


def run_scores(study: Study, outcomes: list[Outcomes]) -> dict[str, Array]:
    """For each method, runs x supported sizes x k. A run is a repeat with one random matrix."""
    scores = {}
    for method in study.sizes:
        own = [outcome[method] for outcome in outcomes]
        runs = [_repeat_scores(study, *pair) for pair in zip(study.repeats, own, strict=True)]
        scores[method] = np.concatenate(runs)[:, supported(own)]
    return scores


def supported(outcomes: list[Outcome]) -> Array:
    return np.all([outcome.supported for outcome in outcomes], axis=0)


def _repeat_scores(study: Study, repeat: Repeat, outcome: Outcome) -> Array:
    n_runs, n_tested, *grid = outcome.predicted.shape
    if study.scoring == "roc_auc":
        total, n_folds = _auc_sums(study, repeat, outcome.votes, np.ones((n_tested, 1)))
        # A repeat without a fold that tests two classes has no score.
        return (total / np.maximum(n_folds, 1)).reshape(n_runs, *grid)[: n_runs * n_folds.any()]
    codes = study.codes[study.tested]
    tested = study.tested.searchsorted(np.concatenate([test for _, test in repeat]))
    strata = _strata(study, tested)
    filled = [number for number, rows in enumerate(strata) if len(rows)]
    shares = [
        [(run[strata[s]] == codes[strata[s], None, None]).mean(axis=0) for s in filled]
        for run in outcome.predicted
    ]
    return np.average(shares, axis=1, weights=stratum_weights(study)[filled])


def stratum_weights(study: Study) -> Array:
    """A score is the weighted mean of the scores of some strata: all rows, or each class's."""
    if study.scoring == "balanced_accuracy":
        return np.ones(len(study.classes))
    return np.bincount(study.codes) if study.scoring == "accuracy" and study.sampled else np.ones(1)


def _strata(study: Study, places: Array) -> list[Array]:
    """These positions among the tested rows, by stratum."""
    if (n_strata := len(stratum_weights(study))) == 1:
        return [places]
    codes = study.codes[study.tested[places]]
    return [places[codes == code] for code in range(n_strata)]


def class_weights(study: Study) -> Array:
    """For how many samples a tested row of each class stands."""
    sizes = np.bincount(study.codes)
    return sizes / np.bincount(study.codes[study.tested]) if study.sampled else np.ones(len(sizes))


def _auc_sums(study: Study, repeat: Repeat, votes: Array, weights: Array) -> tuple[Array, Array]:
    """The sum over folds of each run's and configuration's AUC, and how many folds had one."""
    count, stands_for = votes[:, 0, ..., 0].size, class_weights(study)
    total, n_folds = np.zeros((count, weights.shape[1])), np.zeros(weights.shape[1])
    for _, test in repeat if count else []:
        places, codes = study.tested.searchsorted(test), study.codes[test]
        own = votes[:, places].swapaxes(0, 1).reshape(len(test), count, -1)
        areas = weighted_auc(own, codes, weights[places] * stands_for[codes, None])
        scored = ~np.isnan(areas[0])
        np.add(total, areas, out=total, where=scored)
        n_folds += scored
    return total, n_folds


def weighted_scorer(study: Study, outcomes: list[Outcome]) -> Callable[[Array], Array]:
    """From weights (tested rows x weightings) to one method's scores in each stratum.

    Those are strata x configurations x weightings. A stratum without weight gives NaN.
    """
    sizes = supported(outcomes)
    if study.scoring == "roc_auc":

        def areas(weights: Array) -> Array:
            total, count = 0.0, 0.0
            for repeat, outcome in zip(study.repeats, outcomes, strict=True):
                sums, n_folds = _auc_sums(study, repeat, outcome.votes[:, :, sizes], weights)
                total += sums.reshape(len(outcome.votes), 1, -1, weights.shape[1]).sum(axis=0)
                count += n_folds * len(outcome.votes)
            return total / np.where(count, count, np.nan)

        return areas

    runs = [run for outcome in outcomes for run in outcome.predicted]
    hits = np.zeros(runs[0][:, sizes].shape, np.min_scalar_type(len(runs)))
    for run in runs:
        hits += run[:, sizes] == study.codes[study.tested, None, None]
    hits, trials = hits.reshape(len(hits), -1), np.sum([run[:, 0, 0] >= 0 for run in runs], axis=0)

    strata = _strata(study, np.arange(len(hits)))

    def shares(weights: Array) -> Array:
        n_weightings = weights.shape[1]
        right, counts = (np.zeros((len(strata), n, n_weightings)) for n in (hits.shape[1], 1))
        step = CACHED_WEIGHTS // min(max(hits.shape[1], n_weightings), 256)
        for number, stratum in enumerate(strata):
            for rows in np.split(stratum, range(step, len(stratum), step)):
                own = weights[rows].astype(float)
                right[number] += hits[rows].astype(float).T @ own
                counts[number] += trials[rows] @ own
        return right / np.where(counts, counts, np.nan)

    return shares
