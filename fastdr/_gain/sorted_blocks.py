"""A dense or sparse table as blocks of columns, each sorted for the information gain kernel."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastdr._gain.kernels.column_order import ROW, TILE, copy_columns, count_levels, pack_keys
from fastdr._gain.kernels.radix_sort import COUNTERS_SHAPE, radix_sort
from fastdr._input.validation import check_integers
from fastdr._input.values import is_sparse
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import thread_count
from fastdr._machine.tuning import (
    GAIN_BLOCK_VALUES,
    GAIN_MOST_SPARSE_SLABS,
    GAIN_MOST_TALLY_SLOTS,
    GAIN_SECONDS_PER_VALUE,
    GAIN_SLAB_BYTES,
    GAIN_SLAB_COLUMNS,
    GAIN_SLAB_STEP_ROWS,
    NUMPY_SORT_ROWS,
    RADIX_SHORT_RUN,
)


class Block(NamedTuple):
    """Columns, one to a row, ready for `tally` if they have `levels` and else for `unpack`.

    The latter have a row of `keys` each, in turn. `rows` has labels and weights, once for all
    columns or once for each.
    """

    columns: Array
    keys: Array
    levels: Array
    row_mask: int
    rows: Array


class Buffers:
    """One thread's arrays, by name. Fresh ones for each block would cost a page fault per 4 kB."""

    def __init__(self, reuse: bool = True) -> None:
        self.reuse, self.arrays = reuse, dict[str, Array]()

    def empty(self, name: str, dtype: DTypeLike, *shape: int) -> Array:
        size = math.prod(shape)
        if not (self.reuse and name in self.arrays and len(self.arrays[name]) >= size):
            self.arrays[name] = np.empty(size, dtype)
        return self.arrays[name][:size].reshape(shape)


# One step of a thread's work. It yields blocks with their columns' positions in the table.
Loader = Callable[[Buffers], Iterable[tuple[Array, Block]]]
# The same before sorting. It yields columns as rows of float64, with the position of the first.
ColumnLoader = Callable[[Buffers], Iterable[tuple[int, Array]]]


def is_integer_matrix(X: Any) -> bool:
    """Such a table is best left as it is, to be converted a block at a time."""
    plain = type(X) in (np.ndarray, np.memmap)
    return plain and X.dtype.kind in "biu" and X.ndim == 2 and X.size > 0


def labelled_rows(codes: Array, weights: Array | int) -> Array:
    rows = np.empty((1, len(codes)), ROW)
    rows["label"], rows["weight"] = codes, weights
    return rows


def tally_slots(n_rows: int, n_classes: int) -> int:
    return max(min(2 * n_rows, GAIN_MOST_TALLY_SLOTS), n_classes)


