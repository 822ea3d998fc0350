"""Exact neighbours from a block of rough sums, as the distance tiles leave them.

A sum of direct differences is right to a small share of itself, at any offset. So only the points
within that share of a query's k-th best need to be measured.
"""

from typing import Any

import numpy as np

from fastdr._kernels.neighbors.distance_tiles import NARROW
from fastdr._kernels.neighbors.distances import BLOCK, COSINE, MANHATTAN, PAIRS, finish, measure
from fastdr._kernels.neighbors.shortlists import UNLIMITED, Shortlists, first_bits, offer, wanted
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# The rows of a block have room for a whole number of groups.
GROUP = 32
# Ranking the groups' minima takes time in k squared. Beyond this, it spares less than it costs.
_LARGEST_RANKED = 128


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
) -> None:
    """Offer each query its near points. `block` has a row of sums for each, and a spare one.

    `first` numbers the first row of X, and `first_query` the list of the first row of Q.
    `places` is int64 scratch, longer than X.
    """
    (count, width), stride, k = X.shape, block.shape[1], lists.k
    rounding = np.finfo(block.dtype)
    # Twice what the longest chain of additions in any kernel can lose, with underflow besides.
    margin = 1 + 2 * (min(width, NARROW) + width // BLOCK + 16) * np.float64(rounding.eps)
    underflow = width * np.float64(rounding.tiny)
    exact = block.itemsize == 8 and width > NARROW
    ranked = lists.mode != UNLIMITED and k <= min(count, _LARGEST_RANKED)
    for row in range(len(Q)):
        query, base = first_query + row, row * stride
        radius = lists.distances[query, k - 1]
        limit = radius if metric == MANHATTAN else 2 * radius if metric == COSINE else radius**2
        found = count
        if limit < np.inf or not ranked:
            found = within(block, base, count, limit * margin + underflow, places)
        if ranked and found >= min(count, 2 * k + PAIRS):
            limit = min(limit, kth_at_most(block, base, count, k, len(Q) * stride))
            found = within(block, base, count, limit * margin + underflow, places)
        if exact:
            for place in places[:found]:
                run = finish(vec.splat(np.float64(block[row, place]), 1), metric)
                offer(lists, query, vec.total(run), first + place)
        else:
            spare = block[len(Q)].view(np.float64)
            offer_measured(X, first, Q, row, metric, lists, query, places[:found], spare)


@inline
def offer_measured(
    X: Array,
    first: int,
    Q: Array,
    row: int,
    metric: int,
    lists: Shortlists,
    query: int,
    places: Array,
    distances: Array,
) -> None:
    """Offer the points at these ascending places to the list `query`, which is that of `Q[row]`."""
    found, width = len(places), X.shape[1]
    for at in range(0, found, PAIRS):
        if not wanted(lists, query, 0.0, first + places[at]):  # It has k exact copies.
            break
        # Idle lanes repeat the first point, which is being fetched anyway.
        points = vec.maximum(vec.load_first(places, at, PAIRS, found - at), places[at])
        run = measure(X, vec.offsets(points * width, 0), Q, (row * width,), metric)
        vec.store(distances, 0, run)
        for lane in range(min(PAIRS, found - at)):
            offer(lists, query, distances[lane], first + places[at + lane])


@inline
def within(block: Array, base: int, count: int, limit: float, places: Array) -> int:
    """List the points whose sums are not above `limit`, which NaN never is."""
    found = 0
    for at in range(0, count, GROUP):
        far = vec.bits(vec.load(block, base + at, GROUP) > limit)
        found = listed(~far & first_bits(min(GROUP, count - at)), at, places, found)
    return found


@inline
def listed(bits: int, at: int, places: Array, found: int) -> int:
    """Append the places of the set bits, counted from `at`. Returns the new length."""
    while True:  # Few words have two, so writing the first regardless spares a branch.
        places[np.uint64(found)] = at + vec.lowest_bit(bits)
        found += bits != 0
        bits &= bits - 1
        if not bits:
            return found


@inline
def kth_at_most(block: Array, base: int, count: int, k: int, spare: int) -> Any:
    """Deal the sums into 2k or more piles. The k-th smallest of the piles' minima bounds theirs."""
    n_piles, least = min(count, 2 * k), vec.zeros(block, GROUP, 1) + np.inf
    step = n_piles + -n_piles % GROUP
    for pile in range(0, step, GROUP):
        minima = least
        for at in range(pile, count, step):
            sums = vec.load(block, base + at, GROUP)
            if at + GROUP > count:
                sums = vec.where(vec.iota(block, GROUP) < count - at, sums, np.inf)
            minima = vec.minimum(sums, minima)
        vec.store(block, spare + pile, minima)
    for pile in range(0, step, GROUP):
        minima, ranks = vec.load(block, spare + pile, GROUP), vec.zeros(block, GROUP, 1)
        for other in range(spare, spare + step):
            ranks = vec.where(vec.broadcast(block, other, GROUP) <= minima, ranks + 1, ranks)
        least = vec.minimum(least, vec.where(ranks >= k, minima, np.inf))
    return vec.smallest(least)
