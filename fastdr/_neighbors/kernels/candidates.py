"""Picking the few points worth measuring from a stored row of scores, and measuring them."""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline
from fastdr._machine.memory import Array
from fastdr._machine.tuning import MEASURED_PAIRS, SCORE_GROUP
from fastdr._neighbors.kernels.distances import measure
from fastdr._neighbors.kernels.shortlists import Shortlists, first_bits, offer, wanted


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
    found = len(places)
    for at in range(0, found, MEASURED_PAIRS):
        if not wanted(lists, query, 0.0, first + places[at]):  # It has k exact copies.
            break
        vec.store(distances, 0, measure_listed(X, Q, row, metric, places, at))
        for lane in range(min(MEASURED_PAIRS, found - at)):
            offer(lists, query, distances[lane], first + places[at + lane])


@inline
def measure_listed(X: Array, Q: Array, row: int, metric: int, places: Array, at: int) -> Any:
    """The distances from `Q[row]` to MEASURED_PAIRS points, from `places[at]` on."""
    width, left = X.shape[1], len(places) - at
    # Idle lanes repeat the first point, which is being fetched anyway.
    points = vec.maximum(vec.load_first(places, at, MEASURED_PAIRS, left), places[at])
    return measure(X, vec.offsets(points * width, 0), Q, (row * width,), metric)


@inline
def within(block: Array, base: int, count: int, limit: float, places: Array) -> int:
    """List the points whose scores are not above `limit`, which NaN never is."""
    found = 0
    for at in range(0, count, SCORE_GROUP):
        far = vec.bits(vec.load(block, base + at, SCORE_GROUP) > limit)
        found = listed(~far & first_bits(min(SCORE_GROUP, count - at)), at, places, found)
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
    """A bound on the k-th smallest score: that of the minima of 2k or more piles.

    The minima are kept in `block` from the offset `spare` on.
    """
    n_piles, least = min(count, 2 * k), vec.zeros(block, SCORE_GROUP, 1) + np.inf
    step = n_piles + -n_piles % SCORE_GROUP
    for pile in range(0, step, SCORE_GROUP):
        minima = least
        for at in range(pile, count, step):
            scores = vec.load(block, base + at, SCORE_GROUP)
            if at + SCORE_GROUP > count:
                scores = vec.where(vec.iota(block, SCORE_GROUP) < count - at, scores, np.inf)
            minima = vec.minimum(scores, minima)
        vec.store(block, spare + pile, minima)
    for pile in range(0, step, SCORE_GROUP):
        minima, ranks = vec.load(block, spare + pile, SCORE_GROUP), vec.zeros(block, SCORE_GROUP, 1)
        for other in range(spare, spare + step):
            ranks = vec.where(vec.broadcast(block, other, SCORE_GROUP) <= minima, ranks + 1, ranks)
        least = vec.minimum(least, vec.where(ranks >= k, minima, np.inf))
    return vec.smallest(least)
