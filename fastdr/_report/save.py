"""Save a comparison into a folder."""

import csv
import json
import os
import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from fastdr._comparison.result import Comparison
from fastdr._report.folder import CHECKSUMS, Destination
from fastdr._report.predictions import Predictions
from fastdr._report.summary import Summary, summarise

SUMMARY = "summary.json"
RESULT_FILES = (SUMMARY, "report.html", "scores.csv")
PREDICTION_FILES = ("predictions.csv", "neighbors.csv")

# What a spreadsheet would evaluate: all that starts so, but for signs alone and plain numbers.
_FORMULA = re.compile(r"(?![+-]+\Z|[+-][0-9.]+\Z)(\s*[=+\-@]|[\t\r\n])")


def save(
    result: Comparison,
    folder: str | os.PathLike[str],
    summary: Summary | None = None,
    predictions: Predictions | None = None,
    inputs: Sequence[Path] = (),
) -> list[str]:
    """Replace the folder's earlier results, if any. Returns notes on the files that were spared."""
    folder = Path(folder).expanduser()
    names = check_destination(folder, inputs, predicting=predictions is not None)
    from fastdr._report.page import page

    summary = summary or summarise(result)
    texts = [
        json.dumps(summary | {"files": [*names, CHECKSUMS]}, indent=2) + "\n",
        page(result, summary, predictions),
        *map(as_csv, [pd.DataFrame(summary["scores"]), *(predictions or ())]),
    ]
    files = dict(zip(names, (text.encode(errors="replace") for text in texts), strict=True))
    return _destination(folder, inputs).write(files, stale=PREDICTION_FILES)


def check_destination(folder: Path, inputs: Sequence[Path], predicting: bool) -> tuple[str, ...]:
    """The files to be written. Raises whatever can be known to stop `save`."""
    if absent := [name for name in ("matplotlib", "jinja2") if find_spec(name) is None]:
        raise ImportError(
            f"The report needs {' and '.join(absent)}: install fastdr with its 'plot' extra."
        )
    names = RESULT_FILES + PREDICTION_FILES * predicting
    _destination(folder, inputs).check(names)
    return names


def _destination(folder: Path, inputs: Sequence[Path]) -> Destination:
    """Release 0.1.0 kept no checksums, but listed its files in the summary."""
    try:
        earlier = json.loads((folder / SUMMARY).read_bytes())
        is_ours = "fastdr" in earlier["versions"] and CHECKSUMS not in earlier["files"]
        listed = [name for name in RESULT_FILES + PREDICTION_FILES if name in earlier["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        return Destination(folder, inputs)
    return Destination(folder, inputs, unverified=listed if is_ours else ())


def as_csv(frame: pd.DataFrame) -> str:
    """Text is quoted, after an apostrophe where a spreadsheet would take it for a formula."""
    frame = frame.rename(columns=_inert)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map({text: _inert(text) for text in frame[name].unique()})
    return frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
