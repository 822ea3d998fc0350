"""Neighbours and their votes, for several widths of one table and several k at once."""

from collections.abc import Sequence

import numpy as np

from fastdr._comparison.kernels.nested import LANES, POINTS, majorities, nested_nearest
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import spread
from fastdr._neighbors.search import nearest

# The sweep's pace. Keeping one width's list costs a pair as much as this many columns do.
_DIFFERENCES_PER_SECOND, _COLUMNS_PER_LIST = 3e10, 10
# What the screened search needs for each width before it pays: a start, and packing each value.
_START_SECONDS, _PACK_SECONDS = 7e-4, 2e-9


def nested_neighbors(points: Array, queries: Array, widths: Sequence[int], k: int) -> Array:
    """Queries x widths x k: the nearest points in that many leading columns, ties by row.

    The tables are C-ordered float64, and the widths ascend.
    """
    steps = len(points) * len(queries) * (widths[-1] + len(widths) * _COLUMNS_PER_LIST)
    seconds = steps / _DIFFERENCES_PER_SECOND
    if seconds > len(widths) * _START_SECONDS + len(points) * sum(widths) * _PACK_SECONDS:
        return np.stack([nearest(points[:, :w], queries[:, :w], k)[1] for w in widths], axis=1)
    points, queries, ends = frozen(points), frozen(queries), frozen(np.array(widths, np.int64))
    out = np.empty((len(queries), len(widths), k), np.int64)

    def sweep(start: int, stop: int) -> None:
        scratch = aligned_empty((widths[-1] + POINTS + 2 * len(widths) * k, LANES), np.float64)
        panel, tile = scratch[: widths[-1]], scratch[widths[-1] : widths[-1] + POINTS]
        best, found = scratch[widths[-1] + POINTS :].reshape(2, len(widths), k, LANES)
        block = slice(start, stop)
        nested_nearest(
            points, queries[block], ends, panel, tile, best, found.view(np.int64), out[block]
        )

    spread(sweep, len(queries), seconds, LANES)
    return out


def majority_votes(neighbors: Array, codes: Array, n_classes: int, ks: Array) -> Array:
    """The winning class for each ascending k, in place of the last axis. Ties go to the lowest."""
    lists = frozen(neighbors.reshape(-1, neighbors.shape[-1]))
    out = np.empty((len(lists), len(ks)), np.int64)
    counts = np.zeros(n_classes, np.int64)
    majorities(lists, frozen(codes), frozen(ks), counts, out)
    return out.reshape(*neighbors.shape[:-1], len(ks))
