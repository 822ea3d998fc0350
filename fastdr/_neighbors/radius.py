"""All points within a radius of each query."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._machine.memory import Array, require_memory
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.shortlists import all_within, by_index, in_order
from fastdr._neighbors.tuning import FIRST_RADIUS_ROOM, RADIUS_SAMPLE

_NEIGHBOR_BYTES = 16


class RadiusSearch:
    """Lists have a fixed length, so a query that overflows its list is searched again.

    `search(queries, lists)` fills the lists of the queries with those numbers.
    """

    def __init__(
        self, search: Callable[[Array, Shortlists], object], radii: Array, n_points: int
    ) -> None:
        self.search, self.radii, self.n_points = search, radii, n_points

    def run(
        self, order: Array, longest_batch: int, by_distance: bool, others: bool, dtype: DTypeLike
    ) -> tuple[Array, Array]:
        """Take the queries in this order. With `others`, query i does not find point i."""
        distances, indices = np.empty((2, len(order)), object)
        counts = np.zeros(len(order), np.int64)
        pending, room, total = order, self._first_room(), 0
        while len(pending):
            step = min(longest_batch, 1 + BLOCK_BYTES // (_NEIGHBOR_BYTES * room))
            for batch in np.split(pending, range(step, len(pending), step)):
                lists = self._filled(batch, room)
                total += (lists.counts - 1 - counts[batch]).sum()
                require_memory(_NEIGHBOR_BYTES * total, f"Listing {total:,} or more neighbours")
                counts[batch] = lists.counts - 1
                done = counts[batch] <= room
                used = 1 + counts[batch[done]].max(initial=0)
                found, rows = lists.distances[done, 1:used], lists.indices[done, 1:used]
                found, rows = (in_order if by_distance else by_index)(found, rows)
                keep = rows < self.n_points
                if others:
                    keep &= rows != batch[done, None]
                found, rows = found[keep].astype(dtype), rows[keep]
                edges = pairwise([0, *keep.sum(axis=1).cumsum().tolist()])
                for query, (start, stop) in zip(batch[done].tolist(), edges, strict=True):
                    distances[query], indices[query] = found[start:stop], rows[start:stop]
            pending = pending[counts[pending] > room]
            if len(pending):  # Room for most of them, without padding all to the longest.
                room = int(min(counts.max(), 4 * np.median(counts[pending])))
        return distances, indices

    def _filled(self, queries: Array, room: int) -> Shortlists:
        lists = all_within(self.radii[queries], room, self.n_points)
        self.search(queries, lists)
        return lists

    def _first_room(self) -> int:
        """Count for a sample of the queries, and refuse at once what surely cannot fit."""
        n_queries = len(self.radii)
        if n_queries < 16 * RADIUS_SAMPLE:
            return FIRST_RADIUS_ROOM
        sample = np.random.default_rng(0).choice(n_queries, RADIUS_SAMPLE, replace=False)
        counts = self._filled(sample, 0).counts - 1
        total = int(n_queries * (counts.mean() - 6 * counts.std() / np.sqrt(RADIUS_SAMPLE)))
        require_memory(_NEIGHBOR_BYTES * total, f"Listing about {total:,} or more neighbours")
        return max(FIRST_RADIUS_ROOM, int(np.quantile(counts, 0.8)))


def inclusive(radius: Array, dtype: DTypeLike) -> Array:
    """The radius that keeps every point whose distance, once rounded to `dtype`, is within it."""
    if dtype != np.float32:
        return radius
    with np.errstate(over="ignore"):
        below = np.asarray(radius, np.float32)
    below = np.where(below > radius, np.nextafter(below, np.float32(0)), below)
    halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, 0))
