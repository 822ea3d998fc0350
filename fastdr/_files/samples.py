"""Put a file's samples in rows, and line a sample sheet up with them by name."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastdr._files.columns import holds_numbers, identifiers, numbers
from fastdr._files.formats import FilePath, read_grid, read_text
from fastdr._files.grid import Column, Grid
from fastdr._files.layout import Hints
from fastdr._files.names import listing, match, names_rows, repeated
from fastdr._files.text_formats import read_cls
from fastdr._machine.memory import Array


class Arranged(NamedTuple):
    grid: Grid  # A sample in each row.
    sheets: list[Grid]  # Their annotations, row for row.
    left_out: dict[str, str]
    key: int | None  # The grid's column of names by which the user's sheet was matched.
    drop: list[Column]  # What is still to be dropped from the grid.


class _Link(NamedTuple):
    """One way to find the samples in a sheet."""

    share: float
    by_row_numbers: bool
    column: int | None
    key_column: int
    names: Sequence[str]
    keys: Sequence[str]
    rows: Array


def read_samples(
    path: FilePath, samples: FilePath | None, hints: Hints, drop: list[Column]
) -> Arranged:
    file = grid = read_grid(path, hints)
    is_cls = samples is not None and ".cls" in map(str.lower, Path(samples).suffixes[-2:])
    sheet = None if samples is None else _read_sheet(samples, is_cls, hints)
    dropped = {at for column in drop for at in file.find(column)}
    in_columns = file.samples_in == "columns"
    if sheet is not None and file.samples_in is None:
        in_columns = _has_samples_in_columns(file, sheet, is_cls, dropped)

    left_out: dict[str, str] = {}
    sheets, key = [] if file.sheet is None else [file.sheet], None
    if in_columns:
        known = [word for at in sheet.text for word in sheet.words(at)] if sheet else []
        grid, left_out = transpose(file, dropped, known)
        sheets = [_line_up(grid, own)[0] for own in sheets]
        drop = [column for column in drop if not file.find(column)]
    if sheet is not None:
        sheet, key = (_in_order(grid, sheet), None) if is_cls else _line_up(grid, sheet)
        sheets.insert(0, sheet)
    return Arranged(grid, sheets, left_out, key, drop)


def _read_sheet(file: FilePath, is_cls: bool, hints: Hints) -> Grid:
    if is_cls:
        text, notes = read_text(file, hints.encoding)
        labels = read_cls(Path(file).name, text)
        labels.notes += notes
        return labels
    return read_grid(file, Hints(encoding=hints.encoding, columns=hints.columns, is_sheet=True))


def _sample_columns(grid: Grid, dropped: Collection[int], known: Sequence[str] = ()) -> list[int]:
    """The columns that would be samples, were the features in rows."""
    if grid.sheet is not None:  # The format says where they start.
        named = [at for at, name in enumerate(grid.names) if name]
        return [at for at in named[-len(grid.sheet) :] if at not in dropped]
    listed = set(known)
    return [
        at
        for at, name in enumerate(grid.names)
        if at not in dropped
        and ((name and name in listed) or (not names_rows(name) and holds_numbers(grid, at)))
    ]


def transpose(
    grid: Grid, dropped: Collection[int], known: Sequence[str] = (), heading: int | None = None
) -> tuple[Grid, dict[str, str]]:
    """The grid with its sample columns as rows, and the columns that this leaves out."""
    samples = [at for at in _sample_columns(grid, dropped, known) if at != heading]
    others = sorted(set(range(len(grid.names))).difference(samples))
    if heading is None:
        filled = [at for at in others if at not in dropped and not grid.is_empty(at)]
        heading = min(filled, key=grid.counts_rows, default=None)  # Names before row numbers.
    names = [grid.names[at] for at in samples]
    if not names:
        raise ValueError(f"{grid.source} has no columns of numbers.")
    if twice := repeated(names):
        raise ValueError(f"{grid.source} has several columns named {listing(twice)}. Rename them.")
    features = [""] * len(grid) if heading is None else grid.words(heading)
    turned = Grid(
        grid.source, features, numbers(grid, samples).T, row_names=names, notes=grid.notes
    )
    return turned, {
        grid.names[at]: "dropped" if at in dropped else "describes the features"
        for at in others
        if at != heading and grid.names[at]
    }


def _has_samples_in_columns(grid: Grid, sheet: Grid, by_position: bool, dropped: set[int]) -> bool:
    names = [grid.names[at] for at in _sample_columns(grid, dropped)]
    if by_position:
        across, down = float(len(names) == len(sheet)), float(len(grid) == len(sheet))
        if not across + down:
            raise ValueError(
                f"{sheet.source} labels {len(sheet):,} samples, but {grid.source} has "
                f"{len(grid):,} rows and {len(names):,} columns of numbers."
            )
    else:
        across = _best_link(replace(grid, row_names=names), sheet).share
        is_settled = across == 1 and len(grid) > len(sheet)
        down = 0 if is_settled else _best_link(grid, sheet).share
    if across == down > 0:
        raise ValueError(
            f"{sheet.source} fits both the rows and the columns of {grid.source}. "
            "Give the samples names unlike the features', in a sheet that lists them."
        )
    return across > down or (not down and len(grid) > len(names))


def _name_columns(grid: Grid, sheet: Grid) -> list[int]:
    """The grid's columns that could hold the sheet's sample names."""
    shared = np.flatnonzero(match(grid.names, sheet.names) >= 0).tolist()
    varied = [at for at in (0, *shared) if 2 * grid.n_values(at) > len(grid)]
    return list(dict.fromkeys([*identifiers(grid), *varied])) or [0]


def _best_link(grid: Grid, sheet: Grid) -> _Link:
    candidates: list[tuple[int | None, Sequence[str], bool]]
    if grid.row_names is None:
        candidates = [
            (at, grid.words(at), grid.counts_rows(at)) for at in _name_columns(grid, sheet)
        ]
    else:
        candidates = [(None, grid.row_names, False)]
    links = []
    for at in range(len(sheet.names)):
        keys, keys_count_rows = sheet.words(at), sheet.counts_rows(at)
        row_of = {key: row for row, key in enumerate(keys)}
        for column, names, counts_rows in candidates:
            # Row numbers on both sides would be matching by position.
            offered = [] if counts_rows and keys_count_rows else list(row_of)
            rows = np.array([*row_of.values(), -1])[match(names, offered)]
            share = len(set(rows.tolist()) - {-1}) / max(len(names), 1)
            links.append(
                _Link(share, counts_rows or keys_count_rows, column, at, names, keys, rows)
            )
    # Row numbers agree by accident, so real names decide wherever any of them match.
    return max(links, key=lambda link: (link.share > 0 and not link.by_row_numbers, link.share))


def _line_up(grid: Grid, sheet: Grid) -> tuple[Grid, int | None]:
    """The sheet's row for each sample, and the grid's column that named them."""
    _, _, column, key_column, names, keys, rows = _best_link(grid, sheet)
    if absent := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        if absent == [sheet.names[key_column]]:
            raise ValueError(
                f"{sheet.source} starts with the sample {absent[0]!r}. Add a header line above it."
            )
        raise ValueError(
            f"{sheet.source} has no row for {len(absent):,} of the {len(names):,} samples in "
            f"{grid.source}: {listing(absent)}. Spell their names alike in both files, "
            "add them to the sheet with an empty label, or drop columns that are not samples."
        )
    if twice := sorted(set(repeated(keys)).intersection(keys[row] for row in rows)):
        raise ValueError(f"{sheet.source} has several rows for {listing(twice)}. Keep one of each.")
    if (n_unused := len(sheet) - len(set(rows.tolist()))) and sheet.source != grid.source:
        grid.notes.append(f"{n_unused:,} row(s) of {sheet.source} have no data.")
    is_only_labels = len(sheet.names) == 2 and sheet.source != grid.source
    return replace(sheet.take(rows), label=1 - key_column if is_only_labels else None), column


def _in_order(grid: Grid, labels: Grid) -> Grid:
    if len(labels) != len(grid):
        raise ValueError(
            f"{labels.source} labels {len(labels):,} samples, but {grid.source} has {len(grid):,}."
        )
    return labels
