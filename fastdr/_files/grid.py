"""A file's cells, before anyone knows which are features, labels or names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from fastdr._files.cells import Notation, usual_spellings
from fastdr._files.names import fold, listing, suggestion
from fastdr._machine.memory import Array

Column = str | int


@dataclass(eq=False)
class Grid:
    """All numbers in one block, so that a wide table costs no more than a tall one."""

    source: str
    names: list[str]
    numbers: Array  # Has a place for every column; those in `text` hold NaN until converted.
    text: dict[int, Array] = field(default_factory=dict)
    notation: Notation = field(default_factory=Notation)
    lines: Array | None = None
    row_names: list[str] | None = None
    has_header: bool = True
    nominal: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    # What only some formats say:
    samples_in: Literal["rows", "columns"] | None = None
    sheet: "Grid | None" = None
    label: int | None = None
    index: Sequence[int] = ()  # The columns that name the rows.
    _distinct: dict[int, tuple[Array, list[object]]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int, column: int) -> str:
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source}, {where}, column {self.names[column]!r}"

    def take(self, rows: Array) -> "Grid":
        return replace(
            self,
            numbers=self.numbers[rows],
            text={at: cells[rows] for at, cells in self.text.items()},
            lines=None if self.lines is None else self.lines[rows],
            row_names=self.row_names and [self.row_names[row] for row in rows],
        )

    def block(self, columns: Sequence[int]) -> Array:
        """These columns' numbers, without a copy when they lie side by side."""
        if len(columns) and (np.diff(columns) == 1).all():
            return self.numbers[:, columns[0] : columns[-1] + 1]
        return self.numbers[:, columns]

    def distinct(self, column: int) -> tuple[Array, list[object]]:
        """A code for each row, and the cell that each code stands for. The last is NaN."""
        if column not in self._distinct:
            codes, cells = pd.factorize(self.text.get(column, self.numbers[:, column]))
            codes[codes < 0] = len(cells)
            self._distinct[column] = codes, [*cells.tolist(), np.nan]
        return self._distinct[column]

    def distinct_words(self, column: int) -> tuple[Array, list[str]]:
        """`distinct`, with each cell as text."""
        codes, cells = self.distinct(column)
        return codes, [*self.notation.words(cells[:-1]), ""]

    def n_values(self, column: int) -> int:
        return len(self.distinct(column)[1]) - 1

    def is_empty(self, column: int) -> bool:
        if column in self.text:
            return not any(map(self.notation.word, self.text[column]))
        return bool(np.isnan(self.numbers[:, column]).all())

    def counts_rows(self, column: int) -> bool:
        """Whether this is the nameless column of row numbers that R and pandas write."""
        if not re.fullmatch(r"(unnamed: \d+|index|x|\.\.\.1)?", fold(self.names[column])):
            return False
        words = self.words(column)
        return any(all(word == str(at) for at, word in enumerate(words, first)) for first in (0, 1))

    def words(self, column: int) -> list[str]:
        codes, words = self.distinct_words(column)
        return np.array(words, object)[codes].tolist()

    def levels(self, column: int) -> pd.Categorical:
        """A column as categories, with each level's spellings joined unless it is nominal."""
        codes, words = self.distinct_words(column)
        if column not in self.nominal:
            counts: Counter[str] = Counter()
            for word, count in zip(words, np.bincount(codes).tolist(), strict=False):
                counts[word] += count
            usual = usual_spellings(counts)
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
            spellings: tuple[Callable[[str], str], ...] = (str, fold)
            for spell in spellings:
                key = spell(column)
                if found := [at for at, name in enumerate(self.names) if spell(name) == key]:
                    return found
            if not column.removeprefix("-").isdecimal():
                return []
        width = len(self.names)
        return [int(column) % width] if -width <= int(column) < width else []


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


def text_grid(source: str, columns: Sequence[tuple[str, Sequence[object]]]) -> Grid:
    """A grid of annotations, from each one's name and cells."""
    text = {at: np.array(cells, dtype=object) for at, (_, cells) in enumerate(columns)}
    numbers = np.full((len(text[0]), len(text)), np.nan)
    return Grid(source, [name for name, _ in columns], numbers, text)
