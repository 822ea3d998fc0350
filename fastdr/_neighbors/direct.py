"""The route that sums the differences of every pair."""

import numpy as np

from fastdr._machine.memory import Array
from fastdr._machine.threads import spread, thread_count
from fastdr._machine.tuning import (
    DIRECT_BLOCK_PAIRS,
    DIRECT_BLOCK_QUERIES,
    LISTING_SECONDS,
    MEASURED_PAIRS,
    NARROW_WIDTH,
    ROUGH_SUMS_PER_MEASUREMENT,
    SCORE_GROUP,
    WIDE_TILE_SIDE,
)
from fastdr._neighbors.distances import DOUBLE, direct_seconds, fill_distances, summed
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.kernels.sift import sift
from fastdr._neighbors.screen_costs import Precision
from fastdr._neighbors.shortlists import share_points, splits_points


class Direct:
    """Sum every pair's differences, a cache-sized block at a time, and measure the nearest."""

    def __init__(self, points: Array, first: int, metric: int, precision: Precision) -> None:
        self.points, self.first, self.metric, self.precision = points, first, metric, precision

    @staticmethod
    def seconds(points: Array, n_queries: int, k: int) -> float:
        sums = len(points) * direct_seconds(points.shape[1], n_queries, points.itemsize)
        return sums + n_queries * (k + 2) * LISTING_SECONDS

    def search(self, Q: Array, lists: Shortlists) -> None:
        seconds = self.seconds(self.points, len(Q), lists.k)

        def some_points(own: Shortlists, start: int, stop: int) -> None:
            part = Direct(self.points[start:stop], self.first + start, self.metric, self.precision)
            part.search_span(Q, own, 0, len(Q))

        n_threads = thread_count(seconds)
        many_points = len(self.points) * len(Q) > DIRECT_BLOCK_PAIRS
        if n_threads > 1 and len(Q) >= n_threads * (
            DIRECT_BLOCK_QUERIES if many_points else MEASURED_PAIRS
        ):
            spread(lambda *span: self.search_span(Q, lists, *span), len(Q), seconds, WIDE_TILE_SIDE)
        elif many_points and splits_points(lists, seconds):
            share_points(some_points, len(self.points), seconds, lists)
        else:
            # Each block is still shared among the threads. Ctrl-C lands between blocks.
            self.search_span(Q, lists, 0, len(Q))

    def search_span(self, Q: Array, lists: Shortlists, start: int, stop: int) -> None:
        points, Q = self.points, Q[start:stop]
        columns = min(len(points), DIRECT_BLOCK_PAIRS // min(len(Q), DIRECT_BLOCK_QUERIES))
        rows = min(len(Q), DIRECT_BLOCK_PAIRS // columns)
        # Wide rows are not worth a rough sum first if many of them will be measured anyway.
        many = self.precision.crowded or ROUGH_SUMS_PER_MEASUREMENT * lists.k > len(points)
        dtype = DOUBLE if many and Q.shape[1] > NARROW_WIDTH else Q.dtype
        block = np.empty((rows + 1, columns + -columns % SCORE_GROUP), dtype)
        places = np.empty(columns + 1, np.int64)
        for at in range(0, len(points), columns):
            run = points[at : at + columns]
            for row in range(0, len(Q), rows):
                queries = Q[row : row + rows]
                fill_distances(run, queries, summed(self.metric), block, 0, dtype)
                found = sift(
                    run, self.first + at, queries, self.metric, lists, start + row, block, places
                )
                self.precision.crowded = ROUGH_SUMS_PER_MEASUREMENT * found > len(run) * len(
                    queries
                )
