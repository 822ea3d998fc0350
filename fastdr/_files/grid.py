"""A file's cells, before anyone knows which are features, labels or names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from fastdr._files.cells import NO_QUANTITY, Notation, spellings, usual_spellings
from fastdr._files.names import fold, listing, suggestion
from fastdr._input.categories import holds_numbers
from fastdr._machine.memory import Array

Column = str | int

# How a spreadsheet's accounting formats write a negative number.
_ACCOUNTING = re.compile(r"\((.*\d)\)|(.*\d)-")


@dataclass(eq=False)
class Grid:
    """All numbers in one block, so that a wide table costs no more than a tall one."""

    source: str
    names: list[str]
    numbers: Array  # NaN wherever a cell is missing, is text, or has not yet been converted.
    # For some columns, the cells as they are spelt. Where one is None, `numbers` has the cell.
    text: dict[int, Array] = field(default_factory=dict)
    notation: Notation = field(default_factory=Notation)
    lines: Array | None = None
    row_names: list[str] | None = None
    has_header: bool = True
    nominal: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    above: list[list[str]] = field(default_factory=list)  # Full rows above the header.
    aside: dict[int, str] = field(default_factory=dict)  # Columns that are no features, and why.
    # In a sheet, the columns in which two rows for one sample differ, and that sample.
    conflicts: dict[int, str] = field(default_factory=dict)
    is_turned: bool = False  # The columns were the file's rows, and `lines` runs along them.
    # What only some formats say:
    samples_in: Literal["rows", "columns"] | None = None
    sheet: "Grid | None" = None
    label: int | None = None
    index: Sequence[int] = ()  # The columns that name the rows.
    _distinct: dict[int, tuple[Array, list[str]]] = field(default_factory=dict, init=False)
    _counts: dict[int, dict[str, int]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int, column: int) -> str:
        name = self.names[column]
        if self.is_turned and self.row_names:
            row, name = column, self.row_names[row]
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source}, {where}, column {name!r}"

    def note_comments(self, count: int) -> None:
        if count:
            self.notes.append(f"Skipped {count:,} comment(s) below the header of {self.source}.")

    def with_missing(self, words: Sequence[str]) -> "Grid":
        notation = self.notation.with_missing(words)
        self.numbers[np.isin(self.numbers, list(notation.missing_numbers))] = np.nan
        return replace(self, notation=notation)

    def take(self, rows: Any) -> "Grid":
        """These rows, given as positions or as a slice."""
        text = {at: cells[rows] for at, cells in self.text.items()}
        return replace(
            self,
            numbers=self.numbers[rows],
            text={at: cells for at, cells in text.items() if pd.notna(cells).any()},
            lines=self.lines if self.lines is None or self.is_turned else self.lines[rows],
            row_names=self.row_names and np.array(self.row_names, object)[rows].tolist(),
        )

    def without(self, rows: Sequence[int]) -> "Grid":
        """The other rows. Those in one run are not copied."""
        if not len(rows):
            return self
        kept = np.delete(np.arange(len(self)), rows)
        is_run = len(kept) and kept[-1] - kept[0] == len(kept) - 1
        return self.take(slice(kept[0], kept[-1] + 1) if is_run else kept)

    def cells(self, column: int, rows: Any = slice(None)) -> Array:
        """A column's cells: text where there is any, else numbers."""
        if column not in self.text:
            return self.numbers[rows, column]
        cells = self.text[column][rows]
        gaps = pd.isna(cells)
        return np.where(gaps, self.numbers[rows, column], cells) if gaps.any() else cells

    def convert(self, column: int) -> Array:
        """Read a column's remaining text as numbers, and return the rows where that fails."""
        values, notation = self.numbers[:, column], self.notation
        # 191,024 among whole numbers has a thousands mark. Beside 3.17 it may be a slip.
        if notation.evident and not self._has_fractions(column):
            notation = replace(notation, stated=True)
        rows = np.flatnonzero(np.isnan(values))
        rows = rows[pd.notna(self.text[column][rows])]
        codes, cells = pd.factorize(self.text[column][rows])
        found = [notation.number(cell) for cell in cells]
        # A column with minus signs means something else by its brackets.
        if None in found and not (values < 0).any():
            found = [self._negative(notation, *pair) for pair in zip(cells, found, strict=True)]
        values[rows] = np.array(found, float)[codes]
        return rows[np.array([value is None for value in found], bool)[codes]]

    def _negative(self, notation: Notation, cell: Any, value: float | None) -> float | None:
        if value is None and (parts := _ACCOUNTING.fullmatch(str(cell))):
            value = notation.number(f"-{parts[1] or parts[2]}")
            note = (
                f"Read numbers in brackets, or before a minus sign, as negative in {self.source}."
            )
            self.notes += [note] * (value is not None and note not in self.notes)
        return value

    def _has_fractions(self, column: int) -> bool:
        values = self.numbers[:, column]
        return bool((values > np.floor(values)).any())

    def is_number(self, word: str) -> bool:
        return self.notation.number(word) is not None

    def counts(self, column: int) -> dict[str, int]:
        """How often each word occurs in a column."""
        if column not in self._counts:
            codes, words = self.distinct_words(column)
            sizes = np.bincount(codes, minlength=len(words)).tolist()
            counts = dict(zip(words, sizes, strict=True))
            if len(counts) < len(words):  # Some cells are missing, or differ only in their spaces.
                counts = dict.fromkeys(words, 0)
                for word, size in zip(words, sizes, strict=True):
                    counts[word] += size
            del counts[""]
            self._counts[column] = counts
        return self._counts[column]

    def holds_numbers(self, column: int) -> bool:
        """Whether a column is meant to be numeric, even if some of its cells are not."""
        if column in self.nominal or column not in self.text:
            return column not in self.nominal
        if self.is_turned and self._has_fractions(column):  # Annotations are words or codes.
            return True
        counts = self.counts(column)
        if any(word in counts for word in NO_QUANTITY):
            counts = {word: count for word, count in counts.items() if word not in NO_QUANTITY}
        return holds_numbers(counts, self.is_number)

    def block(self, columns: Sequence[int]) -> Array:
        """These columns' numbers, without a copy when they lie side by side."""
        if len(columns) and (np.diff(columns) == 1).all():
            return self.numbers[:, columns[0] : columns[-1] + 1]
        return self.numbers[:, columns]

    def distinct(self, column: int) -> tuple[Array, list[str]]:
        """A code for each row, and the spelling that each code stands for. The last is empty."""
        if column not in self._distinct:
            codes, cells = pd.factorize(self.cells(column))
            codes[codes < 0] = len(cells)
            self._distinct[column] = codes, [*spellings(cells.tolist()), ""]
        return self._distinct[column]

    def distinct_words(self, column: int) -> tuple[Array, list[str]]:
        """`distinct`, with the spellings of a missing value made empty."""
        codes, spelt = self.distinct(column)
        return codes, [*self.notation.words(spelt[:-1]), ""]

    def n_values(self, column: int) -> int:
        """How many distinct values a column has, without the missing ones."""
        if column in self.text:
            return len(self.counts(column))
        return int(np.isfinite(pd.unique(self.numbers[:, column])).sum())

    def is_empty(self, column: int) -> bool:
        words = map(self.notation.word, self.text.get(column, ()))
        return not any(words) and bool(np.isnan(self.numbers[:, column]).all())

    def counts_rows(self, column: int) -> bool:
        """Whether this is the nameless column of row numbers that R and pandas write."""
        if not re.fullmatch(r"(unnamed: \d+|index|x|\.\.\.1)?", fold(self.names[column])):
            return False
        words = self.spelt(column)
        return any(all(word == str(at) for at, word in enumerate(words, first)) for first in (0, 1))

    def spelt(self, column: int) -> list[str]:
        """A column of names, among which NA and nan are names like any other."""
        codes, spelt = self.distinct(column)
        return np.array(spelt, object)[codes].tolist()

    def levels(self, column: int) -> pd.Categorical:
        """A column as categories, with each level's spellings joined unless it is nominal."""
        codes, words = self.distinct_words(column)
        if column not in self.nominal:
            usual = usual_spellings(Counter(self.counts(column)))
            self._report_joins(column, {word: to for word, to in usual.items() if word != to})
            words = [usual.get(word, word) for word in words]
        levels = {level: code for code, level in enumerate(sorted(set(words) - {""}))}
        recode = np.array([levels.get(word, -1) for word in words])
        return pd.Categorical.from_codes(recode[codes], pd.Index(list(levels), dtype=object))

    def _report_joins(self, column: int, joined: dict[str, str]) -> None:
        for word, usual in joined.items():
            if len(word) == len(usual) == 1:  # A slip of the shift key, or two alleles?
                raise ValueError(
                    f"{self.source}: column {self.names[column]!r} holds both {word!r} and "
                    f"{usual!r}. Spell them alike, or name it in the categorical option."
                )
        if joined:
            was, now = listing(list(joined)), listing(list(joined.values()))
            self.notes.append(f"In {self.names[column]!r}, read {was} as {now}.")

    def find(self, column: Column) -> list[int]:
        """The columns with this name; failing that, the one at this position."""
        if isinstance(column, str):
            for spell in (str, fold, _unmarked):
                key = spell(column)
                if found := [at for at, name in enumerate(self.names) if spell(name) == key]:
                    return found
            if not column.removeprefix("-").isdecimal():
                return []
        width = len(self.names)
        return [int(column) % width] if -width <= int(column) < width else []


