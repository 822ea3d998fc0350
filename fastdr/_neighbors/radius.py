"""All points within a radius of each query."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.threads import spread
from fastdr._machine.tuning import (
    DIRECT_BLOCK_PAIRS,
    FIRST_RADIUS_ROOM,
    LIST_SLOT_SECONDS,
    RADIUS_SAMPLE,
)
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.shortlists import all_within, by_index, in_order

Search = Callable[[Array, Callable[[], Shortlists]], Shortlists]

_NEIGHBOR_BYTES = 16


class RadiusSearch:
    """Lists have a fixed length, so a query that overflows its list is searched again.

    `search(queries, new_lists)` makes and fills the lists of the queries with those numbers.
    """

    def __init__(self, search: Search, radii: Array, n_points: int) -> None:
        self.search, self.radii, self.n_points = search, radii, n_points

    def run(
        self,
        order: Array,
        longest_batch: int,
        by_distance: bool,
        others: bool,
        dtype: DTypeLike | None,
    ) -> tuple[Array, Array]:
        """Take the queries in this order. With `others`, query i does not find point i.

        A `dtype` of None asks for no distances.
        """
        distances, indices = np.empty((2, len(order)), object)
        counts = np.zeros(len(order), np.int64)

        def read(batch: Array, lists: Shortlists, start: int, stop: int) -> None:
            done = start + np.flatnonzero(counts[batch[start:stop]] < lists.indices.shape[1])
            queries = batch[done]
            used = slice(1, 1 + counts[queries].max(initial=0))
            rows = lists.indices[done, used]
            if dtype is None:
                rows.sort(axis=1)
            else:
                found, rows = (in_order if by_distance else by_index)(
                    lists.distances[done, used], rows
                )
            keep = rows < self.n_points
            if others:
                keep &= rows != queries[:, None]
            edges = list(pairwise([0, *keep.sum(axis=1).cumsum().tolist()]))
            indices[queries] = _split(rows[keep], edges)
            if dtype is not None:
                distances[queries] = _split(found[keep].astype(dtype, copy=False), edges)

        pending, room, total = order, self._first_room(), 0
        while len(pending):
            step = min(longest_batch, 1 + BLOCK_BYTES // (_NEIGHBOR_BYTES * room))
            for start in range(0, len(pending), step):
                batch = pending[start : start + step]
                lists = self._filled(batch, room)
                total += (lists.counts - 1 - counts[batch]).sum()
                require_memory(_NEIGHBOR_BYTES * total, f"Listing {total:,} or more neighbours")
                counts[batch] = lists.counts - 1
                spread(
                    partial(read, batch, lists), len(batch), lists.indices.size * LIST_SLOT_SECONDS
                )
            pending = pending[counts[pending] > room]
            if len(pending):  # Room for most of them, without padding all to the longest.
                room = int(min(counts.max(), 4 * np.median(counts[pending])))
        return distances, indices

    def _filled(self, queries: Array, room: int) -> Shortlists:
        return self.search(queries, lambda: all_within(self.radii[queries], room, self.n_points))

    def _first_room(self) -> int:
        """Count for a sample of the queries, and refuse at once what surely cannot fit."""
        n_queries = len(self.radii)
        if n_queries * self.n_points <= DIRECT_BLOCK_PAIRS:  # Then no query is searched twice.
            return self.n_points
        if n_queries < 16 * RADIUS_SAMPLE:
            return FIRST_RADIUS_ROOM
        sample = np.random.default_rng(0).choice(n_queries, RADIUS_SAMPLE, replace=False)
        counts = self._filled(sample, 0).counts - 1
        total = int(n_queries * (counts.mean() - 6 * counts.std() / np.sqrt(RADIUS_SAMPLE)))
        require_memory(_NEIGHBOR_BYTES * total, f"Listing about {total:,} or more neighbours")
        return max(FIRST_RADIUS_ROOM, int(np.quantile(counts, 0.8)))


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
