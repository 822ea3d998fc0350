"""Each point's Chebyshev distance to its k-th neighbour in the plane, by a k-d tree.

A point is one integer: its rank in x above its rank in y. Given the points in both orders, the tree
is built without a sort. All the points of a leaf search together, one in each lane.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline
from fastdr._machine.memory import Array
from fastdr._machine.tuning import MUTUAL_INFO_LEAF_POINTS as LEAF

RANK_BITS, RANK_MASK = 32, (1 << 32) - 1


@inline
def build_tree(xs: Array, ys: Array, by_x: Array, by_y: Array, spare: Array, boxes: Array) -> None:
    """Reorder the points into leaves, and fill in each node's box. The root is node 1."""
    n_leaves = span = len(boxes) // 2
    while span:
        for start in range(0, len(by_x), span * LEAF):
            stop, half = min(start + span * LEAF, len(by_x)), span * LEAF // 2
            box = boxes[(n_leaves + start // LEAF) // span]
            box[0], box[1] = xs[by_x[start] >> RANK_BITS], xs[by_x[stop - 1] >> RANK_BITS]
            box[2], box[3] = ys[by_y[start] & RANK_MASK], ys[by_y[stop - 1] & RANK_MASK]
            if span > 1 and start + half < stop:
                is_wide = box[1] - box[0] > box[3] - box[2]
                cut, other = (by_x, by_y) if is_wide else (by_y, by_x)
                mask = RANK_MASK << RANK_BITS if is_wide else RANK_MASK
                _partition(other[start:stop], mask, cut[start + half] & mask, half, spare)
        span //= 2


@inline
def _partition(points: Array, mask: int, pivot: int, n_lower: int, spare: Array) -> None:
    """Move the points that rank below `pivot` to the front, keeping the order within each side."""
    lower = upper = np.uint64(0)
    for i in range(len(points)):
        point = points[lower] = spare[upper] = points[i]
        is_lower = np.uint64(point & mask < pivot)
        lower, upper = lower + is_lower, upper + np.uint64(1) - is_lower
    rest = points[n_lower:]
    for i in range(len(rest)):
        rest[i] = spare[i]


@inline
def search_leaf(x: Array, y: Array, n_points: int, leaf: int, boxes: Array, nearest: Array) -> None:
    """Fill each column of `nearest` with a point's least distances, the first being to itself.

    `x` and `y` are the coordinates in the tree's order, repeated to the end of the last leaf.
    """
    own_x, own_y = vec.load(x, leaf * LEAF, LEAF), vec.load(y, leaf * LEAF, LEAF)
    for at in range(0, nearest.size, LEAF):
        vec.store(nearest, at, vec.splat(np.inf, LEAF))
    # Counting in `step` visits the leaf, its sibling, its parent's sibling and so on.
    n_leaves, step, height = len(boxes) // 2, 0, 0
    own_box = boxes[n_leaves + leaf]
    while step < n_leaves:
        first, node = (
            ((leaf ^ step) >> height << height) * LEAF,
            (n_leaves + (leaf ^ step)) >> height,
        )
        radii = vec.load(nearest, nearest.size - LEAF, LEAF)
        if first < n_points and vec.bits(_box_distance(own_x, own_y, boxes[node]) < radii):
            if height:
                height -= 1
                continue
            gaps = _box_distance(vec.load(x, first, LEAF), vec.load(y, first, LEAF), own_box)
            near = vec.bits(gaps < vec.largest(radii)) & (1 << min(LEAF, n_points - first)) - 1
            while near:
                point, near = np.uint64(first + vec.lowest_bit(near)), near & near - 1
                distance = vec.maximum(abs(own_x - x[point]), abs(own_y - y[point]))
                for at in range(0, nearest.size, LEAF):
                    kept = vec.load(nearest, at, LEAF)
                    vec.store(nearest, at, vec.minimum(kept, distance))
                    distance = vec.maximum(kept, distance)
        step += 1 << height
        height = vec.lowest_bit(step)


@inline
def _box_distance(x: Any, y: Any, box: Array) -> Any:
    outside = vec.maximum(vec.maximum(box[0] - x, x - box[1]), vec.maximum(box[2] - y, y - box[3]))
    return vec.maximum(outside, 0.0)
