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

SCORINGS = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "roc_auc": "AUC"}
# Scores that agree to this many decimals differ only in the order of their sums.
DECIMALS = 12
# This many weights, as 8-byte numbers, stay in the cache.
CACHED_CELLS = 1 << 16


def score_table(study: Study, outcomes: list[Outcomes]) -> pd.DataFrame:
    rows = []
    for method, runs in cell_scores(study, outcomes).items():
        sizes = np.compress(supported([one[method] for one in outcomes]), study.sizes[method])
        means, spreads = runs.mean(axis=0).flat, (runs - runs[0]).std(axis=0).flat
        cells = zip(product(sizes.tolist(), study.ks), means, spreads, strict=True)
        rows += [(method, *cell, mean, spread) for cell, mean, spread in cells]
    if not rows:
        raise ValueError(
            "No cell is left: n_components exceeds what the training rows of some fold support. "
            f"X has {len(study.codes)} samples and {study.width} features."
        )
    return pd.DataFrame(rows, columns=["method", "n_components", "n_neighbors", "score", "spread"])


def cell_scores(study: Study, outcomes: list[Outcomes]) -> dict[str, Array]:
    """For each method, runs x supported sizes x k. A run is a repeat with one random matrix."""
    scores = {}
    for method in study.sizes:
        own = [outcome[method] for outcome in outcomes]
        runs = [_run_scores(study, *pair) for pair in zip(study.repeats, own, strict=True)]
        scores[method] = np.concatenate(runs)[:, supported(own)]
    return scores


def supported(outcomes: list[Outcome]) -> Array:
    return np.all([outcome.supported for outcome in outcomes], axis=0)


def _run_scores(study: Study, repeat: Repeat, outcome: Outcome) -> Array:
    n_runs, n_samples, *cells = outcome.predicted.shape
    if study.scoring == "roc_auc":
        total, n_folds = _auc_sums(study, repeat, outcome.votes, np.ones((n_samples, 1)))
        # A repeat without a fold that tests two classes has no score.
        return (total / np.maximum(n_folds, 1)).reshape(n_runs, *cells)[: n_runs * n_folds.any()]
    tested = np.concatenate([test for _, test in repeat])
    strata = [rows for rows in _strata(study, tested) if len(rows)]
    shares = [
        [(run[rows] == study.codes[rows, None, None]).mean(axis=0) for rows in strata]
        for run in outcome.predicted
    ]
    return np.mean(shares, axis=1)


def _strata(study: Study, rows: Array) -> list[Array]:
    """The sets of rows whose accuracies are averaged."""
    if study.scoring == "accuracy":
        return [rows]
    return [rows[study.codes[rows] == code] for code in range(len(study.classes))]


def _auc_sums(study: Study, repeat: Repeat, votes: Array, weights: Array) -> tuple[Array, Array]:
    """The sum over folds of each run's and cell's AUC, and how many folds had one."""
    n_cells = votes[:, 0, ..., 0].size
    total, n_folds = np.zeros((n_cells, weights.shape[1])), np.zeros(weights.shape[1])
    for _, test in repeat if n_cells else []:
        own = votes[:, test].swapaxes(0, 1).reshape(len(test), n_cells, -1)
        areas = weighted_auc(own, study.codes[test], weights[test])
        scored = ~np.isnan(areas[0])
        np.add(total, areas, out=total, where=scored)
        n_folds += scored
    return total, n_folds


def weighted_scorer(study: Study, outcomes: list[Outcome]) -> Callable[[Array], Array]:
    """From weights (samples x weightings) to one method's scores (strata x cells x weightings).

    A score is the mean over strata. A stratum without weight gives NaN.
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
        hits += run[:, sizes] == study.codes[:, None, None]
    hits, trials = hits.reshape(len(hits), -1), np.sum([run[:, 0, 0] >= 0 for run in runs], axis=0)

    strata = _strata(study, np.arange(len(hits)))

    def shares(weights: Array) -> Array:
        n_weightings = weights.shape[1]
        right, counts = (np.zeros((len(strata), n, n_weightings)) for n in (hits.shape[1], 1))
        step = CACHED_CELLS // min(max(hits.shape[1], n_weightings), 256)
        for number, stratum in enumerate(strata):
            for rows in np.split(stratum, range(step, len(stratum), step)):
                own = weights[rows].astype(float)
                right[number] += hits[rows].astype(float).T @ own
                counts[number] += trials[rows] @ own
        return right / np.where(counts, counts, np.nan)

    return shares
