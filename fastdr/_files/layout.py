"""Work out from its first lines how a text table is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode, multimode
from typing import Literal, NamedTuple

import numpy as np

from fastdr._files.cells import TWO_READINGS, Notation
from fastdr._files.names import fold, names_rows, tidy
from fastdr._input.categories import MISSING
from fastdr._input.identifiers import SPELT_AS_A_CODE
from fastdr._machine.memory import Array

# Enough lines to get past a long preamble, but only a few when each is huge.
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_LINES = 120, 200_000, 6
_HEAD_COMMENTS = 1000
# A wide table is judged by this many columns at each end, where names and labels sit.
_EDGE_COLUMNS = 40
# A column is judged by this many of its cells.
_CELLS_JUDGED = 15
# Six numbers are in order by chance once in 360 times.
_SHORTEST_AXIS = 6
# Decimal commas split a line as often as the true separator does, so the rarer marks weigh more.
_SEPARATORS = {"\t": 3.0, ";": 2.5, ",": 1.0, "|": 0.9}
_LINE = re.compile(r".*\n|.+")
_FRACTION = re.compile(
    r"[-+\N{MINUS SIGN}]?(?:\d{1,3}[.,](?=\d{3}[.,]\d\d?$))?\d*([.,])\d+([eE][-+]?\d+)?"
)
_LETTER = re.compile(r"[^\W\deE]")
_UNCLOSED_QUOTE = re.compile(r'"(?<![^\t\n]")[^"\t\n]*+(?=\t)')


@dataclass(frozen=True)
class Hints:
    """What the user, or the format, says about a file."""

    decimal: str | None = None
    header: bool | None = None
    worksheet: str | None = None
    encoding: str | None = None
    columns: Sequence[str] = ()  # Names expected in the header. Their cells keep their spelling.
    features: Sequence[str] = ()  # Further names expected in it, or else down a column.
    samples_in: Literal["rows", "columns"] | None = None
    missing: Sequence[str] = ()
    is_sheet: bool = False


@dataclass
class Layout:
    source: str
    separator: str
    names: list[str]
    start: int  # The offset of the first row of data.
    notation: Notation
    as_text: set[int]
    has_header: bool = True
    n_skipped: int = 0
    above: list[list[str]] = field(default_factory=list)


class _Row(NamedTuple):
    cells: list[str]
    start: int
    line: int


def lines_from(text: str, start: int) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text, start))


def line_at(text: str, offset: int) -> int:
    return 1 + text.count("\n", 0, offset)


def with_literal_quotes(text: str) -> str:
    """Programs that write tabs seldom quote, so a cell may open with a quote and never close it."""
    head = [line.replace('"', "") for line in _head(text, 0)]
    if '"' not in text or _choose_separator(head) != "\t":
        return text
    n_tabs = mode(line.count("\t") for line in head[len(head) // 2 :])

    def quote(cell: re.Match[str]) -> str:
        start, end = text.rfind("\n", 0, cell.start()) + 1, text.find("\n", cell.end())
        is_whole_row = text.count("\t", start, end if end > 0 else None) == n_tabs
        return f'""{cell[0]}"' if is_whole_row else cell[0]

    return _UNCLOSED_QUOTE.sub(quote, text)


def sniff(source: str, text: str, hints: Hints, start: int = 0) -> Layout:
    """The layout of the table that begins at or below `start`."""
    head = _head(text, start)
    separator = _choose_separator(head)
    rows = _rows(source, head, separator, start, line_at(text, start))
    if not rows:
        raise ValueError(f"{source} has no rows of data.")
    plain = [row for row in rows if not _is_marked(row)]
    if _is_marked(rows[-1]) and 2 * len(plain) < len(rows):  # Samples may be named #1, #2, ...
        plain = rows[rows.index(plain[0]) if plain else 0 :]
    body = [row.cells for row in plain[len(plain) // 2 :]]
    width = max(multimode(map(len, body)))
    body = [cells for cells in body if len(cells) == width]
    columns = _edge_columns(body)
    every = _edge_columns([row.cells for row in plain if len(row.cells) == width])
    notation = _notation(source, every, separator, hints).with_missing(hints.missing)
    numeric = {at: cells for at, cells in columns.items() if _mostly_numbers(cells, notation)}
    judge = _HeaderJudge(source, width, columns, numeric, notation, hints)

    top = judge.top_row(plain)
    marked = judge.marked_header(rows[: rows.index(plain[top])], plain[top].cells)
    first = marked or plain[top]
    table = [row.cells for row in plain[top:]]
    has_header = (bool(marked) or judge.is_header(table)) if hints.header is None else hints.header
    top = rows.index(first if has_header else plain[0 if hints.samples_in == "columns" else top])
    if top + has_header == len(rows):
        raise ValueError(f"{source} has no rows of data.")
    names = judge.names(first) if has_header else [f"x{at}" for at in range(width)]
    as_text = set(columns).difference(numeric) | _spelt_columns(names, columns, hints)
    as_text |= {
        at for at, cell in enumerate(body[-1]) if _LETTER.search(cell) and notation.word(cell)
    }
    above = [row.cells for row in rows[:top] if len(row.cells) == width]
    start = rows[top + has_header].start
    return Layout(source, separator, names, start, notation, as_text, has_header, top, above)


def _is_marked(row: _Row) -> bool:
    return row.cells[0].startswith("#") and row.cells[0] not in MISSING


def _head(text: str, start: int) -> list[str]:
    head: list[str] = []
    size = n_long = n_comments = 0
    for line in lines_from(text, start):
        head.append(line)
        if line.startswith("#") and n_comments < _HEAD_COMMENTS:
            n_comments += 1
            continue
        size += len(line)
        n_long += len(line) * _HEAD_LINES > _HEAD_CHARACTERS
        is_large = size > _HEAD_CHARACTERS and n_long >= _FEWEST_LINES
        if is_large or len(head) - n_comments == _HEAD_LINES:
            break
    return head


def _choose_separator(lines: Sequence[str]) -> str:
    """The mark that cuts the most lines into as many cells as the later ones."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    lines = ["".join(line.split('"')[::2]) for line in lines]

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
        for at in sorted({*every[:_EDGE_COLUMNS], *every[-_EDGE_COLUMNS:]})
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
    return Notation("," if marks[","] > marks["."] else ".", evident=len(marks) == 1)


