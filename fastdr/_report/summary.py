"""A comparison as plain values: what summary.json holds, and what the report and command show."""

import math
import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

import fastdr
from fastdr._comparison.result import Comparison
from fastdr._files.result import Table
from fastdr._report.annotations import against_label
from fastdr._report.paragraph import methods_paragraph

Summary = dict[str, Any]

# Raise this when a key goes or changes its meaning, but not when one is added.
FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas")


def summarise(
    result: Comparison,
    table: Table | None = None,
    lines: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> Summary:
    """`table` is what was read, and `lines` its account if that has been made already."""
    if table is None:
        groups = None if result.groups is None else pd.Series(result.groups, name="groups")
        table = Table(result.X, pd.Series(result.y, name="y"), groups, source="X")
    settings, leaders = result.settings, result.leading_features
    summary = {
        "format_version": FORMAT_VERSION,
        "estimate": result.estimate._asdict(),
        "caveat": result.caveat,
        "warnings": list(warnings),
        "p_value": result.p_value,
        "majority_share": result.majority_share,
        "chance": result.chance,
        "raw_score": result.raw_score,
        "best": result.best.to_dict(),
        "n_tied": result.n_tied,
        "ranking": result.ranking.to_dict("records"),
        "classes": result.classes.tolist(),
        "confusion": result.confusion.to_numpy().tolist(),
        "recall": result.recall.tolist(),
        "leading_features": leaders._asdict() | {"table": leaders.table.to_dict("records")},
        "annotations": against_label(table, result.classes, result.y),
        "data": {
            "source": table.source,
            "label": getattr(table.y, "name", None),
            "n_samples": len(table.X),
            "n_features": table.X.shape[1],
            "n_categorical": table.X.select_dtypes(exclude=["number", "bool"]).shape[1],
            "class_counts": result.class_counts.tolist(),
            "n_missing": result.n_missing,
            "n_unlabelled": len(table.unlabelled),
            "left_out": table.left_out,
            "description": list(lines) or describe(table, settings["log"]),
        },
        "settings": settings,
        "seed": settings["random_state"],
        "versions": {"fastdr": fastdr.__version__, "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "scores": result._configurations.to_dict("records"),
    }
    return plain(summary | {"methods_paragraph": methods_paragraph(summary)})


def describe(table: Table, log: bool) -> list[str]:
    hint = "The values are non-negative and skewed: try --log (in Python, log=True)."
    return table.describe() + [hint] * (not log and table.skewed)


def plain(value: Any) -> Any:
    """What strict JSON can hold: None for NaN, and text for labels of any unusual type."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
