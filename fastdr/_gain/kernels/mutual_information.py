"""The nearest-neighbour estimates of mutual information, in nats, for a block of sorted columns.

Both give each sample a radius, its distance to a k-th neighbour, and count the samples that are
strictly nearer along one axis. An *axis* holds sorted values between two infinities, and
`radii` has the radius of each at the same place. `digamma[c]` is the digamma function of c.
"""

from typing import Any

import numpy as np

from fastdr._gain.kernels.best_cut import clear
from fastdr._gain.kernels.column_order import unpack
from fastdr._gain.kernels.plane_neighbors import RANK_BITS, RANK_MASK, build_tree, search_leaf
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import MUTUAL_INFO_LEAF_POINTS as LEAF
from fastdr._machine.tuning import MUTUAL_INFO_SEARCH_LANES as LANES
from fastdr._neighbors.kernels.shortlists import select

Block = tuple[Array, Array, Array, int, Array]
# Copies of a sample count even when its radius is 0.
_SMALLEST_RADIUS = 5e-324


@kernel
def ross_estimates(
    block: Block,
    target: Array,
    is_single: bool,
    k: int,
    digamma: Array,
    scratch: tuple[Array, ...],
    estimates: Array,
) -> None:
    """Ross's estimate (2014) for one continuous and one discrete variable, or NaN if it has none.

    If `target` is empty, the columns are continuous and the rows' labels are classes. Otherwise
    the columns are discrete, and a label is the row's place in `target`, whose values rise.
    `is_single` says that those were float32.
    """
    columns, keys, _, row_mask, rows = block
    entries, levels = scratch[0], scratch[1]
    for j in range(len(columns)):
        n_rows = unpack(columns[j], rows[0], keys[j], row_mask, entries, levels)
        if len(target):
            level = 0
            for i in range(n_rows):
                level += i > 0 and entries[i - 1].value < entries[i].value
                levels[entries[i].label] = level
            for i in range(n_rows):
                entries[i].value, entries[i].label = target[i], levels[i]
        estimates[j] = _ross(entries[:n_rows], is_single, k, digamma, scratch)


@inline
def _ross(
    entries: Array, is_single: bool, k: int, digamma: Array, scratch: tuple[Array, ...]
) -> float:
    _, sizes, ends, places, members, axis, radii, distances, spare = scratch
    n_classes = 0
    for i in range(len(entries)):
        n_classes = max(n_classes, entries[i].label + 1)
    clear(sizes[:n_classes])
    for i in range(len(entries)):
        sizes[entries[i].label] += 1
    n_kept = 0
    for label in range(n_classes):  # A class of one sample is left out altogether.
        ends[label] = n_kept
        n_kept += sizes[label] if sizes[label] > 1 else 0
    place = 1
    for i in range(len(entries)):
        label, value = entries[i].label, entries[i].value
        if sizes[label] > 1:
            # The classes lie one after another in `members`, with a margin of k at either end.
            axis[np.uint64(place)] = members[np.uint64(k + ends[label])] = value
            places[ends[label]] = place
            ends[label], place = ends[label] + 1, place + 1

    total = 0.0
    for label in range(n_classes):
        size = int(np.int64(sizes[label]))
        if size < 2:
            continue
        start, own_k = ends[label] - size, min(k, size - 1)
        own, own_places = members[k + start : k + start + size], places[start : start + size]
        if own_k < size // 2:
            for first in range(0, size, LANES):
                found = _kth_distances(members, k + start + first, k + start, k + start + size, k)
                vec.store(distances, 0, found)
                for lane in range(min(LANES, size - first)):
                    radii[own_places[np.uint64(first + lane)]] = distances[lane]
        else:
            for i in range(size):
                radius = _rounded_kth_distance(own, i, own_k, is_single, distances[:size], spare)
                radii[own_places[i]] = radius
        total += size * (digamma[own_k] - digamma[size])
    return digamma[n_kept] + total / n_kept - _mean_digamma(axis[: n_kept + 2], radii, digamma)


