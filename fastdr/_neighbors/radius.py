"""All points within a radius of each query."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._machine.cpu import TILE_ROWS
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.threads import spread
from fastdr._machine.tuning import (
    LIST_SLOT_SECONDS,
    RADIUS_SAMPLE,
)
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.shortlists import all_within, by_index, in_order

Search = Callable[[Array, Callable[[], Shortlists]], Shortlists]

NEIGHBOR_BYTES = 16


class Found:
    """Object arrays of each query's distances and indices, by index unless `by_distance`.

    With `others`, query i does not find point i. A `dtype` of None asks for no distances.
    """

    def __init__(
        self, n_queries: int, by_distance: bool, others: bool, dtype: DTypeLike | None
    ) -> None:
        self.distances, self.indices = np.empty((2, n_queries), object)
        self.by_distance, self.others, self.dtype, self.total = by_distance, others, dtype, 0

    def add(self, queries: Array | slice, distances: Array, indices: Array, ends: Array) -> None:
        """The queries' points lie end to end. `indices` is kept, and `distances` is copied."""
        self.total += len(indices)
        require_memory(NEIGHBOR_BYTES * self.total, f"Listing {self.total:,} or more neighbours")
        edges = list(pairwise([0, *ends.tolist()]))
        self.indices[queries] = _split(indices, edges)
        if self.dtype is not None:
            self.distances[queries] = _split(distances.astype(self.dtype), edges)


class ListSearch:
    """Lists have a fixed length, so a query that overflows its list is searched again.

    `search(queries, new_lists)` makes and fills the lists of the queries with those numbers.
    """

    def __init__(self, search: Search, radii: Array, n_points: int) -> None:
        self.search, self.radii, self.n_points = search, radii, n_points

    def sampled_counts(self) -> Array:
        """Count for a sample of the queries, and refuse at once what surely cannot fit."""
        n_queries = len(self.radii)
        if (size := min(RADIUS_SAMPLE, n_queries // 16)) < TILE_ROWS:
            return np.zeros(1, np.int64)
        sample = np.random.default_rng(0).choice(n_queries, size, replace=False)
        counts = self._filled(sample, 0).counts - 1
        total = int(n_queries * (counts.mean() - 6 * counts.std() / np.sqrt(size)))
        require_memory(NEIGHBOR_BYTES * total, f"Listing about {total:,} or more neighbours")
        return counts

    def run(self, order: Array, longest_batch: int, room: int, found: Found) -> None:
        """Take the queries in this order, with lists that have this much room at first."""
        counts = np.zeros(len(order), np.int64)

        def read(batch: Array, lists: Shortlists, start: int, stop: int) -> None:
            done = start + np.flatnonzero(counts[batch[start:stop]] < lists.indices.shape[1])
            queries = batch[done]
            used = slice(1, 1 + counts[queries].max(initial=0))
            rows = lists.indices[done, used]
            if found.dtype is None:
                rows.sort(axis=1)
            else:
                lengths, rows = (in_order if found.by_distance else by_index)(
                    lists.distances[done, used], rows
                )
            keep = rows < self.n_points
            if found.others:
                keep &= rows != queries[:, None]
            lengths = np.empty(0) if found.dtype is None else lengths[keep]
            found.add(queries, lengths, rows[keep], keep.sum(axis=1).cumsum())

        pending = order
        while len(pending):
            step = min(longest_batch, 1 + BLOCK_BYTES // (NEIGHBOR_BYTES * room))
            for start in range(0, len(pending), step):
                batch = pending[start : start + step]
                lists = self._filled(batch, room)
                counts[batch] = lists.counts - 1
                spread(
                    partial(read, batch, lists), len(batch), lists.indices.size * LIST_SLOT_SECONDS
                )
            pending = pending[counts[pending] > room]
            if len(pending):  # Room for most of them, without padding all to the longest.
                total = counts.sum()
                require_memory(NEIGHBOR_BYTES * total, f"Listing {total:,} or more neighbours")
                room = int(min(counts.max(), 4 * np.median(counts[pending])))

    def _filled(self, queries: Array, room: int) -> Shortlists:
        return self.search(queries, partial(all_within, self.radii[queries], room, self.n_points))


def _split(values: Array, edges: list[tuple[int, int]]) -> Array:
    return np.fromiter((values[start:stop] for start, stop in edges), object, len(edges))


def inclusive(radius: Array, dtype: DTypeLike) -> Array:
    """The radius that keeps every point whose distance, once rounded to `dtype`, is within it."""
    if dtype != np.float32:
        return radius
    with np.errstate(over="ignore"):
        below = np.asarray(radius, np.float32)
    below = np.where(below > radius, np.nextafter(below, np.float32(0)), below)
    halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, 0))
