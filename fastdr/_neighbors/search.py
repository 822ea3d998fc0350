"""Exact nearest neighbours, ordered by distance and then row index."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastdr._linalg.blocks import BLOCK_BYTES, contiguous_rows
from fastdr._machine.memory import Array, fits_in_memory, require_memory
from fastdr._machine.tuning import (
    FEWEST_CELL_QUERIES,
    FIRST_RADIUS_ROOM,
    LARGEST_RANKED_K,
    PRECISION_SAMPLE,
    QUICKEST_INDEX_SECONDS,
    RADIUS_NEIGHBOR_SECONDS,
    RADIUS_SETUP_SECONDS,
    SCREEN_BLOCK_ROWS,
    SMALL_COPY_BYTES,
)
from fastdr._neighbors.cells import CellRoute
from fastdr._neighbors.direct import Direct
from fastdr._neighbors.direct_radius import can_mirror, direct_radius_seconds, search_directly
from fastdr._neighbors.distances import Metric
from fastdr._neighbors.kernels.distances import COSINE
from fastdr._neighbors.kernels.shortlists import Shortlists
from fastdr._neighbors.radius import NEIGHBOR_BYTES, Found, ListSearch, inclusive
from fastdr._neighbors.screen_costs import UNSCREENED, Precision
from fastdr._neighbors.screening import Screen
from fastdr._neighbors.shortlists import best_of, read_best, sorted_lists, trimmed
from fastdr._neighbors.tree import KDTree

# A tree, or prepared rows with their codes, can take this many times the size of float32 points.
_PACKED_COPIES = 6


def nearest(
    X: Array, queries: Array | None, k: int, metric: str = "euclidean"
) -> tuple[Array, Array]:
    """Float64 distances and indices of each query's k nearest rows of X. See `Index.nearest`."""
    return Index(X, metric).nearest(queries, k)


