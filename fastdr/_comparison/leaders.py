"""The features that matter most to a configuration, and how steadily they do so across folds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastdr._comparison.features import Fold, Shared, linear_axes
from fastdr._comparison.scoring import DECIMALS
from fastdr._comparison.study import Study, parts
from fastdr._gain.scores import ranking
from fastdr._input.columns import binarised_names
from fastdr._linalg.products import Centred
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._pls.simpls import class_responses, simpls
from fastdr._steps.encoding import sources

# How many lead where the method selects none: a readable list, and at most half of the features.
N_LEADERS = 20


class LeadingFeatures(NamedTuple):
    """See `Comparison.leading_features`."""

    table: pd.DataFrame
    measure: str
    n_tied: int
    used: bool


def leading_features(study: Study, names: Array, method: str, size: int) -> LeadingFeatures:
    return ranked_features(study, names, method, size)[0]


def ranked_features(
    study: Study, names: Array, method: str, size: int
) -> tuple[LeadingFeatures, pd.DataFrame]:
    """The leaders, and the same table for all that the configuration uses, by original column."""
    ranked = [part for part in parts(method) if part not in ("raw", "rp")]
    part = ranked[0] if ranked else "ig"
    count = size if ranked and part == "ig" else min(N_LEADERS, -(-study.width // 2))
    shared = Shared(replace(study, sizes={}))
    trains = [train for repeat in study.repeats for train, _ in repeat]

    def leaders(train: Array) -> Array:
        fold = Fold(shared, study.in_order(train), train[:0])
        return _overall_columns(fold)[_importance(fold, part, size)[1][:count]]

    with blas_threads(1):
        rows = study.in_order(np.arange(len(study.codes)))
        whole = Fold(shared, rows, rows[:0])
        importance, order = _importance(whole, part, size)
        led = np.concatenate(shared.map(leaders, trains))
        members = whole.codes == np.arange(len(study.classes))[:, None]
        means = members / members.sum(axis=1, keepdims=True) @ whole.table
    importance, columns = importance[order], _overall_columns(whole)[order]
    table = pd.DataFrame(
        {
            "feature": binarised_names(names, study.levels)[columns],
            "importance": importance,
            "fold_share": np.bincount(led, minlength=study.width)[columns] / len(trains),
            "highest_in": study.classes[means.argmax(axis=0)[order]],
        },
        sources(len(names), study.levels)[columns],
    )
    tied = importance.round(DECIMALS) == importance[count - 1].round(DECIMALS)
    measure = {"ig": "gain", "pls": "VIP"}.get(part, "loading")
    leading = table.iloc[:count].reset_index(drop=True)
    n_tied = int(tied.sum() * tied[count:].any())
    used = table.iloc[:count] if method == "ig" else table
    return LeadingFeatures(leading, measure, n_tied, bool(ranked)), used


def _importance(fold: Fold, part: str, size: int) -> tuple[Array, Array]:
    """Each column's importance, and the columns in its order."""
    if part == "ig":
        scores = fold.gains()
        return scores.gains, ranking(scores)
    if part == "pls":
        responses = class_responses(fold.codes, len(fold.shared.study.classes))
        importance = simpls(fold.table, responses, size).vip()
    else:
        # The feature's share in the components: its loadings, weighed by what each one carries.
        mean, axes = linear_axes(part, fold.table, fold.codes, size)
        if part == "pca":
            spreads = Centred(fold.table, mean).times(axes.T).std(axis=0)
            axes = axes * (spreads / np.linalg.norm(spreads))[:, None]
        else:
            axes = axes * fold.table.std(axis=0)
        importance = np.linalg.norm(axes, axis=0)
    return importance, np.argsort(-importance, kind="stable")


def _overall_columns(fold: Fold) -> Array:
    """Where the fold's columns are among those of the whole table, which may have more levels."""
    study = fold.shared.study
    overall = sources(study.values.shape[1], study.levels)
    own = sources(study.values.shape[1], fold.levels)
    columns = overall.searchsorted(own)
    for column, seen in fold.levels.items():
        columns[own.searchsorted(column) :][: len(seen)] += seen.astype(np.intp)
    return columns
