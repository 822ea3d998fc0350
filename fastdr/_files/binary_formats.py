"""Excel, Parquet and h5ad, each through its library."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from fastdr._files.cells import Notation
from fastdr._files.delimited import parse
from fastdr._files.grid import Grid, split_frame, text_grid
from fastdr._files.hints import Hints
from fastdr._files.layout import sniff
from fastdr._files.names import fold, listing, match, suggestion, tidy
from fastdr._input.identifiers import names_samples
from fastdr._machine.memory import Array, require_memory


def optional_library(name: str, purpose: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise ImportError(
            f"Reading {purpose} needs {name}: install fastdr with its 'formats' extra."
        ) from None


@contextmanager
def _opening(path: Path, kind: str) -> Iterator[None]:
    """Each library has errors of its own for a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"{path.name} cannot be read as {kind}: {cause}") from error


def read_excel(path: Path, hints: Hints) -> Grid:
    """People lay out a worksheet as they do a CSV file, so it is read as one."""
    calamine = optional_library("python_calamine", path.name)
    with _opening(path, "a workbook"), path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
        has_merges = path.suffix.lower() != ".ods"
        sheets = {
            sheet.name: _worksheet_rows(book, sheet.name, has_merges)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible or hints.worksheet is not None
        }
    name = _choose_worksheet(path.name, sheets, hints)
    # Numbers stored as such leave no doubt about the decimal mark.
    has_fractions = any(
        isinstance(cell, float) and cell % 1 for row in sheets[name] for cell in row
    )
    notation = Notation(hints.decimal or ".")

    def spell(cell: Any) -> Any:
        is_number = isinstance(cell, float)
        return notation.word(cell).replace(".", notation.decimal) if is_number else cell

    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t").writerows(map(spell, row) for row in sheets[name])
    text = buffer.getvalue().replace("\r\n", "\n").replace("\r", "\n")
    source = path.name if len(sheets) == 1 else f"{path.name} (worksheet {name!r})"
    layout = sniff(source, text, hints)
    if has_fractions:
        layout.notation = replace(layout.notation, decimal=notation.decimal)
    return parse(text, layout)


def _worksheet_rows(book: Any, name: str, has_merges: bool) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows = sheet.to_python(skip_empty_area=False)
    # A label merged down several rows belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _choose_worksheet(source: str, sheets: dict[str, list[list[Any]]], hints: Hints) -> str:
    names = list(sheets)
    if hints.worksheet is not None:
        if (at := match([hints.worksheet], names)[0]) < 0:
            fix = suggestion(hints.worksheet, names)
            raise ValueError(f"{source} has no worksheet {hints.worksheet!r}. {fix}")
        return names[at]
    # Notes and lists take one column or a line or two.
    tables = [name for name, rows in sheets.items() if len(rows) > 2 and len(rows[0]) > 1]
    if hints.is_sheet and len(tables) > 1:
        asked = set(map(fold, hints.columns))
        tables = [
            name
            for name in tables
            if any(fold(str(cell)) in asked for row in sheets[name][:10] for cell in row)
        ] or tables
    if len(tables) > 1:
        fix = "Save the sample sheet alone." if hints.is_sheet else "Use the worksheet option."
        raise ValueError(f"{source} has tables on the worksheets {listing(tables)}. {fix}")
    return (tables or names)[0]


def read_parquet(path: Path, hints: Hints) -> Grid:
    with _opening(path, "Parquet"):
        frame = pd.read_parquet(path, engine="pyarrow")
    is_indexed = frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex)
    index = range(frame.index.nlevels * is_indexed)
    if is_indexed:
        headings = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=headings, allow_duplicates=True)
    if frame.empty:
        raise ValueError(f"{path.name} has no rows of data.")
    names = [tidy(str(name)) for name in frame.columns]
    numbers, text = split_frame(frame)
    kinds = list(enumerate(frame.dtypes))
    for at, dtype in kinds:
        # A float would round a long identifier.
        if dtype.kind in "iu" and (at in index or names_samples(names[at])):
            text[at] = frame.iloc[:, at].to_numpy(object, na_value=np.nan)
    nominal = {at for at, dtype in kinds if isinstance(dtype, pd.CategoricalDtype)}
    notation = Notation(hints.decimal or ".", stated=hints.decimal is not None)
    return Grid(path.name, names, numbers, text, notation, nominal=nominal, index=index)


def read_h5ad(path: Path, hints: Hints) -> Grid:
    """AnnData's X, with obs as the sheet. Read with h5py, as anndata holds pandas back."""
    h5py = optional_library("h5py", path.name)
    with _opening(path, "h5ad from anndata 0.8 or later"), h5py.File(path) as file:
        obs, var = file["obs"], file["var"]
        samples, names = (
            [tidy(str(name)) for name in _h5ad_column(group[group.attrs["_index"]])]
            for group in (obs, var)
        )
        columns = [(name, _h5ad_column(obs[name])) for name in obs.attrs["column-order"]]
        sheet = text_grid(path.name, [*columns, ("", samples)])
        if hints.is_sheet:
            return sheet
        numbers = _h5ad_matrix(file["X"], (len(samples), len(names)), path.name)
    return Grid(path.name, names, numbers, row_names=samples, samples_in="rows", sheet=sheet)


def _h5ad_column(node: Any) -> list[Any]:
    kind = node.attrs["encoding-type"]
    if kind == "categorical":
        levels = [*_h5ad_column(node["categories"]), np.nan]
        return [levels[code] for code in node["codes"][:]]
    if kind.startswith("nullable"):
        values = zip(_h5ad_column(node["values"]), node["mask"][:], strict=True)
        return [np.nan if is_missing else value for value, is_missing in values]
    return (node.asstr() if kind == "string-array" else node)[:].tolist()


def _h5ad_matrix(node: Any, shape: tuple[int, int], source: str) -> Array:
    from scipy import sparse

    kind = node.attrs["encoding-type"]
    stored = node if kind == "array" else node["data"]
    dtype = np.dtype(np.float32 if stored.dtype == np.float32 else np.float64)
    require_memory(shape[0] * shape[1] * dtype.itemsize, f"A dense table of {source}")
    values = stored[:].astype(dtype, copy=False)
    if kind == "array":
        return values.reshape(shape)
    build = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}[kind]
    matrix = build((values, node["indices"][:], node["indptr"][:]), shape=shape)
    matrix.check_format()
    return matrix.toarray()
