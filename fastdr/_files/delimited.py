"""Parse the rows of a text table with Arrow, a block of lines at a time.

CSV readers spend as long on each column as on a thousand cells, and a table may have 50,000
columns. So Arrow is given every cell on a line of its own, and reads one long column.
"""

import re
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastdr._files.cells import NUMBER, is_remark
from fastdr._files.grid import Grid
from fastdr._files.layout import Layout, line_at
from fastdr._machine.memory import Array
from fastdr._machine.threads import map_tasks
from fastdr._machine.tuning import TEXT_BLOCK_CHARACTERS

# A cell of its own that marks the end of a row: ASCII's record separator. A zero byte will not
# do, as some releases of Arrow overlook the line ends that follow one.
_END = "\x1e"
_QUOTED = r'("(?:[^"]++|"")*+")'
_OPEN_QUOTE = "a quote is never closed."
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


class _Block(NamedTuple):
    numbers: Array
    text: Array  # The cells that are kept as text, and their positions in the flattened numbers.
    positions: Array
    lines: Array  # Of each row, counted from the start of the block.
    n_lines: int
    n_remarks: int


class _BadLine(Exception):
    """Holds a line, counted from the start of its block, and what is wrong with it."""


def parse(text: str, layout: Layout, stop: int | None = None) -> Grid:
    """The rows from `layout.start` to `stop`."""
    width = len(layout.names)
    blocks = _read_blocks(text, layout, stop or len(text))
    starts = np.cumsum([0, *(len(block.numbers) for block in blocks)])
    numbers = np.empty((starts[-1], width))
    parts = list(zip(np.split(numbers, starts[1:-1]), blocks, strict=True))
    map_tasks(lambda part: np.copyto(part[0], part[1].numbers), parts)
    lines, positions, line = [], [], line_at(text, layout.start)
    for start, block in zip(starts, blocks, strict=False):
        lines.append(line + block.lines)
        positions.append(start * width + block.positions)
        line += block.n_lines
    rows, columns = np.divmod(np.concatenate(positions), width)
    has_text = np.bincount(columns, minlength=width) > 0
    cells = np.empty((has_text.sum(), len(numbers)), object)
    cells[has_text.cumsum()[columns] - 1, rows] = np.concatenate([block.text for block in blocks])

    words = dict(zip(np.flatnonzero(has_text).tolist(), cells, strict=True))
    grid = Grid(layout.source, layout.names, numbers, words, layout.notation, np.concatenate(lines))
    grid.has_header, grid.above = layout.has_header, layout.above
    if layout.n_skipped:
        grid.notes.append(f"Skipped {layout.n_skipped} line(s) above the table in {grid.source}.")
    grid.note_comments(sum(block.n_remarks for block in blocks))
    return grid


def _read_blocks(text: str, layout: Layout, stop: int) -> list[_Block]:
    is_text = np.isin(np.arange(len(layout.names)), list(layout.as_text))
    cuts = [layout.start]
    while cuts[-1] < stop:
        cuts.append(text.find("\n", cuts[-1] + TEXT_BLOCK_CHARACTERS, stop) + 1 or stop)

    def read(span: tuple[int, int]) -> _Block | _BadLine:
        try:
            return _read_block(text[slice(*span)], layout, is_text)
        except _BadLine as error:
            return error

    blocks, start, faults = [], layout.start, set()
    spans = list(pairwise(cuts))
    for span, block in zip(spans, map_tasks(read, spans), strict=True):
        block = block if span[0] == start else read((start, span[1]))
        if isinstance(block, _Block):
            blocks.append(block)
            start = span[1]
            continue
        line, problem = line_at(text, start) + block.args[0], block.args[1]
        if problem != _OPEN_QUOTE or span[1] == stop or line in faults:
            raise ValueError(f"{layout.source}, line {line}: {problem}")
        faults.add(line)  # The cut may have fallen inside a quoted cell: read on.
    return blocks


