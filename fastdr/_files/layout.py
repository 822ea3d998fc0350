"""Work out from its first lines how a text table is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any, NamedTuple

import numpy as np

from fastdr._files.cells import MISSING, TWO_READINGS, Notation
from fastdr._files.names import fold, names_rows, names_samples, tidy

# Enough lines to get past a long preamble, but only a few when each is huge.
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_LINES = 120, 200_000, 6
# A wide table is judged by this many columns at each end, where names and labels sit.
EDGE_COLUMNS = 40
# Six numbers rise by chance once in 720 times.
_FEWEST_RISING = 6
# Decimal commas split a line as often as the true separator does, so the rarer marks weigh more.
_SEPARATORS = {"\t": 3.0, ";": 2.5, ",": 1.0, "|": 0.9}
_LINE = re.compile(r"[^\r\n]*(\r\n|\r|\n)|[^\r\n]+")
_FRACTION = re.compile(r"[-+\N{MINUS SIGN}]?\d*([.,])\d+([eE][-+]?\d+)?")
_SPELT_AS_A_CODE = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class Hints:
    """What the user, or the format, says about a file."""

    decimal: str | None = None
    header: bool | None = None
    worksheet: str | None = None
    encoding: str | None = None
    columns: Sequence[str] = ()  # Names expected in the header. Their cells keep their spelling.
    features: Sequence[str] = ()  # Further names expected in it.
    is_sheet: bool = False


@dataclass
class Layout:
    source: str
    separator: str
    names: list[str]
    start: int  # Where the first row of data begins: its offset, and its line.
    first_line: int
    notation: Notation
    as_text: set[int]
    has_header: bool = True
    skipped_lines: int = 0
    quote: str = '"'

    def dialect(self) -> dict[str, Any]:
        return {"delimiter": self.separator, "quotechar": self.quote, "skipinitialspace": True}


class _Row(NamedTuple):
    cells: list[str]
    start: int
    line: int


def lines_from(text: str, start: int) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text, start))


def line_at(text: str, offset: int) -> int:
    return 1 + sum(1 for _ in _LINE.finditer(text, 0, offset))


def sniff(source: str, text: str, hints: Hints, start: int = 0) -> Layout:
    """The layout of the table that begins at or below `start`."""
    head = _head(text, start)
    separator = choose_separator(head)
    rows = _rows(source, head, separator, start, line_at(text, start))
    if not rows:
        raise ValueError(f"{source} has no rows of data.")
    body = [row.cells for row in rows[len(rows) // 2 :]]
    width = mode(map(len, body))
    columns = _edge_columns([cells for cells in body if len(cells) == width])
    notation = _notation(source, columns, separator, hints)
    numeric = {at: cells for at, cells in columns.items() if _mostly_numbers(cells, notation)}
    judge = _HeaderJudge(source, width, columns, numeric, notation)

    top = judge.top_row(rows, hints)
    table = [row.cells for row in rows[top:]]
    has_header = judge.is_header(table, hints) if hints.header is None else hints.header
    if top + has_header == len(rows):
        raise ValueError(f"{source} has no rows of data.")
    names = judge.names(rows[top]) if has_header else [f"x{at}" for at in range(width)]
    as_text = set(columns).difference(numeric) | _spelt_columns(names, columns, hints)
    _, start, line = rows[top + has_header]
    return Layout(source, separator, names, start, line, notation, as_text, has_header, top)


def _head(text: str, start: int) -> list[str]:
    head: list[str] = []
    size = n_long = 0
    for line in lines_from(text, start):
        head.append(line)
        size += len(line)
        n_long += len(line) * _HEAD_LINES > _HEAD_CHARACTERS
        if len(head) == _HEAD_LINES or (size > _HEAD_CHARACTERS and n_long >= _FEWEST_LINES):
            break
    return head


def choose_separator(lines: Sequence[str]) -> str:
    """The mark that cuts the most lines into as many cells as the later ones."""
    lines = ["".join(line.split('"')[::2]) for line in lines if line.strip()]

    def score(mark: str) -> tuple[int, float]:
        counts = [line.count(mark) for line in lines]
        usual = mode(counts[len(counts) // 2 :] or [0])
        return counts.count(usual) if usual else 0, usual * _SEPARATORS[mark]

    best = max(_SEPARATORS, key=score)
    return best if any(score(best)) else " "


def _rows(source: str, head: list[str], separator: str, start: int, line: int) -> list[_Row]:
    """The rows that hold anything."""
    offsets = np.cumsum([start, *map(len, head)]).tolist()
    lines = [line.rstrip() + "\n" for line in head] if separator == " " else head
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, at = [], 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(_Row(cells, offsets[at], line + at))
            at = reader.line_num
    except csv.Error:
        raise ValueError(f"{source}, line {line + at}: a quote is never closed.") from None
    return rows


def _edge_columns(body: list[list[str]]) -> dict[int, list[str]]:
    """The cells that are not empty, of each column near either end."""
    every = range(len(body[0]))
    return {
        at: [cell for cells in body if (cell := cells[at].strip())]
        for at in sorted({*every[:EDGE_COLUMNS], *every[-EDGE_COLUMNS:]})
    }


def _notation(source: str, columns: dict[int, list[str]], separator: str, hints: Hints) -> Notation:
    if hints.decimal is not None:
        return Notation(hints.decimal, stated=True)
    cells = (cell for column in columns.values() for cell in column)
    fractions = [found for cell in cells if (found := _FRACTION.fullmatch(cell))]
    marks = Counter(found[1] for found in fractions if not TWO_READINGS.fullmatch(found[0]))
    if fractions and not marks and separator == ";" and not hints.is_sheet:
        raise ValueError(
            f"{source}: {fractions[0][0]!r} may be a fraction or over a thousand. "
            "Give the decimal mark, '.' or ',', in the decimal option."
        )
    return Notation("," if marks[","] > marks["."] else ".")


def _mostly_numbers(cells: list[str], notation: Notation) -> bool:
    present = [cell for cell in cells[:EDGE_COLUMNS] if cell not in MISSING]
    return 2 * sum(notation.number(cell) is not None for cell in present) > len(present)


def _spelt_columns(names: list[str], columns: dict[int, list[str]], hints: Hints) -> set[int]:
    """Columns of names and labels, in which 007 is not 7, and 1.10 is not 1.1."""
    if hints.is_sheet:
        return set(range(len(names)))
    asked = set(map(fold, hints.columns))
    return {
        at
        for at, cells in columns.items()
        if names_samples(names[at])
        or asked & {fold(names[at]), str(at), str(at - len(names))}
        or any(map(_SPELT_AS_A_CODE.fullmatch, cells))
    }


@dataclass
class _HeaderJudge:
    """Tells titles, headers and data apart by comparing a row with the rows further down."""

    source: str
    width: int
    columns: dict[int, list[str]]
    numeric: dict[int, list[str]]
    notation: Notation

    def top_row(self, rows: list[_Row], hints: Hints) -> int:
        """The table's first row, below any title, comments and row of group names."""
        top = next((at for at, row in enumerate(rows) if not self._is_title(row.cells)), 0)
        for at in range(top + 1, len(rows) - 1):
            cells = rows[at].cells
            if self._has_words_above_numbers(cells):
                top = at if self._fullness(cells) > self._fullness(rows[top].cells) else top
            elif not self._is_title(cells):
                break
        if self._has_words_above_numbers(rows[top].cells):
            return top
        if self.width == 2 and self.numeric and top and len(rows[top - 1].cells) == 1:
            return top - 1  # R's header for a single sample is as bare as a title.
        # Where numbers do not show the header, the one early row that names the label does.
        named = [at for at, row in enumerate(rows) if self._is_expected(row.cells, hints)]
        if len(named) == 1 and named[0] <= top + _FEWEST_LINES and hints.is_sheet:
            return named[0] if len(rows[named[0]].cells) >= self.width - 1 else top
        return top

    def _fullness(self, cells: list[str]) -> tuple[int, int]:
        return len(set(cells[1 - self.width :]) - {""}), len(cells)

    def _is_title(self, cells: list[str]) -> bool:
        used = [at for at, column in self.columns.items() if column] or [0]
        if len(cells) > used[-1] and cells[used[-1]].strip():
            return len(cells) != self.width and cells[0].startswith("#")
        n_used = self.width - len(self.columns) + len(used)
        return 2 * sum(1 for cell in cells if cell.strip()) <= n_used

    def _is_expected(self, cells: list[str], hints: Hints) -> bool:
        found = set(map(fold, cells[:EDGE_COLUMNS] + cells[-EDGE_COLUMNS:]))
        words = [name for name in hints.columns if self.notation.number(name) is None]
        n_features = len(found.intersection(map(fold, hints.features)))
        return not found.isdisjoint(map(fold, words)) or n_features > max(
            1, len(hints.features) / 2
        )

    def _above_numbers(self, cells: list[str]) -> list[float | None]:
        return [self.notation.number(cells[at]) for at in self.numeric if at < len(cells)]

    def _has_words_above_numbers(self, cells: list[str]) -> bool:
        return 2 * self._above_numbers(cells).count(None) > len(self.numeric)

    def is_header(self, table: list[list[str]], hints: Hints) -> bool:
        cells, *below = table
        if hints.is_sheet or len(cells) != self.width or self._has_words_above_numbers(cells):
            return True
        corner, are_distinct = cells[0].strip(), len(set(cells)) == len(cells)
        if names_rows(corner) and (corner or are_distinct):
            return True
        below = [row for row in below if len(row) == self.width]
        levels = self._categorical_columns()
        if any(row[at] == cells[at] for at in levels for row in below):
            return False
        if not self.numeric or self._is_expected(cells, hints):
            return True
        # Wavelengths, years and numbered features rise from left to right, as data seldom does.
        values = self._above_numbers(cells)
        rises = self._rises(cells) and not any(map(self._rises, below))
        if rises and (levels or np.ptp(np.diff(np.array(values[:_FEWEST_RISING]))) == 0):
            return True
        are_codes = levels and are_distinct and not any(map(_FRACTION.fullmatch, cells))
        if rises or are_codes or None in values:
            raise ValueError(
                f"{self.source}: the first row may be a header or data. "
                "Say which with the header option."
            )
        return False

    def _rises(self, cells: list[str]) -> bool:
        values = np.array(self._above_numbers(cells), dtype=float)
        return len(values) >= _FEWEST_RISING and bool((np.diff(values) > 0).all())

    def _categorical_columns(self) -> list[int]:
        return [
            at
            for at, cells in self.columns.items()
            if at not in self.numeric and 0 < 2 * len(set(cells)) <= len(cells)
        ]

    def names(self, header: _Row) -> list[str]:
        names = [tidy(cell) for cell in header.cells]
        n_used = 1 + max((at for at, cells in self.columns.items() if cells), default=0)
        while names and not names[-1]:
            names.pop()
        # R writes no heading above its row names.
        if len(names) == n_used - 1 and len(header.cells) < self.width:
            names.insert(0, "")
        elif len(names) == n_used - 1 and self._may_be_shifted(names, n_used):
            raise ValueError(
                f"{self.source}, line {header.line}: the last column has no heading. If the "
                "headings sit one column too far left, as R leaves them, move them; else add one."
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
