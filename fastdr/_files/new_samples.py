"""Read new samples, to be labelled by a model of another table."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastdr._files.cells import level_key
from fastdr._files.formats import FilePath
from fastdr._files.names import listing
from fastdr._files.result import Table
from fastdr._files.samples import UNLISTED
from fastdr._files.table import read_features
from fastdr._machine.memory import Array


def read_new(
    path: FilePath, names: Iterable[Any], levels: Mapping[int, Array], **options: Any
) -> Table:
    """Those of the named features that the file has, with their `levels` spelt as in training."""
    names = list(map(str, names))
    table = read_features(path, names, [names[j] for j in levels], **options)
    if table.X.columns.empty:
        raise ValueError(
            f"{table.source} has none of the features of the training data, such as "
            f"{listing(names[:3])}. Features are matched by name."
        )
    if unlisted := [name for name, why in table.left_out.items() if why == UNLISTED]:
        warnings.warn(
            f"Not predicted, as the sample sheet lacks them: {listing(unlisted)}.", stacklevel=2
        )
    for j, known in levels.items():
        if names[j] in table.X:
            column = table.X[names[j]].astype("category")
            words = column.cat.categories
            found = zip(words, positions_among(words, known), strict=True)
            spelt = [word if at < 0 else known[at] for word, at in found]
            cells = np.array([*spelt, None], object)[column.cat.codes]
            kinds = pd.Index(list(dict.fromkeys([*known, *spelt])), dtype=object)
            table.X[names[j]] = pd.Categorical(cells, kinds)
    return table


def positions_among(words: Iterable[Any], known: Iterable[Any]) -> list[int]:
    """Which known level or class each word spells, or -1. An exact spelling comes first."""
    exact = {_text(level): at for at, level in enumerate(known)}
    loose = {level_key(text): at for text, at in exact.items()}
    return [exact.get(text, loose.get(level_key(text), -1)) for text in map(_text, words)]


def _text(level: Any) -> str:
    return str(level).removesuffix(".0")
