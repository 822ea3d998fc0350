"""Exact neighbours from a block of rough sums, as the distance tiles leave them.

A sum of direct differences is right to a small share of itself, at any offset. So only the points
within that share of a query's k-th best need to be measured.
"""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import LARGEST_RANKED_K, MEASURED_PAIRS, NARROW_WIDTH
from fastdr._neighbors.kernels.candidates import kth_at_most, offer_measured, within
from fastdr._neighbors.kernels.distances import (
    BLOCK,
    COSINE,
    LARGEST_SUM,
    MANHATTAN,
    SMALLEST_SUM,
    finish,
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
    rounding = np.finfo(block.dtype)
    # Twice what the longest chain of additions in any kernel can lose, with underflow besides.
    margin = 1 + 2 * (min(width, NARROW_WIDTH) + width // BLOCK + 16) * np.float64(rounding.eps)
    underflow = width * np.float64(rounding.tiny)
    exact = block.itemsize == 8 and width > NARROW_WIDTH
    ranked = lists.mode != UNLIMITED and k <= min(count, LARGEST_RANKED_K)
    offered = 0
    for row in range(len(Q)):
        query, base = first_query + row, row * stride
        radius = lists.distances[query, k - 1]
        limit = radius if metric == MANHATTAN else 2 * radius if metric == COSINE else radius**2
        found = count
        if limit < np.inf or not ranked:
            found = within(block, base, count, limit * margin + underflow, places)
        if ranked and found >= min(count, 2 * k + MEASURED_PAIRS):
            limit = min(limit, kth_at_most(block, base, count, k, len(Q) * stride))
            found = within(block, base, count, limit * margin + underflow, places)
        offered += found
        if exact and _in_range(block, row, places[:found]):
            for place in places[:found]:
                run = finish(vec.splat(np.float64(block[row, place]), 1), metric)
                offer(lists, query, vec.total(run), first + place)
        else:
            spare = block[len(Q)].view(np.float64)
            offer_measured(X, first, Q, row, metric, lists, query, places[:found], spare)
    return offered


@inline
def _in_range(block: Array, row: int, places: Array) -> bool:
    """Whether `measure` would take these sums as they are."""
    extreme = False
    for place in places:
        extreme |= not SMALLEST_SUM <= block[row, place] <= LARGEST_SUM
    return not extreme
