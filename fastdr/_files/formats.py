"""Open a file of any supported format as a grid."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from charset_normalizer import from_bytes

from fastdr._files.arff import read_arff
from fastdr._files.binary_formats import read_excel, read_h5ad, read_parquet
from fastdr._files.delimited import parse
from fastdr._files.grid import Grid
from fastdr._files.hints import Hints
from fastdr._files.layout import sniff, with_literal_quotes
from fastdr._files.margins import trimmed
from fastdr._files.text_formats import read_gct, read_geo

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
    (re.compile(r"(\s|%.*+)*+@relation\b", re.IGNORECASE), read_arff),
]


def read_grid(file: FilePath, hints: Hints) -> Grid:
    path = _existing(file)
    if hints.decimal not in (None, ".", ","):
        raise ValueError(f"The decimal option must be '.' or ',', not {hints.decimal!r}.")
    if reader := _BINARY.get(path.suffix.lower()):
        grid = reader(path, hints)
    else:
        text, notes = read_text(path, hints.encoding)
        read = next((read for opening, read in _OPENINGS if opening.match(text)), _read_delimited)
        grid = read(path.name, text if read is read_arff else with_literal_quotes(text), hints)
        grid.notes += notes
    if hints.missing:
        grid = grid.with_missing(hints.missing)
        grid.sheet = grid.sheet and grid.sheet.with_missing(hints.missing)
    return trimmed(grid)


def _read_delimited(source: str, text: str, hints: Hints) -> Grid:
    return parse(text, sniff(source, text, hints))


def read_text(file: FilePath, encoding: str | None) -> tuple[str, list[str]]:
    """A file's text, with \\n ending each line, and a note if its encoding had to be assumed."""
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
    text = str(found)
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if text.startswith("```"):  # Markdown's fence, copied along with a table.
        text = re.sub(r"\A```.*\n|```\s*\Z", "", text)
    return text, [note] * is_assumed


def _existing(file: FilePath) -> Path:
    path = Path(file).expanduser()
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file in it.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}. Check its name and folder.")
    return path
