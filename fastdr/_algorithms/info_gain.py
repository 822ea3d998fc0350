"""Information gain of every column: sort a block of columns, then cut and score each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastdr._kernels.column_order import ENTRY, ROW, pack_keys, weigh_zeros
from fastdr._kernels.mdl import fill_xlogx, score_columns
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import spread

_SECONDS_PER_CELL = 4e-9
_BLOCK_CELLS = 1 << 16
_TALLY_SLOTS_PER_ROW = 2
_SAME_SEPARATION = 1e-11

Block = tuple[Array, Array, Array, int]


class Scores(NamedTuple):
    gains: Array
    separations: Array
    n_cuts: Array
    cuts: Array


def ranking(scores: Scores) -> Array:
    """Columns by gain to 12 decimals, then by F statistic, then by position."""
    order = np.argsort(-scores.separations)
    falls = np.diff(scores.separations[order], prepend=0.0) < -_SAME_SEPARATION
    order = np.sort(np.cumsum(falls) * len(order) + order) % len(order)
    return order[np.argsort(-scores.gains[order].round(12), kind="stable")]


class SortedColumns:
    """A dense table sorted once, to rank its columns on any training rows under any labels."""

    def __init__(self, X: Array, n_classes: int) -> None:
        self.n_rows, self.n_classes = len(X), n_classes
        self.block = _sorted_block(np.ascontiguousarray(X.T, np.float64), n_classes)

    def ranking(self, codes: Array, train: Array) -> Array:
        """All columns, best first. `codes` labels every row; `train` holds row numbers."""
        rows = np.empty((1, self.n_rows), ROW)
        rows["label"], rows["weight"] = codes, np.bincount(train, minlength=self.n_rows)
        class_sizes = np.bincount(codes[train], minlength=self.n_classes).astype(np.uint32)
        xlogx = np.empty(len(train) + 1)
        fill_xlogx(xlogx)
        n, p, k = self.n_rows, len(self.block[0]), self.n_classes
        scratch = (
            np.empty(n + 1, ENTRY),
            np.empty(n),
            np.empty(2 * n + k, np.uint32),
            np.empty((3, k), np.uint32),
            np.empty((2, k)),
        )
        results = (np.empty(p), np.empty(p), np.empty(p, np.int64), np.empty(n * p))
        score_columns(self.block, rows, np.zeros(p, bool), class_sizes, xlogx, scratch, results)
        return ranking(Scores(*results))


def _sorted_block(columns: Array, n_classes: int) -> Block:
    n_rows = columns.shape[1]
    row_mask = (1 << n_rows.bit_length()) - 1
    keys, levels = np.empty(columns.shape, np.int64), np.empty(len(columns), np.int64)
    most_levels = max(1, _TALLY_SLOTS_PER_ROW * n_rows // n_classes)
    keys = keys[: pack_keys(frozen(columns), most_levels, row_mask, keys, levels)]
    keys.sort()
    return frozen(columns), keys, levels, row_mask
