"""The answers of `fastdr compare` and `fastdr predict`, for a terminal."""

from typing import Any

from fastdr._report.columns import columns
from fastdr._report.paragraph import annotation_notes, feature_notes, yardstick_note
from fastdr._report.predictions import NEAREST_SHOWN, Predictions
from fastdr._report.summary import Report, Summary
from fastdr._report.validation import verdict

# What fits a screen; the report and the JSON have the rest.
_MOST_CLASSES, _MOST_ROWS, _MOST_WARNINGS = 10, 5, 3
_LONGEST_DESCRIPTION = 40


def answer(report: Report, saved: bool) -> list[str]:
    summary, predictions = report.summary, report.predictions
    yardstick = yardstick_note(summary) or (
        "For reference, logistic regression on the same folds scores "
        f"{summary['yardstick']['score']:.3f}."
    )
    sections = [
        [*str(report.result).splitlines(), yardstick],
        _annotations(summary),
        ["The winner's held-out predictions (as optimistic as its score):", *_confusion(summary)],
        _features(summary),
    ]
    lines = [line for section in sections if section for line in ("", *section)]
    return lines + (new_samples(predictions, saved) if predictions else [])


def new_samples(predictions: Predictions, saved: bool) -> list[str]:
    """Without a file to hold them, all the predictions are listed. Their score comes last."""
    rows = [
        (
            row["sample"],
            "-" if row["note"] else row["prediction"],
            ", ".join(f"{name} {share:.0%}" for name, share in row["shares"].items() if share),
            row["note"] or ", ".join(map(_case, row["neighbors"][:NEAREST_SHOWN])),
        )
        for row in predictions.records(_MOST_ROWS if saved else None)
    ]
    heading = ("sample", "prediction", "class shares", "nearest training cases")
    lines = ["", "New samples:", *columns([heading, *rows], "<<<<")]
    lines += _more(len(predictions.samples) - len(rows), "in predictions.csv")
    if validation := predictions.validation:
        matrix = _confusion(validation) if validation["n_samples"] else []
        lines += ["", verdict(validation), *matrix, *validation["notes"]]
    return lines


def _case(neighbor: dict[str, Any]) -> str:
    return "{case} ({label})".format(**neighbor)


def _more(count: int, where: str = "in the report") -> list[str]:
    return [f"  and {count:,} more {where}"] * (count > 0)


def _annotations(summary: Summary) -> list[str]:
    warned = [one for one in summary["annotations"] if one["warning"]]
    lines = [
        line for one in warned[:_MOST_WARNINGS] for line in (one["warning"], f"  {one['test']}")
    ]
    return lines + _more(len(warned) - _MOST_WARNINGS) + annotation_notes(summary)


def _confusion(figures: Summary) -> list[str]:
    """A row for each true class, and a column for each predicted one if they are few."""
    classes = figures["classes"]
    shown = len(classes) if len(classes) <= _MOST_CLASSES else 0
    parts = (figures[key] for key in ("classes", "confusion", "sensitivity", "specificity"))
    rows = [
        [name, *(f"{n:,.1f}".removesuffix(".0") for n in counts[:shown]), *map(_rate, rates)]
        for name, counts, *rates in zip(*parts, strict=True)
    ]
    heading = ["true class", *(f"as {name}" for name in classes[:shown])]
    table = columns([[*heading, "recall (sensitivity)", "specificity"], *rows[:_MOST_CLASSES]])
    return table + _more(len(rows) - _MOST_CLASSES, "classes")


def _rate(rate: dict[str, Any]) -> str:
    return "n/a" if rate["score"] is None else "{score:.3f} ({low:.2f}-{high:.2f})".format(**rate)


def _features(summary: Summary) -> list[str]:
    leaders = summary["leading_features"]
    rows = [
        (
            row["feature"],
            f"{row['importance']:#.3g}",
            f"{row['fold_share']:.0%}",
            row["highest_in"],
            row["description"][:_LONGEST_DESCRIPTION],
        )
        for row in leaders["table"][:_MOST_ROWS]
    ]
    folds = f"folds where in top {len(leaders['table']):,}"
    table = columns([("feature", leaders["measure"], folds, "highest in", ""), *rows], "<>><<")
    return ["Leading features:", *table, *feature_notes(summary)]
