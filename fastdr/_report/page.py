"""The report: one HTML file that runs no script and fetches nothing."""

import base64
import io
import warnings
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib.style

from fastdr import plots
from fastdr._comparison.scoring import SCORINGS
from fastdr._report.paragraph import annotation_notes, feature_notes, method_name, yardstick_note
from fastdr._report.predictions import NEAREST_SHOWN
from fastdr._report.summary import Report
from fastdr._report.validation import verdict
from fastdr.plots._canvas import Figure
from fastdr.plots._curves import roc_curves

# Longer tables are for the CSV and JSON files.
_MOST_PREDICTIONS = 50
_MOST_FEATURES = 20
_MOST_MISTAKES = 10
# The browser sets the text, since it has fonts for any script. A fixed salt repeats the bytes.
# Large type stays legible when a phone shrinks the figure.
_SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "fastdr", "font.size": 12}


def page(report: Report) -> str:
    result, summary, predictions = report.result, report.full_summary, report.predictions
    drawings: dict[str, Any] = {
        "methods": plots.accuracy_curves,
        "cases": plots.cases,
        "roc": lambda _: roc_curves(summary["classes"], summary["roc"]),
    }
    if len(summary["settings"]["n_neighbors"]) > 1:
        drawings["neighbors"] = plots.neighbor_curves
    with matplotlib.style.context(["default", _SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        images = {name: _embedded(draw(result)) for name, draw in drawings.items()}
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "score": lambda value: "n/a" if value is None else f"{value:.3f}",
        "number": lambda value: f"{value:,.1f}".removesuffix(".0"),
        "percent": "{:.0%}".format,
        "method_name": method_name,
        "verdict": verdict,
    }
    held_out = report.held_out.table
    mistakes = held_out[held_out["correct"] <= 0.5].sort_values("correct", kind="stable")
    template = (files("fastdr._report") / "report.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        summary,
        winner=result.describe_best(),
        scoring=SCORINGS[summary["settings"]["scoring"]],
        images=images,
        annotation_notes=annotation_notes(summary),
        feature_notes=feature_notes(summary),
        yardstick_note=yardstick_note(summary),
        validation=summary.get("validation"),
        mistakes=mistakes.iloc[:_MOST_MISTAKES].to_dict("records"),
        n_mistakes=len(mistakes),
        most_neighbors=NEAREST_SHOWN,
        most_features=_MOST_FEATURES,
        predictions=list(predictions.records(_MOST_PREDICTIONS)) if predictions else [],
        n_predictions=len(predictions.samples) if predictions else 0,
    )


def _embedded(figure: Figure) -> str:
    figure.savefig(stream := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
