"""Which columns name or number the samples, and which of those tie several rows together.

A table sorted by class gives its labels away through any column that numbers its rows, and a
patient's repeated samples give each other away. A column is taken for an identifier if

- its heading says so, and it holds text or whole numbers;
- it is text that seldom repeats, or many codes of one pattern, such as P01 to P40; or
- it is whole numbers that were dealt out rather than measured (`serial_numbers.py`).
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fastdr._input.categories import (
    FEW_VALUES,
    chosen_columns,
    holds_numbers,
    indexable,
    is_frame,
    is_number,
    non_numeric_types,
    spaced,
    value_counts,
)
from fastdr._input.categories import column_values as column_values
from fastdr._input.serial_numbers import (
    Identifier,
    are_too_even,
    are_whole,
    serial_numbers,
    whole_values,
)
from fastdr._input.values import is_sparse
from fastdr._machine.memory import Array

_SUBJECT = r"(patient|subject|participant|donor|individual|person|volunteer|animal|mouse|rat)"
_UNIT = rf"({_SUBJECT}|sample|specimen|record|row|serial)"
_IDENTIFIER = re.compile(
    rf"(unnamed: \d+|index|name|code|identifier|barcode|accession|mrn|seqn"
    rf"|(e|p|pat|pt|r|s|u|u?subj)id|{_UNIT}|id[ _.-]?{_UNIT}|nr\.?|no\."
    rf"|({_UNIT}|case|id|pat|pt|subj)[ _.-]?(id|no\.?|nr\.?|num|number|name|code|#)"
    r"|(.*[ _.-])?id|(?-i:.*[a-z]I[Dd]))?",
    re.IGNORECASE,
)
_OF_A_SUBJECT = re.compile(rf"{_SUBJECT}|subj|^(p|pat|pt)?[ _.-]?id$|^mrn$", re.IGNORECASE)
# What experiments are sorted by, or step through evenly. A unit in brackets says as much.
_MEASURED = re.compile(
    r"(?<![a-z])(age|dose|dosage|conc|concentration|time|minute|hour|day|week|month|year|duration"
    r"|temp|temperature|weight|mass|height|length|size|volume|depth|count|cell|read|platelet"
    r"|level|score|mg)s?(?![a-z])|[(\[].+[)\]]",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}(?!\w)")
SPELT_AS_A_CODE = re.compile(r"0\d+|\d{16,}")

# Whole numbers are screened on this many rows, so that few columns are ever read in full.
_PROBED_ROWS = 24
# This many codes of one pattern are identifiers in a table of any length.
_MANY_CODES = 20
# More columns of whole numbers than this are a table of counts.
_MANY_COUNTS = 500


def names_samples(heading: str) -> bool:
    """Whether a column with this heading, which may be empty, holds identifiers."""
    # Most of a wide table's headings end in a digit, and need no further look.
    if heading[-1:].isdecimal() and ":" not in heading:
        return False
    return _IDENTIFIER.fullmatch(heading.strip().removeprefix("#").strip()) is not None


def find_identifiers(X: Any, keep: Any = ()) -> dict[int, Identifier]:
    """The identifiers in a frame or array, by position, but for the columns in `keep`.

    A pandas frame may name further columns to keep in ``attrs["keep"]``, as `read_table`'s does.
    """
    if is_sparse(X) or not math.prod((X := indexable(X)).shape):
        return {}
    kept = chosen_columns(X, keep, "keep")
    if names := set(getattr(X, "attrs", {}).get("keep", ())):
        kept |= [name in names for name in X.columns]
    if is_frame(X):
        worded = list(non_numeric_types(X))
    else:
        worded = list(range(X.shape[1])) if X.dtype.kind in "OUST" else []
    text = {j: value_counts(X, j) for j in worded}
    found = identifiers(X.columns if is_frame(X) else None, _Numbers(X, text), text)
    return {j: identifier for j, identifier in found.items() if not kept[j]}


class _Numbers:
    """A frame's or array's cells as floats, converted only when they are asked for."""

    def __init__(self, X: Any, text: Mapping[int, Mapping[Any, int]]) -> None:
        self.shape, self.cells = X.shape, getattr(X, "iloc", X)
        self.is_text = np.zeros(X.shape[1], bool)
        self.is_text[[j for j, counts in text.items() if not holds_numbers(counts)]] = True

    def __getitem__(self, at: tuple[Any, Any]) -> Array:
        rows, columns = at
        if not (isinstance(columns, slice) and self.is_text.any()):
            return _floats(self.cells[at])
        values = np.full((len(rows), self.shape[1]), np.nan)
        if others := np.flatnonzero(~self.is_text).tolist():
            part = self.cells[rows, :]
            values[:, ~self.is_text] = _floats(getattr(part, "iloc", part)[:, others])
        return values


def _floats(cells: Any) -> Array:
    is_masked = hasattr(type(cells), "filled")
    cells = cells.astype(float).filled(np.nan) if is_masked else np.asarray(cells)
    if cells.dtype.kind in "biuf":
        return cells.astype(float, copy=False)
    values = [float(cell) if is_number(cell) else np.nan for cell in cells.astype(object).flat]
    return np.reshape(values, cells.shape)


def identifiers(
    names: Sequence[Any] | None,
    numbers: Any,
    text: Mapping[int, Mapping[Any, int]],
    reads: Callable[[Any], bool] = is_number,
) -> dict[int, Identifier]:
    """The rule itself. `text` counts the values of each column of text; `numbers` has the rest."""
    n_rows, n_columns = numbers.shape
    headings = [None] * n_columns if names is None else np.asarray(names, object).tolist()
    headings = [name if isinstance(name, str) else None for name in headings]
    found: dict[int, Identifier | None] = {}
    for j, counts in text.items():
        is_spelt = any(
            SPELT_AS_A_CODE.fullmatch(str(value)) for value in spaced(counts, len(counts))
        )
        is_code = is_spelt and not _MEASURED.search(headings[j] or "")
        if is_code or not holds_numbers(counts, reads):
            found[j] = _by_heading(headings[j], counts, n_rows) or _by_text(counts, n_rows)

    # The golden ratio spreads the probed rows out of step with any repeating design.
    rows = np.unique((np.arange(_PROBED_ROWS) * 0.6180339887 % 1 * n_rows).astype(np.intp))
    probe = numbers[rows if n_rows > _PROBED_ROWS else np.arange(n_rows), :]
    whole = [j for j in np.flatnonzero(are_whole(probe)).tolist() if j not in found]
    for j in whole:
        if (name := headings[j]) is not None and names_samples(name):
            if len(name) == 3 and len(whole) > _MANY_COUNTS:  # Flies have a gene named Sid.
                continue
            values = whole_values(numbers, j)
            distinct, repeats = np.unique(values, return_counts=True)
            counts = dict(zip(distinct.tolist(), repeats.tolist(), strict=True))
            found[j] = _by_heading(name, counts, n_rows)
    if n_rows >= FEW_VALUES and (rest := [j for j in whole if j not in found]):
        found |= serial_numbers(
            numbers,
            rest,
            probe[:, rest],
            lambda j: _MEASURED.search(headings[j] or ""),
            has_header=headings[0] is not None,
        )
    return {j: identifier for j, identifier in sorted(found.items()) if identifier}


def _by_heading(heading: str | None, counts: Mapping[Any, int], n_rows: int) -> Identifier | None:
    # "Patient" may be yes or no.
    if heading is None or not names_samples(heading) or len(counts) <= min(2, n_rows - 1):
        return None
    # A tissue_id, or a "sample" that is blood, urine or saliva, names kinds and not individuals.
    is_coded = all(_DIGITS.search(str(value)) for value in spaced(counts, len(counts)))
    are_individuals = (
        len(counts) > FEW_VALUES
        or _OF_A_SUBJECT.search(heading)
        or (is_coded and re.match(_UNIT, heading, re.IGNORECASE))
    )
    groups = bool(are_individuals) and max(counts.values()) > 1
    return Identifier("an identifier, by its name" if heading else "row names", groups)


def _by_text(counts: Mapping[Any, int], n_rows: int) -> Identifier | None:
    n_values = len(counts)
    if n_values <= FEW_VALUES and not n_values == n_rows > 2:
        return None
    words = [str(value) for value in spaced(counts, n_values)]
    largest, usual = max(counts.values()), sum(counts.values()) / n_values
    # Replicates come in like numbers, whereas a remark or a category has a few common values.
    is_even = largest <= 4 * usual
    is_dated = any(map(_DATE.match, words))
    patterns = {_DIGITS.sub("0", word) for word in words}
    # Bands such as 20-29 start with a digit, and codes such as P01 do not, unless they are 001.
    is_coded = len(patterns) <= 2 and not any(re.match(r"0\D", pattern) for pattern in patterns)
    groups = largest > 1 and (is_even or is_coded) and not is_dated
    if 2 * n_values >= n_rows:
        return Identifier("an identifier or free text: its values seldom repeat", groups)
    is_many = n_values >= min(_MANY_CODES, math.sqrt(n_rows))
    are_replicates = 3 * n_values >= n_rows and largest <= usual + 1
    are_replicates |= usual <= 5 and are_too_even(np.fromiter(counts.values(), int))
    if groups and ((is_coded and is_many) or are_replicates):
        return Identifier("an identifier: many values, each shared by a few samples", True)
    return None
