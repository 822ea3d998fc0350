"""Finding a segment's best cut by branch and bound, without scanning all of it.

The leaves of a complete binary tree are equal runs of a column's entries. A cut with weight t below
it and u above, of which l and r belong to one class, leaves a total entropy of

    -sum over classes of (l ln(l / t) + r ln(r / u)).

Each class's term is convex in (l, t). Within a node, l strays only so far from the straight line
between its values at the node's ends, so (l, t) lies in a parallelogram and the term is greatest
at a corner. That bounds the entropy of every cut in the node from below.
"""

import math
from typing import NamedTuple

import numpy as np

from fastdr._gain.kernels.best_cut import Work, best_scanned, copy, scan, scan_error
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array


class CutTree(NamedTuple):
    leaf_size: int
    # Before each leaf: the weight of each class, then of all classes, then the number of gaps.
    totals: Array
    # For each node (the root is 1) and class: how far its weight strays below and above the line.
    strays: Array
    # Scratch: rows like those of `totals`, for the two ends of a segment, and the nodes to visit.
    ends: Array
    nodes: Array
    bounds: Array


@kernel
def fill_tree(entries: Array, tree: CutTree) -> None:
    """`totals` and `strays` come filled with zeros."""
    leaf_size, totals, strays = tree.leaf_size, tree.totals, tree.strays
    n_leaves, n_classes = len(totals) - 1, strays.shape[1]
    for leaf in range(n_leaves):
        start, stop = leaf * leaf_size, min((leaf + 1) * leaf_size, len(entries))
        copy(totals[leaf], totals[leaf + 1])
        _add_entries(entries, start, stop, totals[leaf + 1])
        _measure_leaf(entries, start, stop, tree, leaf)
    span = 2
    while span <= n_leaves:
        for leaf in range(n_leaves):
            first, node = leaf - leaf % span, strays[(n_leaves + leaf) // span]
            for label in range(n_classes):
                before = _stray(totals[first], totals[first + span], totals[leaf], label)
                after = _stray(totals[first], totals[first + span], totals[leaf + 1], label)
                own = strays[n_leaves + leaf, label]
                node[label, 0] = min(node[label, 0], min(before, after) + own[0])
                node[label, 1] = max(node[label, 1], max(before, after) + own[1])
        span *= 2


@inline
def _add_entries(entries: Array, start: int, stop: int, totals: Array) -> None:
    for i in range(start, stop):
        totals[entries[i].label] += entries[i].weight
        totals[-2] += entries[i].weight
        totals[-1] += i + 1 == len(entries) or entries[i].value < entries[i + 1].value


@inline
def _stray(first: Array, last: Array, between: Array, label: int) -> float:
    share = (between[-2] - first[-2]) / max(1, last[-2] - first[-2])
    return between[label] - first[label] - share * (last[label] - first[label])


@inline
def _measure_leaf(entries: Array, start: int, stop: int, tree: CutTree, leaf: int) -> None:
    """A class is lowest at the gap before one of its entries, and highest at the gap after."""
    first, last, running = tree.totals[leaf], tree.totals[leaf + 1], tree.ends[0]
    strays = tree.strays[len(tree.totals) - 1 + leaf]
    copy(first, running)
    for end in range(start + 1, stop + 1):
        if end < stop and entries[end - 1].value == entries[end].value:
            continue
        for i in range(start, end):
            label = entries[i].label
            strays[label, 0] = min(strays[label, 0], _stray(first, last, running, label))
        _add_entries(entries, start, end, running)
        for i in range(start, end):
            label = entries[i].label
            strays[label, 1] = max(strays[label, 1], _stray(first, last, running, label))
        start = end


@inline
def weigh(entries: Array, start: int, stop: int, tree: CutTree, counts: Array) -> int:
    """Fill in the class weights of `entries[start:stop]`, and count the gaps among them."""
    for side, place in enumerate((start, stop)):
        leaf = place // tree.leaf_size
        copy(tree.totals[leaf], tree.ends[side])
        _add_entries(entries, leaf * tree.leaf_size, place, tree.ends[side])
    for label in range(len(counts)):
        counts[label] = tree.ends[1, label] - tree.ends[0, label]
    return tree.ends[1, -1] - tree.ends[0, -1] - 1


@inline
def search(
    entries: Array, start: int, stop: int, weight: int, xlogx: Array, work: Work, tree: CutTree
) -> tuple[int, int, int]:
    """The place of a segment's best cut, its number of gaps, and the entries' worth of work done.

    As after `best_scanned`, `work` holds the class weights below that cut.
    """
    _, _, segment, below, best_below = work
    n_gaps = weigh(entries, start, stop, tree, segment)
    leaf_size, nodes, bounds = tree.leaf_size, tree.nodes, tree.bounds
    error = 2 * scan_error(leaf_size, len(segment), weight, xlogx)
    least, best, split, n_visited = np.inf, np.inf, start, 0
    # A node is known by its first leaf and its number of leaves. The lower bound is on top.
    nodes[0, 0], nodes[0, 1], bounds[0], depth = 0, len(tree.totals) - 1, -np.inf, 1
    while depth:
        depth -= 1
        leaf, span = nodes[depth, 0], nodes[depth, 1]
        if bounds[depth] >= least + error:
            continue
        n_visited += 1
        if span > 1:
            half = span // 2
            left = _bound(start, stop, leaf, half, weight, segment, xlogx, tree)
            right = _bound(start, stop, leaf + half, half, weight, segment, xlogx, tree)
            for child, bound, at in (
                (leaf, left, left < right),
                (leaf + half, right, left >= right),
            ):
                nodes[depth + at, 0], nodes[depth + at, 1], bounds[depth + at] = child, half, bound
            depth += 2
            continue
        first = max(start, leaf * leaf_size)
        run = entries[first : min(stop, (leaf + 1) * leaf_size + 1)]
        weigh(entries, start, first, tree, below)
        found = scan(run, weight, xlogx, work)[0]
        if found < least + error:
            least = min(least, found)
            weigh(entries, start, first, tree, below)
            entropy, place = best_scanned(run, least + error, weight, xlogx, work)
            if entropy < best or (entropy == best and first + place < split):
                best, split = entropy, first + place
    weigh(entries, start, split, tree, best_below)
    return split, n_gaps, n_visited * leaf_size


@inline
def _bound(
    start: int,
    stop: int,
    leaf: int,
    span: int,
    weight: int,
    segment: Array,
    xlogx: Array,
    tree: CutTree,
) -> float:
    """No cut of the segment within this node leaves less total entropy."""
    first, last, origin = tree.totals[leaf], tree.totals[leaf + span], tree.ends[0]
    begins, ends = leaf * tree.leaf_size, (leaf + span) * tree.leaf_size
    if begins >= stop or ends <= start or first[-1] == last[-1]:
        return np.inf
    if begins <= start or ends >= stop:
        return -np.inf
    strays, bound = tree.strays[(len(tree.totals) - 1 + leaf) // span], np.inf
    for edge in (first, last):
        lower, terms = edge[-2] - origin[-2], 0.0
        logs = xlogx[lower] / lower, xlogx[weight - lower] / (weight - lower)
        for label in range(len(segment)):
            size, count = int(np.int64(segment[label])), edge[label] - origin[label]
            fewest, most = first[label] - origin[label], last[label] - origin[label]
            down, up = math.floor(strays[label, 0]), math.ceil(strays[label, 1])
            # Where a side of the parallelogram would leave the possible counts, a level one serves.
            low = count + down if fewest + down >= 0 else fewest
            high = count + up if most + up <= size else most
            terms += max(_term(low, size, logs, xlogx), _term(high, size, logs, xlogx))
        bound = min(bound, -terms)
    return bound


@inline
def _term(count: int, size: int, logs: tuple[float, float], xlogx: Array) -> float:
    return xlogx[count] - count * logs[0] + xlogx[size - count] - (size - count) * logs[1]
