"""Find a table's header among its first rows, if it has one."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdr._files.cells import Notation, spellings
from fastdr._files.hints import Hints
from fastdr._files.names import fold, names_rows
from fastdr._input.categories import MISSING
from fastdr._machine.memory import Array

# A sheet's header is at most this many rows below the first row that looks like one.
_MOST_TITLES = 6
# A wide table is judged by this many columns at each end, where names and labels sit.
EDGE_COLUMNS = 40
# Six numbers are in order by chance once in 360 times.
_SHORTEST_AXIS = 6
FRACTION = re.compile(
    r"[-+\N{MINUS SIGN}]?(?:\d{1,3}[.,](?=\d{3}[.,]\d\d?$))?\d*([.,])\d+([eE][-+]?\d+)?"
)


class Row(NamedTuple):
    cells: list[str]
    start: int
    line: int


def is_marked(row: Row) -> bool:
    return row.cells[0].startswith("#") and row.cells[0] not in MISSING


def _ends(cells: list[str]) -> set[str]:
    return set(map(fold, cells[:EDGE_COLUMNS] + cells[-EDGE_COLUMNS:]))


@dataclass
class HeaderJudge:
    """Tells titles, headers and data apart by comparing a row with the rows further down."""

    source: str
    width: int
    columns: dict[int, list[str]]
    numeric: dict[int, list[str]]
    notation: Notation
    hints: Hints

    def top_row(self, rows: list[Row]) -> int:
        """The table's first row, below any title and any rows that describe the columns."""
        top = next((at for at, row in enumerate(rows) if not self._is_title(row.cells)), 0)
        for at in range(top + 1, len(rows) - 1):
            cells = rows[at].cells
            if self._has_words_above_numbers(cells):
                is_fuller = self._fullness(cells) > self._fullness(rows[top].cells)
                is_settled = rows[top].cells[0] and self._names_label(rows[top].cells[1:])
                top = at if is_fuller and not is_settled else top
            elif not self._is_title(cells) and (cells[0] or rows[top].cells[0]):
                break
        if self._has_words_above_numbers(rows[top].cells):
            return top
        if self.width == 2 and self.numeric and top and len(rows[top - 1].cells) == 1:
            return top - 1  # R's header for a single sample is as bare as a title.
        # Where numbers do not show the header, the one early row that names the label does.
        named = [at for at, row in enumerate(rows) if self._is_expected(row.cells)]
        if len(named) == 1 and named[0] <= top + _MOST_TITLES and self.hints.is_sheet:
            return named[0] if len(rows[named[0]].cells) >= self.width - 1 else top
        return top

    def marked_header(self, above: list[Row], below: list[str]) -> Row | None:
        """The line that opens with # and is nevertheless the header, such as #OTU ID, if any."""
        full = [
            row
            for row in above
            if is_marked(row)
            and len(row.cells) == self.width
            and 2 * len(set(row.cells) - {""}) > self.width
        ]
        if not full or self._is_expected(below[1:]):
            return None
        are_distinct = 2 * len(set(below)) > self.width + 1
        is_worded = self._has_words_above_numbers(below) and are_distinct
        if is_worded or (below[0] and names_rows(below[0])):
            return next((row for row in full if self._names_label(row.cells[1:])), None)
        named = [row for row in full if names_rows(row.cells[0]) or self._is_expected(row.cells)]
        worded = [row for row in full if None in self._above_numbers(row.cells) or not self.numeric]
        return next(iter(named or worded[::-1]), None)

    def _fullness(self, cells: list[str]) -> tuple[int, int]:
        return len(set(cells[1 - self.width :]) - {""}), len(cells)

    def _is_title(self, cells: list[str]) -> bool:
        used = [at for at, column in self.columns.items() if column] or [0]
        if len(cells) > used[-1] and cells[used[-1]].strip():
            return False
        n_used = self.width - len(self.columns) + len(used)
        return 2 * sum(1 for cell in cells if cell.strip()) <= n_used

    def _names_label(self, cells: list[str]) -> bool:
        words = [name for name in self.hints.columns if self.notation.number(name) is None]
        return not _ends(cells).isdisjoint(map(fold, words))

    def _is_expected(self, cells: list[str]) -> bool:
        features = self.hints.features[:EDGE_COLUMNS]
        n_found = len(_ends(cells).intersection(map(fold, features)))
        return self._names_label(cells) or n_found > max(1, len(features) / 2)

    def _above_numbers(self, cells: list[str]) -> list[float | None]:
        return [self.notation.number(cells[at]) for at in self.numeric if at < len(cells)]

    def _has_words_above_numbers(self, cells: list[str]) -> bool:
        return 2 * self._above_numbers(cells).count(None) > len(self.numeric)

    def is_header(self, table: list[list[str]]) -> bool:
        cells, *below = table
        if self.hints.is_sheet or len(cells) != self.width:
            return True
        if self._has_words_above_numbers(cells):
            return True
        corner, are_distinct = cells[0].strip(), len(set(cells)) == len(cells)
        if names_rows(corner) and (corner or are_distinct):
            return True
        below = [row for row in below if len(row) == self.width]
        levels = self._categorical_columns()
        if any(row[at] == cells[at] for at in levels for row in below):
            return False
        if not self.numeric or self._is_expected(cells):
            return True
        # Wavelengths, years and numbered features run along an axis, as data seldom does.
        values, axis = self._above_numbers(cells), self._axis(cells)
        is_axis = len(axis) > 0 and self._stands_out(cells, below)
        steps = np.diff(axis[:_SHORTEST_AXIS])
        if is_axis and (levels or None in values or np.ptp(steps) <= abs(steps[0]) / 10):
            return True
        are_codes = levels and are_distinct and not any(map(FRACTION.fullmatch, cells))
        if is_axis or are_codes or None in values:
            raise ValueError(
                f"{self.source}: the first row may be a header or data. "
                "Say which with the header option."
            )
        return False

    def _axis(self, cells: list[str]) -> Array:
        """A row's numbers if they rise or fall throughout, but for a label at an end; else none."""
        values = np.array(self._above_numbers(cells), dtype=float)
        values = values[~np.isnan(values)]
        values = values[1:-1] if len(values) > 2 * _SHORTEST_AXIS else values
        is_in_order = abs(np.sign(np.diff(values)).sum()) == len(values) - 1
        return values if is_in_order and len(values) >= _SHORTEST_AXIS else values[:0]

    def _stands_out(self, cells: list[str], below: list[list[str]]) -> bool:
        """Whether a row in order is unlike those below, which smooth spectra may leave in order."""
        if not any(len(self._axis(row)) for row in below):
            return True
        first, *rest = np.array([self._above_numbers(row) for row in [cells, *below]], dtype=float)
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        return len(rest) > 2 and np.mean(abs(2 * first - low - high) > 20 * (high - low)) > 0.8

    def _categorical_columns(self) -> list[int]:
        return [
            at
            for at, cells in self.columns.items()
            if at not in self.numeric and 0 < 2 * len(set(cells)) <= len(cells)
        ]

    def names(self, header: Row) -> list[str]:
        names = spellings(header.cells)
        names[0] = names[0].removeprefix("# ")
        n_used = 1 + max((at for at, cells in self.columns.items() if cells), default=0)
        while names and not names[-1]:
            names.pop()
        # R writes no heading above its row names.
        if len(names) == n_used - 1 and len(header.cells) < self.width:
            names.insert(0, "")
        elif len(names) == n_used - 1 and self._may_be_shifted(names, n_used):
            raise ValueError(
                f"{self.source}, line {header.line}: the last column has no heading. Add one, or, "
                "if all the headings sit one column too far left, move them to the right."
            )
        if len(names) > self.width or max(len(names), len(header.cells)) < n_used:
            raise ValueError(
                f"{self.source}, line {header.line}: the header has {len(header.cells):,} cells, "
                f"but the rows have {self.width:,}. Quote any cell that holds the separator."
            )
        return names + [""] * (self.width - len(names))

    def _may_be_shifted(self, names: list[str], n_used: int) -> bool:
        first, last = self.columns[0], self.columns[n_used - 1]
        return len(set(first)) == len(first) == len(last) and not names_rows("".join(names[:1]))
