"""The label set against the samples' other annotations, so that a confounder shows."""

import shlex
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastdr._files.result import Table
from fastdr._machine.memory import Array

# An annotation goes with the label if the link is of medium strength, as Cohen grades it,
_LEAST_STRENGTH = 0.3
# and unlikely to be luck.
_SIGNIFICANCE = 0.05


class _Link(NamedTuple):
    strength: float  # From 0 to 1.
    chi_square: float
    freedoms: int
    # Whether the annotation alone gives every sample's class away.
    settles: bool
    detail: str


def against_label(table: Table, classes: Array, y: Array) -> list[dict[str, Any]]:
    """For each annotation its counts (classes x levels) and its link, the strongest first."""
    codes, found = pd.Index(classes).get_indexer(y), []
    for name, column in table.annotations.items():
        is_numeric = column.dtype.kind == "f"
        shown = _quarters(column) if is_numeric else column
        numbers, levels = pd.factorize(shown, sort=True, use_na_sentinel=False)
        if len(levels) > 1:
            pairs = np.bincount(codes * len(levels) + numbers, minlength=len(classes) * len(levels))
            one = {
                "name": name,
                "levels": ["(missing)" if pd.isna(level) else level for level in levels],
                "counts": pairs.reshape(len(classes), -1).tolist(),
                "is_feature": name in table.X.columns,
                "is_numeric": is_numeric,
            }
            link = _link_of_levels(one, classes)
            one["cramers_v"] = link.strength
            found.append(
                _judged(one, _link_of_ranks(column, codes, classes) if is_numeric else link)
            )
    return sorted(found, key=lambda one: -one["strength"])


def _quarters(column: pd.Series) -> pd.Categorical:
    """The values in up to four bands of about equal size, each named by its range."""
    bands = np.ceil(4 * column.rank(pct=True))
    ends = column.groupby(bands).agg(["min", "max"])
    names = [f"{low:.12g} to {high:.12g}" for low, high in ends.itertuples(index=False)]
    return pd.Categorical.from_codes(ends.index.get_indexer(bands), names)


def _link_of_levels(annotation: dict[str, Any], classes: Array) -> _Link:
    """Cramér's V, and Pearson's chi-squared test."""
    counts = np.array(annotation["counts"])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    chi_square, freedoms = np.sum((counts - expected) ** 2 / expected), np.subtract(counts.shape, 1)
    strength = float(np.sqrt(chi_square / counts.sum() / freedoms.min()))
    settles = bool((np.count_nonzero(counts, axis=0) == 1).all())
    detail = _pure(classes, annotation["levels"], counts)
    return _Link(strength, chi_square, freedoms.prod(), settles, detail)


def _link_of_ranks(column: pd.Series, codes: Array, classes: Array) -> _Link:
    """The correlation ratio of the ranks, and the Kruskal-Wallis test."""
    known = column.notna().to_numpy()
    values, codes = column[known].reset_index(drop=True), codes[known]
    ranks, by_class = values.rank(), values.groupby(codes).agg(["min", "median", "max"])
    share = ranks.groupby(codes).transform("mean").var() / (ranks.var() or np.inf)
    by_class = by_class.sort_values("median")
    is_apart = by_class["min"].to_numpy()[1:] > by_class["max"].to_numpy()[:-1]
    settles = len(by_class) == len(classes) and bool(is_apart.all())
    ends = by_class["median"].iloc[[0, -1]].items()
    detail = " and ".join(f"{median:.6g} in {str(classes[code])!r}" for code, median in ends)
    statistic, freedoms = share * (len(values) - 1), max(1, len(by_class) - 1)
    return _Link(
        np.nan_to_num(share) ** 0.5, statistic, freedoms, settles, f" (its median is {detail})"
    )


def _judged(annotation: dict[str, Any], link: _Link) -> dict[str, Any]:
    from scipy.special import chdtrc

    name, is_feature = annotation["name"], annotation["is_feature"]
    p_value = chdtrc(link.freedoms, link.chi_square)
    is_linked = bool(link.strength >= _LEAST_STRENGTH and p_value < _SIGNIFICANCE)
    finding = None
    if link.settles:  # However few the samples, such an annotation cannot be told from the label.
        finding = f"{name!r} settles the label" + ", and is a feature" * is_feature
    elif is_linked and not is_feature:  # A feature is meant to go with the label.
        finding = f"{name!r} goes with the label{link.detail}"
    return annotation | {
        "strength": link.strength,
        "p_value": p_value,
        "is_linked": link.settles or is_linked,
        "warning": finding and f"Possible confounder: {finding}.",
        "test": finding and _test(annotation),
    }


def _test(annotation: dict[str, Any]) -> str:
    """The option that would show whether the score rests on this annotation."""
    column = shlex.quote(str(annotation["name"]))
    if annotation["is_feature"]:
        return f"A run with --drop {column} would show whether the score depends on it."
    run = f"A run with --groups {column} would show whether the score holds for"
    if annotation["is_numeric"]:
        return f"{run} values that the model has not seen, once they are rounded to a few bands."
    has_enough = np.count_nonzero(np.count_nonzero(annotation["counts"], axis=1) > 1) >= 2
    need = ", but needs each class at two levels or more" * (not has_enough)
    return f"{run} a level that the model has not seen{need}."


def _pure(classes: Array, levels: list[str], counts: Array) -> str:
    """The first class, if any, whose samples all have one level."""
    for name, row in zip(classes, counts, strict=True):
        if row.max() == row.sum() > 1:
            return f" (every {str(name)!r} sample is {levels[row.argmax()]!r})"
    return ""
