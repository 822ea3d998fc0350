"""How well a model does on new samples whose labels are known."""

from typing import Any

import numpy as np
import pandas as pd

from fastdr._comparison.model import Model, Votes
from fastdr._comparison.performance import class_rates, score, with_interval
from fastdr._comparison.scale_check import MOST_FEATURES, spaced
from fastdr._comparison.scoring import SCORINGS
from fastdr._files.names import listing
from fastdr._files.new_samples import positions_among
from fastdr._linalg.moments import column_moments, reciprocals
from fastdr._machine.memory import Array
from fastdr._neighbors.search import nearest

# How far a sample may lie from a training case and still be that case, in standard deviations per
# feature: by rounding in a file, or by being processed again if it also bears the case's name.
_ROUNDED, _REPROCESSED = 0.005, 0.25
# Equal values prove a copy if all the training cases together would match so well by chance less
# often than this.
_COINCIDENCE = 1e-4
_CASES_LOOKED_AT = 1000


def validate(model: Model, values: Array, votes: Votes, y: pd.Series) -> dict[str, Any]:
    """The figures of the labelled samples that the model has not seen, and notes on the others."""
    numbers, words = pd.factorize(y)
    codes = np.array([*positions_among(words, model.classes), -1])[numbers]
    names, is_labelled = y.index.to_numpy(), numbers >= 0
    is_seen, is_namesake = _training_cases(model, values, y.index)
    is_unknown = is_labelled & ~is_seen & (codes < 0)
    unknown = listing(list(y[is_unknown].unique()))
    reasons = {
        "were in the training data": is_labelled & is_seen,
        "have no label": ~is_labelled,
        f"have a label that the model does not know ({unknown})": is_unknown,
        "got no prediction": ~is_seen & (codes >= 0) & (votes.codes < 0),
    }
    notes = [
        f"Not counted, as they {reason}: {listing(names[rows].tolist())}."
        for reason, rows in reasons.items()
        if rows.any()
    ]
    counted = ~np.any(list(reasons.values()), axis=0)
    if len(namesakes := names[counted & is_namesake].tolist()):
        notes.append(
            f"Counted, as their values are new, although training samples have the same names: "
            f"{listing(namesakes)}. Remove them if they come from the same subjects."
        )
    figures = _figures(model, codes[counted], votes.codes[counted], votes.shares[counted])
    return figures | {"in_training": names[is_seen].tolist(), "notes": notes}


def _figures(model: Model, codes: Array, predicted: Array, shares: Array) -> dict[str, Any]:
    scoring, n_classes = model.about["settings"]["scoring"], len(model.classes)
    confusion = np.bincount(codes * n_classes + predicted, minlength=n_classes**2)
    confusion = confusion.reshape(n_classes, -1)
    sizes = [size for size in confusion.sum(axis=1) if size]
    overall = with_interval(np.nan, 0)
    if sizes:
        # Scores that weigh classes equally are only as sure as the small classes allow.
        n = len(codes) if scoring == "accuracy" else len(sizes) ** 2 / np.sum(1 / np.array(sizes))
        overall = with_interval(score(scoring, codes, predicted, shares), n)
    rates = class_rates(confusion, codes, np.arange(len(codes)))
    return overall | {
        "scoring": scoring,
        "n_samples": len(codes),
        "classes": model.classes.tolist(),
        "confusion": confusion.tolist(),
        "recall": [one["score"] for one in rates["sensitivity"]],
        **rates,
    }


def verdict(validation: dict[str, Any]) -> str:
    """The validation's score in a sentence, from its plain values."""
    if validation["score"] is None:
        cause = "only one class occurs" if validation["n_samples"] else "no sample can be counted"
        return f"There is no validation, as {cause}."
    return (
        "Validation on {n_samples:,} new samples: {name} {score:.3f} "
        "(95% interval {low:.3f} to {high:.3f})."
    ).format(name=SCORINGS[validation["scoring"]], **validation)


def _training_cases(model: Model, values: Array, names: pd.Index) -> tuple[Array, Array]:
    """The samples that are training cases under any name, and those that bear a case's name."""
    cases = pd.Index(model.case_names).astype(str)
    namesakes = pd.Series(np.arange(len(cases)), cases)[~cases.duplicated()]
    namesake = namesakes.reindex(names.astype(str), fill_value=-1).to_numpy()
    is_named = (namesake >= 0) & (not isinstance(names, pd.RangeIndex))
    varies = np.fmax.reduce(model.values) > np.fmin.reduce(model.values)
    columns = spaced(np.flatnonzero(varies & ~np.isnan(values).all(axis=0)), MOST_FEATURES)
    if not len(columns):
        return np.zeros(len(values), bool), is_named
    known, new = (table.take(columns, axis=1) for table in (model.values, values))
    low = np.fmin.reduce(known)
    known, new = (np.nan_to_num(table - low) for table in (known, new))
    weights = reciprocals(column_moments(known)[1]) / np.sqrt(len(columns))
    known, new = known * weights, (new * weights).clip(-1e6, 1e6)
    distances = np.where(namesake < 0, np.inf, np.linalg.norm(new - known[namesake], axis=1))
    if _log_chance_of_equality(known) + np.log(len(known) * len(new)) > np.log(_COINCIDENCE):
        return distances < _ROUNDED, is_named
    is_copy = nearest(known, new, 1)[0][:, 0] < _ROUNDED
    return is_copy | (is_named & (distances < _REPROCESSED)), is_named


def _log_chance_of_equality(known: Array) -> float:
    """That two samples agree in every feature, were the features independent."""
    rows, total = spaced(known, _CASES_LOOKED_AT), 0.0
    for column in rows.T:
        counts = np.unique(column, return_counts=True)[1]
        chance = float(np.vdot(counts, counts - 1)) / len(rows) / (len(rows) - 1)
        total += np.log(max(_ROUNDED, chance))
    return total
