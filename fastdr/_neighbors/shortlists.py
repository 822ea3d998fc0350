"""Setting up each query's list of best points, and reading it out in order."""

from collections.abc import Callable

import numpy as np

from fastdr._machine.memory import Array, aligned_empty
from fastdr._machine.threads import accumulate, spread, thread_count
from fastdr._machine.tuning import (
    FEWEST_CELL_QUERIES,
    LIST_SLOT_SECONDS,
    LIST_SLOTS,
    LONGEST_SORTED_LIST,
)
from fastdr._neighbors.kernels.shortlists import POOLED, SORTED, UNLIMITED, Shortlists, merge, prune

_NO_ROW = np.iinfo(np.int64).max
_NO_COUNTS = np.empty(0, np.int64)


def _filled(n_queries: int, room: int, n_points: int) -> tuple[Array, Array]:
    """Empty slots hold a row number past the last, which loses every tie."""
    # Aligning costs a microsecond, which only many lists repay.
    empty = aligned_empty if n_queries >= FEWEST_CELL_QUERIES else np.empty
    distances, indices = empty((n_queries, room), float), empty((n_queries, room), np.int64)

    def fill(start: int, stop: int) -> None:
        distances[start:stop], indices[start:stop] = np.inf, n_points

    spread(fill, n_queries, distances.size * LIST_SLOT_SECONDS)
    return distances, indices


def sorted_lists(n_queries: int, k: int, n_points: int) -> Shortlists:
    return Shortlists(*_filled(n_queries, k + -k % LIST_SLOTS, n_points), _NO_COUNTS, k, SORTED)


def some_lists(lists: Shortlists, queries: slice) -> Shortlists:
    distances, indices, counts, k, mode = lists
    return Shortlists(distances[queries], indices[queries], counts[queries], k, mode)


def trimmed(slots: Array, k: int) -> Array:
    """The first k columns, C-ordered. A large result is moved within its own memory."""
    if 2 * k <= slots.shape[1]:
        return np.ascontiguousarray(slots[:, :k])
    out, step = slots.reshape(-1)[: len(slots) * k].reshape(-1, k), 1 + (1 << 15) // k
    for start in range(0, len(slots) * (k < slots.shape[1]), step):
        out[start : start + step] = slots[start : start + step, :k]
    return out


def best_of(n_queries: int, k: int, n_points: int) -> Shortlists:
    if k <= LONGEST_SORTED_LIST:
        return sorted_lists(n_queries, k, n_points)
    slots = _filled(n_queries, 2 * k, n_points)
    return Shortlists(*slots, np.full(n_queries, k), k, POOLED)


def read_best(lists: Shortlists) -> tuple[Array, Array]:
    distances, indices = lists.distances, lists.indices
    if lists.mode == POOLED:
        spread(
            lambda *span: prune(lists, *span), len(distances), distances.size * LIST_SLOT_SECONDS
        )
        return in_order(distances[:, : lists.k], indices[:, : lists.k])
    return distances[:, : lists.k], indices[:, : lists.k]


def splits_points(lists: Shortlists, seconds: float) -> bool:
    """Whether `share_points` applies, and would repay the extra lists."""
    return lists.mode == SORTED and thread_count(seconds / 2) > 1


def share_points(
    search: Callable[[Shortlists, int, int], None], size: int, seconds: float, lists: Shortlists
) -> None:
    """For few queries: each thread searches part of the points, into lists of its own."""

    def fresh() -> Shortlists:
        own = best_of(len(lists.distances), lists.k, 0)
        # What is already known bounds the search. Merging turns these stand-ins away.
        own.distances[:], own.indices[:] = lists.distances[:, lists.k - 1, None], _NO_ROW
        return own

    for own in accumulate(search, fresh, size, seconds):
        merge(lists, own)


def all_within(radii: Array, room: int, n_points: int) -> Shortlists:
    """Slot 0 holds the radius, so `counts` is one more than the number found."""
    slots = _filled(len(radii), room + 1, n_points)
    slots[0][:, 0] = radii
    return Shortlists(*slots, np.full(len(radii), 1), 1, UNLIMITED)


def _reordered(order: Array, distances: Array, indices: Array) -> tuple[Array, Array]:
    order += np.arange(len(order))[:, None] * order.shape[1]
    return distances.take(order), indices.take(order)


def by_index(distances: Array, indices: Array) -> tuple[Array, Array]:
    return _reordered(indices.argsort(axis=1), distances, indices)


def in_order(distances: Array, indices: Array) -> tuple[Array, Array]:
    """Each row sorted by distance and then index."""
    distances, indices = _reordered(distances.argsort(axis=1), distances, indices)
    # The vectorised sort is not stable, so rows with ties are sorted again, by rank and index.
    steps = distances[:, 1:] != distances[:, :-1]
    tied = np.flatnonzero((~steps & (indices[:, 1:] < indices[:, :-1])).any(axis=1))
    if len(tied):
        keys, span = indices[tied], indices.max() + 1
        keys[:, 1:] += steps[tied].cumsum(axis=1) * span
        indices[tied] = np.sort(keys, axis=1) % span
    return distances, indices