def _unmarked(name: str) -> str:
    return fold(name.removeprefix("#"))


def locate(column: Column, grids: Sequence[Grid], option: str) -> tuple[Grid, list[int]]:
    """The first grid that has this column, and the column's positions in it."""
    for grid in grids:
        if found := grid.find(column):
            return grid, found
    sources = " or ".join(dict.fromkeys(grid.source for grid in grids))
    if isinstance(column, str) and grids[0].has_header:
        fix = suggestion(column, [name for grid in grids for name in grid.names])
    else:
        fix = f"Give a position from 0 to {len(grids[0].names) - 1}, or -1 for the last."
        fix = fix if grids[0].has_header else f"The file has no header. {fix}"
    raise ValueError(f"There is no column {column!r} in {sources} for the {option} option. {fix}")


def split_frame(frame: pd.DataFrame) -> tuple[Array, dict[int, Array]]:
    """A frame's numbers and its other columns, as a grid holds them."""
    others = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiu"]
    text = {at: frame.iloc[:, at].to_numpy(object, na_value=np.nan) for at in others}
    if others:
        frame = frame.copy(deep=False)
        frame.isetitem(others, np.full((len(frame), len(others)), np.nan))
    return np.require(frame.to_numpy(np.float64, na_value=np.nan), requirements="W"), text


def text_grid(source: str, columns: Sequence[tuple[str, Any]]) -> Grid:
    """A grid of annotations, from each one's name and cells."""
    numbers, text = split_frame(pd.DataFrame(dict(enumerate(cells for _, cells in columns))))
    return Grid(source, [name for name, _ in columns], numbers, text)
