"""Match a sample sheet's rows to samples by name."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastdr._files.columns import identifiers
from fastdr._files.formats import FilePath, read_grid, read_text
from fastdr._files.grid import Grid
from fastdr._files.hints import Hints
from fastdr._files.margins import only_samples
from fastdr._files.names import containing, listing, match, repeated
from fastdr._files.text_formats import read_cls
from fastdr._input.categories import is_number
from fastdr._machine.memory import Array


class Link(NamedTuple):
    """One way to find samples in a sheet."""

    # What makes one way better than another, the weightiest first. Numbers agree by accident.
    merit: tuple[bool, bool, int, float]
    column: int | None  # The grid's column of names, unless they are its headings or row names.
    key_column: int
    names: Sequence[str]
    keys: Sequence[str]
    rows: Array  # The sheet's row for each name, or -1.
    is_partial: bool


def is_cls(file: FilePath) -> bool:
    return ".cls" in map(str.lower, Path(file).suffixes[-2:])


def read_sheet(file: FilePath, hints: Hints) -> Grid:
    if is_cls(file):
        text, notes = read_text(file, hints.encoding)
        labels = read_cls(Path(file).name, text)
        labels.notes += notes
        return labels
    hints = Hints(
        encoding=hints.encoding, columns=hints.columns, missing=hints.missing, is_sheet=True
    )
    return only_samples(read_grid(file, hints))


def link_names(names: Sequence[str], sheet: Grid, partly: bool) -> Link:
    return _best_link([(None, names, False)], sheet, partly)


def link_rows(grid: Grid, sheet: Grid, partly: bool) -> Link:
    if grid.row_names is not None:
        return link_names(grid.row_names, sheet, partly)
    shared = np.flatnonzero(match(grid.names, sheet.names) >= 0).tolist()
    varied = [at for at in (0, *shared) if 2 * grid.n_values(at) > len(grid)]
    columns = list(dict.fromkeys([*identifiers(grid), *varied])) or [0]
    return _best_link([(at, grid.spelt(at), grid.counts_rows(at)) for at in columns], sheet, partly)


def _best_link(
    candidates: Sequence[tuple[int | None, Sequence[str], bool]], sheet: Grid, partly: bool
) -> Link:
    """With `partly`, a name on either side may be only a part of the other, as of a file's path."""
    links = []
    for at in range(len(sheet.names)):
        keys, keys_count_rows = sheet.spelt(at), sheet.counts_rows(at)
        row_of = {key: row for row, key in enumerate(keys)}
        for column, names, counts_rows in candidates:
            # Row numbers on both sides would be matching by position.
            offered = [] if counts_rows and keys_count_rows else list(row_of)
            found = _match_parts(names, offered) if partly else match(names, offered)
            rows = np.array([*row_of.values(), -1])[found]
            n_found = len(np.unique(rows[rows >= 0]))
            are_names = n_found > 0 and not (counts_rows or keys_count_rows)
            are_words = n_found > len(sheet) / 2 and not is_number(keys[rows.max()])
            merit = are_names, are_words, n_found, n_found / max(len(names) - names.count(""), 1)
            links.append(Link(merit, column, at, names, keys, rows, partly))
    return max(links, key=lambda link: link.merit)


def _match_parts(names: Sequence[str], keys: Sequence[str]) -> Array:
    found = containing(names, keys)
    if (found < 0).all():
        for key, at in enumerate(within := containing(keys, names)):
            if at >= 0 and (within == at).sum() == 1:
                found[at] = key
    return found


def check_columns(grid: Grid, sheet: Grid, link: Link, unlisted: list[str]) -> None:
    """Columns that a sheet does not list are left out, unless one may be a misspelt sample."""
    _check_header(sheet, link, unlisted)
    listed = {link.keys[row] for row in link.rows[link.rows >= 0]}
    spare = [key for key in link.keys if key and key not in listed]
    if not listed or (spare and unlisted):
        near = [name for key in spare[:5] for name in get_close_matches(key, unlisted, n=1)]
        absent = list(dict.fromkeys(near)) if near and listed else unlisted
        fix = ", or delete the rows that have no data" if listed else ""
        if not listed and 2 * len(unlisted) < len(spare):
            fix = (
                ". If the file holds only one sample, first join the samples' files into one table"
            )
        raise ValueError(
            f"{sheet.source} has no row for {len(absent):,} of the {len(absent) + len(listed):,} "
            f"samples in {grid.source}: {listing(absent)}. It has rows for {listing(spare)}, "
            f"which match no column. Spell the names alike in both files{fix}."
        )


def _check_header(sheet: Grid, link: Link, absent: list[str]) -> None:
    if (heading := sheet.names[link.key_column]) in absent:
        raise ValueError(
            f"{sheet.source} starts with the sample {heading!r}. Add a header line above it."
        )


def lined_up(grid: Grid, sheet: Grid, link: Link) -> Grid:
    """The sheet's row for each of the link's names."""
    names, keys, rows = link.names, link.keys, link.rows
    if absent := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        _check_header(sheet, link, absent)
        raise ValueError(
            f"{sheet.source} has no row for {len(absent):,} of the {len(names):,} samples in "
            f"{grid.source}: {listing(absent)}. Spell their names alike in both files, "
            "or add them to the sheet with an empty label."
        )
    if link.is_partial:
        pairs = dict(zip(names, (keys[row] for row in rows), strict=True))
        if shared := repeated(list(pairs.values())):
            fits = [name for name, key in pairs.items() if key == shared[0]]
            raise ValueError(
                f"The sample {shared[0]!r} of {sheet.source} fits several names in {grid.source}: "
                f"{listing(fits)}. In the sheet, name each sample as the one that you want."
            )
        grid.notes.append(
            f"Matched the samples by a part of their names, as {names[0]!r} to {keys[rows[0]]!r}."
        )
    listed = {keys[row] for row in rows}
    if n_unused := sum(key not in listed for key in keys):
        grid.notes.append(f"{n_unused:,} row(s) of {sheet.source} have no data.")
    label = 1 - link.key_column if len(sheet.names) == 2 else sheet.label
    conflicts = _conflicts(sheet, keys, listed.intersection(repeated(keys)))
    return replace(sheet.take(rows), label=label, index=[link.key_column], conflicts=conflicts)


def _conflicts(sheet: Grid, keys: Sequence[str], twice: set[str]) -> dict[int, str]:
    """A pipeline's sheet has a row for each lane of a sample, and only some columns differ."""
    found = {}
    for at in range(len(sheet.names) if twice else 0):
        pairs = dict.fromkeys(zip(keys, sheet.spelt(at), strict=True))
        if differing := repeated([key for key, _ in pairs if key in twice]):
            found[at] = differing[0]
    return found
