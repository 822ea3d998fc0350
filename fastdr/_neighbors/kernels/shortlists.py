"""Each query's best points so far, by distance and then row index."""

from typing import NamedTuple

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import LIST_SLOTS

# SORTED keeps a short list in order. POOLED appends, and keeps the best k whenever the row fills.
# UNLIMITED appends, and only counts what does not fit.
SORTED, POOLED, UNLIMITED = range(3)


class Shortlists(NamedTuple):
    """A row per query. In every mode, slot `k - 1` holds what a newcomer must beat."""

    distances: Array
    indices: Array
    counts: Array
    k: int
    mode: int


@inline
def precedes(value: float, index: int, other_value: float, other_index: int) -> bool:
    return (value < other_value) | ((value == other_value) & (index < other_index))


@inline
def wanted(lists: Shortlists, query: int, distance: float, index: int) -> bool:
    last = np.uint64(query), np.uint64(lists.k - 1)
    return precedes(distance, index, lists.distances[last], lists.indices[last])


@inline
def offer(lists: Shortlists, query: int, distance: float, index: int) -> None:
    distances, indices, counts, k, mode = lists
    room = distances.shape[1]
    if mode == SORTED:
        # No branch depends on the data: every slot keeps its entry or takes the one below.
        carried, carried_rows = vec.splat(distance, LIST_SLOTS), vec.splat(index, LIST_SLOTS)
        for at in range(query * room, (query + 1) * room, LIST_SLOTS):
            old, old_rows = vec.load(distances, at, LIST_SLOTS), vec.load(indices, at, LIST_SLOTS)
            moves = (old > distance) | ((old == distance) & (old_rows > index))
            later, later_rows = vec.where(moves, old, distance), vec.where(moves, old_rows, index)
            vec.store(distances, at, vec.where(moves, vec.slide(carried, later), old))
            vec.store(indices, at, vec.where(moves, vec.slide(carried_rows, later_rows), old_rows))
            carried, carried_rows = later, later_rows
    elif wanted(lists, query, distance, index):
        count = counts[query]
        counts[query] = count + 1
        if count < room:
            distances[query, count], indices[query, count] = distance, index
        if mode == POOLED and count + 1 == room:
            select(distances[query], indices[query], k - 1)
            counts[query] = k


@kernel
def select(values: Array, indices: Array, rank: int) -> None:
    """Reorder both arrays to put position `rank` in place, with only smaller pairs before it."""
    low, high, state = 0, len(values) - 1, np.uint64(len(values))
    while low < high:
        # Random pivots: no order of input is slow.
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        pick = low + np.int64((state >> np.uint64(1)) % np.uint64(high - low + 1))
        pivot, pivot_index = values[pick], indices[pick]
        values[pick], indices[pick] = values[high], indices[high]
        edge = np.uint64(low)
        for at in range(np.uint64(low), np.uint64(high)):
            value, index = values[at], indices[at]
            values[at], indices[at] = values[edge], indices[edge]
            values[edge], indices[edge] = value, index
            edge += np.uint64(precedes(value, index, pivot, pivot_index))
        values[high], indices[high] = values[edge], indices[edge]
        values[edge], indices[edge] = pivot, pivot_index
        place = int(np.int64(edge))
        low, high = place + 1 if place <= rank else low, place - 1 if place >= rank else high


@kernel
def prune(lists: Shortlists, start: int, stop: int) -> None:
    """Bring the best k of these pooled lists to the front, in any order."""
    for query in range(start, stop):
        count = lists.counts[query]
        select(lists.distances[query, :count], lists.indices[query, :count], lists.k - 1)
        lists.counts[query] = lists.k


@kernel
def merge(lists: Shortlists, other: Shortlists) -> None:
    """Offer the entries of sorted lists that were made from other points."""
    for query in range(len(other.distances)):
        for slot in range(other.k):
            offer(lists, query, other.distances[query, slot], other.indices[query, slot])


@inline
def first_bits(count: int) -> int:
    return -1 if count >= 64 else (1 << count) - 1
