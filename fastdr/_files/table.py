"""Read a labelled table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fastdr._files.columns import FEW_VALUES, features, holds_numbers, identifiers, sample_names
from fastdr._files.formats import FilePath
from fastdr._files.grid import Column, Grid, locate
from fastdr._files.layout import Hints
from fastdr._files.names import listing, match, names_features, unique
from fastdr._files.result import Table
from fastdr._files.samples import read_samples

Columns = Column | Iterable[Column]
Place = tuple[Grid, int]

# More categorical features than this are measurements, such as genotypes, and not annotations.
_MOST_ANNOTATIONS = 30
# A table of the label against more levels than this shows nothing.
_MOST_LEVELS = 20
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_table(
    path: FilePath,
    label: Column | None = None,
    samples: FilePath | None = None,
    groups: Column | None = None,
    drop: Columns = (),
    *,
    keep: Columns = (),
    categorical: Columns = (),
    decimal: str | None = None,
    header: bool | None = None,
    worksheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read samples and their labels from a file.

    Reads CSV and TSV (compressed too), Excel, Parquet, ARFF, GCT, GEO series matrices and h5ad.
    Columns are given by name, or by position from 0, with -1 for the last.

    Parameters
    ----------
    path : str or path
        The measurements. Samples are in rows, or in columns if `samples` or the format says so.
    label : str or int, optional
        The column of classes, in the sample sheet or the file. By default an ARFF file's last
        attribute, a CLS file's classes, or a sheet's only annotation; otherwise `y` is None.
    samples : str or path, optional
        A sample sheet, matched to the samples by name, or a ``.cls`` file, matched by position.
    groups : str or int, optional
        The column that says which samples belong together, such as a patient's.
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
    named = [str(column) for column in (label, groups, *categorical) if column is not None]
    hints = Hints(decimal, header, worksheet, encoding, named)
    grid, sheets, left_out, key, drop = read_samples(path, samples, hints, drop)
    grids = [*sheets, grid]
    for column in categorical:
        home, found = locate(column, grids[::-1], "categorical")
        home.nominal.update(found)
    label = grids[0].label if label is None else label
    label_at = None if label is None else _locate_one(label, grids, "label")
    groups_at = None if groups is None else _locate_one(groups, grids, "groups")
    roles = [role for role in (label_at, groups_at) if role is not None]

    naming = identifiers(grid) | ({} if key is None else {key: "the sample names"})
    wanted = _positions(grid, keep, "keep") | {at for one in categorical for at in grid.find(one)}
    wanted |= {at for home, at in roles if home is grid and (home, at) == label_at}
    naming = {at: why for at, why in naming.items() if at not in wanted}
    reasons = naming | dict.fromkeys(_positions(grid, drop, "drop"), "dropped")
    X = _features(grid, roles, reasons, left_out)
    X.index = sample_names(grid, list(naming) if key is None else [key])

    table = Table(X, left_out=left_out, source=grid.source, unlabelled=X.iloc[:0])
    table.annotations = _annotations(grids, roles, X.index)
    y = None if label_at is None else _labels(*label_at)
    if y is not None:
        _set_labels(table, y)
    if groups_at is not None:
        table.groups = _groups(*groups_at, y, table.X.index)
    elif n_repeats := table.X.index.duplicated().sum():
        grid.notes.append(
            f"{n_repeats:,} sample(s) repeat an identifier. If they come from one patient, "
            "name that column in the groups option."
        )
    table.notes = list(dict.fromkeys(note for home in grids for note in home.notes))
    return table


def _as_list(columns: Columns) -> list[Column]:
    return (
        [columns] if isinstance(columns, str) or not isinstance(columns, Iterable) else [*columns]
    )


def _positions(grid: Grid, columns: Sequence[Column], option: str) -> set[int]:
    return {at for column in columns for at in locate(column, [grid], option)[1]}


def _locate_one(column: Column, grids: list[Grid], option: str) -> Place:
    grid, *others = grids
    if (
        not others
        and not grid.find(column)
        and (names_features(grid.names[0]) or column in grid.words(0))
    ):
        raise ValueError(
            f"There is no column {column!r} in {grid.source}. If its samples are in columns, put "
            "their labels in a sample sheet, and name that in the samples option."
        )
    home, found = locate(column, grids, option)
    if len(found) > 1:
        raise ValueError(
            f"{home.source} has {len(found)} columns named {column!r}. "
            f"Give the {option} option a position, such as {found[0]} or {found[1]}."
        )
    return home, found[0]


def _labels(grid: Grid, column: int) -> pd.Series:
    """Integers where every label is one, else text; NaN where there is none."""
    levels = grid.levels(column)
    words = [re.sub(r"(?<=\d)[.,]0$", "", level) for level in levels.categories]
    is_integer = all(map(_INTEGER.fullmatch, words))
    values = [*(map(int, words) if is_integer else levels.categories), np.nan]
    return pd.Series(np.array(values, object)[levels.codes], dtype=object, name=grid.names[column])


def _typed(labels: pd.Series, index: pd.Index) -> pd.Series:
    return labels.set_axis(index).astype(int if isinstance(labels.iloc[0], int) else object)


def _set_labels(table: Table, y: pd.Series) -> None:
    known = y.notna().to_numpy()
    if not known.any():
        raise ValueError(f"The label {y.name!r} is empty for every sample in {table.source}.")
    if y.nunique() == known.sum() > FEW_VALUES:
        raise ValueError(
            f"The label {y.name!r} differs for every sample in {table.source}. "
            "Name a column of classes."
        )
    if not known.all():
        table.unlabelled, table.X = table.X[~known], table.X[known]
        table.annotations = table.annotations[known]
    table.y = _typed(y[known], table.X.index)


def _groups(grid: Grid, column: int, y: pd.Series | None, index: pd.Index) -> pd.Series:
    groups = _labels(grid, column)
    groups = groups if y is None else groups[y.notna()]
    if groups.isna().any():
        row = int(groups.isna().idxmax())
        raise ValueError(f"{grid.place(row, column)}: the group is missing. Fill it in.")
    return _typed(groups, index)


def _features(
    grid: Grid, roles: list[Place], reasons: dict[int, str], left_out: dict[str, str]
) -> pd.DataFrame:
    """All columns but those with a role or a reason. The latter are added to `left_out`."""
    used = {at for home, at in roles if home is grid}
    if grid.row_names is None:  # A label that is in both files would otherwise predict itself.
        copies = match([home.names[at] for home, at in roles if home is not grid], grid.names)
        reasons |= dict.fromkeys(copies[copies >= 0].tolist(), "also in the sample sheet")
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
    categorical = {at for at in worded if not holds_numbers(grid, at)}
    if twice := sum(names[at] != grid.names[at] != "" for at in columns):
        grid.notes.append(f"{twice:,} feature(s) repeat a name, and are numbered: .1, .2, ...")
    return features(grid, columns, [names[at] for at in columns], categorical)


def _annotations(grids: list[Grid], roles: list[Place], index: pd.Index) -> pd.DataFrame:
    """Every other column with a few levels, any of which could stand behind the label."""
    *sheets, main = grids
    worded = sorted(main.text.keys() | main.nominal)
    places = [(sheet, at) for sheet in sheets for at in range(len(sheet.names))]
    places += [(main, at) for at in worded] if len(worded) <= _MOST_ANNOTATIONS else []
    found: dict[str, pd.Categorical] = {}
    for grid, at in places:
        n_values = grid.n_values(at)
        if (grid, at) not in roles and n_values <= min(_MOST_LEVELS, len(grid) // 2 + 1):
            levels = replace(grid, nominal={at}).levels(at)
            if len(levels.categories) > 1:
                found.setdefault(grid.names[at], levels)
    return pd.DataFrame(found, index=index)
