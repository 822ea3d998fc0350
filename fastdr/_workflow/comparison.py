"""The result that users hold."""

import os
from typing import Any

from fastdr._comparison.result import Findings
from fastdr._sklearn.pickles import PickledByPublicName


class Comparison(PickledByPublicName, Findings):
    """The result of `fastdr.compare`. Costly members are computed on first use.

    It holds a copy of the data, and so does its pickle.

    Attributes
    ----------
    table : DataFrame
        A row per configuration: `method`, `n_components`, `n_neighbors`, `score` (of the pooled
        out-of-fold predictions, averaged over repeats and random projections) and `spread` (its
        standard deviation over those).
    best : Series
        The winning row. Ties go to fewer components, then the earlier method, then the larger k.
    n_tied : int
        How many configurations have the best score.
    permutation_scores : ndarray of shape (n_permutations,)
        The best score of each search on shuffled labels.
    unshuffled_score : float or None
        What those are compared with: the best score of the true labels on the same folds, which
        are drawn without regard to any labels. None without permutations.

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import load_wine
    >>> result = fastdr.compare(*load_wine(return_X_y=True), methods=("raw", "pls"))
    >>> list(result.table.columns)
    ['method', 'n_components', 'n_neighbors', 'score', 'spread']
    >>> result.estimate.low < result.estimate.score <= result.best["score"]
    np.True_
    """

    def plot(self) -> Any:
        """A matplotlib figure of the score against size, for each method."""
        from fastdr.plots import accuracy_curves

        return accuracy_curves(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write report.html, model.npz, summary.json and the tables into a folder.

        Only files that are still as fastdr wrote them are replaced.
        """
        from fastdr._report.save import save

        save(self, folder)
