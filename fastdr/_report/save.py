"""The files of a comparison and of predictions, and saving them into a folder."""

import json
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from fastdr._comparison.model import Model
from fastdr._comparison.model_file import MODEL_FILE, as_bytes
from fastdr._comparison.refit import refit
from fastdr._comparison.result import Findings
from fastdr._report.folder import CHECKSUMS, Destination
from fastdr._report.plain import as_csv
from fastdr._report.predictions import Predictions
from fastdr._report.summary import Report, Summary

SUMMARY = "summary.json"
TABLE_FILES = ("scores.csv", "features.csv", "held_out.csv", "performance.csv", "roc.csv")
RESULT_FILES = (SUMMARY, "report.html", MODEL_FILE, *TABLE_FILES)
PREDICTION_FILES = ("predictions.csv", "neighbors.csv")
VALIDATION_FILE = "validation.json"


def save(result: Findings, folder: str | os.PathLike[str]) -> None:
    """Replace the folder's earlier results, if any, with these."""
    place = destination(Path(folder).expanduser())
    check_for_report(place, predicting=False)
    for note in save_report(place, Report(result), refit(result)[1]):
        warnings.warn(note, stacklevel=3)


def destination(folder: Path, inputs: Sequence[Path] = ()) -> Destination:
    """Release 0.1.0 kept no checksums, but listed its files in the summary."""
    try:
        earlier = json.loads((folder / SUMMARY).read_bytes())
        is_ours = "fastdr" in earlier["versions"] and CHECKSUMS not in earlier["files"]
        listed = [name for name in RESULT_FILES + PREDICTION_FILES if name in earlier["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        return Destination(folder, inputs)
    return Destination(folder, inputs, unverified=listed if is_ours else ())


def check_for_report(place: Destination, predicting: bool) -> None:
    """Raise whatever can be known to stop `save_report`."""
    if absent := [name for name in ("matplotlib", "jinja2") if find_spec(name) is None]:
        raise ImportError(
            f"The report needs {' and '.join(absent)}: install fastdr with its 'plot' extra."
        )
    place.check(RESULT_FILES + PREDICTION_FILES * predicting)


def save_report(place: Destination, report: Report, model: Model) -> list[str]:
    """Returns notes on the files that were spared."""
    from fastdr._report.page import page

    summary, predictions = report.full_summary, report.predictions
    tables = [
        pd.DataFrame(summary["scores"]),
        report.features,
        report.held_out.table,
        _performance(summary),
        _roc(summary),
    ]
    texts = {
        "report.html": page(report),
        **dict(zip(TABLE_FILES, map(as_csv, tables), strict=True)),
    }
    texts |= _prediction_tables(predictions) if predictions else {}
    names = [SUMMARY, MODEL_FILE, *texts, CHECKSUMS]
    files = _encoded({SUMMARY: _as_json(summary | {"files": names}), **texts})
    about = {key: summary["data"][key] for key in ("label", "left_out")}
    files[MODEL_FILE] = as_bytes(replace(model, about=model.about | about))
    return place.write(files, stale=(*PREDICTION_FILES, VALIDATION_FILE))


def save_predictions(place: Destination, predictions: Predictions) -> list[str]:
    """Any comparison in the folder stays. Returns notes on the files that were spared."""
    texts = _prediction_tables(predictions)
    if predictions.validation:
        texts[VALIDATION_FILE] = _as_json(predictions.validation)
    return place.write(_encoded(texts), stale=[VALIDATION_FILE])


def _prediction_tables(predictions: Predictions) -> dict[str, str]:
    tables = predictions.samples, predictions.neighbors
    return dict(zip(PREDICTION_FILES, map(as_csv, tables), strict=True))


def _as_json(value: Any) -> str:
    return json.dumps(value, indent=2) + "\n"


def _encoded(texts: dict[str, str]) -> dict[str, bytes]:
    return {name: text.encode(errors="replace") for name, text in texts.items()}


def _performance(summary: Summary) -> pd.DataFrame:
    """A row per figure, which says whether picking the winner has flattered it."""
    rows = [("estimate", "", summary["estimate"], "corrected")]
    if summary["p_value"] is not None:
        rows.append(("p_value", "", {"score": summary["p_value"]}, "corrected"))
    rows += [
        ("winner", "", summary["best"], "optimistic"),
        ("logistic regression", "", summary["yardstick"], "needs no correction"),
    ]
    sources = [("", summary, "optimistic")]
    if validation := summary.get("validation"):
        rows.append(("validation", "", validation, "needs no correction"))
        sources.append(("validation ", validation, "needs no correction"))
    for prefix, source, status in sources:
        for figure in ("sensitivity", "specificity"):
            by_class = zip(summary["classes"], source[figure], strict=True)
            rows += [(prefix + figure, name, one, status) for name, one in by_class]
    curves = zip(summary["classes"], summary["roc"], strict=True)
    rows += [("auc", name, {"score": one["auc"]}, "optimistic") for name, one in curves if one]
    return pd.DataFrame(
        [
            (figure, name, one["score"], one.get("low"), one.get("high"), status)
            for figure, name, one, status in rows
        ],
        columns=["figure", "class", "value", "low", "high", "picking_the_winner"],
    )


def _roc(summary: Summary) -> pd.DataFrame:
    columns = ["threshold", "false_positive_rate", "true_positive_rate"]
    rows = [
        (name, *point)
        for name, curve in zip(summary["classes"], summary["roc"], strict=True)
        if curve
        for point in zip(*map(curve.get, columns), strict=True)
    ]
    return pd.DataFrame(rows, columns=["class", *columns])
