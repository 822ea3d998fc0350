"""A k-d tree, for rows that fit one vector.

The tree is complete, so it needs no pointers: the root is node 1, and node i has children 2i and
2i + 1.
"""

from typing import Any, NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import MEASURED_PAIRS
from fastdr._neighbors.kernels.distances import (
    LARGEST_SUM,
    PARTIAL_SUMS,
    SMALLEST_SUM,
    add_gaps,
    finish,
    measure_run,
)
from fastdr._neighbors.kernels.shortlists import (
    Shortlists,
    first_bits,
    offer,
    precedes,
    select,
    wanted,
)


class Tree(NamedTuple):
    order: Array  # The row numbers, leaf by leaf.
    boxes: Array  # Node x (low, high) x PARTIAL_SUMS.
    first_rows: Array  # Each node's lowest row number, which prunes among equal distances.
    spans: Array  # Node x (begin, end) in `order`.
    depth: int


@kernel
def build_level(X: Array, tree: Tree, keys: Array, level: int, start: int, stop: int) -> None:
    """Box these nodes of a level and, above the leaves, split them along their widest side."""
    order, boxes, first_rows, spans, depth = tree
    width, half = X.shape[1], len(X) / (2 << level)
    for node in range((1 << level) + start, (1 << level) + stop):
        begin, end = spans[node, 0], spans[node, 1]
        rows, first_row = order[begin:end], len(X)
        low, high = vec.splat(np.inf, PARTIAL_SUMS), vec.splat(-np.inf, PARTIAL_SUMS)
        sums = vec.zeros(low, PARTIAL_SUMS, 1)
        for row in rows:
            values = vec.cast(vec.load_first(X, row * width, PARTIAL_SUMS, width), low)
            low, high, sums = vec.minimum(low, values), vec.maximum(high, values), sums + values
            first_row = min(first_row, row)
        vec.store(
            boxes, vec.strided(2 * node * PARTIAL_SUMS, PARTIAL_SUMS, 2), vec.stack((low, high))
        )
        first_rows[node] = first_row
        if level == depth:
            continue
        side = vec.lowest_bit(vec.bits(high - low == vec.largest(high - low)))
        mean = vec.total(vec.where(vec.iota(rows, PARTIAL_SUMS) == side, sums, 0.0)) / len(rows)
        below = np.uint64(0)
        for at in range(np.uint64(len(rows))):
            row = rows[at]
            rows[at], rows[below] = rows[below], row
            below += np.uint64(X[np.uint64(row), np.uint64(side)] < mean)
        split = int(np.int64(below))
        # The mean takes one pass to split at. The median takes several, but is always even.
        if max(abs(split - half), abs(len(rows) - split - half)) > half / 2:
            split = len(rows) // 2
            for at in range(len(rows)):
                keys[begin + at] = X[rows[at], side]
            select(keys[begin:end], rows, split)
        spans[2 * node, 0], spans[2 * node + 1, 1] = begin, end
        spans[2 * node, 1] = spans[2 * node + 1, 0] = begin + split


@kernel
def search_tree(
    points: Array,
    tree: Tree,
    Q: Array,
    metric: int,
    lists: Shortlists,
    nodes: Array,
    bounds: Array,
    start: int,
    stop: int,
) -> None:
    """Depth first, nearer child first. `points` are in the tree's order; the stack is scratch."""
    order, boxes, first_rows, spans, depth = tree
    width = Q.shape[1]
    for query in range(start, stop):
        q = vec.cast(vec.load_first(Q, query * width, PARTIAL_SUMS, width), boxes)
        nodes[0], bounds[0], height = 1, 0.0, np.int64(1)
        while height:
            height -= 1
            node = nodes[height]
            if not wanted(lists, query, bounds[height], first_rows[node]):
                continue
            if node >> depth:
                begin, end = spans[node, 0], spans[node, 1]
                for point in range(begin, end, MEASURED_PAIRS):
                    run = measure_run(points, point, end, Q, query, metric)
                    vec.store(bounds, height, run)
                    near = vec.bits(run <= lists.distances[query, lists.k - 1])
                    near &= first_bits(end - point)
                    while near:
                        lane = vec.lowest_bit(near)
                        offer(lists, query, bounds[height + lane], order[point + lane])
                        near &= near - 1
                continue
            # Summed as `measure` sums, and rounding is monotonic: no point in a box is nearer.
            low = vec.load(
                boxes, vec.strided(4 * node * PARTIAL_SUMS, 2 * PARTIAL_SUMS, 2), PARTIAL_SUMS
            )
            high = vec.load(
                boxes, vec.strided((4 * node + 1) * PARTIAL_SUMS, 2 * PARTIAL_SUMS, 2), PARTIAL_SUMS
            )
            nearest = vec.minimum(vec.maximum(q, low), high)
            sums = add_gaps(vec.zeros(boxes, PARTIAL_SUMS, 2), nearest, q, metric)
            totals = vec.row_sums(sums)
            both = vec.as_rows(finish(totals, metric), 2)
            left, right = vec.total(both[0]), vec.total(both[1])
            if vec.bits((totals < SMALLEST_SUM) | (totals > LARGEST_SUM)):
                gaps = abs(nearest - q)
                left, right = _trusted(left, gaps[0]), _trusted(right, gaps[1])
            nearer = 2 * node + precedes(
                right, first_rows[2 * node + 1], left, first_rows[2 * node]
            )
            nodes[height], bounds[height] = nearer ^ 1, max(left, right)
            nodes[height + 1], bounds[height + 1] = nearer, min(left, right)
            height += 2


@inline
def _trusted(bound: float, gaps: Any) -> float:
    """Squares out of range say nothing, but no distance is below its widest gap."""
    return bound if SMALLEST_SUM < bound * bound < LARGEST_SUM else vec.largest(gaps)
