"""Achlioptas's random projection. One seed gives one matrix, nested in components and features."""

import math
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from fastdr._linalg.blocks import BYTES_PER_SECOND, contiguous_rows
from fastdr._machine.cpu import VECTOR_BYTES
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import spread
from fastdr._machine.tuning import (
    COMPONENTS_PER_TABLE,
    FEW_PANELS,
    HASHED_COMPONENTS,
    LEAST_SHARED_FEATURES,
    LEAST_SUMS_PER_CALL,
    PANELS_PER_DRAW,
    SIGN_SECONDS,
    STORED_SIGNS,
    TABLE_COST,
    THIN_PRODUCT_ROWS,
    THIN_PROJECTION,
)
from fastdr._projection.kernels.achlioptas import BLOCK, LIST_ROOM, TABLE_VECTORS, project_rows
from fastdr._projection.kernels.achlioptas_matrix import (
    fill_signs,
    project_sparse_rows,
)
from fastdr._projection.kernels.achlioptas_thin import multiply_columns, multiply_rows
from fastdr._projection.row_blocks import for_contiguous_rows, projected_output
from fastdr._projection.sparse_projection import rows_of

Span = tuple[int, ...]


def scale(n_components: int) -> float:
    """The factor that keeps squared distances right on average."""
    return math.sqrt(3 / n_components)


def signs(seed: int, n_components: int, n_features: int) -> Array:
    """The matrix of +1, 0 and -1 as int8, a row per component."""
    matrix = np.empty((n_components, n_features), np.int8)
    spread(
        lambda start, stop: fill_signs(np.uint64(seed), start, stop, matrix),
        n_components,
        matrix.size * SIGN_SECONDS,
    )
    return matrix


def project(X: Array, seed: int, n_components: int, factor: float = 1.0) -> Array:
    """`factor * X @ signs(seed, n_components, n_features).T`, in X's float type.

    No bit of a sum depends on the other rows, the number of components, the layout or the CPU.
    A row that holds NaN or infinity has NaN as its first component.
    """
    out = projected_output(X.shape[0], n_components, X.dtype)

    def project_block(block: Array, rows: slice) -> None:
        own, (n_panels, seconds) = out[rows], _panels_and_seconds(block, n_components)
        fill = partial(_fill, block, seed, factor, (0, X.shape[1]), own)
        scratch = (
            min(n_panels, PANELS_PER_DRAW) * VECTOR_BYTES * min(n_components, COMPONENTS_PER_TABLE)
        )
        share = partial(spread, scratch_bytes=scratch, data_bytes=X.nbytes)
        # Threads that share out the components each tabulate everything; else each draws it all.
        if n_panels <= PANELS_PER_DRAW and n_panels * TABLE_COST < n_components:
            share(lambda *span: fill((0, len(own)), span), n_components, seconds)
        else:
            share(lambda *span: fill(span, (0, n_components)), len(own), seconds, _lanes(X))

    for_contiguous_rows(project_block, X, X.dtype)
    return out


def _project_by_features(X: Array, seed: int, count: int, factor: float) -> Array:
    """`project` to rounding. Threads that share out the features repeat none of the work."""

    def part(*features: int) -> Array:
        out = np.empty((len(X), count), X.dtype)
        _fill(X, seed, factor, features, out, (0, len(X)), (0, count))
        return out

    seconds, scratch = _panels_and_seconds(X, count)[1], 2 * len(X) * count * X.itemsize
    parts = spread(part, X.shape[1], seconds, BLOCK, scratch_bytes=scratch, data_bytes=X.nbytes)
    with np.errstate(all="ignore"):  # The caller refuses what is not finite.
        return reduce(np.add, parts)


def _panels_and_seconds(X: Array, n_components: int) -> tuple[int, float]:
    n_panels = -(-len(X) // _lanes(X))
    return n_panels, (n_panels + 1) * (n_components + TABLE_COST) * X.shape[1] * SIGN_SECONDS


def _lanes(X: Array) -> int:
    return VECTOR_BYTES // X.itemsize


def _fill(
    X: Array, seed: int, factor: float, features: Span, out: Array, rows: Span, components: Span
) -> None:
    (top, bottom), (left, right), (start, stop) = rows, components, features
    lanes = _lanes(X)
    transposed = X.flags.f_contiguous and len(X) > 1
    source = frozen(X.T if transposed else X), transposed, np.uint64(seed), factor
    step = max(PANELS_PER_DRAW, LEAST_SUMS_PER_CALL // (out.shape[1] + lanes) // lanes) * lanes
    height, width = min(bottom - top, step), min(right - left, COMPONENTS_PER_TABLE)
    scratch = aligned_empty(TABLE_VECTORS * lanes + (height + lanes) * (width + lanes), X.dtype)
    lists = np.empty((width + 1) * LIST_ROOM, np.int16)
    for row in range(top, bottom, step):
        for first in range(left, right, COMPONENTS_PER_TABLE):
            ranges = (row, min(row + step, bottom)), (first, min(first + width, right))
            project_rows(*source, *ranges, (start, stop), scratch, lists, out)


def project_quickly(X: Array, seed: int, n_components: int, factor: float) -> Array:
    """`project` to rounding, sooner if the result is thin. Bad rows start with NaN or infinity."""
    n_rows, n_features = X.shape
    by_column = X.flags.f_contiguous and n_rows >= VECTOR_BYTES  # Shorter columns idle lanes.
    few_components = n_components <= THIN_PROJECTION and (by_column or X.flags.c_contiguous)
    few_rows = n_rows <= THIN_PROJECTION and not X.flags.fnc
    if n_components * n_features > STORED_SIGNS or not (few_components or few_rows):
        # Each block of features holds a result of its own, which must therefore be small.
        small = n_rows <= FEW_PANELS * _lanes(X) and n_components <= COMPONENTS_PER_TABLE
        wide = n_features >= LEAST_SHARED_FEATURES and X.flags.forc
        return (_project_by_features if small and wide else project)(X, seed, n_components, factor)
    matrix = _stored_signs(seed, n_components, n_features)
    out = projected_output(n_rows, n_components, X.dtype)
    if few_components:
        out = out.reshape(n_components, n_rows).T
        multiply, values = (multiply_columns, X.T) if by_column else (multiply_rows, X)
        task, size = partial(multiply, matrix, frozen(values), factor, out.T), n_rows
    else:
        task, size = partial(multiply_rows, contiguous_rows(X), matrix, factor, out), n_components
    row_bytes = n_features * X.itemsize + (0 if by_column else 2 * VECTOR_BYTES)
    spread(task, size, out.size * row_bytes / BYTES_PER_SECOND / THIN_PROJECTION, THIN_PRODUCT_ROWS)
    return out


@lru_cache(maxsize=4)
def _stored_signs(seed: int, n_components: int, n_features: int) -> Array:
    return frozen(signs(seed, n_components, n_features))


def project_sparse(X: Any, seed: int, n_components: int, factor: float = 1.0) -> Array:
    """`project` for a CSR matrix, in time proportional to its stored entries."""
    out, rows = projected_output(X.shape[0], n_components, X.dtype), rows_of(X)
    spread(
        lambda start, stop: project_sparse_rows(rows, np.uint64(seed), factor, start, stop, out),
        len(out),
        (len(X.data) + len(out)) * (n_components + HASHED_COMPONENTS) * SIGN_SECONDS,
    )
    return out
