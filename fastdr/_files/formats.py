"""Open a file of any supported format as a grid."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from fastdr._files.binary_formats import read_excel, read_h5ad, read_parquet
from fastdr._files.delimited import parse
from fastdr._files.grid import Grid
from fastdr._files.layout import Hints, sniff
from fastdr._files.text_formats import read_arff, read_gct, read_geo
from fastdr._machine.memory import Array

FilePath = str | PathLike[str]

_BINARY = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_excel),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    ".h5ad": read_h5ad,
}
_UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
# These formats announce themselves, whatever the file is called.
_OPENINGS = [
    (re.compile(r'\s*"?!(Series|Sample)_'), read_geo),
    (re.compile(r'"?#1\.[23]\b'), read_gct),
    (re.compile(r"(\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE), read_arff),
]
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def read_grid(file: FilePath, hints: Hints) -> Grid:
    path = _existing(file)
    if hints.decimal not in (None, ".", ","):
        raise ValueError(f"The decimal option must be '.' or ',', not {hints.decimal!r}.")
    if reader := _BINARY.get(path.suffix.lower()):
        return _trim(reader(path, hints))
    text, notes = read_text(path, hints.encoding)
    read = next((read for opening, read in _OPENINGS if opening.match(text)), _read_delimited)
    grid = _trim(read(path.name, text, hints))
    grid.notes += notes
    return grid


def _read_delimited(source: str, text: str, hints: Hints) -> Grid:
    return parse(text, sniff(source, text, hints))


def read_text(file: FilePath, encoding: str | None) -> tuple[str, list[str]]:
    """A file's text, and a note if its encoding had to be assumed."""
    path = _existing(file)
    data = path.read_bytes()
    try:
        data = _UNPACK.get(path.suffix.lower(), bytes)(data)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path.name} cannot be unpacked: {error}.") from None
    # The first of these that fits. Judging by samples of the text misreads a quarter of small
    # UTF-8 tables that hold a symbol such as a Greek letter, so no sample is taken.
    encodings = ["utf_8", "utf_16", "utf_32", encoding or "cp1252"]
    found = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if found is None:
        raise ValueError(
            f"{path.name} is not text in Unicode or {encodings[-1]}, nor named as Excel, "
            "Parquet or h5ad. Save it as UTF-8 CSV, or use the encoding option."
        )
    if "\0" in str(found):
        raise ValueError(
            f"{path.name} holds zero bytes, as an archive or UTF-16 without a byte-order mark "
            "does. Unpack it, or save it as UTF-8 CSV."
        )
    is_assumed = encoding is None and found.encoding == "cp1252"
    note = f"Read {path.name} as cp1252 text. If names look garbled, use the encoding option."
    return str(found), [note] * is_assumed


def _existing(file: FilePath) -> Path:
    path = Path(file).expanduser()
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file in it.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}. Check its name and folder.")
    return path


def _trim(grid: Grid) -> Grid:
    """Without the empty rows, empty margins and row of totals that spreadsheets leave."""
    if grid.sheet is not None or not len(grid):
        return grid
    # One number clears nearly every row without a look at the rest of it.
    probe = next((at for at in range(len(grid.names)) if at not in grid.text), 0)
    gaps = np.flatnonzero(np.isnan(grid.numbers[:, probe]))
    empty = [row for row in _wordless(grid, gaps) if np.isnan(grid.numbers[row]).all()]
    if empty:
        grid = grid.take(np.delete(np.arange(len(grid)), empty))
    if len(grid) > 2 and _ends_in_totals(grid):
        grid = grid.take(np.arange(len(grid) - 1))
        grid.notes.append("Left out the row of totals below the table.")

    def is_margin(at: int) -> bool:
        return not (grid.has_header and grid.names[at]) and grid.is_empty(at)

    width = len(grid.names)
    while width > 1 and is_margin(width - 1):
        width -= 1
    text = {at: cells for at, cells in grid.text.items() if at < width}
    return replace(grid, names=grid.names[:width], numbers=grid.numbers[:, :width], text=text)


def _wordless(grid: Grid, rows: Array) -> list[int]:
    for cells in grid.text.values():
        rows = rows[[not grid.notation.word(cell) for cell in cells[rows]]]
    return rows.tolist()


def _ends_in_totals(grid: Grid) -> bool:
    if not any(_TOTAL.fullmatch(str(cells[-1]).strip()) for cells in grid.text.values()):
        return False
    given = ~np.isnan(grid.numbers[-1])
    sums = np.nansum(grid.numbers[:-1], axis=0)
    return np.allclose(grid.numbers[-1, given], sums[given], rtol=1e-3, atol=0.5)