class Index:
    """The rows of X, searched by whichever route is quickest for the queries at hand.

    A `lasting` index expects many searches, and keeps what it packs; otherwise the points are
    packed block by block. X must not change while the index is in use.
    """

    def __init__(self, X: Array, metric: str, lasting: bool = False) -> None:
        self.X, self.metric = X, Metric(metric)
        self._roomy = fits_in_memory(_PACKED_COPIES * X.nbytes)
        self._lasting = lasting and self._roomy
        self._precision = Precision(X.shape[1])
        self._usual_level, self._usual_level_is_known = self._precision.level, False
        self._kept: dict[Any, Any] = {}
        self._cells: CellRoute | None = None
        self._regret = 0.0

    def nearest(self, queries: Array | None, k: int) -> tuple[Array, Array]:
        """Without queries: each row's neighbours among the others."""
        Q, wanted = self._checked(queries), k + (queries is None)
        require_memory(16 * len(Q) * k, f"Listing {k:,} neighbours for {len(Q):,} queries")
        self._forget_queries()
        if cells := self._cell_route(Q, k):
            lists = sorted_lists(len(Q), k, len(self.X))
            if cells.search(Q, lists, self._ordinary_seconds(len(Q), k), others=queries is None):
                return trimmed(lists.distances, k), trimmed(lists.indices, k)
            del lists, cells
        distances, indices = np.empty((len(Q), k)), np.empty((len(Q), k), np.int64)
        step = max(1, BLOCK_BYTES // (32 * wanted))
        if not (self.metric.reads_in_place(Q) and Q.itemsize >= self.X.itemsize):
            step = min(step, self.metric.block_length(Q))
        routes = self._routes(self._quickest(len(Q), wanted))
        for start in range(0, len(Q), step):
            block = contiguous_rows(Q, start, start + step)
            lists = self._search(routes, block, best_of(len(block), wanted, len(self.X)))
            found, rows = read_best(lists)
            if queries is None:
                keep = rows != np.arange(start, start + len(rows))[:, None]
                keep[keep.all(axis=1), -1] = False  # Its duplicates crowded the row itself out.
                found, rows = found[keep].reshape(-1, k), rows[keep].reshape(-1, k)
            distances[start : start + step], indices[start : start + step] = found, rows
        return distances, indices

    def within(
        self,
        queries: Array | None,
        radius: Array,
        by_distance: bool,
        dtype: DTypeLike,
        with_distances: bool = True,
    ) -> tuple[Array, Array]:
        """Object arrays of each query's distances and indices, by index unless `by_distance`."""
        Q, k = self._checked(queries, can_mirror(self.X)), FIRST_RADIUS_ROOM
        radii = np.full(len(Q), inclusive(radius, dtype), float)
        found = Found(len(Q), by_distance, queries is None, dtype if with_distances else None)
        self._forget_queries()
        cells, kind = self._cell_route(Q, k // 2), self._quickest(len(Q), k)

        def search(batch: Array, new_lists: Callable[[], Shortlists]) -> Shortlists:
            if cells and len(batch) >= FEWEST_CELL_QUERIES:
                lists = new_lists()
                if cells.search(Q[batch], lists, self._ordinary_seconds(len(batch), k)):
                    return lists
            return self._search(self._routes(kind), Q[batch], new_lists())

        job, counts = ListSearch(search, radii, len(self.X)), np.zeros(1)
        surely_fits = fits_in_memory(NEIGHBOR_BYTES * len(Q) * len(self.X))
        if not (surely_fits and self._outruns_lists(Q, 0)):
            counts = job.sampled_counts()
        if self._outruns_lists(Q, counts.mean()):
            (direct,), mirrors = self._routes(Direct)(), Q is self.X and can_mirror(Q)
            search_directly(direct.points, None if mirrors else Q, self.metric, radii, found)
        else:
            # A batch of queries that lie together reaches few cells.
            order = cells.order(Q) if cells else np.arange(len(Q))
            room = max(k, int(np.sort(counts)[4 * len(counts) // 5]))
            job.run(order, self.metric.block_length(Q), room, found)
        return found.distances, found.indices

    def _outruns_lists(self, Q: Array, count: float) -> bool:
        """Whether a radius search is quickest done directly, if a query finds this many points."""
        # About as many again are measured in vain, or twice.
        each = count * (2 * self._precision.survivor_seconds + RADIUS_NEIGHBOR_SECONDS)
        listed = min(map(self._cost, self._options(len(Q), 1))) + len(Q) * each
        return self._lasting and direct_radius_seconds(self.X, Q) < listed + RADIUS_SETUP_SECONDS

    def _checked(self, queries: Array | None, gains_by_symmetry: bool = False) -> Array:
        """X itself if the queries are a copy of it, and it is worth knowing."""
        if queries is not None and queries.shape[1] != self.X.shape[1]:
            raise ValueError(f"Queries have {queries.shape[1]} features, not {self.X.shape[1]}.")
        may_gain = gains_by_symmetry or len(self.X) >= FEWEST_CELL_QUERIES
        return self.X if queries is None or (may_gain and _are_equal(queries, self.X)) else queries

    def _cell_route(self, Q: Array, k: int) -> CellRoute | None:
        """The route through cells, if it promises to be the quickest."""
        if len(Q) < FEWEST_CELL_QUERIES or k > LARGEST_RANKED_K or not self._roomy:
            return None
        route = self._cells or CellRoute(self.X, self.metric)
        self._cells = route if self._lasting else None
        return route if route.is_quickest(Q, k, self._ordinary_seconds(len(Q), k)) else None

    def _ordinary_seconds(self, n_queries: int, k: int) -> float:
        return min(build + search for _, build, search in self._options(n_queries, k))

    def _forget_queries(self) -> None:
        """Odd queries raise the screen's precision. Go back to what the points themselves need."""
        if not self._lasting or self._precision.level == self._usual_level:
            return
        self._precision.reset(self._usual_level)
        sample, routes = self.X[:: -(-len(self.X) // PRECISION_SAMPLE)], self._routes(Screen)
        while not self._usual_level_is_known:
            self._search(routes, sample, best_of(len(sample), min(5, len(self.X)), len(self.X)))
            self._usual_level_is_known = self._precision.level in (self._usual_level, UNSCREENED)
            self._usual_level = self._precision.level

    def _search(self, routes: Callable[[], Any], queries: Array, lists: Shortlists) -> Shortlists:
        Q = self.metric.prepare_queries(queries, self.X)
        for route in routes():
            route.search(Q, lists)
            del route  # Frees this block before the next is packed.
        return lists

    def _routes(self, kind: Any) -> Callable[[], Any]:
        """What yields the routes over all points, for each block of queries."""
        if kind not in self._kept and (self._lasting or (kind is KDTree and self._roomy)):
            self._kept[kind] = list(self._blocks(kind, len(self.X)))
        if kind in self._kept:
            return lambda: self._kept[kind]
        length = self.metric.block_length(self.X)
        if kind is Screen and self.metric.reads_in_place(self.X):
            # Only the codes take memory then: three bytes a value, at both precisions.
            length = max(length, min(SCREEN_BLOCK_ROWS, 2 * BLOCK_BYTES // (3 * self.X.shape[1])))
        return lambda: self._blocks(kind, length)

    def _blocks(self, kind: Any, length: int) -> Iterator[Any]:
        shared = () if kind is KDTree else (self._precision,)
        for first in range(0, len(self.X), length):
            yield kind(self.metric.prepare(self.X, first, length), first, self.metric.code, *shared)

    def _options(self, n_queries: int, k: int) -> list[tuple[Any, float, float]]:
        """Each ordinary route that is worth a thought, with its seconds to build and to search."""
        n_points, width = self.X.shape
        direct = Direct.seconds(self.X, n_queries, k)
        options: list[tuple[Any, float, float]] = [(Direct, 0.0, direct)]
        if direct < QUICKEST_INDEX_SECONDS and not self._lasting:
            return options
        if (build := Screen.build_seconds(n_points, width)) < direct or self._lasting:
            search = Screen.seconds(n_points, self._precision, n_queries, k)
            options.append((Screen, build, search))
        if self.metric.code != COSINE and width <= KDTree.MAX_WIDTH:
            search = KDTree.seconds(n_points, width, n_queries, k)
            options.append((KDTree, KDTree.build_seconds(n_points), search))
        return options

    def _quickest(self, n_queries: int, k: int) -> Any:
        options = self._options(n_queries, k)
        if len(options) == 1:
            return Direct
        kind, _, search = min(options, key=self._cost)
        self._regret += search - min(option[2] for option in options)
        return kind

    def _cost(self, option: tuple[Any, float, float]) -> float:
        """A lasting index builds a route once doing without it has cost as much."""
        kind, build, search = option
        return search if kind in self._kept else search + max(0, build - self._regret)


def _are_equal(Q: Array, X: Array) -> bool:
    if Q.shape != X.shape or Q.dtype != X.dtype:
        return False
    step = 1 + SMALL_COPY_BYTES // X.shape[1]
    return all((Q[at : at + step] == X[at : at + step]).all() for at in range(0, len(X), step))