def _mostly_numbers(cells: list[str], notation: Notation) -> bool:
    present = [cell for cell in cells[:_CELLS_JUDGED] if notation.word(cell)]
    return 2 * sum(notation.number(cell) is not None for cell in present) > len(present)


def _spelt_columns(names: list[str], columns: dict[int, list[str]], hints: Hints) -> set[int]:
    """Columns of names and labels, in which 007 is not 7, and 1.10 is not 1.1."""
    if hints.is_sheet:
        return set(range(len(names)))
    asked = set(map(fold, hints.columns))
    return {at for at, name in enumerate(names) if name.lower() in asked} | {
        at
        for at, cells in columns.items()
        if names_rows(names[at])
        or asked & {fold(names[at]), str(at), str(at - len(names))}
        or any(map(SPELT_AS_A_CODE.fullmatch, cells))
    }


def _ends(cells: list[str]) -> set[str]:
    return set(map(fold, cells[:_EDGE_COLUMNS] + cells[-_EDGE_COLUMNS:]))


@dataclass
class _HeaderJudge:
    """Tells titles, headers and data apart by comparing a row with the rows further down."""

    source: str
    width: int
    columns: dict[int, list[str]]
    numeric: dict[int, list[str]]
    notation: Notation
    hints: Hints

    def top_row(self, rows: list[_Row]) -> int:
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
        if len(named) == 1 and named[0] <= top + _FEWEST_LINES and self.hints.is_sheet:
            return named[0] if len(rows[named[0]].cells) >= self.width - 1 else top
        return top

    def marked_header(self, above: list[_Row], below: list[str]) -> _Row | None:
        """The line that opens with # and is nevertheless the header, such as #OTU ID, if any."""
        full = [
            row
            for row in above
            if _is_marked(row)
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
        features = self.hints.features[:_EDGE_COLUMNS]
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
        are_codes = levels and are_distinct and not any(map(_FRACTION.fullmatch, cells))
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

    def names(self, header: _Row) -> list[str]:
        names = [tidy(cell) for cell in header.cells]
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
