"""A comparison as plain values: what summary.json holds, and what the report and command show."""

import platform
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from typing import Any

import pandas as pd

import fastdr
from fastdr._comparison.leaders import ranked_features
from fastdr._comparison.result import Findings
from fastdr._comparison.samples import GIVEN
from fastdr._comparison.yardstick import yardstick
from fastdr._files.result import Table
from fastdr._report.annotations import against_label
from fastdr._report.held_out import HeldOut
from fastdr._report.paragraph import methods_paragraph
from fastdr._report.plain import plain
from fastdr._report.predictions import Predictions

Summary = dict[str, Any]

# Raise this when a key goes or changes its meaning, but not when one is added.
FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas")


class Report:
    """A comparison with all that a paper needs of it.

    `table` is what was read, and `lines` its account if that has been made already.
    """

    def __init__(
        self,
        result: Findings,
        table: Table | None = None,
        lines: Sequence[str] = (),
        warnings: Sequence[str] = (),
        predictions: Predictions | None = None,
    ) -> None:
        if table is None:
            table = Table(result.X, pd.Series(result.y, name="y"), source="X")
        self.result, self.predictions, self.held_out = result, predictions, HeldOut(result)
        names, best = result._columns().to_numpy(), result.best
        leaders, used = ranked_features(result._study, names, best["method"], best["n_components"])
        descriptions = [table.descriptions.get(name, "") for name in names[used.index]]
        self.features = used.assign(description=descriptions)
        leading = self.features.iloc[: len(leaders.table)].to_dict("records")
        settings = result.settings
        summary = {
            "format_version": FORMAT_VERSION,
            "estimate": result.estimate._asdict(),
            "caveat": result.caveat,
            "warnings": list(warnings),
            "p_value": result.p_value,
            "corrected_for_picking_the_winner": ["estimate", "p_value"],
            **({"validation": one} if predictions and (one := predictions.validation) else {}),
            "majority_share": result.majority_share,
            "chance": result.chance,
            "raw_score": result.raw_score,
            "yardstick": {"method": "logistic regression", **yardstick(result._study)},
            "best": best.to_dict(),
            "n_tied": result.n_tied,
            "ranking": result.ranking.to_dict("records"),
            "classes": result.classes.tolist(),
            "confusion": result.confusion.to_numpy().tolist(),
            "recall": result.recall.tolist(),
            **self.held_out.rates(),
            "leading_features": leaders._asdict() | {"table": leading},
            "annotations": against_label(table, result.classes, result.y),
            "data": _data(
                result, table, list(lines) or describe(table, settings["log"]) + result.notes
            ),
            "settings": settings,
            "seed": settings["random_state"],
            "versions": {"fastdr": fastdr.__version__, "python": platform.python_version()}
            | {name: version(name) for name in _LIBRARIES},
            "scores": result._configurations.to_dict("records"),
        }
        self.summary: Summary = plain(summary | {"methods_paragraph": methods_paragraph(summary)})

    @cached_property
    def full_summary(self) -> Summary:
        """With what a terminal does not show, and so need not wait for."""
        curves = [self.held_out.roc(code) for code in range(len(self.result.classes))]
        samples = self.held_out.table.to_dict("records")
        return self.summary | plain({"roc": curves, "held_out": samples})


def _data(result: Findings, table: Table, lines: list[str]) -> dict[str, Any]:
    given = GIVEN if table.groups is None else repr(table.groups.name)
    return {
        "source": table.source,
        "label": getattr(table.y, "name", None),
        "n_samples": len(table.X),
        "n_features": len(result._columns()),
        "n_categorical": len(result._study.levels),
        "class_counts": result.class_counts.tolist(),
        "n_missing": result.n_missing,
        "n_unlabelled": len(table.unlabelled),
        "left_out": table.left_out | result.left_out,
        "grouped_by": [given if reason == GIVEN else reason for reason in result.grouped_by],
        "description": lines,
    }


def describe(table: Table, log: bool) -> list[str]:
    hint = "The values are non-negative and skewed: try --log (in Python, log=True)."
    return table.describe() + [hint] * (not log and table.skewed)
