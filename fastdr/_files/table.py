"""Read a labelled table."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from fastdr._files.columns import (
    Place,
    annotations,
    check_not_long,
    features,
    identifiers,
    sample_names,
)
from fastdr._files.formats import FilePath
from fastdr._files.grid import Column, Grid, locate
from fastdr._files.hints import Hints
from fastdr._files.labels import check_classes, copies, join_groups, labels, typed
from fastdr._files.names import listing, match, not_measurements, unique
from fastdr._files.result import Table
from fastdr._files.samples import UNLISTED, Samples, read_samples
from fastdr._input.serial_numbers import Identifier

Columns = Column | Iterable[Column]


def read_table(
    path: FilePath,
    label: Column | None = None,
    samples: FilePath | None = None,
    groups: Columns | Literal[False] | None = None,
    drop: Columns = (),
    *,
    keep: Columns = (),
    categorical: Columns = (),
    decimal: str | None = None,
    header: bool | None = None,
    worksheet: str | None = None,
    encoding: str | None = None,
    samples_in: Literal["rows", "columns"] | None = None,
    missing: str | float | Iterable[str | float] = (),
) -> Table:
    """Read samples and their labels from a file.

    Reads CSV and TSV (compressed too), Excel, Parquet, ARFF, GCT, GEO series matrices and h5ad.
    Columns are given by name, or by position from 0, with -1 for the last.

    Parameters
    ----------
    path : str or path
        The measurements. Samples may be in rows or in columns.
    label : str or int, optional
        The column or row of classes, in the sample sheet or the file. By default an ARFF file's
        last attribute, a CLS file's classes, or a sheet's only annotation; otherwise `y` is None.
    samples : str or path, optional
        A sample sheet, matched to the samples by name, or a ``.cls`` file, matched by position.
    groups : column, list of columns or False, optional
        Columns that say which samples belong together, such as the patient. An identifier that
        repeats groups its samples without being named, unless this is False.
    drop : column or list of columns
        Columns that are not features. Identifiers are left out without being named.
    keep : column or list of columns
        Columns that are features although they look like identifiers.
    categorical : column or list of columns
        Columns to read as categories, with each spelling a level of its own.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it in doubt.
    header : bool, optional
        Whether the first row names the columns, where the file leaves it in doubt.
    worksheet : str, optional
        The worksheet, where a workbook has several tables.
    encoding : str, optional
        The code page of a text file that is not Unicode. By default ``"cp1252"``, Western Windows.
    samples_in : {"rows", "columns"}, optional
        Where the samples are, if no sample sheet, label or format settles it. By default in rows.
    missing : str, number or list of them
        Further spellings of a missing value, such as -999.

    Returns
    -------
    Table
        With `X` (a DataFrame, samples in rows), `y`, `groups`, `annotations`, `unlabelled` and
        `left_out`. Printing it says what was read.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import fastdr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "trial.csv")
    ...     _ = path.write_text("id;crp;outcome\\nP1;0,4;well\\nP2;?;ill\\nP3;12,5;ill\\n")
    ...     table = fastdr.read_table(path, label="outcome")
    >>> table
    trial.csv: 3 samples, 1 feature.
    Classes of 'outcome': ill (2), well (1).
    Left out 'id' (an identifier, by its name).
    Missing values: 1.
    >>> table.X["crp"].tolist()
    [0.4, nan, 12.5]
    """
    drop, keep, categorical = map(_as_list, (drop, keep, categorical))
    grouping = [] if groups is False else _as_list(groups)
    named = [str(column) for column in (*_as_list(label), *grouping, *categorical)]
    spellings = list(map(str, _as_list(missing)))
    hints = Hints(decimal, header, worksheet, encoding, named, (), samples_in, spellings)
    found = read_samples(path, samples, label, hints, drop)
    grid, grids = found.grid, [*found.sheets, found.grid]
    for column in categorical:
        home, positions = locate(column, grids[::-1], "categorical")
        home.nominal.update(positions)
    label_at = _locate_label(label, grids)
    groups_at = [_locate_one(column, grids, "groups") for column in grouping]
    roles = [label_at, *groups_at] if label_at else groups_at
    y = labels(*label_at) if label_at else None
    if y is not None:
        check_classes(y, grid.source)

    kept = _positions(grid, keep, "keep") | {at for one in categorical for at in grid.find(one)}
    naming = _identifiers(found, label_at, kept)
    if samples_in is None:
        check_not_long(grid, [at for home, at in naming if home is grid])
    own = {at: identifier.reason for (home, at), identifier in naming.items() if home is grid}
    own |= {} if found.key is None else {found.key: "the sample names"}
    grid.aside = not_measurements(grid.names) | grid.aside
    reasons = grid.aside | own
    reasons = {at: why for at, why in reasons.items() if at not in kept}
    reasons |= {
        at: why for at, why in copies(grid, roles, y).items() if at not in kept or "sheet" in why
    }
    reasons |= dict.fromkeys(_positions(grid, found.drop, "drop"), "dropped")
    X = _features(grid, roles, reasons, found.left_out)
    X.index = sample_names(grid, list(own) if found.key is None else [found.key])
    if kept:  # So that `compare` does not leave them out after all.
        X.attrs["keep"] = np.array(unique(grid.names), object)[sorted(kept)].tolist()

    table = _table(found, X)
    repeating = [place for place in _repeating(found, naming) if place not in roles]
    joined = join_groups(groups_at, [] if groups is False else repeating, y, table.notes)
    roles += [] if joined is None else repeating  # What groups the samples cannot confound.
    table.annotations = annotations(grids, roles, naming).set_axis(X.index)
    if y is not None:
        known = y.notna().to_numpy()
        if not known.all():
            table.unlabelled, table.X = X[~known], X[known]
            table.annotations = table.annotations[known]
        table.y = typed(y[known], table.X.index)
    table.groups = None if joined is None else typed(joined, table.X.index)
    return table


def read_features(
    path: FilePath,
    wanted: Sequence[str],
    categorical: Sequence[str] = (),
    label: Column | None = None,
    samples: FilePath | None = None,
    *,
    usual_label: str | None = None,
    left_out: Mapping[str, str] | None = None,
    missing: Any = (),
    **options: Any,
) -> Table:
    """Every sample of a file, with those of the `wanted` features that it has, matched by name.

    Without `label`, the labels are in the column or row `usual_label` if there is one, and else
    wherever `read_table` would find them. `y` is NaN where a sample has none. Columns that were
    `left_out` of the training table are not taken for samples. Other options are `read_table`'s.
    """
    named = [*map(str, _as_list(usual_label if label is None else label)), *categorical]
    spellings = list(map(str, _as_list(missing)))
    hints = Hints(columns=named, features=wanted, missing=spellings, **options)
    drop = [
        name for name, why in (left_out or {}).items() if why != UNLISTED and not name.isdigit()
    ]
    found = read_samples(path, samples, label, hints, [*drop])
    grid, grids = found.grid, [*found.sheets, found.grid]
    names = unique(grid.names)
    known = set(wanted)
    pairs = zip(grid.names, names, strict=True)
    if twice := [name for name, numbered in pairs if name in known and numbered not in known]:
        raise ValueError(f"{grid.source} has {listing(twice)} more than once. Keep one of each.")
    positions = match(wanted, names).tolist()
    columns = {at: name for name, at in zip(wanted, positions, strict=True) if at >= 0}
    worded = {at for at, name in columns.items() if name in categorical}
    grid.nominal |= worded
    X = features(grid, list(columns), list(columns.values()), worded)
    usual = [
        (home, at) for home in grids for at in match([usual_label or ""], home.names) if at >= 0
    ]
    label_at = usual[0] if usual and label is None else _locate_label(label, grids)
    naming = _identifiers(found, label_at, columns)
    own = [at for home, at in naming if home is grid]
    X.index = sample_names(grid, own if found.key is None else [found.key])
    table = _table(found, X)
    if label_at and not (label_at[0] is grid and label_at[1] in columns):
        table.y = labels(*label_at).set_axis(X.index)
    joined = join_groups([], _repeating(found, naming), None, [])
    table.groups = None if joined is None else joined.set_axis(X.index)
    return table


def _identifiers(
    found: Samples, label: Place | None, kept: Container[int]
) -> dict[Place, Identifier]:
    """Those of the file and of its sheets, but for the label and the file's `kept` columns."""
    return {
        (home, at): identifier
        for home in [found.grid, *found.sheets[::-1]]
        for at, identifier in identifiers(home).items()
        if (home, at) != label and not (home is found.grid and at in kept)
    }


