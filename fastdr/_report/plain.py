"""Values as JSON and CSV can hold them safely."""

import csv
import math
import re
from typing import Any

import numpy as np
import pandas as pd

# What a spreadsheet would evaluate: all that starts so, but for signs alone and plain numbers.
_FORMULA = re.compile(r"(?![+-]+\Z|[+-][0-9.]+\Z)(\s*[=+\-@]|[\t\r\n])")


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


def as_csv(frame: pd.DataFrame) -> str:
    """Text is quoted, after an apostrophe where a spreadsheet would take it for a formula."""
    frame = frame.rename(columns=_inert)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map({text: _inert(text) for text in frame[name].unique()})
    return frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
