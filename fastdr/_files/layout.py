"""Work out from its first lines how a text table is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode, multimode

import numpy as np

from fastdr._files.cells import TWO_READINGS, Notation
from fastdr._files.header import EDGE_COLUMNS, FRACTION, HeaderJudge, Row, is_marked
from fastdr._files.hints import Hints
from fastdr._files.names import fold, names_rows
from fastdr._input.identifiers import SPELT_AS_A_CODE

# Enough lines to get past a long preamble, but only a few when each is huge.
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_LINES = 120, 200_000, 6
_HEAD_COMMENTS = 1000
# A column is judged by this many of its cells.
_CELLS_JUDGED = 15
# Decimal commas split a line as often as the true separator does, so the rarer marks weigh more.
_SEPARATORS = {"\t": 3.0, ";": 2.5, ",": 1.0, "|": 0.9}
_LINE = re.compile(r".*\n|.+")
_LETTER = re.compile(r"[^\W\deE]")
_UNCLOSED_QUOTE = re.compile(r'"(?<![^\t\n]")[^"\t\n]*+(?=\t)')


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
    plain = [row for row in rows if not is_marked(row)]
    if is_marked(rows[-1]) and 2 * len(plain) < len(rows):  # Samples may be named #1, #2, ...
        plain = rows[rows.index(plain[0]) if plain else 0 :]
    body = [row.cells for row in plain[len(plain) // 2 :]]
    width = max(multimode(map(len, body)))
    body = [cells for cells in body if len(cells) == width]
    columns = _edge_columns(body)
    every = _edge_columns([row.cells for row in plain if len(row.cells) == width])
    notation = _notation(source, every, separator, hints).with_missing(hints.missing)
    numeric = {at: cells for at, cells in columns.items() if _mostly_numbers(cells, notation)}
    judge = HeaderJudge(source, width, columns, numeric, notation, hints)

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


def _rows(source: str, head: list[str], separator: str, start: int, line: int) -> list[Row]:
    """The rows that hold anything."""
    offsets = np.cumsum([start, *map(len, head)]).tolist()
    lines = [line.rstrip() + "\n" for line in head] if separator == " " else head
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, at = [], 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(Row(cells, offsets[at], line + at))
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
    cells = [cell for column in columns.values() for cell in column]
    if "," not in "".join(cells) and separator != ";":
        plain = (cell for cell in cells if "." in cell and not TWO_READINGS.fullmatch(cell))
        return Notation(evident=any(map(FRACTION.fullmatch, plain)))
    fractions = [found for cell in cells if (found := FRACTION.fullmatch(cell))]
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
