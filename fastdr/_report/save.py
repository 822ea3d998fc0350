"""Save a comparison into a folder."""

import csv
import json
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from fastdr._comparison.result import Comparison
from fastdr._files.names import listing
from fastdr._report.folder import check_writable, write_together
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
) -> None:
    """Replace the folder's earlier results, if any, with these."""
    folder = Path(folder).expanduser()
    names = check_destination(folder, predicting=predictions is not None)
    from fastdr._report.page import page

    summary = summary or summarise(result)
    texts = [
        json.dumps(summary | {"files": names}, indent=2) + "\n",
        page(result, summary, predictions),
        *map(as_csv, [pd.DataFrame(summary["scores"]), *(predictions or ())]),
    ]
    files = dict(zip(names, (text.encode(errors="replace") for text in texts), strict=True))
    write_together(folder, files, stale=_earlier_files(folder))


def check_destination(folder: Path, predicting: bool) -> tuple[str, ...]:
    """The files to be written. Raises whatever can be known to stop `save`."""
    if absent := [name for name in ("matplotlib", "jinja2") if find_spec(name) is None]:
        raise ImportError(
            f"The report needs {' and '.join(absent)}: install fastdr with its 'plot' extra."
        )
    check_writable(folder)
    names, earlier = RESULT_FILES + PREDICTION_FILES * predicting, _earlier_files(folder)
    if foreign := [
        name for name in names if os.path.lexists(folder / name) and name not in earlier
    ]:
        raise FileExistsError(
            f"{folder} holds {listing(foreign)}, which no saved comparison there lists as its own. "
            "Move that away, or choose another folder."
        )
    return names


def _earlier_files(folder: Path) -> list[str]:
    """Only what an earlier summary lists is ours to replace or remove."""
    try:
        earlier = json.loads((folder / SUMMARY).read_bytes())
        listed = earlier["files"] if "fastdr" in earlier["versions"] else []
        ours = [name for name in RESULT_FILES + PREDICTION_FILES if name in listed]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [name for name in ours if (folder / name).is_file()]


def as_csv(frame: pd.DataFrame) -> str:
    """Text is quoted, after an apostrophe where a spreadsheet would take it for a formula."""
    frame = frame.rename(columns=_inert)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map({text: _inert(text) for text in frame[name].unique()})
    return frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
