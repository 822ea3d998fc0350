"""The area under the ROC curve of neighbours' votes."""

import numpy as np

from fastdr._comparison.kernels.auc import ordered_pairs
from fastdr._machine.memory import Array, frozen
from fastdr._machine.tuning import AUC_LANES


def weighted_auc(votes: Array, codes: Array, weights: Array) -> Array:
    """Configurations x weightings: the mean AUC of each class against the rest, or NaN if none.

    `votes` is samples x configurations x classes and `weights` samples x weightings. With two
    classes, which share one AUC, `votes` may hold the first alone.
    """
    weights = frozen(np.ascontiguousarray(weights, np.float64))
    tally = np.zeros((int(votes.max()) + 1, 2, AUC_LANES))
    ordered, total = np.zeros((2, votes.shape[1], weights.shape[1]))
    n_classes = np.zeros(weights.shape[1])
    for code in range(votes.shape[2]):
        positive = codes == code
        n_pairs = weights[positive].sum(axis=0) * weights[~positive].sum(axis=0)
        if n_pairs.any():
            counts = frozen(np.ascontiguousarray(votes[:, :, code].T, np.int32))
            ordered_pairs(counts, frozen(positive), weights, tally, ordered)
            total += ordered / np.where(n_pairs, n_pairs, 1)
            n_classes += n_pairs > 0
    return total / np.where(n_classes, n_classes, np.nan)


def labelled_auc(votes: Array, positive: Array) -> Array:
    """Labellings x configurations: one class's AUC against the rest, or 0 where it has none.

    `votes` is labellings x samples x configurations, and `positive` labellings x samples.
    """
    (n_labellings, _, n_configurations), n_counts = votes.shape, int(votes.max(initial=0)) + 1
    size = n_labellings * n_configurations
    slots = (2 * votes + positive[..., None]) * size + np.arange(size).reshape(n_labellings, 1, -1)
    tally = np.bincount(slots.ravel(), minlength=2 * n_counts * size).reshape(n_counts, 2, size)
    negatives, positives = tally.swapaxes(0, 1)
    pairs = (positives * (negatives.cumsum(axis=0) - negatives / 2)).sum(axis=0)
    n_pairs = positive.sum(axis=1) * (~positive).sum(axis=1)
    return pairs.reshape(n_labellings, -1) / np.maximum(n_pairs, 1)[:, None]
