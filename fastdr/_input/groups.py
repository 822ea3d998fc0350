"""Joining several ways of grouping rows into one."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastdr._input.validation import is_present
from fastdr._machine.memory import Array


def joined_groups(columns: Sequence[Iterable[Any]]) -> Array:
    """A number for each row, which rows share if any of the columns ties them, even indirectly.

    A missing value ties nothing. Groups are numbered from 0 in the order of their first rows.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts = np.array([_first_rows(column) for column in columns])
    n_rows = firsts.shape[1]
    ties = np.tile(np.arange(n_rows), len(firsts)), firsts.ravel()
    graph = coo_array((np.ones(firsts.size, bool), ties), shape=(n_rows, n_rows))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _first_rows(column: Any) -> list[int]:
    """For each row, the first row that has its value."""
    first: dict[Any, int] = {}
    values = column.tolist() if hasattr(column, "tolist") else column
    return [
        first.setdefault(value, row) if type(value) in (str, int) or is_present(value) else row
        for row, value in enumerate(values)
    ]
