"""The area under the ROC curve of neighbours' votes."""

import numpy as np

from fastdr._comparison.kernels.auc import LANES, ordered_pairs
from fastdr._machine.memory import Array, frozen


def weighted_auc(votes: Array, codes: Array, weights: Array) -> Array:
    """Cells x weightings: the mean AUC of each class against the rest, or NaN if none has one.

    `votes` is samples x cells x classes and `weights` samples x weightings. With two classes,
    which share one AUC, `votes` may hold the first alone.
    """
    weights = frozen(np.ascontiguousarray(weights, np.float64))
    tally = np.zeros((int(votes.max()) + 1, 2, LANES))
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
