"""Parse the rows of a text table with pandas, a block on each thread."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fastdr._files.grid import Grid, split_frame
from fastdr._files.layout import EDGE_COLUMNS, Layout, lines_from
from fastdr._machine.memory import Array
from fastdr._machine.threads import map_tasks

Part = tuple[Array, dict[int, Array]]

# A block is small enough to share out, yet tall enough to repay pandas' fixed cost per column.
_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN = 1 << 21, 10_000
# From this width on, that cost outweighs the parsing itself.
_WIDE = 1_000


def parse(text: str, layout: Layout, stop: int | None = None) -> Grid:
    """The rows from `layout.start` to `stop`."""
    stop = len(text) if stop is None else stop
    while stop > layout.start and text[stop - 1] in "\r\n":
        stop -= 1
    lines = None
    try:
        parts = _parse_blocks(text, layout, stop)
    except ValueError:
        clean, lines = _clean_rows(text[layout.start : stop], layout)
        parts = [split_frame(_read(clean.encode(), replace(layout, quote='"')))]
    numbers, cells = _stack(parts)
    if lines is None:
        lines = layout.first_line + np.arange(len(numbers))
    grid = Grid(layout.source, layout.names, numbers, cells, layout.notation, lines)
    grid.has_header = layout.has_header
    if layout.skipped_lines:
        grid.notes.append(f"Skipped {layout.skipped_lines} line(s) above the table.")
    return grid


def _parse_blocks(text: str, layout: Layout, stop: int) -> list[Part]:
    """Raises ValueError unless every line is a full row."""

    def run(parser: Callable[[bytes], Part], size: int) -> list[Part]:
        spans, start = [], layout.start
        while start < stop:
            end = text.find("\n", start + size, stop) + 1 or stop
            spans.append(slice(start, end))
            start = end
        return map_tasks(lambda span: parser(text[span].encode()), spans)

    width = len(layout.names)
    if width >= _WIDE and all(min(at, width - 1 - at) < EDGE_COLUMNS for at in layout.as_text):
        try:
            return run(partial(_parse_wide, layout), _BLOCK_BYTES)
        except ValueError:
            pass  # There is text among the numbers.
    return run(partial(_parse_tall, layout), max(_BLOCK_BYTES, width * _BLOCK_BYTES_PER_COLUMN))


def _read(block: bytes, layout: Layout, **options: object) -> pd.DataFrame:
    return pd.read_csv(
        io.BytesIO(block),
        header=None,
        decimal=layout.notation.decimal,
        na_values=layout.notation.missing,
        keep_default_na=False,
        skip_blank_lines=False,
        low_memory=False,
        **{**layout.dialect(), "dtype": dict.fromkeys(layout.as_text, object), **options},
    )


def _parse_tall(layout: Layout, block: bytes) -> Part:
    frame = _read(block, layout)
    # pandas refuses a long row but pads a short one, which only the count of separators shows.
    expected = len(frame) * (len(layout.names) - 1)
    quoted = f"{layout.quote}[^{layout.quote}]*{layout.quote}".encode()
    if frame.shape[1] != len(layout.names) or (
        _count(block, layout.separator) != expected
        and _count(re.sub(quoted, b"", block), layout.separator) != expected
    ):
        raise ValueError("uneven rows")
    return split_frame(frame)


def _parse_wide(layout: Layout, block: bytes) -> Part:
    """Parse the numbers between the outer text columns as if they were one long column."""
    width, mark = len(layout.names), layout.separator.encode()
    left = max((at + 1 for at in layout.as_text if at < EDGE_COLUMNS), default=1)
    right = min((at for at in layout.as_text if at >= EDGE_COLUMNS), default=width - 1)
    edges, middles = [], []
    for line in block.splitlines():
        if _count(line, layout.separator) != width - 1:
            raise ValueError("uneven rows")
        *before, rest = line.split(mark, left)
        middle, *after = rest.rsplit(mark, width - right)
        edges.append(mark.join(before + after))
        middles.append(middle + mark)
    outer = [*range(left), *range(right, width)]
    as_text = {at for at, column in enumerate(outer) if column in layout.as_text}
    narrow = replace(layout, names=[""] * len(outer), as_text=as_text)
    edge_numbers, text = _parse_tall(narrow, b"\n".join(edges))
    column = _read(b"".join(middles).replace(mark, b"\n"), layout, dtype=None, names=[0])[0]
    if column.dtype.kind not in "fiu":
        raise ValueError("text among the numbers")
    numbers = np.empty((len(edges), width))
    numbers[:, outer] = edge_numbers
    numbers[:, left:right] = column.to_numpy().reshape(len(edges), right - left)
    return numbers, {outer[at]: cells for at, cells in text.items()}


def _count(block: bytes, mark: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(mark)))


def _clean_rows(body: str, layout: Layout) -> tuple[str, Array]:
    """The rows written again without blank lines, and each one's line; names any uneven row."""
    lines = lines_from(body + "\n\n", 0)  # An open quote shows by swallowing the last blank line.
    if layout.separator == " ":
        lines = (line.rstrip() + "\n" for line in lines)
    reader, clean = csv.reader(lines, **layout.dialect()), io.StringIO()
    writer = csv.writer(clean, delimiter=layout.separator)
    width, line, kept = len(layout.names), layout.first_line, []
    # Only some rows may end in a stray separator.
    least = width if layout.names[-1] else width - 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                if len(cells) < least or any(map(str.strip, cells[width:])):
                    raise ValueError(
                        f"{layout.source}, line {line}: expected {width:,} cells but found "
                        f"{len(cells):,}. Complete or delete the line, and check its quotes."
                    )
                writer.writerow([*cells, ""][:width])
                kept.append(line)
            line = layout.first_line + reader.line_num
        if cells:
            line = kept[-1]
            raise csv.Error
    except csv.Error:
        raise ValueError(f"{layout.source}, line {line}: a quote is never closed.") from None
    return clean.getvalue(), np.array(kept)


def _stack(parts: list[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    text = {
        at: np.concatenate([cells.get(at, numbers[:, at]) for numbers, cells in parts])
        for at in sorted({at for _, cells in parts for at in cells})
    }
    return np.concatenate([numbers for numbers, _ in parts]), text
