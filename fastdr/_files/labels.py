"""The columns that have a role: the label, its copies, and the groups."""

import re

import numpy as np
import pandas as pd

from fastdr._files.columns import Place
from fastdr._files.grid import Grid
from fastdr._files.names import listing, match
from fastdr._input.categories import FEW_VALUES
from fastdr._input.groups import joined_groups
from fastdr._input.label_copies import label_copies
from fastdr._machine.memory import Array

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def labels(grid: Grid, column: int) -> pd.Series:
    """Integers where every label is one, else text; NaN where there is none."""
    levels = grid.levels(column)
    words = [re.sub(r"(?<=\d)[.,]0$", "", level) for level in levels.categories]
    is_integer = all(map(_INTEGER.fullmatch, words))
    values = [*(map(int, words) if is_integer else levels.categories), np.nan]
    name = grid.names[column] or f"x{column}"
    return pd.Series(np.array(values, object)[levels.codes], dtype=object, name=name)


def typed(values: pd.Series, index: pd.Index) -> pd.Series:
    return values.set_axis(index).astype(int if isinstance(values.iloc[0], int) else object)


def check_classes(y: pd.Series, source: str) -> None:
    if not y.count():
        raise ValueError(f"The label {y.name!r} is empty for every sample in {source}.")
    if y.nunique() == y.count() > FEW_VALUES:
        raise ValueError(
            f"The label {y.name!r} differs for every sample in {source}. Name a column of classes."
        )


def copies(grid: Grid, roles: list[Place], y: pd.Series | None) -> dict[int, str]:
    """The columns that repeat the label or the groups, and would predict them, with the reason."""
    found = {}
    outside = [(home, at) for home, at in roles if home is not grid]
    namesakes = match([home.names[at] for home, at in outside], grid.names).tolist()
    for (home, column), at in zip(outside, namesakes, strict=True):
        # The expression of TP53 is a feature even if the label, a mutation, is named TP53 too.
        if at >= 0 and (grid.row_names is None or grid.n_values(at) <= home.n_values(column)):
            found[at] = "also in the sample sheet"
    if y is not None and y.nunique() > 1:
        rows = np.flatnonzero(y.notna())
        codes, classes = pd.factorize(y.iloc[rows])
        members = rows[np.unique(codes, return_index=True)[1]]
        # Columns of numbers are screened on a few rows, before any is read in full.
        some = np.linspace(0, len(rows) - 1, 12).astype(int)
        is_alike = (grid.numbers[rows[some]] == grid.numbers[members[codes[some]]]).all(axis=0)
        is_alike &= grid.numbers[members[0]] != grid.numbers[members[1]]
        worded = [at for at in grid.text if grid.n_values(at) == len(classes)]
        recoded = {}
        for at in {*np.flatnonzero(is_alike).tolist(), *worded}:
            cells, spelt = grid.distinct(at)
            # Codes in order of first appearance are equal if the columns are, however spelt.
            if (grid, at) not in roles and np.array_equal(pd.factorize(cells[rows])[0], codes):
                recoded[at] = grid.names[at], [spelt[code] for code in cells[members]]
        copied = label_copies(recoded, y.name, classes.tolist(), len(rows))
        found = dict.fromkeys(copied, "the label under another name") | found
    return found


def join_groups(
    named: list[Place], repeating: list[Place], y: pd.Series | None, notes: list[str]
) -> pd.Series | None:
    """The labelled samples' groups, by all the named columns and the identifiers that repeat."""
    used: list[pd.Series] = []
    joined: Array | None = None
    for grid, at in [*named, *repeating]:
        is_named = (grid, at) in named
        column = labels(grid, at) if is_named else _identities(grid, at)
        column = column if y is None else column[y.notna()]
        if is_named and column.isna().any():
            row = int(column.isna().idxmax())
            raise ValueError(f"{grid.place(row, at)}: the group is missing. Fill it in.")
        codes = joined_groups([column] if joined is None else [joined, column])
        n_before = len(column) if joined is None else joined.max() + 1
        if not is_named and codes.max() + 1 == n_before:
            continue
        if not is_named and not _can_be_split(codes, y):
            notes.append(
                f"{column.name!r} repeats, but was not used to group the samples, as that would "
                "leave too few groups to test on. The scores may not hold for new ones."
            )
            continue
        if is_named and used and not codes.any():
            raise ValueError(
                f"Together, {listing([one.name for one in [*used, column]])} tie all the samples "
                "into one group, which leaves nothing to test on. Name only one of them."
            )
        if not is_named:
            notes.append(
                f"Samples that share a value of {column.name!r} are kept in one fold, because it "
                "is an identifier that repeats. To prevent that, turn the groups option off."
            )
        used, joined = [*used, column], codes
    if joined is None:
        return None
    name = " and ".join(dict.fromkeys(str(column.name) for column in used))
    # Where one column gives the same groups as all together, its values name them.
    whole = [one for one in used if one.notna().all() and one.nunique() == joined.max() + 1]
    return (whole[0] if whole else pd.Series(joined.tolist(), dtype=object)).rename(name)


def _identities(grid: Grid, column: int) -> pd.Series:
    """Like `labels`, but A and a are simply two names."""
    codes, words = grid.distinct_words(column)
    values = np.array([word or np.nan for word in words], object)[codes]
    return pd.Series(values, dtype=object, name=grid.names[column] or "row names")


def _can_be_split(groups: Array, y: pd.Series | None) -> bool:
    """Whether at least two classes reach more than one group."""
    if y is None:
        return bool(groups.any())
    return (pd.Series(groups).groupby(y.dropna().to_numpy()).nunique() > 1).sum() > 1
