"""Read new samples, to be labelled by a model of another table."""

import numpy as np
import pandas as pd

from fastdr._files.cells import level_key
from fastdr._files.formats import FilePath
from fastdr._files.names import listing
from fastdr._files.result import Table
from fastdr._files.table import read_features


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
    options = {"decimal": decimal, "header": header, "worksheet": worksheet, "encoding": encoding}
    new = read_features(path, wanted, list(kinds), left_out=like.left_out, **options)
    X = new.X
    if absent := [name for name in wanted if name not in X.columns]:
        raise ValueError(
            f"{new.source} lacks {len(absent):,} of the {len(wanted):,} features of "
            f"{like.source}: {listing(absent)}. Add them, or name them in the drop option."
        )
    for name, kind in kinds.items():
        X[name] = _with_levels(X[name], kind.categories.tolist())
    return X


def _with_levels(column: pd.Series, known: list[str]) -> pd.Categorical:
    """The column with its levels spelt as the known ones are. New levels are added."""
    spelling = {level_key(level): level for level in known}
    words = [
        level if level in known else spelling.get(level_key(level), level)
        for level in column.cat.categories
    ]
    cells = np.array([*words, np.nan], object)[column.cat.codes]
    return pd.Categorical(cells, pd.Index(list(dict.fromkeys(known + words)), dtype=object))