def _read_block(lines: str, layout: Layout, is_text: Array) -> _Block:
    cells, ends, numbering = _split(lines, layout.separator)
    is_used, is_row, n_remarks = _full_rows(cells, ends, numbering, layout)
    is_spelt = np.zeros(len(cells), bool)
    is_spelt[is_used] = np.tile(is_text, is_row.sum())
    digits = cells
    if layout.notation.decimal == ",":
        *head, data = cells.buffers()
        swapped = pa.py_buffer(data.to_pybytes().translate(_SWAP_MARKS))
        digits = pa.Array.from_buffers(cells.type, len(cells), [*head, swapped])

    # A cell that ends in a digit is nearly always a number, and needs no closer look.
    is_plain = is_used & ~is_spelt & (_last_bytes(cells) - np.uint8(ord("0")) < 10)
    numbers = np.full(len(cells), np.nan)
    try:
        numbers[is_plain] = digits.filter(is_plain).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        is_plain[:] = False
    doubtful = np.flatnonzero(is_used & ~is_plain)
    missing = _flags(pc.is_in(cells.take(doubtful), pa.array([*layout.notation.missing, _END])))
    doubtful = doubtful[is_spelt[doubtful] | ~missing]
    digits = digits.take(doubtful)
    is_number = _flags(pc.match_substring_regex(digits, f"(?i)^({NUMBER.pattern})$"))
    numbers[doubtful[is_number]] = digits.filter(is_number).cast(pa.float64()).to_numpy()

    kept = doubtful[is_spelt[doubtful] | ~is_number]
    text, mark = cells.take(kept), layout.separator
    if '"' in lines or not layout.names[-1]:  # Undo, within quoted cells, what `_split` did.
        for written, meant in [("\n", mark), (mark + _END + mark, "\n"), (_END, "")]:
            text = pc.replace_substring(text, written, meant)
    return _Block(
        numbers[is_used].reshape(-1, len(is_text)),
        text.to_numpy(zero_copy_only=False),
        kept - np.searchsorted(np.flatnonzero(~is_used), kept),
        numbering[:-1][is_row],
        numbering[-1],
        n_remarks,
    )


def _flags(array: Any) -> Array:
    return array.to_numpy(zero_copy_only=False)


def _last_bytes(cells: Any) -> Array:
    """The last byte of each cell, and a space for an empty one."""
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1)
    last = np.frombuffer(data, np.uint8).take(ends[1:] - 1, mode="clip")
    last[ends[1:] == ends[:-1]] = ord(" ")
    return last


def _split(lines: str, mark: str) -> tuple[Any, Array, Array]:
    """All cells, the position of each row's end among them, and the line that each row is on."""
    has_spaces = " " in lines
    if mark == " ":
        lines = re.sub(rf"(?m){_QUOTED}|^ +| +$|(?<= ) +", r"\1", lines)
    elif has_spaces and ' "' in lines:
        lines = re.sub(rf"(?<![^{mark}\n]) *{_QUOTED}", r"\1", lines)
    lines = lines.replace(_END, "") if _END in lines else lines
    data = (lines if lines.endswith("\n") else lines + "\n").encode()
    marked = np.frombuffer(data.replace(b"\n", f"\n{_END}\n".encode()), np.uint8)
    flat = (marked == ord(mark)).view(np.uint8)  # Marks become line ends, without further copies.
    flat *= ord(mark) ^ ord("\n")
    flat ^= marked
    cells = csv.read_csv(
        pa.py_buffer(flat),
        csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=len(flat) + 1),
        csv.ParseOptions(delimiter=mark, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(column_types={"cell": pa.string()}, check_utf8=False),
    )[0]
    cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    ends = np.flatnonzero(_last_bytes(cells) == ord(_END))
    numbering = np.arange(len(ends) + 1)
    if len(ends) < (len(flat) - len(data)) // 2:  # A quoted cell runs over several lines.
        numbering[1:] = pc.count_substring(cells, _END).to_numpy().cumsum()[ends]
        if not len(ends) or ends[-1] < len(cells) - 1:
            raise _BadLine(numbering[-1], _OPEN_QUOTE)
    return pc.ascii_trim(cells, " ") if has_spaces else cells, ends, numbering


def _full_rows(
    cells: Any, ends: Array, numbering: Array, layout: Layout
) -> tuple[Array, Array, int]:
    """Which cells and which lines belong to the table's rows, and how many others are remarks."""
    width, sizes = len(layout.names), np.diff(ends, prepend=-1) - 1
    # Only some rows may end in a stray separator.
    least = width if layout.names[-1] else width - 1
    is_row, n_remarks = np.ones(len(ends), bool), 0
    for at in np.flatnonzero(sizes != width).tolist():
        row = cells[ends[at] - sizes[at] : ends[at]].to_pylist()
        if not any(map(str.strip, row)) or is_remark(row):
            is_row[at], n_remarks = False, n_remarks + is_remark(row)
        elif len(row) < least or any(map(str.strip, row[width:])):
            raise _BadLine(
                numbering[at],
                f"expected {width:,} cells but found {len(row):,}. "
                "Complete or delete the line, and check its quotes.",
            )
    runs = np.column_stack([width * is_row, sizes + 1 - width * is_row]).ravel()
    return np.repeat(np.tile([True, False], len(ends)), runs), is_row, n_remarks
