"""The label set against the samples' other annotations, so that a confounder shows."""

from typing import Any

import numpy as np
import pandas as pd

from fastdr._files.result import Table
from fastdr._machine.memory import Array

# An annotation goes with the label if the link is of medium strength, as Cohen grades it,
_LEAST_STRENGTH = 0.3
# and unlikely to be luck.
_SIGNIFICANCE = 0.05


def against_label(table: Table, classes: Array, y: Array) -> list[dict[str, Any]]:
    """For each annotation its counts (classes x levels) and Cramér's V, the strongest first."""
    if not len(table.annotations.columns):
        return []
    codes = pd.Index(classes).get_indexer(y)
    found = []
    for name, column in table.annotations.items():
        numbers, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
        if len(levels) > 1:
            pairs = np.bincount(codes * len(levels) + numbers, minlength=len(classes) * len(levels))
            names = ["(missing)" if pd.isna(level) else level for level in levels]
            counts = pairs.reshape(len(classes), -1)
            found.append(_described(name, names, classes, counts, name in table.X.columns))
    return sorted(found, key=lambda one: -one["cramers_v"])


def _described(
    name: str, levels: list[str], classes: Array, counts: Array, is_feature: bool
) -> dict[str, Any]:
    from scipy.special import chdtrc

    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    chi_square, freedoms = np.sum((counts - expected) ** 2 / expected), np.subtract(counts.shape, 1)
    strength = float(np.sqrt(chi_square / counts.sum() / freedoms.min()))
    # However few the samples, an annotation that settles the label cannot be told from it.
    settles = bool((np.count_nonzero(counts, axis=0) == 1).all())
    linked = strength >= _LEAST_STRENGTH and chdtrc(freedoms.prod(), chi_square) < _SIGNIFICANCE
    warning = None
    if settles:
        warning = (
            f"Possible confounder: {name!r} settles the label" + ", and is a feature" * is_feature
        )
    elif linked and not is_feature:  # A feature is meant to go with the label.
        warning = (
            f"Possible confounder: {name!r} goes with the label{_pure(classes, levels, counts)}"
        )
    return {
        "name": name,
        "levels": levels,
        "counts": counts.tolist(),
        "cramers_v": strength,
        "is_feature": is_feature,
        "is_linked": settles or bool(linked),
        "warning": warning and f"{warning}.",
    }


def _pure(classes: Array, levels: list[str], counts: Array) -> str:
    """The first class, if any, whose samples all have one level."""
    for name, row in zip(classes, counts, strict=True):
        if row.max() == row.sum() > 1:
            return f" (every {str(name)!r} sample is {levels[row.argmax()]!r})"
    return ""
