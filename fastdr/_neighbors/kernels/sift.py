"""Exact neighbours from a block of rough sums, as the distance tiles leave them.

A sum of direct differences is right to a small share of itself, at any offset. So only the points
within that share of a query's k-th best need to be measured.
"""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import LARGEST_RANKED_K, MEASURED_PAIRS, NARROW_WIDTH
from fastdr._neighbors.kernels.candidates import kth_at_most, measure_listed, offer_measured, within
from fastdr._neighbors.kernels.distances import (
    BLOCK,
    COSINE,
    MANHATTAN,
    finish_pair,
)
from fastdr._neighbors.kernels.shortlists import UNLIMITED, Shortlists, offer


@kernel
def sift(
    X: Array,
    first: int,
    Q: Array,
    metric: int,
    lists: Shortlists,
    first_query: int,
    block: Array,
    places: Array,
) -> int:
    """Offer each query its near points, and count them. `block` has their sums, and a spare row.

    `first` numbers the first row of X, and `first_query` the list of the first row of Q.
    `places` is int64 scratch, longer than X.
    """
    (count, width), stride, k = X.shape, block.shape[1], lists.k
    (margin, underflow), exact = _rounding_errors(block, width), _are_final(block, width)
    ranked = lists.mode != UNLIMITED and k <= min(count, LARGEST_RANKED_K)
    offered = 0
    for row in range(len(Q)):
        query, base = first_query + row, row * stride
        limit, found = _sum_at(lists.distances[query, k - 1], metric), count
        if limit < np.inf or not ranked:
            found = within(block, base, count, limit * margin + underflow, places)
        if ranked and found >= min(count, 2 * k + MEASURED_PAIRS):
            limit = min(limit, kth_at_most(block, base, count, k, len(Q) * stride))
            found = within(block, base, count, limit * margin + underflow, places)
        offered += found
        if exact:
            for place in places[:found]:
                distance = finish_pair(np.float64(block[row, place]), X, place, Q, row, metric)
                offer(lists, query, distance, first + place)
        else:
            spare = block[len(Q)].view(np.float64)
            offer_measured(X, first, Q, row, metric, lists, query, places[:found], spare)
    return offered


@kernel
def list_within(
    X: Array,
    Q: Array,
    metric: int,
    radii: Array,
    wants_distances: bool,
    first_excepted: int,
    block: Array,
    indices: Array,
    distances: Array,
    ends: Array,
) -> None:
    """Write the points within each query's radius end to end, and where each query's points end.

    `block` has their sums. Unless `first_excepted` is negative, the first query does not find the
    point of that number, and so on. The outputs have room for all pairs, and a vector more.
    """
    (count, width), total = X.shape, 0
    margin, underflow = _rounding_errors(block, width)
    for row in range(len(Q)):
        limit, sums = _sum_at(radii[row], metric), block[row]
        places, lengths = indices[total:], distances[total:]
        found = within(block, row * block.shape[1], count, limit * margin + underflow, places)
        surely = min(limit, np.finfo(block.dtype).max) / margin - underflow
        measures = wants_distances
        for place in places[:found]:
            measures |= not sums[np.uint64(place)] <= surely
        if measures:
            _measure_places(X, Q, row, metric, sums, places[:found], lengths)
        excepted = first_excepted + row if first_excepted >= 0 else -1
        for at in range(np.uint64(found)):
            place, length = places[at], lengths[at] if measures else 0.0
            indices[np.uint64(total)], distances[np.uint64(total)] = place, length
            total += (length <= radii[row]) & (place != excepted)
        ends[row] = total


@inline
def _measure_places(
    X: Array, Q: Array, row: int, metric: int, sums: Array, places: Array, out: Array
) -> None:
    if _are_final(sums, X.shape[1]):
        for at, place in enumerate(places):
            out[at] = finish_pair(np.float64(sums[place]), X, place, Q, row, metric)
    else:
        for at in range(0, len(places), MEASURED_PAIRS):
            vec.store(out, at, measure_listed(X, Q, row, metric, places, at))


@inline
def _rounding_errors(sums: Array, width: int) -> tuple[float, float]:
    """Twice what the longest chain of additions in any kernel can lose; and to underflow."""
    rounding = np.finfo(sums.dtype)
    margin = 1 + 2 * (min(width, NARROW_WIDTH) + width // BLOCK + 16) * np.float64(rounding.eps)
    return margin, width * np.float64(rounding.tiny)


@inline
def _are_final(sums: Array, width: int) -> bool:
    return sums.itemsize == 8 and width > NARROW_WIDTH


@inline
def _sum_at(radius: float, metric: int) -> float:
    return radius if metric == MANHATTAN else 2 * radius if metric == COSINE else radius**2
