"""Parse the rows of a text table: with pandas, after a kernel has taken a large one's numbers."""

import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd

from fastdr._files.grid import Grid, split_frame
from fastdr._files.layout import Layout, lines_from
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import map_tasks

Cells = tuple[Array, dict[int, Array]]

# Below this, pandas is done before a compiled kernel has loaded. It spends as long on each column
# as on a thousand bytes.
_LARGE_BYTES, _BYTES_PER_COLUMN = 2_000_000, 1_000
# A block stays in the cache between being encoded and being read.
_BLOCK_BYTES = 1 << 19


def parse(text: str, layout: Layout, stop: int | None = None) -> Grid:
    """The rows from `layout.start` to `stop`."""
    stop = len(text) if stop is None else stop
    is_large = stop - layout.start + len(layout.names) * _BYTES_PER_COLUMN >= _LARGE_BYTES
    marks_differ = layout.separator != layout.notation.decimal
    if is_large and marks_differ and (cells := _read_even_rows(text, layout, stop)):
        lines = layout.first_line + np.arange(len(cells[0]))
    else:
        clean, lines = _clean_rows(text[layout.start : stop], layout)
        cells = _read(clean.encode(), replace(layout, quote='"'))
    grid = Grid(layout.source, layout.names, *cells, layout.notation, lines)
    grid.has_header = layout.has_header
    if layout.skipped_lines:
        grid.notes.append(f"Skipped {layout.skipped_lines} line(s) above the table.")
    return grid


def _read(rows: bytes, layout: Layout) -> Cells:
    frame = pd.read_csv(
        io.BytesIO(rows),
        names=range(len(layout.names)),
        dtype=dict.fromkeys(layout.as_text, object),
        decimal=layout.notation.decimal,
        na_values=layout.notation.missing,
        keep_default_na=False,
        skip_blank_lines=False,
        low_memory=False,
        **layout.dialect(),
    )
    return split_frame(frame)


def _read_even_rows(text: str, layout: Layout, stop: int) -> Cells | None:
    """None unless each line is blank or a full row."""
    from fastdr._files.kernels.text_rows import read_rows

    spans, start = [], layout.start
    while start < stop:
        end = text.find("\n", start + _BLOCK_BYTES, stop) + 1 or stop
        spans.append(slice(start, end))
        start = end

    def block(at: int) -> Array:
        lines = text[spans[at]].encode()
        return np.frombuffer(lines if lines.endswith(b"\n") else lines + b"\n", np.uint8)

    blocks, width = range(len(spans)), len(layout.names)
    firsts = np.cumsum([0, *map_tasks(lambda at: np.count_nonzero(block(at) == 10), blocks)])
    if firsts[-1] * width > 2 * (stop - layout.start):  # Mostly blank lines.
        return None
    numbers = np.empty((firsts[-1], width))
    marks = ord(layout.separator), ord(layout.notation.decimal), ord(layout.quote)
    missing = frozen(np.array([int.from_bytes(word.encode()) for word in layout.notation.missing]))
    aside = np.isin(np.arange(width), list(layout.as_text))

    def read(at: int) -> bytes | None:
        lines, out = block(at), numbers[firsts[at] : firsts[at + 1]]
        rest = np.empty(len(lines) + out.size + len(out), np.uint8)
        used = read_rows(lines, marks, missing, aside, out, rest)
        return None if used < 0 else rest[:used].tobytes()

    columns = np.flatnonzero(aside)
    rests = map_tasks(read, blocks)
    if None not in rests and aside.sum() > len(columns):
        columns, rests = np.flatnonzero(aside), map_tasks(read, blocks)
    if None in rests or not blocks:
        return None
    if not len(columns):
        return numbers, {}
    as_text = set(np.flatnonzero(np.isin(columns, list(layout.as_text))).tolist())
    narrow = replace(layout, names=[""] * (len(columns) + 1), as_text=as_text)
    others, cells = _read(b"".join(filter(None, rests)), narrow)
    numbers[:, columns] = others[:, :-1]
    return numbers, {int(columns[at]): cells[at] for at in cells}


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
