"""The route that divides the rows into cells, and skips the cells that a query cannot reach."""

import numpy as np

from fastdr._machine.memory import Array
from fastdr._machine.tuning import (
    CELL_LEAST_SCREENED,
    CELL_NEIGHBOR_SECONDS,
    CELL_PADDING,
    CELL_SETUP_SECONDS,
    CELL_UNPRUNED_EXTRA,
    CONTRAST_POWER,
    CONTRAST_SAMPLES,
    FLAT_CONTRAST,
    HEAVY_TAIL_COST,
    HEAVY_TAIL_RATIO,
    LEAST_SCREENED_SHARE,
)
from fastdr._neighbors.cell_search import CellSearch
from fastdr._neighbors.distances import DOUBLE, Metric, fill_distances
from fastdr._neighbors.kernels.distances import EUCLIDEAN, MANHATTAN
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.partition import WIDEST_FOR_CELLS, Partition
from fastdr._neighbors.screen_costs import Precision, row_seconds
from fastdr._neighbors.shortlists import some_lists


class CellRoute:
    """Unlike the other routes, this one takes all points and many queries at once.

    Queries that are the very array `X` are searched by symmetry. `rival` is always the number of
    seconds that another route would take.
    """

    def __init__(self, X: Array, metric: Metric) -> None:
        self.X, self.metric = X, metric
        self._points: Partition | None = None

    def is_quickest(self, Q: Array, k: int, rival: float) -> bool:
        if self.metric.code == MANHATTAN or self.X.shape[1] > WIDEST_FOR_CELLS:
            return False
        if self._seconds(Q, k, LEAST_SCREENED_SHARE) > rival:
            return False
        return self._seconds(Q, k, self._expected_share(Q)) < rival

    def search(self, Q: Array, lists: Shortlists, rival: float, others: bool = False) -> bool:
        """Returns False, with the lists spoilt, if another route proves quicker after all.

        With `others`, query i does not find point i.
        """
        step = len(Q) if Q is self.X else max(self.metric.block_length(Q), len(self.X) // 2)
        for start in range(0, len(Q), step):
            batch = slice(start, start + step)
            points, queries = (
                self._partition(self.X),
                self._partition(Q if step >= len(Q) else Q[batch]),
            )
            search = CellSearch(points, queries, self.metric.code, some_lists(lists, batch), others)
            if not search.run(rival * len(queries.X) / len(Q)):
                return False
        return True

    def order(self, Q: Array) -> Array:
        """The queries' numbers, with those that lie together side by side."""
        partition = self._partition(Q)
        return partition.rows[partition.is_real]

    def _partition(self, rows: Array) -> Partition:
        if rows is not self.X:
            return Partition(self.metric.prepare_queries(rows, self.X))
        if self._points is None:
            self._points = Partition(self.metric.prepare(rows, 0, len(rows)))
        return self._points

    def _seconds(self, Q: Array, k: int, share: float) -> float:
        """About how long a search takes that screens this share of the pairs."""
        (n_points, width), symmetric = self.X.shape, Q is self.X
        costs = Precision(width)
        screened = max(min(n_points, CELL_LEAST_SCREENED), share * n_points) / (1 + symmetric)
        each = screened * costs.pair_seconds(costs.level) * CELL_PADDING
        n_found = (k + 2) * (1 + CELL_UNPRUNED_EXTRA * share)
        each += n_found * row_seconds(CELL_NEIGHBOR_SECONDS, width)
        clustered = n_points * (self._points is None) + len(Q) * (not symmetric)
        return clustered * row_seconds(CELL_SETUP_SECONDS, width) + len(Q) * each

    def _expected_share(self, Q: Array) -> float:
        """The bounds help where queries lie much nearer to some points than to most."""
        n_queries, n_points = CONTRAST_SAMPLES
        rng = np.random.default_rng(0)
        queries = self.metric.prepare_queries(Q[rng.integers(len(Q), size=n_queries)], self.X)
        points = self.metric.prepare(self.X[rng.integers(len(self.X), size=n_points)], 0, n_points)
        distances = np.empty((n_queries, n_points))
        fill_distances(points, queries, EUCLIDEAN, distances, 0, DOUBLE)
        distances.sort(axis=1)
        least, usual, far = distances[:, [0, n_points // 2, -4]].T
        with np.errstate(all="ignore"):  # Distances may be 0, infinite or NaN.
            contrast, tail = np.median(
                np.nan_to_num([least / usual, far / usual], posinf=0), axis=1
            )
        share = np.clip((contrast / FLAT_CONTRAST) ** CONTRAST_POWER, LEAST_SCREENED_SHARE, 1)
        return share * (HEAVY_TAIL_COST if tail > HEAVY_TAIL_RATIO else 1)