def _repeating(found: Samples, naming: Mapping[Place, Identifier]) -> list[Place]:
    """The columns whose repeated values tie samples together."""
    places = [place for place, identifier in naming.items() if identifier.groups]
    if found.key is not None and len(found.grid.distinct(found.key)[1]) <= len(found.grid):
        places.insert(0, (found.grid, found.key))
    return places


def _table(found: Samples, X: pd.DataFrame) -> Table:
    notes = dict.fromkeys(note for grid in [*found.sheets, found.grid] for note in grid.notes)
    return Table(
        X,
        unlabelled=X.iloc[:0],
        left_out=found.left_out,
        notes=list(notes),
        source=found.grid.source,
        descriptions=found.descriptions,
    )


def _as_list(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def _positions(grid: Grid, columns: Sequence[Column], option: str) -> set[int]:
    return {at for column in columns for at in locate(column, [grid], option)[1]}


def _locate_label(label: Column | None, grids: list[Grid]) -> Place | None:
    label = grids[0].label if label is None else label
    return None if label is None else _locate_one(label, grids, "label")


def _locate_one(column: Column, grids: list[Grid], option: str) -> Place:
    home, found = locate(column, grids, option)
    if len(found) > 1:
        raise ValueError(
            f"{home.source} has {len(found)} columns named {column!r}. "
            f"Give the {option} option a position, such as {found[0]} or {found[1]}."
        )
    if found[0] in home.conflicts:
        raise ValueError(
            f"{home.source} has several rows for {home.conflicts[found[0]]!r}, which differ in "
            f"{home.names[found[0]]!r}. Correct them, or keep one."
        )
    return home, found[0]


def _features(
    grid: Grid, roles: list[Place], reasons: dict[int, str], left_out: dict[str, str]
) -> pd.DataFrame:
    """All columns but those with a role or a reason. The latter are added to `left_out`."""
    used = {at for home, at in roles if home is grid}
    names = unique(grid.names)
    # Only a column that starts with a gap can be empty.
    for at in np.flatnonzero(np.isnan(grid.numbers[0])).tolist():
        if grid.is_empty(at):
            reasons[at] = "no values"
    left_out |= {names[at]: reasons[at] for at in sorted(reasons.keys() - used)}
    columns = [at for at in range(len(names)) if at not in used and at not in reasons]
    if not columns:
        rest = f" after leaving out {listing(list(left_out))}" if left_out else ""
        raise ValueError(f"{grid.source} has no features{rest}.")
    worded = (grid.text.keys() | grid.nominal).intersection(columns)
    categorical = {at for at in worded if not grid.holds_numbers(at)}
    if twice := sum(names[at] != grid.names[at] != "" for at in columns):
        grid.notes.append(f"{twice:,} feature(s) repeat a name, and are numbered: .1, .2, ...")
    return features(grid, columns, [names[at] for at in columns], categorical)
