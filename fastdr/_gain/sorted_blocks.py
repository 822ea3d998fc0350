"""A dense or sparse table as blocks of columns, each sorted for the information gain kernel."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastdr._gain.kernels.column_order import ROW, TILE, pack_keys, transpose
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import thread_count

SECONDS_PER_CELL = 4e-9
# Smaller blocks fit the level 2 cache better, but leave threads waiting for the GIL between them.
_BLOCK_CELLS = 100_000
# A tall table gives up its columns in slabs this wide, to use whole cache lines, and in steps of
# so many rows that those lines stay in the cache until they are used up.
_SLAB_COLUMNS, _STEP_ROWS = 24, 512
# A thread's slab takes at most this, and all threads' slabs this plus an eighth of the table.
_SLAB_BYTES = 1 << 24
# Each slab of a CSR matrix costs a pass over all its indices.
_MOST_SPARSE_SLABS = 16
# A tally with more slots than this, or than two a row, costs more than the sort that it saves.
_MOST_TALLY_SLOTS = 1 << 16


class Block(NamedTuple):
    """See `pack_keys`. `rows` has labels and weights, once for all columns or once for each."""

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


def is_integer_matrix(X: Any) -> bool:
    """Such a table is best left as it is, to be converted a block at a time."""
    plain = type(X) in (np.ndarray, np.memmap)
    return plain and X.dtype.kind in "biu" and X.ndim == 2 and X.size > 0


def labelled_rows(codes: Array, weights: Array | int) -> Array:
    rows = np.empty((1, len(codes)), ROW)
    rows["label"], rows["weight"] = codes, weights
    return rows


def tally_slots(n_rows: int, n_classes: int) -> int:
    return max(min(2 * n_rows, _MOST_TALLY_SLOTS), n_classes)


def dense_loaders(X: Array, rows: Array, n_classes: int) -> list[Loader]:
    n_rows, n_columns = X.shape
    per_block = per_slab = max(1, _BLOCK_CELLS // n_rows)
    if abs(X.strides[0]) > X.itemsize:
        room = min(_SLAB_BYTES, (_SLAB_BYTES + X.nbytes // 8) // thread_count())
        per_slab = max(per_block, min(_SLAB_COLUMNS, room // (8 * n_rows)))
    per_slab = _even_width(X, n_columns / per_slab)

    def load(start: int, buffers: Buffers) -> Iterator[tuple[Array, Block]]:
        slab = _transposed(X, start, min(per_slab, n_columns - start), buffers)
        for first in range(0, len(slab), per_block):
            columns = slab[first : first + per_block]
            where = np.arange(start + first, start + first + len(columns))
            yield where, _sorted(columns, rows, n_classes, buffers)

    return [partial(load, start) for start in range(0, n_columns, per_slab)]


def sparse_loaders(X: Any, codes: Array, class_sizes: Array) -> list[Loader]:
    """For CSR or CSC without duplicates. Columns of like length share a block, to save padding."""
    n_slabs = min(_MOST_SPARSE_SLABS, 1 + X.data.nbytes // _SLAB_BYTES)
    per_slab, n_classes = _even_width(X, n_slabs), len(class_sizes)

    def load(start: int, buffers: Buffers) -> Iterator[tuple[Array, Block]]:
        slab = X[:, start : start + per_slab].tocsc()
        lengths = np.diff(slab.indptr)
        waiting = np.argsort(-lengths)
        while len(waiting):
            count = max(1, _BLOCK_CELLS // (int(lengths[waiting[0]]) + n_classes))
            chosen, waiting = waiting[:count], waiting[count:]
            columns, rows = _padded(slab[:, chosen], codes, class_sizes)
            yield start + chosen, _sorted(columns, rows, n_classes, buffers)

    return [partial(load, start) for start in range(0, X.shape[1], per_slab)]


def _even_width(X: Any, n_slabs: float) -> int:
    """The width that makes at least this many slabs, and lets the threads finish together."""
    n_threads = thread_count(X.size * SECONDS_PER_CELL)
    return math.ceil(X.shape[1] / (n_threads * math.ceil(n_slabs / n_threads)))


def _transposed(X: Array, first: int, count: int, buffers: Buffers) -> Array:
    """That many columns from `first` on, as contiguous rows of float64."""
    part = X[:, first : first + count].T
    if X.dtype == np.float64 and part.flags.c_contiguous:
        return part
    if X.dtype in (np.float64, np.float32) and X.flags.c_contiguous and count >= TILE:
        columns = buffers.empty("columns", np.float64, math.ceil(count / TILE) * TILE, len(X))
        transpose(frozen(X), first, columns)
        return columns[:count]
    columns = buffers.empty("columns", np.float64, count, len(X))
    step = max(_STEP_ROWS, _SLAB_COLUMNS * _STEP_ROWS // count)
    for start in range(0, len(X), step):
        columns[:, start : start + step] = part[:, start : start + step]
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


def _sorted(columns: Array, rows: Array, n_classes: int, buffers: Buffers) -> Block:
    columns, n_rows = frozen(columns), columns.shape[1]
    row_mask = (1 << n_rows.bit_length()) - 1
    keys, levels = buffers.empty("keys", np.int64, *columns.shape), np.empty(len(columns), np.int64)
    most_levels = tally_slots(n_rows, n_classes) // n_classes
    n_packed = pack_keys(columns, most_levels, row_mask, keys, levels)
    if n_packed < 0:
        raise ValueError("Input X contains infinity.")
    keys[:n_packed].sort()
    return Block(columns, keys, levels, row_mask, rows)
