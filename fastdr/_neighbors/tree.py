"""The route through a k-d tree, for rows of a few features."""

import math

import numpy as np

from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import spread, thread_count
from fastdr._machine.tuning import (
    MEASURED_PAIRS,
    SUBTREE_POINTS,
    TREE_LEAF_POINTS,
    TREE_LEVEL_SECONDS,
    TREE_NEIGHBOR_SECONDS,
    TREE_QUERY_SECONDS,
    TREE_START_SECONDS,
    TREE_VISIT_SECONDS,
)
from fastdr._neighbors.kernels.distances import PARTIAL_SUMS
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.kernels.tree import Tree, build_level, search_tree


class KDTree:
    """Prune by space, which pays in few dimensions."""

    MAX_WIDTH = PARTIAL_SUMS

    def __init__(self, points: Array, first: int, metric: int) -> None:
        depth = max(0, math.ceil(math.log2(len(points) / TREE_LEAF_POINTS)))
        boxes = aligned_empty((2 << depth, 2, PARTIAL_SUMS), float)
        first_rows, spans = np.empty(2 << depth, np.int64), np.empty((2 << depth, 2), np.int64)
        spans[1] = 0, len(points)
        order, keys = np.arange(len(points)), np.empty(len(points))
        self.tree = Tree(order, boxes, first_rows, spans, depth)

        def build(level: int, levels: int) -> None:
            def subtrees(start: int, stop: int) -> None:
                for down in range(levels):
                    build_level(points, self.tree, keys, level + down, start << down, stop << down)

            spread(subtrees, 1 << level, len(points) * levels * TREE_LEVEL_SECONDS)

        n_subtrees = max(thread_count(), len(points) / SUBTREE_POINTS)
        top = min(depth, math.ceil(math.log2(n_subtrees)))
        for level in range(top):
            build(level, 1)
        build(top, depth - top + 1)
        self.points, self.metric = frozen(points.take(order, axis=0)), metric
        order += first
        first_rows += first

    @staticmethod
    def build_seconds(n_points: int) -> float:
        return TREE_START_SECONDS + n_points * math.log2(2 + n_points / 16) * TREE_LEVEL_SECONDS

    @staticmethod
    def seconds(n_points: int, width: int, n_queries: int, k: int) -> float:
        visited = min(n_points, (k ** (1 / width) + 2.2) ** width * 2 + 40)
        return n_queries * (
            TREE_QUERY_SECONDS + visited * TREE_VISIT_SECONDS + k * TREE_NEIGHBOR_SECONDS
        )

    def search(self, Q: Array, lists: Shortlists) -> None:
        def search_span(start: int, stop: int) -> None:
            height = self.tree.depth + 2 + MEASURED_PAIRS
            stack = np.empty(height, np.int64), np.empty(height)
            search_tree(self.points, self.tree, Q, self.metric, lists, *stack, start, stop)

        spread(search_span, len(Q), self.seconds(len(self.points), Q.shape[1], len(Q), lists.k))
