"""Information gain, cut points and the ranking of columns."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastdr._gain.kernels.best_cut import fill_xlogx
from fastdr._gain.kernels.column_order import ENTRY
from fastdr._gain.kernels.cut_tree import CutTree, fill_tree
from fastdr._gain.kernels.mdl import PROGRESS, cut_with_tree, score_columns
from fastdr._gain.sorted_blocks import (
    Block,
    Buffers,
    Loader,
    dense_loaders,
    labelled_rows,
    sparse_loaders,
    tally_slots,
)
from fastdr._linalg.sparse_products import checked_sparse
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.threads import accumulate, map_tasks, thread_count, thread_limit
from fastdr._machine.tuning import (
    CUT_LEAF_ENTRIES,
    CUT_LEAF_ENTRIES_PER_CLASS,
    GAIN_SECONDS_PER_VALUE,
)

# Labels, weights and logarithms, which threads share, and one thread's scratch for a column.
_SHARED_BYTES_PER_ROW, _THREAD_BYTES_PER_ROW = 24, 72
# Threads' scratch may take this much beyond a quarter of the input's size.
_SPARE_BYTES = 1 << 26
# Rounding moves the separation of a shifted or rescaled column by far less than this.
_SAME_SEPARATION = 1e-11


class Scores(NamedTuple):
    """Separations and cuts are empty unless they were asked for."""

    gains: Array
    # These order as the F statistics do.
    separations: Array
    # Each cut point with its column. The cuts of a column are side by side, and rise.
    cuts: Array
    cut_columns: Array


def column_scores(
    X: Any,
    codes: Array,
    n_classes: int,
    categorical: Array | None,
    *,
    with_separations: bool = False,
    with_cuts: bool = False,
) -> Scores:
    """Score a dense or sparse table, in which NaN is a missing value. `categorical` is a mask."""
    n_rows, dense = len(codes), isinstance(X, np.ndarray)
    if n_rows >= 2**32:
        raise ValueError(f"Information gain takes fewer than 2**32 rows, got {n_rows:,}.")
    require_memory(n_rows * (_SHARED_BYTES_PER_ROW + _THREAD_BYTES_PER_ROW), "Information gain")
    class_sizes = np.bincount(codes, minlength=n_classes)
    if categorical is None:
        categorical = np.zeros(X.shape[1], bool)
    if dense:
        loaders = dense_loaders(X, labelled_rows(codes, 1), n_classes)
    else:
        loaders = sparse_loaders(checked_sparse(X), codes, class_sizes)
    room = (X.size * X.dtype.itemsize // 4 + _SPARE_BYTES) // (n_rows * _THREAD_BYTES_PER_ROW)
    with thread_limit(max(1, min(thread_count(), room))):
        return _score(loaders, X.size, class_sizes, categorical, with_separations, with_cuts)


def ranking(scores: Scores) -> Array:
    """The columns, best first: by gain to 12 decimals, then by F statistic, then by position."""
    order = np.argsort(-scores.separations)
    falls = np.diff(scores.separations[order], prepend=0.0) < -_SAME_SEPARATION
    order = np.sort(np.cumsum(falls) * len(order) + order) % len(order)
    return order[np.argsort(-scores.gains[order].round(12), kind="stable")]


def bin_numbers(X: Any, cut_points: Sequence[Array], categorical: Array) -> Any:
    """Each value's bin. NaN and categorical columns stay as they are, and sparse input sparse."""
    dense = isinstance(X, np.ndarray)
    X = X if dense else checked_sparse(X).tocsc()
    bins = X.copy(order="K") if dense else X.copy()
    values = bins if dense else bins.data
    values -= values  # 0, or NaN.
    for j, cuts in enumerate(cut_points):
        if not (len(cuts) or categorical[j]):
            continue
        if not dense and len(cuts) and cuts[0] < 0:
            raise ValueError(
                f"Column {j} has a cut below zero, so its bins are not sparse: use X.toarray()."
            )
        at = np.s_[:, j] if dense else np.s_[X.indptr[j] : X.indptr[j + 1]]
        column = (X if dense else X.data)[at]
        values[at] += column if categorical[j] else np.searchsorted(cuts, column)
    if not dense:
        bins.eliminate_zeros()
    return bins


