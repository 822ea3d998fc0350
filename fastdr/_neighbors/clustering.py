"""Dividing rows into compact cells by hierarchical k-means. Only speed depends on the cells."""

import math

import numpy as np

from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import map_tasks, spread
from fastdr._machine.tuning import (
    CELL_SIZE_TOLERANCE,
    CLUSTER_BLOCK_BYTES,
    CLUSTER_BRANCHES,
    CLUSTER_SAMPLE,
    CLUSTER_STEPS,
    STRAY_DISTANCE,
)
from fastdr._neighbors.distances import direct_seconds, fill_distances
from fastdr._neighbors.kernels.distances import SQUARES
from fastdr._neighbors.kernels.lloyd import assign


def cells_of(X: Array, size: int) -> list[Array]:
    """The ascending row numbers of each cell of about `size` rows. Related cells are adjacent."""
    undirected = np.isnan(X[:, 0])  # Unit rows without a direction would spoil every mean.
    regular, others = np.flatnonzero(~undirected), np.flatnonzero(undirected)
    cells = _divided(X, regular, size) if len(regular) else []
    return cells + [others[at : at + size] for at in range(0, len(others), size)]


def _divided(X: Array, rows: Array, size: int) -> list[Array]:
    if len(rows) <= size * CELL_SIZE_TOLERANCE:
        return [rows]
    n_cells = len(rows) / size
    levels = math.ceil(math.log(n_cells, CLUSTER_BRANCHES))
    parts = _k_means(X, rows, max(2, round(n_cells ** (1 / levels))))
    if 10 * max(map(len, parts)) > 9 * len(rows):
        # Outliers or copies have defeated k-means, so halve the crowd by distance from its middle.
        *parts, crowd = sorted(parts, key=len)
        parts += _shells(X, crowd)
    divided = map_tasks(lambda part: _divided(X, part, size), parts)
    return [cell for cells in divided for cell in cells]


def _k_means(X: Array, rows: Array, n_centres: int) -> list[Array]:
    """Fit the centres to a sample, and then divide all the rows among them."""
    rng = np.random.default_rng(len(rows))
    sample = X[rng.choice(rows, min(len(rows), CLUSTER_SAMPLE * n_centres), replace=False)]
    centres, everyone = sample[:n_centres].copy(), np.arange(len(sample))
    for _ in range(CLUSTER_STEPS):
        labels, _, sums = _assigned(sample, everyone, centres)
        counts = np.bincount(labels, minlength=n_centres)[:, None]
        np.divide(sums, counts, out=centres, where=counts > 0)
    labels, squares, _ = _assigned(X, rows, centres)
    # One far row would coarsen the codes of its whole cell, so such rows form a part of their own.
    usual = np.quantile(squares[:: 1 + len(rows) // 255], 0.5, method="lower")
    labels[squares / STRAY_DISTANCE**2 > usual] = n_centres
    parts = np.split(rows[labels.argsort(kind="stable")], np.bincount(labels).cumsum()[:-1])
    return [part for part in parts if len(part)]


def _assigned(X: Array, rows: Array, centres: Array) -> tuple[Array, Array, Array]:
    """Each row's nearest centre and squared distance to it, and the sum of each centre's rows."""
    labels, least = np.empty(len(rows), np.uint8), np.empty(len(rows), X.dtype)
    step = _block_length(X)

    def label(start: int, stop: int) -> Array:
        sums = np.zeros(centres.shape)
        squares = np.empty((min(step, stop - start), CLUSTER_BRANCHES), X.dtype)
        for at in range(start, stop, step):
            block = frozen(X.take(rows[at : min(stop, at + step)], axis=0))
            fill_distances(frozen(centres), block, SQUARES, squares, 0, X.dtype)
            assign(block, squares, labels[at:], least[at:], sums)
        return sums

    seconds = len(rows) * direct_seconds(X.shape[1], CLUSTER_BRANCHES, X.itemsize)
    with np.errstate(all="ignore"):
        return labels, least, np.sum(spread(label, len(rows), seconds), axis=0)


def _shells(X: Array, rows: Array) -> list[Array]:
    middle = frozen(np.quantile(X[rows[:: 1 + len(rows) // 31]], [0.5], axis=0, method="lower"))
    squares, step = np.empty((1, len(rows)), X.dtype), _block_length(X)
    for at in range(0, len(rows), step):
        fill_distances(frozen(X[rows[at : at + step]]), middle, SQUARES, squares, at, X.dtype)
    return [np.sort(half) for half in np.array_split(rows[squares[0].argsort(kind="stable")], 2)]


def _block_length(X: Array) -> int:
    return 1 + CLUSTER_BLOCK_BYTES // (X.itemsize * (X.shape[1] + CLUSTER_BRANCHES))
