"""Mutual information between each column and a target, as scikit-learn estimates it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import digamma

from fastdr._gain.kernels.column_order import ENTRY
from fastdr._gain.kernels.mutual_information import kraskov_estimates, ross_estimates
from fastdr._gain.noise import add_noise
from fastdr._gain.scores import column_scores
from fastdr._gain.sorted_blocks import Buffers, column_loaders, labelled_rows, sorted_block
from fastdr._machine.memory import Array, aligned_empty
from fastdr._machine.threads import accumulate
from fastdr._machine.tuning import (
    MUTUAL_INFO_LEAF_POINTS,
    MUTUAL_INFO_SEARCH_LANES,
    MUTUAL_INFO_SECONDS_PER_VALUE,
)

# Estimates for a block of columns, from the block and one thread's buffers.
_Estimator = Callable[[tuple[Any, ...], Buffers, Array], None]


def with_classes(X: Any, y: Array, noise: Array | None, k: int) -> Array:
    """For class codes. The columns are continuous if they have `noise`, and else discrete."""
    if noise is None:
        as_categories = np.ones(X.shape[1], bool)
        return column_scores(X, y, y.max() + 1, as_categories).gains * math.log(2)
    return _each_block(X, y, noise, _ross(len(y), np.empty(0), k))


def with_values(X: Any, y: Array, noise: Array | None, k: int) -> Array:
    """The same for a continuous target, which comes scaled and with its noise added."""
    order, ranks = y.argsort(), np.empty(len(y), np.intp)
    ranks[order] = np.arange(len(y))
    return _each_block(X, ranks, noise, (_ross if noise is None else _kraskov)(len(y), y[order], k))


def _scaled(columns: Array) -> Array:
    deviations = columns.std(axis=1, keepdims=True)
    deviations[deviations < 10 * np.finfo(np.float64).eps] = 1
    return columns / deviations


def _each_block(X: Any, labels: Array, noise: Array | None, estimate: _Estimator) -> Array:
    loaders, rows, estimates = column_loaders(X), labelled_rows(labels, 1), np.empty(X.shape[1])

    def work(buffers: Buffers, start: int, stop: int) -> None:
        for load in loaders[start:stop]:
            for first, columns in load(buffers):
                where = slice(first, first + len(columns))
                if noise is not None:
                    add_noise(columns := _scaled(columns), noise[:, where].T)
                estimate((*sorted_block(columns, rows, None, buffers),), buffers, estimates[where])

    accumulate(work, Buffers, len(loaders), math.prod(X.shape) * MUTUAL_INFO_SECONDS_PER_VALUE)
    if np.isnan(estimates).any():
        raise ValueError(
            "A discrete variable has a different value in every sample, so its mutual information "
            "with a continuous one cannot be estimated."
        )
    return np.maximum(estimates, 0)


def _ross(n_rows: int, target: Array, k: int) -> _Estimator:
    table, is_single = digamma(np.arange(n_rows + 1.0)), target.dtype == np.float32
    target, k = target.astype(np.float64), min(k, n_rows)

    def estimate(block: tuple[Any, ...], buffers: Buffers, estimates: Array) -> None:
        scratch = (
            buffers.empty("entries", ENTRY, n_rows),
            *buffers.empty("integers", np.uint32, 3, n_rows),
            buffers.empty("floats", np.float64, n_rows + 2 * k + MUTUAL_INFO_SEARCH_LANES),
            *buffers.empty("axes", np.float64, 2, n_rows + 2),
            np.empty(2 * k + MUTUAL_INFO_SEARCH_LANES),
            np.empty(2 * k + 1, np.int64),
        )
        ross_estimates(block, target, is_single, k, table, scratch, estimates)

    return estimate


def _kraskov(n_rows: int, target: Array, k: int) -> _Estimator:
    if k >= n_rows:
        raise ValueError(f"n_neighbors={k} must be less than the number of samples, {n_rows}.")
    table, target = digamma(np.arange(n_rows + 1.0)), target.astype(np.float64)
    n_leaves = -(-n_rows // MUTUAL_INFO_LEAF_POINTS)

    def estimate(block: tuple[Any, ...], buffers: Buffers, estimates: Array) -> None:
        scratch = (
            buffers.empty("entries", ENTRY, n_rows),
            np.empty(0, np.uint32),
            buffers.empty("points", np.int64, 3, n_rows),
            *buffers.empty("axes", np.float64, 2, 2, n_rows + 2),
            buffers.empty("floats", np.float64, 2, n_leaves * MUTUAL_INFO_LEAF_POINTS),
            buffers.empty("boxes", np.float64, 2 << (n_leaves - 1).bit_length(), 4),
            aligned_empty((k + 1, MUTUAL_INFO_LEAF_POINTS), np.float64),
        )
        kraskov_estimates(block, target, table, scratch, estimates)

    return estimate