class SortedColumns:
    """A dense table sorted once, to rank its columns on any training rows under any labels."""

    def __init__(self, X: Array, n_classes: int) -> None:
        self.shape, self.n_classes = X.shape, n_classes
        loaders = dense_loaders(X, np.empty(0), n_classes)  # Each ranking brings its own rows.
        parts = map_tasks(lambda load: list(load(Buffers(reuse=False))), loaders)
        self.blocks = [block for part in parts for block in part]

    def ranking(self, codes: Array, train: Array) -> Array:
        """All columns, best first. `codes` labels every row; `train` holds row numbers."""
        n_rows, n_columns = self.shape
        rows = labelled_rows(codes, np.bincount(train, minlength=n_rows))

        def load(where: Array, block: Block, _: Buffers) -> list[tuple[Array, Block]]:
            return [(where, block._replace(rows=rows))]

        loaders = [partial(load, *item) for item in self.blocks]
        class_sizes = np.bincount(codes[train], minlength=self.n_classes)
        numeric = np.zeros(n_columns, bool)
        return ranking(_score(loaders, n_rows * n_columns, class_sizes, numeric, True, False))


def _score(
    loaders: Sequence[Loader],
    n_values: int,
    class_sizes: Array,
    categorical: Array,
    with_separations: bool,
    with_cuts: bool,
) -> Scores:
    xlogx, class_sizes = np.empty(class_sizes.sum() + 1), class_sizes.astype(np.uint32)
    fill_xlogx(xlogx)
    found: list[tuple[Array, ...]] = []

    def score(buffers: Buffers, start: int, stop: int) -> None:
        for load in loaders[start:stop]:
            for where, block in load(buffers):
                flags = categorical[where]
                gains, separations, n_cuts, cuts = _score_block(
                    block, flags, class_sizes, xlogx, buffers, with_separations
                )
                kept = cuts if with_cuts else cuts[:0]
                found.append((where, gains, separations, n_cuts * with_cuts, kept.copy()))

    accumulate(score, Buffers, len(loaders), n_values * GAIN_SECONDS_PER_VALUE)
    where, gains, separations, n_cuts, cuts = map(np.concatenate, zip(*found, strict=True))
    place = np.empty_like(where)
    place[where] = np.arange(len(where))
    return Scores(gains[place], separations[place[: len(separations)]], cuts, where.repeat(n_cuts))


def _score_block(
    block: Block,
    categorical: Array,
    class_sizes: Array,
    xlogx: Array,
    buffers: Buffers,
    with_separations: bool,
) -> tuple[Array, Array, Array, Array]:
    (count, length), n_classes = block.columns.shape, len(class_sizes)
    scratch = gain_scratch(length, n_classes, count, buffers)
    entries, cuts, progress = scratch[:3]
    separations = np.zeros(count if with_separations else 0)
    results = np.empty(count), separations, np.empty(count, np.int64)
    # Numba finds the type of a plain tuple far sooner than that of a named one.
    while not score_columns((*block,), categorical, class_sizes, xlogx, scratch, results):
        tree = _cut_tree(entries[: progress["size"][0]], n_classes)
        while not cut_with_tree(xlogx, scratch, tree):
            pass  # Ctrl-C lands here.
    return *results, cuts[: progress["last_cut"][0]]


def gain_scratch(
    length: int, n_classes: int, n_columns: int = 1, buffers: Buffers | None = None
) -> tuple[Array, ...]:
    """What one thread needs to score columns of this length. It opens with room for entries."""
    buffers = buffers or Buffers()
    return (
        buffers.empty("entries", ENTRY, length + 1),  # An entry is written, then kept or not.
        buffers.empty("cuts", np.float64, n_columns * length),
        np.zeros(1, PROGRESS),
        buffers.empty("floats", np.float64, length),
        buffers.empty("integers", np.uint32, max(length, tally_slots(length, n_classes))),
        np.empty((4, n_classes), np.uint32),
        np.empty(n_classes),
    )


def _cut_tree(entries: Array, n_classes: int) -> CutTree:
    smallest_leaf = max(CUT_LEAF_ENTRIES, CUT_LEAF_ENTRIES_PER_CLASS * n_classes)
    height = (len(entries) // (2 * smallest_leaf)).bit_length()
    n_leaves = 1 << height
    tree = CutTree(
        leaf_size=-(-len(entries) // n_leaves),
        totals=np.zeros((n_leaves + 1, n_classes + 2), np.int64),
        strays=np.zeros((2 * n_leaves, n_classes, 2)),
        ends=np.empty((2, n_classes + 2), np.int64),
        nodes=np.empty((height + 1, 2), np.int64),
        bounds=np.empty(height + 1),
    )
    fill_tree(entries, tree)
    return tree
