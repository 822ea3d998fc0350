"""Logging, filling in missing values and binarising categories.

Tables are float64 with NaN for missing; a categorical column holds level numbers.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from fastdr._machine.memory import Array, require_memory


def numeric_columns(width: int, categorical: Iterable[int]) -> Array:
    numeric = np.ones(width, bool)
    numeric[list(categorical)] = False
    return numeric


def logged(X: Array, categorical: Iterable[int]) -> Array:
    """log2(x + 1) of the numeric columns."""
    numeric = numeric_columns(X.shape[1], categorical)
    if (least := np.fmin.reduce(X, None, where=numeric, initial=0)) <= -1:
        raise ValueError(
            f"log takes log2(x + 1), which needs values above -1, but X has {least:g}."
        )
    out = np.add(X, numeric, order="C")
    return np.log2(out, out=out, where=numeric)


def typical_values(X: Array, categorical: Collection[int]) -> Array:
    """Each column's median (0 if empty), or commonest level (the lowest on a tie, -1 if empty)."""
    ordered = np.sort(X, axis=0)  # NaN sorts last.
    counts = np.count_nonzero(~np.isnan(X), axis=0)
    lower, upper = ordered[[(counts - 1) // 2, counts // 2], np.arange(X.shape[1])]
    typical = np.where(counts, lower / 2 + upper / 2, 0.0)
    for column in categorical:
        tally = np.bincount(ordered[: counts[column], column].astype(np.intp))
        typical[column] = tally.argmax() if counts[column] else -1
    return typical


def sources(width: int, levels: Mapping[int, Collection[object]]) -> Array:
    """The column of the table behind each binarised one. A column without levels stays, as 0."""
    repeats = np.ones(width, np.intp)
    repeats[list(levels)] = [max(1, len(seen)) for seen in levels.values()]
    return np.repeat(np.arange(width), repeats)


def binarised(X: Array, levels: Mapping[int, Array]) -> Array:
    """X with a 0/1 column, in place, for each of the given level numbers. Others match none."""
    if not levels:
        return X
    source = sources(X.shape[1], levels)
    require_memory(8.0 * len(X) * len(source), f"Binarising to {len(source):,} columns")
    out = X.take(source, axis=1)
    for column, seen in levels.items():
        first = source.searchsorted(column)
        out[:, first] = 0
        out[:, first : first + len(seen)] = X[:, column, None] == seen
    return out
