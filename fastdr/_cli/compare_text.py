"""The answer of `fastdr compare`, for a terminal."""

from fastdr._comparison.result import Comparison
from fastdr._report.columns import columns
from fastdr._report.paragraph import annotation_notes, feature_notes
from fastdr._report.predictions import NEAREST_SHOWN, Predictions
from fastdr._report.summary import Summary

# What fits a screen; the report and the JSON have the rest.
_MOST_ROWS = 10


def answer(
    result: Comparison, summary: Summary, predictions: Predictions | None, saved: bool
) -> list[str]:
    sections = [
        str(result).splitlines(),
        _annotations(summary),
        _mistakes(summary),
        _features(summary),
        _predictions(predictions, _MOST_ROWS if saved else None) if predictions else [],
    ]
    return [line for section in sections if section for line in ("", *section)]


def _annotations(summary: Summary) -> list[str]:
    lines = []
    for annotation in summary["annotations"]:
        if annotation["warning"]:
            by_level = zip(annotation["levels"], *annotation["counts"], strict=True)
            heading = (annotation["name"], *summary["classes"])
            lines += [annotation["warning"], *columns([heading, *by_level])]
    return lines + annotation_notes(summary)


def _mistakes(summary: Summary) -> list[str]:
    classes = summary["classes"]
    shown = len(classes) if len(classes) <= _MOST_ROWS else 0
    rows = [
        [name, *(f"{count:,.1f}".removesuffix(".0") for count in counts[:shown]), f"{recall:.3f}"]
        for name, counts, recall in zip(
            classes, summary["confusion"], summary["recall"], strict=True
        )
    ]
    title = "The winner's held-out predictions for each true class (as optimistic as its score):"
    return [title, *columns([["", *classes[:shown], "recall"], *rows])]


def _features(summary: Summary) -> list[str]:
    leaders = summary["leading_features"]
    rows = [
        (row["feature"], f"{row['importance']:#.3g}", f"{row['fold_share']:.0%}")
        for row in leaders["table"][:_MOST_ROWS]
    ]
    heading = ("feature", leaders["measure"], f"folds where in top {len(leaders['table']):,}")
    return ["Leading features:", *columns([heading, *rows]), *feature_notes(summary)]


def _predictions(predictions: Predictions, most: int | None) -> list[str]:
    rows = [
        (
            row["sample"],
            row["prediction"],
            ", ".join(f"{name} {share:.0%}" for name, share in row["shares"].items() if share),
            ", ".join("{case} ({label})".format(**one) for one in row["neighbors"][:NEAREST_SHOWN]),
        )
        for row in predictions.records(most)
    ]
    heading = ("sample", "prediction", "class shares", "nearest training cases")
    rest = len(predictions.samples) - len(rows)
    more = [f"  and {rest:,} more in predictions.csv"] * bool(rest)
    return ["New samples:", *columns([heading, *rows], "<<<<"), *more]
