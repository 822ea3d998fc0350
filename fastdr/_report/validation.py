"""How well a model does on new samples whose labels are known."""

from typing import Any

import numpy as np
import pandas as pd

from fastdr._comparison.copies import find_copies
from fastdr._comparison.model import Model, Votes
from fastdr._comparison.performance import class_rates, score, with_interval
from fastdr._comparison.scale_check import MOST_FEATURES, spaced
from fastdr._comparison.scoring import SCORINGS
from fastdr._files.names import listing
from fastdr._files.new_samples import positions_among
from fastdr._input.groups import joined_groups
from fastdr._machine.memory import Array
from fastdr._steps.order import row_ranks

# A sample with a training case's name is that case if its features typically differ by less than
# this share of their ranges, as after rounding or being processed again.
_SAME_VALUES = 0.02
# Two cohorts may use the same names, such as 1, 2, 3. Equal values of a few coarse features are
# then a coincidence, unless they are equal for this share of the shared names.
_MOST_NAMESAKES = 0.9


def validate(
    model: Model, values: Array, votes: Votes, y: pd.Series, groups: pd.Series | None
) -> dict[str, Any]:
    """The figures of the labelled samples that the model has not seen, and notes on the others."""
    numbers, words = pd.factorize(y)
    codes = np.array([*positions_among(words, model.classes), -1])[numbers]
    names, is_labelled = y.index.to_numpy(), numbers >= 0
    varies = np.fmax.reduce(model.values) > np.fmin.reduce(model.values)
    columns = spaced(np.flatnonzero(varies & ~np.isnan(values).all(axis=0)), MOST_FEATURES)
    known, new = (table.take(columns, axis=1) for table in (model.values, values))
    units, is_copy = _copies(known, model.codes, new, votes.codes)
    is_namesake, is_same = _namesakes(known, model.case_names, new, y.index)
    is_seen = is_copy | is_same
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
    absent = np.delete(model.classes, codes[codes >= 0]).tolist()
    if is_unknown.any() and absent:
        notes.append(f"No sample is labelled {listing(absent)}. Spell the classes as in training.")
        # A single class would score well with a model that always gives that answer.
        counted &= len(model.classes) - len(absent) > 1
    if len(namesakes := names[counted & is_namesake].tolist()):
        notes.append(
            f"Counted, as their values are new, although training samples have the same names: "
            f"{listing(namesakes)}. Remove them if they come from the same subjects."
        )
    units = (units if groups is None else joined_groups([units, groups]))[counted]
    if (n_units := len(np.unique(units))) < len(units):
        notes.append(
            f"The intervals rest on {n_units:,} groups, since copies of a sample, and samples that "
            "share an identifier, count as one."
        )
    return _figures(model, codes[counted], votes.codes[counted], votes.shares[counted], units) | {
        "n_not_counted": np.count_nonzero(~counted),
        "in_training": names[is_seen].tolist(),
        "notes": notes,
    }


def _figures(
    model: Model, codes: Array, predicted: Array, shares: Array, units: Array
) -> dict[str, Any]:
    scoring, n_classes = model.about["settings"]["scoring"], len(model.classes)
    confusion = np.bincount(codes * n_classes + predicted, minlength=n_classes**2)
    confusion = confusion.reshape(n_classes, -1)
    overall = with_interval(np.nan, 0)
    if len(codes):
        sizes = np.array([len(np.unique(units[codes == code])) for code in np.unique(codes)])
        # Scores that weigh classes equally are only as sure as the small classes allow.
        n = len(np.unique(units)) if scoring == "accuracy" else len(sizes) ** 2 / np.sum(1 / sizes)
        overall = with_interval(score(scoring, codes, predicted, shares), n)
    rates = class_rates(confusion, codes, units)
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
        "Validation on {samples}: {name} {score:.3f} (95% interval {low:.3f} to {high:.3f})."
    ).format(
        samples=samples_counted(validation), name=SCORINGS[validation["scoring"]], **validation
    )


def samples_counted(validation: dict[str, Any]) -> str:
    counted, others = validation["n_samples"], validation["n_not_counted"]
    part = f"{counted:,} of " if others else ""
    return f"{part}{counted + others:,} new sample{'s' * (counted + others > 1)}"


def _copies(known: Array, codes: Array, new: Array, predicted: Array) -> tuple[Array, Array]:
    """By the comparison's rule: a number that copies share, and which are of a training case."""
    units, rows = len(known) + np.arange(len(new)), np.flatnonzero(predicted >= 0)
    if known.shape[1] and len(rows):
        both = np.vstack([known, new[rows]])
        if found := find_copies(both, row_ranks(both), np.append(codes, predicted[rows])):
            joined = joined_groups(found)
            first_rows = np.unique(joined, return_index=True)[1][joined[len(known) :]]
            units[rows] = np.append(np.arange(len(known)), units[rows])[first_rows]
    return units, units < len(known)


def _namesakes(known: Array, cases: Array, new: Array, names: pd.Index) -> tuple[Array, Array]:
    """The samples that bear a training case's name, and those that have its values too."""
    row_of = {str(name): row for row, name in enumerate(cases.tolist())}
    rows = np.array([row_of.get(str(name), -1) for name in names])
    is_named, is_same = rows >= 0, np.zeros(len(rows), bool)
    gaps = abs(new[is_named] - known[rows[is_named]]) / (
        np.fmax.reduce(known) - np.fmin.reduce(known)
    )
    n_compared = np.count_nonzero(~np.isnan(gaps), axis=1)
    is_same[is_named] = np.nansum(gaps, axis=1) < _SAME_VALUES * n_compared
    is_same &= is_same.sum() >= _MOST_NAMESAKES * is_named.sum()
    return is_named & (not isinstance(names, pd.RangeIndex)), is_same
