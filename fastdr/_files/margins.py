"""Rows that are not data: blank rows, totals, comments, and rows that describe the columns."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

import numpy as np

from fastdr._files.cells import is_comment, is_remark, spelling
from fastdr._files.grid import Grid
from fastdr._files.names import listing
from fastdr._machine.memory import Array

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_TYPES = {"continuous", "discrete", "string", "time", "numeric", "categorical", "c", "d", "s", "t"}
# What Orange's third header row says of a column.
_ROLES = {"class", "target", "meta", "ignore", "weight"}
# In a header of one row, Orange writes cD#name for a discrete class, and i#name to ignore a column.
_FLAGS = re.compile(r"([cmi][CDST]?|[CDST][cmi]?)#(.+)")
_FLAG_WORDS = {"c": "class", "m": "meta", "i": "ignore", "D": "discrete"}
# Rows below the samples that sum up each column, as a spreadsheet or Olink's export has them.
_SUMMARY = re.compile(
    r"(mean|average|median|sd|st\.? ?dev|sem|min|max|(max|plate)? ?lod|[lu]loq|missing data freq"
    r"|normalization)[.:]?",
    re.IGNORECASE,
)
# At most this many rows describe the columns. They are compared with some rows further down.
_MOST_DESCRIBING, _ROWS_COMPARED = 8, 60


def trimmed(grid: Grid) -> Grid:
    """Without the empty rows, footnotes, totals and empty margins that spreadsheets leave."""
    if grid.sheet is not None:
        return grid
    # One number clears nearly every row without a look at the rest of it.
    probe = next((at for at in range(1, len(grid.names)) if at not in grid.text), -1)
    bare = np.flatnonzero(np.isnan(grid.numbers[:, probe]))
    for at in sorted(grid.text.keys() - {0}):
        bare = bare[[not grid.notation.word(cell) for cell in grid.text[at][bare]]]
    bare = bare[np.isnan(grid.numbers[bare, 1:]).all(axis=1)]
    firsts = np.array([spelling(cell) for cell in grid.cells(0, bare)], object)
    remarks = bare[[len(grid.names) > 2 and is_remark([first]) for first in firsts]]
    grid.note_comments(len(remarks))
    grid = grid.without([*bare[firsts == ""], *remarks, *_repeated_headers(grid)])
    if not len(grid):
        raise ValueError(f"{grid.source} has no rows of data.")
    if len(grid) > 2 and _ends_in_totals(grid):
        grid = grid.without([len(grid) - 1])
        grid.notes.append("Left out the row of totals below the table.")

    def is_margin(at: int) -> bool:
        return not (grid.has_header and grid.names[at]) and grid.is_empty(at)

    width = len(grid.names)
    while width > 1 and is_margin(width - 1):
        width -= 1
    text = {at: cells for at, cells in grid.text.items() if at < width}
    grid = replace(grid, names=grid.names[:width], numbers=grid.numbers[:, :width], text=text)
    if "".join(grid.names).count("#") > 1:
        _read_flags(grid)
    return grid


def _read_flags(grid: Grid) -> None:
    for at, name in enumerate(grid.names):
        if found := _FLAGS.fullmatch(name):
            grid.names[at] = found[2]
            _mark(grid, [(at, _FLAG_WORDS.get(flag, "")) for flag in found[1]])


def _repeated_headers(grid: Grid) -> list[int]:
    """Files that were joined end to end bring their headers along."""
    if not grid.has_header or len(grid.text) < len(grid.names):
        return []
    rows = np.arange(len(grid))
    for at, name in enumerate(grid.names):
        rows = rows[grid.text[at][rows] == name]
    if len(rows):
        grid.notes.append(f"Skipped {len(rows):,} repeat(s) of the header of {grid.source}.")
    return rows.tolist()


def _ends_in_totals(grid: Grid) -> bool:
    if not any(_TOTAL.fullmatch(str(cells[-1]).strip()) for cells in grid.text.values()):
        return False
    given = ~np.isnan(grid.numbers[-1])
    sums = np.nansum(grid.numbers[:-1], axis=0)
    return np.allclose(grid.numbers[-1, given], sums[given], rtol=1e-3, atol=0.5)


def marked_rows(grid: Grid) -> list[int]:
    """The rows that open with #, unless most do, in which case that is how rows are named."""
    if 0 not in grid.text:
        return []
    codes, names = grid.distinct(0)
    if "#" not in "".join(names):
        return []
    rows = np.flatnonzero(np.array([is_comment(name) for name in names])[codes])
    return rows.tolist() if 2 * len(rows) <= len(grid) else []


