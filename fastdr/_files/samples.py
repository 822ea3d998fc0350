"""Put a file's samples in rows, and line a sample sheet up with them by name."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastdr._files.columns import holds_numbers, identifiers, numbers
from fastdr._files.formats import FilePath, read_grid, read_text
from fastdr._files.grid import Grid
from fastdr._files.layout import Hints
from fastdr._files.names import listing, match, names_rows, repeated
from fastdr._files.text_formats import read_cls
from fastdr._machine.memory import Array


class Arranged(NamedTuple):
    grid: Grid  # A sample in each row.
    sheets: list[Grid]  # Their annotations, row for row.
    left_out: dict[str, str]


class _Link(NamedTuple):
    """One way to find the samples in a sheet."""

    share: float
    names: Sequence[str]
    keys: Sequence[str]
    rows: Array


def is_cls(file: FilePath) -> bool:
    return ".cls" in map(str.lower, Path(file).suffixes[-2:])


def read_sheet(file: FilePath, hints: Hints) -> Grid:
    if is_cls(file):
        return read_cls(Path(file).name, read_text(file))
    return read_grid(file, Hints(columns=hints.columns, is_sheet=True))


def arrange(grid: Grid, sheet: Grid | None, by_position: bool, dropped: set[int]) -> Arranged:
    """`dropped` are columns of the file that must not be taken for samples."""
    in_columns = grid.samples_in == "columns"
    if sheet is not None and grid.samples_in is None:
        in_columns = _has_samples_in_columns(grid, sheet, by_position, dropped)
    left_out: dict[str, str] = {}
    sheets = [] if grid.sheet is None else [grid.sheet]
    if in_columns:
        known = [word for at in sheet.text for word in sheet.words(at)] if sheet else []
        grid, left_out = transpose(grid, dropped, known)
        sheets = [_line_up(grid, own) for own in sheets]
    if sheet is not None:
        sheets.insert(0, _in_order(grid, sheet) if by_position else _line_up(grid, sheet))
    return Arranged(grid, sheets, left_out)


def sample_columns(grid: Grid, dropped: Collection[int], known: Sequence[str] = ()) -> list[int]:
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
    samples = [at for at in sample_columns(grid, dropped, known) if at != heading]
    others = sorted(set(range(len(grid.names))).difference(samples))
    if heading is None:
        heading = next((at for at in others if at not in dropped and any(grid.words(at))), None)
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
    names = [grid.names[at] for at in sample_columns(grid, dropped)]
    if by_position:
        across, down = float(len(names) == len(sheet)), float(len(grid) == len(sheet))
        if not across + down:
            raise ValueError(
                f"{sheet.source} labels {len(sheet):,} samples, but {grid.source} has "
                f"{len(grid):,} rows and {len(names):,} columns of numbers."
            )
    else:
        across = _best_link([names], sheet).share
        is_settled = across == 1 and len(grid) > len(sheet)
        down = 0 if is_settled else _best_link(_row_names(grid), sheet).share
    if across == down > 0:
        raise ValueError(
            f"{sheet.source} fits both the rows and the columns of {grid.source}. "
            "Give the samples names unlike the features', in a sheet that lists them."
        )
    return across > down or (not down and len(grid) > len(names))


def _row_names(grid: Grid) -> list[Sequence[str]]:
    """Each column that could name the rows."""
    if grid.row_names is not None:
        return [grid.row_names]
    return [grid.words(at) for at in identifiers(grid) or [0]]


def _best_link(candidates: Sequence[Sequence[str]], sheet: Grid) -> _Link:
    links = []
    for at in range(len(sheet.names)):
        keys = sheet.words(at)
        distinct = list(dict.fromkeys(keys))
        first_row = {key: row for row, key in reversed(list(enumerate(keys)))}
        row_of = np.array([*map(first_row.get, distinct), -1])
        for names in candidates:
            rows = row_of[match(names, distinct)]
            links.append(_Link(np.sum(rows >= 0) / max(len(names), 1), names, keys, rows))
    # Row numbers agree by accident, so real names decide wherever any of them match.
    return max(
        links, key=lambda link: (link.share > 0 and not _counts_rows(link.names), link.share)
    )


def _counts_rows(names: Sequence[str]) -> bool:
    return any(all(name == str(at) for at, name in enumerate(names, first)) for first in (0, 1))


def _line_up(grid: Grid, sheet: Grid) -> Grid:
    _, names, keys, rows = _best_link(_row_names(grid), sheet)
    if absent := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        raise ValueError(
            f"{sheet.source} has no row for {len(absent):,} of the {len(names):,} samples in "
            f"{grid.source}: {listing(absent)}. Spell their names alike in both files, "
            "or add them to the sheet with an empty label."
        )
    if twice := sorted(set(repeated(keys)).intersection(keys[row] for row in rows)):
        raise ValueError(f"{sheet.source} has several rows for {listing(twice)}. Keep one of each.")
    if (n_unused := len(sheet) - len(set(rows.tolist()))) and sheet.source != grid.source:
        grid.notes.append(f"{n_unused:,} row(s) of {sheet.source} have no data.")
    return replace(sheet.take(rows), row_names=list(names))


def _in_order(grid: Grid, labels: Grid) -> Grid:
    if len(labels) != len(grid):
        raise ValueError(
            f"{labels.source} labels {len(labels):,} samples, but {grid.source} has {len(grid):,}."
        )
    return labels
