"""A dense or sparse table as blocks of columns, each sorted for the information gain kernel."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastdr._kernels.column_order import ROW, pack_keys
from fastdr._machine.memory import CACHE_LINE, Array, frozen

# A block's values and keys about fill the level 2 cache.
_BLOCK_CELLS = 1 << 16
# Columns copied out of a tall table together take at most this, and at most an eighth of it.
_SLAB_BYTES = 1 << 25
# A tally with more slots than this, or than two a row, costs more than the sort that it saves.
_MOST_TALLY_SLOTS = 1 << 16


class Block(NamedTuple):
    """See `pack_keys`. `rows` has labels and weights, once for all columns or once for each."""

    columns: Array
    keys: Array
    levels: Array
    row_mask: int
    rows: Array


# One thread's job at a time. It yields blocks with their columns' positions in the table.
Loader = Callable[[], Iterable[tuple[Array, Block]]]


def is_integer_matrix(X: Any) -> bool:
    """Such a table needs no checking, and is converted a block at a time."""
    plain = type(X) in (np.ndarray, np.memmap)
    return plain and X.dtype.kind in "biu" and X.ndim == 2 and X.size > 0


def by_columns(X: Any) -> Any:
    """A sparse matrix as CSC without duplicates, copied only if need be."""
    columns = X.tocsc()
    if not columns.has_canonical_format:
        columns = columns.copy() if columns is X else columns
        columns.sum_duplicates()
    return columns


def labelled_rows(codes: Array, weights: Array | int) -> Array:
    rows = np.empty((1, len(codes)), ROW)
    rows["label"], rows["weight"] = codes, weights
    return rows


def tally_slots(n_rows: int, n_classes: int) -> int:
    return max(min(2 * n_rows, _MOST_TALLY_SLOTS), n_classes)


def dense_loaders(X: Array, rows: Array, n_classes: int) -> list[Loader]:
    n_rows, n_columns = X.shape
    per_block = per_slab = max(1, _BLOCK_CELLS // n_rows)
    if abs(X.strides[0]) > X.itemsize:  # Use as much of each cache line as memory allows.
        room = min(_SLAB_BYTES // (8 * n_rows), n_columns // 8)
        per_slab = max(per_block, min(CACHE_LINE // X.itemsize, room))

    def load(start: int) -> Iterator[tuple[Array, Block]]:
        slab = _transposed(X[:, start : start + per_slab])
        for first in range(0, len(slab), per_block):
            columns = slab[first : first + per_block]
            yield start + first + np.arange(len(columns)), _sorted(columns, rows, n_classes)

    return [partial(load, start) for start in range(0, n_columns, per_slab)]


def sparse_loaders(X: Any, codes: Array, class_sizes: Array) -> list[Loader]:
    """For CSC input without duplicates. Columns of like length share a block, to save padding."""
    lengths, n_classes = np.diff(X.indptr), len(class_sizes)

    def load(chosen: Array) -> Iterator[tuple[Array, Block]]:
        yield chosen, _sorted(*_padded(X[:, chosen], codes, class_sizes), n_classes)

    waiting, loaders = np.argsort(-lengths), list[Loader]()
    while len(waiting):
        count = max(1, _BLOCK_CELLS // (int(lengths[waiting[0]]) + n_classes))
        loaders.append(partial(load, waiting[:count]))
        waiting = waiting[count:]
    return loaders


def _transposed(X: Array) -> Array:
    if X.dtype == np.float64 and X.flags.f_contiguous:
        return X.T
    columns, step = np.empty(X.shape[::-1]), max(1, _BLOCK_CELLS // max(X.shape[1], 16))
    for start in range(0, len(X), step):  # In steps whose cache lines last until fully used.
        columns[:, start : start + step] = X[start : start + step].T
    return columns


def _padded(X: Any, codes: Array, class_sizes: Array) -> tuple[Array, Array]:
    """Each column as a 0 per class that weighs as its implicit zeros, its values, and padding."""
    lengths, labels, n_classes = np.diff(X.indptr), codes[X.indices], len(class_sizes)
    shape = (len(lengths), n_classes + lengths.max())
    columns, rows = np.zeros(shape), np.zeros(shape, ROW)
    stored = np.arange(lengths.max()) < lengths[:, None]
    columns[:, n_classes:][stored] = X.data
    rows["label"][:, n_classes:][stored] = labels
    rows["weight"][:, n_classes:] = stored
    slots = np.repeat(np.arange(len(lengths)) * n_classes, lengths) + labels
    n_stored = np.bincount(slots, minlength=len(lengths) * n_classes).reshape(-1, n_classes)
    rows["label"][:, :n_classes] = np.arange(n_classes)
    rows["weight"][:, :n_classes] = class_sizes - n_stored
    return columns, rows


def _sorted(columns: Array, rows: Array, n_classes: int) -> Block:
    columns, n_rows = frozen(columns), columns.shape[1]
    row_mask = (1 << n_rows.bit_length()) - 1
    keys, levels = np.empty(columns.shape, np.int64), np.empty(len(columns), np.int64)
    most_levels = tally_slots(n_rows, n_classes) // n_classes
    keys = keys[: pack_keys(columns, most_levels, row_mask, keys, levels)]
    keys.sort()
    return Block(columns, keys, levels, row_mask, rows)
