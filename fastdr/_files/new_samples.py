"""Read new samples, to be labelled by a model of another table."""

import numpy as np
import pandas as pd

from fastdr._files.cells import level_key
from fastdr._files.columns import FEW_VALUES, features, identifiers, sample_names
from fastdr._files.formats import FilePath, read_grid
from fastdr._files.grid import Grid
from fastdr._files.layout import EDGE_COLUMNS, Hints
from fastdr._files.names import listing, match, names_rows, unique
from fastdr._files.result import Table
from fastdr._files.samples import transpose


def read_new(
    path: FilePath,
    like: Table,
    *,
    decimal: str | None = None,
    header: bool | None = None,
    worksheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """New samples, from rows or columns, with the features of `like`, matched by name."""
    wanted = like.X.columns.tolist()
    kinds = {name: kind for name, kind in like.X.dtypes.items() if kind.kind != "f"}
    grid = read_grid(
        path, Hints(decimal, header, worksheet, encoding, list(kinds), wanted[:EDGE_COLUMNS])
    )
    grid, columns = _find_features(grid, wanted, like)
    if absent := [name for name, at in zip(wanted, columns, strict=True) if at < 0]:
        raise ValueError(
            f"{grid.source} lacks {len(absent):,} of the {len(wanted):,} features of "
            f"{like.source}: {listing(absent)}. Add them, or name them in the drop option."
        )
    categorical = {at for name, at in zip(wanted, columns, strict=True) if name in kinds}
    grid.nominal |= categorical
    X = features(grid, columns, wanted, categorical)
    for name, kind in kinds.items():
        X[name] = _with_levels(X[name], kind.categories.tolist())
    return X.set_axis(sample_names(grid, sorted(identifiers(grid).keys() - set(columns))))


def _find_features(grid: Grid, wanted: list[str], like: Table) -> tuple[Grid, list[int]]:
    """The grid with its samples in rows, and each feature's column in it, or -1."""
    columns = match(wanted, unique(grid.names))
    if grid.samples_in == "columns" or (grid.samples_in is None and (columns < 0).any()):
        headings = {0, *grid.text, *(at for at, name in enumerate(grid.names) if names_rows(name))}
        rows = {at: match(wanted, unique(grid.words(at))) for at in sorted(headings)[:FEW_VALUES]}
        heading = max(rows, key=lambda at: np.sum(rows[at] >= 0))
        if grid.samples_in or np.sum(rows[heading] >= 0) > np.sum(columns >= 0):
            dropped = [at for at, name in enumerate(grid.names) if name in like.left_out]
            grid, columns = transpose(grid, dropped, heading=heading)[0], rows[heading]
    return grid, columns.tolist()


def _with_levels(column: pd.Series, known: list[str]) -> pd.Categorical:
    """The column with its levels spelt as the known ones are. New levels are added."""
    spelling = {level_key(level): level for level in known}
    words = [
        level if level in known else spelling.get(level_key(level), level)
        for level in column.cat.categories
    ]
    cells = np.array([*words, np.nan], object)[column.cat.codes]
    return pd.Categorical(cells, pd.Index(list(dict.fromkeys(known + words)), dtype=object))