@inline
def _kth_distances(members: Array, at: int, start: int, stop: int, k: int) -> Any:
    """For a vector of samples from `at` on, within the class `members[start:stop]`.

    On a line, a sample and its k nearest neighbours lie side by side: try each such window.
    """
    values, radii = vec.load(members, at, LANES), vec.splat(np.inf, LANES)
    for first in range(at - k, at + 1):
        below, above = vec.load(members, first, LANES), vec.load(members, first + k, LANES)
        firsts = vec.iota(np.int64, LANES) + first
        tighter = vec.minimum(vec.maximum(values - below, above - values), radii)
        radii = vec.where((firsts >= start) & (firsts + k < stop), tighter, radii)
    return radii


@inline
def _rounded_kth_distance(
    values: Array, i: int, k: int, is_single: bool, squares: Array, spare: Array
) -> float:
    """The same as scikit-learn finds it in a class of at most 2k + 1 samples.

    It expands the square there, and the rounding decides whether the neighbour itself is counted.
    """
    x = values[i]
    for other in range(len(values)):
        y = values[other]
        squares[other], spare[other] = max(0.0, x * x - 2 * (x * y) + y * y), other
    select(squares, spare, k)
    return np.float64(np.sqrt(np.float32(squares[k]))) if is_single else np.sqrt(squares[k])


@kernel
def kraskov_estimates(
    block: Block, target: Array, digamma: Array, scratch: tuple[Array, ...], estimates: Array
) -> None:
    """Kraskov, Stögbauer and Grassberger's first estimate (2004), for continuous variables.

    A row's label is its place in `target`, whose values rise. `nearest` has k + 1 rows.
    """
    columns, keys, _, row_mask, rows = block
    entries, unused, points, axes, radii, coordinates, boxes, nearest = scratch
    n_rows, k, by_x, by_y = len(target), len(nearest) - 1, points[0], points[1]
    xs, ys, x, y = axes[0, 1:], axes[1, 1:], coordinates[0], coordinates[1]
    for j in range(len(columns)):
        unpack(columns[j], rows[0], keys[j], row_mask, entries, unused)
        for i in range(n_rows):
            xs[i], ys[i] = entries[i].value, target[i]
            by_x[i] = by_y[entries[i].label] = i << RANK_BITS | entries[i].label
        build_tree(xs, ys, by_x, by_y, points[2], boxes)
        for i in range(len(x)):
            point = by_x[min(i, n_rows - 1)]
            x[i], y[i] = xs[point >> RANK_BITS], ys[point & RANK_MASK]
        for first in range(0, n_rows, LEAF):
            search_leaf(x, y, n_rows, first // LEAF, boxes, nearest)
            for lane in range(min(LEAF, n_rows - first)):
                point, radius = by_x[first + lane], nearest[k, lane]
                radii[0, 1 + (point >> RANK_BITS)] = radii[1, 1 + (point & RANK_MASK)] = radius
        estimates[j] = digamma[n_rows] + digamma[k]
        for side in range(2):
            estimates[j] -= _mean_digamma(axes[side], radii[side], digamma)


@inline
def _mean_digamma(axis: Array, radii: Array, digamma: Array) -> float:
    """The mean digamma of the number of values within each value's radius, itself included.

    Each lane finds how many lie on either side of one value, by a binary search.
    """
    axis[0], axis[-1], n_values = -np.inf, np.inf, len(axis) - 2
    lanes = vec.iota(np.int64, LANES)
    total = excess = vec.zeros(axis, LANES, 1)
    for first in range(1, n_values + 1, LANES):
        places = vec.minimum(lanes + first, n_values)
        around = vec.gather(axis, places), vec.maximum(vec.gather(radii, places), _SMALLEST_RADIUS)
        step = LANES
        while vec.bits(
            _is_near(axis, places - step, around) | _is_near(axis, places + step, around)
        ):
            step *= 4
        low = high = places
        while step := step // 2:
            low = vec.where(_is_near(axis, low - step, around), low - step, low)
            high = vec.where(_is_near(axis, high + step, around), high + step, high)
        # Kahan's summation: `excess` is what rounding has added so far.
        terms = (
            vec.where(lanes + first == places, vec.gather(digamma, high - low + 1), 0.0) - excess
        )
        total, excess = total + terms, total + terms - total - terms
    return vec.total(total) / n_values


@inline
def _is_near(axis: Array, places: Any, around: tuple[Any, Any]) -> Any:
    values, radii = around
    return (
        abs(vec.gather(axis, vec.maximum(vec.minimum(places, len(axis) - 1), 0)) - values) < radii
    )