def column_loaders(X: Any) -> list[ColumnLoader]:
    """For a dense table, or a sparse one whose columns are wanted with their zeros."""
    n_rows, n_columns = X.shape
    per_block = per_slab = max(1, GAIN_BLOCK_VALUES // n_rows)
    if is_sparse(X):
        X = X.tocsc()
    elif abs(X.strides[0]) > X.itemsize:
        room = min(GAIN_SLAB_BYTES, (GAIN_SLAB_BYTES + X.nbytes // 8) // thread_count())
        per_slab = max(per_block, min(GAIN_SLAB_COLUMNS, room // (8 * n_rows)))
    per_slab = _even_width(X, n_columns / per_slab)

    def load(start: int, buffers: Buffers) -> Iterator[tuple[int, Array]]:
        slab = _transposed(X, start, min(per_slab, n_columns - start), buffers)
        for first in range(0, len(slab), per_block):
            yield start + first, slab[first : first + per_block]

    return [partial(load, start) for start in range(0, n_columns, per_slab)]


def dense_loaders(X: Array, rows: Array, n_classes: int) -> list[Loader]:
    def load(load_columns: ColumnLoader, buffers: Buffers) -> Iterator[tuple[Array, Block]]:
        for first, columns in load_columns(buffers):
            where = np.arange(first, first + len(columns))
            yield where, sorted_block(columns, rows, n_classes, buffers)

    return [partial(load, load_columns) for load_columns in column_loaders(X)]


def sparse_loaders(X: Any, codes: Array, class_sizes: Array) -> list[Loader]:
    """For CSR or CSC without duplicates. Columns of like length share a block, to save padding."""
    n_slabs = min(GAIN_MOST_SPARSE_SLABS, 1 + X.data.nbytes // GAIN_SLAB_BYTES)
    check_integers(X, None)
    per_slab, n_classes = _even_width(X, n_slabs), len(class_sizes)

    def load(start: int, buffers: Buffers) -> Iterator[tuple[Array, Block]]:
        slab = X[:, start : start + per_slab].tocsc()
        lengths = np.diff(slab.indptr)
        waiting = np.argsort(-lengths)
        while len(waiting):
            count = max(1, GAIN_BLOCK_VALUES // (int(lengths[waiting[0]]) + n_classes))
            chosen, waiting = waiting[:count], waiting[count:]
            columns, rows = _padded(slab[:, chosen], codes, class_sizes)
            yield start + chosen, sorted_block(columns, rows, n_classes, buffers)

    return [partial(load, start) for start in range(0, X.shape[1], per_slab)]


def _even_width(X: Any, n_slabs: float) -> int:
    """The width that makes at least this many slabs, and lets the threads finish together."""
    n_threads = thread_count(X.size * GAIN_SECONDS_PER_VALUE)
    return math.ceil(X.shape[1] / (n_threads * math.ceil(n_slabs / n_threads)))


def _transposed(X: Any, first: int, count: int, buffers: Buffers) -> Array:
    """That many columns from `first` on, as contiguous rows of float64."""
    part = X[:, first : first + count].T
    if is_sparse(part):
        return part.astype(np.float64).toarray(order="C")
    if X.dtype == np.float64 and part.flags.c_contiguous:
        return part
    if X.dtype in (np.float64, np.float32) and X.flags.c_contiguous and min(part.shape) >= TILE:
        columns = buffers.empty("columns", np.float64, math.ceil(count / TILE) * TILE, len(X))
        copy_columns(frozen(X), first, count, columns)
        return columns[:count]
    columns = buffers.empty("columns", np.float64, count, len(X))
    step = max(GAIN_SLAB_STEP_ROWS, GAIN_SLAB_COLUMNS * GAIN_SLAB_STEP_ROWS // count)
    for start in range(0, len(X), step):
        columns[:, start : start + step] = part[:, start : start + step]
    check_integers(part.T, columns.T)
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


def sorted_block(columns: Array, rows: Array, n_classes: int | None, buffers: Buffers) -> Block:
    """Without `n_classes`, every column is sorted and none is tallied."""
    columns, n_rows = frozen(columns), columns.shape[1]
    row_mask = (1 << n_rows.bit_length()) - 1
    keys, levels = buffers.empty("keys", np.int64, *columns.shape), np.zeros(len(columns), np.int64)
    if n_classes and not count_levels(columns, tally_slots(n_rows, n_classes) // n_classes, levels):
        n_sorted = 0
    elif n_rows <= NUMPY_SORT_ROWS:
        n_sorted = pack_keys(columns, levels, row_mask, keys)
        keys[:n_sorted].sort()
    else:
        scratch = (
            buffers.empty("floats", np.float64, n_rows),
            buffers.empty("spare keys", np.int64, n_rows),
            np.empty(COUNTERS_SHAPE, np.uint32),
            np.empty(2 * (n_rows // RADIX_SHORT_RUN), np.int64),
        )
        n_sorted = radix_sort(columns, levels, row_mask, keys, scratch)
    if n_sorted < 0:
        raise ValueError("Input X contains infinity.")
    return Block(columns, keys, levels, row_mask, rows)
