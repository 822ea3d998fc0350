"""Counting the neighbours' votes.

`codes` is each training row's class code and `indices` each query's neighbours. `weights` has the
shape of `indices`, or is None for equal votes.
"""

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._machine.memory import Array, require_memory


def vote_shares(codes: Array, n_classes: int, indices: Array, weights: Array | None) -> Array:
    """Each class's share of each query's votes."""
    require_memory(8 * len(indices) * n_classes, f"Listing the shares of {n_classes:,} classes")
    shares = np.empty((len(indices), n_classes))
    for rows in _blocks(indices, n_classes):
        counts = _counts(codes[indices[rows]], n_classes, _part(weights, rows))
        total = indices.shape[1] if weights is None else counts.sum(axis=1, keepdims=True)
        np.divide(counts, total, out=shares[rows])
    return shares


def vote_winners(codes: Array, n_classes: int, indices: Array, weights: Array | None) -> Array:
    """The class with the most votes for each query; of tied classes, the one that sorts first."""
    winners = np.empty(len(indices), np.intp)
    for rows in _blocks(indices, 0):
        votes, part = codes[indices[rows]], _part(weights, rows)
        few_classes = n_classes <= 2 * indices.shape[1]
        winners[rows] = (
            _counts(votes, n_classes, part).argmax(1) if few_classes else _mode(votes, part)
        )
    return winners


def _mode(votes: Array, weights: Array | None) -> Array:
    """Counts only the classes that a query's neighbours have, however many others there are."""
    order = votes.argsort(axis=1, kind="stable")
    votes = np.take_along_axis(votes, order, axis=1)
    if weights is not None:
        weights = np.take_along_axis(weights, order, axis=1)
    ranks = (np.diff(votes, axis=1, prepend=votes[:, :1]) != 0).cumsum(axis=1)
    best = _counts(ranks, votes.shape[1], weights).argmax(axis=1)
    return votes[np.arange(len(votes)), (ranks == best[:, None]).argmax(axis=1)]


def _counts(votes: Array, n_classes: int, weights: Array | None) -> Array:
    bins = votes + np.arange(0, len(votes) * n_classes, n_classes)[:, None]
    flat = None if weights is None else weights.ravel()
    return np.bincount(bins.ravel(), flat, len(votes) * n_classes).reshape(-1, n_classes)


def _blocks(indices: Array, n_classes: int) -> list[slice]:
    """Blocks of queries for which all the temporary arrays together stay small."""
    step = 1 + BLOCK_BYTES // (8 * n_classes + 64 * indices.shape[1])
    return [slice(start, start + step) for start in range(0, len(indices), step)]


def _part(weights: Array | None, rows: slice) -> Array | None:
    return None if weights is None else weights[rows]