def only_samples(grid: Grid) -> Grid:
    """A grid with samples in rows, without comments and rows of units or types under its header."""
    if grid.lines is None or grid.samples_in:
        return grid
    grid.note_comments(len(comments := marked_rows(grid)))
    lines, grid = np.delete(grid.lines, comments), grid.without(comments)
    n_rows = 0
    while grid.has_header and n_rows < min(_MOST_DESCRIBING, len(grid) - 1):
        words = {at: grid.notation.word(cells[n_rows]) for at, cells in grid.text.items()}
        words = {at: word for at, word in words.items() if word}
        if not _describes_columns(grid, n_rows, words):
            break
        # In a row of types, a list of levels is a type too. Among units, d is days.
        marks = {at: "discrete" if " " in word else word for at, word in words.items()}
        said = set(marks.values())
        if said <= _ROLES or (said <= _TYPES and said & {"c", "continuous"}):
            _mark(grid, marks.items())
        grid.notes.append(
            f"Skipped line {lines[n_rows]} of {grid.source}, which describes the columns: "
            f"{listing(list(words.values()), 3)}."
        )
        n_rows += 1
    return _without_summaries(grid.without(range(n_rows)))


def _mark(grid: Grid, marks: Iterable[tuple[int, str]]) -> None:
    """Take in what Orange says of each column."""
    for at, word in marks:
        if word in _ROLES:
            grid.aside[at] = f"marked {word} in the file"
        if word in ("class", "target"):
            grid.label = at
        if word in ("d", "discrete"):
            grid.nominal.add(at)


def _without_summaries(grid: Grid) -> Grid:
    last = map(spelling, grid.cells(0, slice(None, -_MOST_DESCRIBING - 1, -1)))
    names = list(takewhile(_SUMMARY.fullmatch, last))[::-1]
    # Max may be a patient, SD a patient's initials, and Average a class.
    is_telling = bool(set(map(str.lower, names)) - {"min", "max", "sd"})
    if (
        not is_telling
        or 2 * len(names) > len(grid)
        or any(grid.counts(0).get(n, 0) > 1 for n in names)
    ):
        return grid
    grid.notes.append(f"Left out the summaries below the table in {grid.source}: {listing(names)}.")
    return grid.without(range(len(grid) - len(names), len(grid)))


def _describes_columns(grid: Grid, row: int, words: dict[int, str]) -> bool:
    """Whether a row has words where others have numbers, and nothing in common with them."""
    below = slice(max(row + 1, min(len(grid) // 2, _MOST_DESCRIBING)), _ROWS_COMPARED)
    is_numeric: Array = 2 * np.isfinite(grid.numbers[below]).sum(axis=0) > len(grid.numbers[below])
    n_numbers = np.isfinite(grid.numbers[row]).sum()
    strays = {word for at, word in words.items() if is_numeric[at] and not grid.is_number(word)}
    is_typed = not n_numbers and bool(words) and set(words.values()) <= _TYPES | _ROLES
    if not (is_typed or len(strays) > 2 * n_numbers) or np.isfinite(grid.numbers[row, 0]):
        return False
    # A sample has a name like the others', or shares a level with them.
    return not any(
        _DIGITS.sub("0", word) == _DIGITS.sub("0", spelling(cell))
        for at, word in words.items()
        if not (is_numeric[at] and grid.is_number(word))
        for cell in grid.text[at][below]
        if cell is not None
    )
