"""Two of the three routes that offer queries their near points; `screening` has the third.

A route covers one block of prepared points, whose first row has the number `first`. All give the
same neighbours, bit for bit. Their estimates of time, for one thread, only choose among them.
"""

import math

import numpy as np

from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import spread, thread_count
from fastdr._neighbors.distances import DOUBLE, direct_seconds, fill_distances, summed
from fastdr._neighbors.kernels.candidates import GROUP
from fastdr._neighbors.kernels.distance_tiles import NARROW, SIDE
from fastdr._neighbors.kernels.distances import LANES, PAIRS
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.kernels.sift import sift
from fastdr._neighbors.kernels.tree import Tree, build_level, search_tree
from fastdr._neighbors.screen_costs import Precision
from fastdr._neighbors.shortlists import share_points, splits_points


class Direct:
    """Sum every pair's differences, a cache-sized block at a time, and measure the nearest."""

    _BLOCK_PAIRS = 1 << 16
    _BLOCK_QUERIES = 32
    # Measuring a pair alone takes as long as float32 saves on this many.
    _ROUGH_POINTS = 8

    def __init__(self, points: Array, first: int, metric: int, precision: Precision) -> None:
        self.points, self.first, self.metric, self.precision = points, first, metric, precision

    @staticmethod
    def seconds(points: Array, n_queries: int, k: int) -> float:
        sums = len(points) * direct_seconds(points.shape[1], n_queries, points.itemsize)
        return sums + n_queries * (k + 2) * 2e-8

    def search(self, Q: Array, lists: Shortlists) -> None:
        seconds = self.seconds(self.points, len(Q), lists.k)

        def some_points(own: Shortlists, start: int, stop: int) -> None:
            part = Direct(self.points[start:stop], self.first + start, self.metric, self.precision)
            part.search_span(Q, own, 0, len(Q))

        n_threads = thread_count(seconds)
        many_points = len(self.points) * len(Q) > self._BLOCK_PAIRS
        if n_threads > 1 and len(Q) >= n_threads * (self._BLOCK_QUERIES if many_points else PAIRS):
            spread(lambda *span: self.search_span(Q, lists, *span), len(Q), seconds, SIDE)
        elif many_points and splits_points(lists, seconds):
            share_points(some_points, len(self.points), seconds, lists)
        else:
            # Each block is still shared among the threads. Ctrl-C lands between blocks.
            self.search_span(Q, lists, 0, len(Q))

    def search_span(self, Q: Array, lists: Shortlists, start: int, stop: int) -> None:
        points, Q = self.points, Q[start:stop]
        columns = min(len(points), self._BLOCK_PAIRS // min(len(Q), self._BLOCK_QUERIES))
        rows = min(len(Q), self._BLOCK_PAIRS // columns)
        # Wide rows are not worth a rough sum first if many of them will be measured anyway.
        many = self.precision.crowded or self._ROUGH_POINTS * lists.k > len(points)
        dtype = DOUBLE if many and Q.shape[1] > NARROW else Q.dtype
        block = np.empty((rows + 1, columns + -columns % GROUP), dtype)
        places = np.empty(columns + 1, np.int64)
        for at in range(0, len(points), columns):
            run = points[at : at + columns]
            for row in range(0, len(Q), rows):
                queries = Q[row : row + rows]
                fill_distances(run, queries, summed(self.metric), block, 0, dtype)
                found = sift(
                    run, self.first + at, queries, self.metric, lists, start + row, block, places
                )
                self.precision.crowded = self._ROUGH_POINTS * found > len(run) * len(queries)


class KDTree:
    """Prune by space, which pays in few dimensions."""

    MAX_WIDTH = LANES
    _LEAF_POINTS = 64
    # A subtree this large is built without leaving the cache, or keeping Ctrl-C waiting.
    _SUBTREE_POINTS = 1 << 17

    def __init__(self, points: Array, first: int, metric: int) -> None:
        depth = max(0, math.ceil(math.log2(len(points) / self._LEAF_POINTS)))
        boxes = aligned_empty((2 << depth, 2, LANES), float)
        first_rows, spans = np.empty(2 << depth, np.int64), np.empty((2 << depth, 2), np.int64)
        spans[1] = 0, len(points)
        order, keys = np.arange(len(points)), np.empty(len(points))
        self.tree = Tree(order, boxes, first_rows, spans, depth)

        def build(level: int, levels: int) -> None:
            def subtrees(start: int, stop: int) -> None:
                for down in range(levels):
                    build_level(points, self.tree, keys, level + down, start << down, stop << down)

            spread(subtrees, 1 << level, len(points) * levels * 3e-9)

        n_subtrees = max(thread_count(), len(points) / self._SUBTREE_POINTS)
        top = min(depth, math.ceil(math.log2(n_subtrees)))
        for level in range(top):
            build(level, 1)
        build(top, depth - top + 1)
        self.points, self.metric = frozen(points.take(order, axis=0)), metric
        order += first
        first_rows += first

    @staticmethod
    def build_seconds(n_points: int) -> float:
        return 3e-5 + n_points * math.log2(2 + n_points / 16) * 3.5e-9

    @staticmethod
    def seconds(n_points: int, width: int, n_queries: int, k: int) -> float:
        visited = min(n_points, (k ** (1 / width) + 2.2) ** width * 2 + 40)
        return n_queries * (3e-7 + visited * 4e-9 + k * 3e-8)

    def search(self, Q: Array, lists: Shortlists) -> None:
        def search_span(start: int, stop: int) -> None:
            height = self.tree.depth + 2 + PAIRS
            stack = np.empty(height, np.int64), np.empty(height)
            search_tree(self.points, self.tree, Q, self.metric, lists, *stack, start, stop)

        spread(search_span, len(Q), self.seconds(len(self.points), Q.shape[1], len(Q), lists.k))
