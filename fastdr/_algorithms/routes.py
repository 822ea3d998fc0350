"""Three ways to offer queries their near points. All give the same neighbours, bit for bit.

A route covers one block of prepared points, whose first row has the number `first`.
"""

import math
import threading

import numpy as np

from fastdr._algorithms.distances import direct_seconds, fill_distances
from fastdr._algorithms.shortlists import best_of
from fastdr._kernels import screen
from fastdr._kernels.distances import LANES, PAIRS, SIDE
from fastdr._kernels.screen import PANEL, Codes
from fastdr._kernels.shortlists import SORTED, Shortlists, merge, offer_block
from fastdr._kernels.tree import Tree, build_level, search_tree
from fastdr._machine.cpu import HAS_VNNI, TILE_ROWS, VECTOR_BYTES
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import accumulate, spread, thread_count


UNSCREENED = 3  # The step after codes of one and two bytes.


def expected_offers(n_points: int, k: int) -> float:
    """How many points a search in random order offers a query, even with a perfect screen."""
    return min(n_points, PANEL + 1.5 * k * math.log2(1 + n_points / max(k, PANEL)))


class Direct:
    """Measure every pair, a cache-sized block at a time."""

    _BLOCK_PAIRS = 1 << 16
    _BLOCK_QUERIES = 32

    def __init__(self, points: Array, first: int, metric: int) -> None:
        self.points, self.first, self.metric = points, first, metric

    @staticmethod
    def seconds(n_points: int, width: int, n_queries: int, k: int) -> float:
        return n_points * direct_seconds(width, n_queries) + n_queries * k * 2e-8

    def search(self, Q: Array, lists: Shortlists) -> None:
        # With few queries, it is the points that are shared among the threads.
        many = len(Q) >= 2 * self._BLOCK_QUERIES
        seconds = self.seconds(*self.points.shape, len(Q), lists.k) if many else 0
        spread(lambda *span: self.search_span(Q, lists, *span), len(Q), seconds, SIDE)

    def search_span(self, Q: Array, lists: Shortlists, start: int, stop: int) -> None:
        points = self.points
        columns = min(len(points), self._BLOCK_PAIRS // min(stop - start, self._BLOCK_QUERIES))
        rows = min(stop - start, self._BLOCK_PAIRS // columns)
        block = np.empty((rows, columns + -columns % 64))
        for at in range(0, len(points), columns):
            run = points[at : at + columns]
            for query in range(start, stop, rows):
                queries = Q[query : min(stop, query + rows)]
                fill_distances(run, queries, block, 0, self.metric)
                offer_block(block, len(queries), len(run), self.first + at, lists, query)


class KDTree:
    """Prune by space, which pays in few dimensions."""

    MAX_WIDTH = LANES
    _LEAF_POINTS = 4 * PAIRS

    def __init__(self, points: Array, first: int, metric: int) -> None:
        depth = max(0, math.ceil(math.log2(len(points) / self._LEAF_POINTS)))
        boxes = aligned_empty((2 << depth, 2, LANES), float)
        self.tree = Tree(np.arange(len(points)), boxes, np.empty(2 << depth, np.int64), depth)
        keys = np.empty(len(points))
        # The top levels are built one by one; below them, each thread builds whole subtrees.
        top = min(depth, math.ceil(math.log2(max(thread_count(), len(points) / 2**17))))
        for level in range(top + 1):
            levels = depth - top + 1 if level == top else 1

            def build(start: int, stop: int, level: int = level, levels: int = levels) -> None:
                for down in range(levels):
                    build_level(points, self.tree, keys, level + down, start << down, stop << down)

            spread(build, 1 << level, len(points) * levels * 5e-9)
        self.points, self.metric = frozen(points.take(self.tree.order, axis=0)), metric
        self.tree.order[:] += first
        self.tree.first_rows[:] += first

    @staticmethod
    def build_seconds(n_points: int) -> float:
        return 3e-5 + n_points * math.log2(2 + n_points / 16) * 6e-9

    @staticmethod
    def seconds(n_points: int, width: int, n_queries: int, k: int) -> float:
        visited = min(n_points, (k ** (1 / width) + 2.2) ** width * 2 + 40)
        return n_queries * (3e-7 + visited * 4e-9 + k * 3e-8)

    def search(self, Q: Array, lists: Shortlists) -> None:
        def search_span(start: int, stop: int) -> None:
            height = self.tree.depth + 2 + PAIRS
            stack = np.empty(height, np.int64), np.empty(height)
            search_tree(self.points, self.tree, Q, self.metric, lists, *stack, start, stop)

        spread(search_span, len(Q), self.seconds(*self.points.shape, len(Q), lists.k))


class Precision:
    """The screen's integer type. It widens once needless survivors cost more than widening.

    Results never depend on it, so threads and blocks share one without a lock.
    """

    # Past this width, the sum of a row's bytes is no longer exact in float32.
    _WIDEST_FOR_BYTES = 1 << 17

    def __init__(self, width: int) -> None:
        # Without VNNI, bytes multiply no faster than shorts.
        self.code_bytes = 1 if HAS_VNNI and width < self._WIDEST_FOR_BYTES else 2
        self.width, self.loss = width, 0.0

    @property
    def screens(self) -> bool:
        return self.code_bytes < UNSCREENED

    def pair_seconds(self, code_bytes: int) -> float:
        if code_bytes == UNSCREENED:
            return direct_seconds(self.width, 1) / 3
        return (self.width * code_bytes / 4 + 2) * 5e-10 / VECTOR_BYTES

    def survivor_seconds(self) -> float:
        return 6e-9 + self.width * 8e-11

    def record(self, code_bytes: int, n_points: int, n_queries: int, needless: float) -> None:
        if code_bytes == self.code_bytes:
            widening = self.pair_seconds(code_bytes + 1) - self.pair_seconds(code_bytes)
            loss = needless * self.survivor_seconds() - n_points * n_queries * widening
            self.loss = max(0.0, self.loss + loss)
            # A few odd queries, which let every point through, say nothing about the rest.
            if self.loss > 3 * n_points * self.survivor_seconds():
                self.code_bytes, self.loss = code_bytes + 1, 0.0


class Screen:
    """Rule out most points with integer dot products."""

    _SAMPLE_ROWS = 31
    # Precision is reviewed after each batch of queries, so batches start small and grow.
    _FIRST_BATCH, _BATCH_BYTES = 2 * TILE_ROWS, 1 << 20

    def __init__(self, points: Array, first: int, metric: int, precision: Precision) -> None:
        self.direct, self.precision = Direct(points, first, metric), precision
        self.points, self.first, self.metric = points, first, metric
        # The centre and unit only sharpen the screen, so a sample will do.
        sample = points[:: -(-len(points) // self._SAMPLE_ROWS)]
        middle, width = len(sample) // 2, points.shape[1]
        self.centre = np.zeros(width + VECTOR_BYTES, points.dtype)
        median = np.sort(sample, axis=0)[middle]
        np.copyto(self.centre[:width], median, where=median == median)
        with np.errstate(over="ignore"):
            typical = np.sort(abs(sample - self.centre[:width]).max(axis=1))[middle]
        reach = np.finfo(points.dtype).maxexp - 2
        self.unit = 2.0 ** -min(max(math.frexp(typical)[1], -reach), reach)
        # A golden-ratio stride visits sorted rows in an order as good as random.
        n_panels = -(-len(points) // PANEL)
        stride = int(n_panels * 0.618)
        while math.gcd(stride, n_panels) != 1:
            stride += 1
        self.order = np.arange(n_panels) * stride % n_panels
        self._packing = threading.Lock()
        self._packed: tuple[Codes, float] | None = None

    @staticmethod
    def build_seconds(n_points: int, width: int) -> float:
        return 5e-5 + width * 1e-7 + n_points * (1.5e-8 + width * 2.5e-10)

    @staticmethod
    def seconds(n_points: int, precision: Precision, n_queries: int, k: int) -> float:
        screening = n_points * precision.pair_seconds(precision.code_bytes)
        measuring = expected_offers(n_points, k) * precision.survivor_seconds()
        return (n_queries + -n_queries % TILE_ROWS) * screening + n_queries * measuring + 1e-5

    def search(self, Q: Array, lists: Shortlists) -> None:
        if not self.precision.screens:
            return self.direct.search(Q, lists)
        self._codes(self.precision.code_bytes)
        seconds = self.seconds(len(self.points), self.precision, len(Q), lists.k)
        if (
            lists.mode == SORTED
            and len(Q) < 4 * TILE_ROWS * thread_count(seconds / 2) > 4 * TILE_ROWS
        ):
            self._search_by_points(Q, lists, seconds)
        else:
            spread(lambda *span: self._search_span(Q, lists, *span), len(Q), seconds, TILE_ROWS)

    def _search_by_points(self, Q: Array, lists: Shortlists, seconds: float) -> None:
        code_bytes = min(self.precision.code_bytes, 2)

        def scan(own: Shortlists, start: int, stop: int) -> None:
            self._scan(Q, own, 0, self.order[start:stop], code_bytes)

        end = self.first + len(self.points)
        for own in accumulate(
            scan, lambda: best_of(len(Q), lists.k, end), len(self.order), seconds
        ):
            merge(lists, own)

    def _search_span(self, Q: Array, lists: Shortlists, start: int, stop: int) -> None:
        batch = self._FIRST_BATCH
        while start < stop:
            code_bytes = self.precision.code_bytes
            if code_bytes == UNSCREENED:
                return self.direct.search_span(Q, lists, start, stop)
            self._scan(Q[start : min(stop, start + batch)], lists, start, self.order, code_bytes)
            start += batch
            batch *= 4 if batch * Q.strides[0] < self._BATCH_BYTES // 4 else 1

    def _scan(self, Q: Array, lists: Shortlists, query: int, order: Array, code_bytes: int) -> None:
        points, worst_error = self._codes(code_bytes)
        code_bytes = points.words.itemsize
        queries, _ = self._encode(Q, code_bytes, TILE_ROWS, 0)
        scratch = (
            np.empty((2, screen.SURVIVOR_ROOM), np.int64),
            np.empty((3, TILE_ROWS), np.float32),
            np.empty(TILE_ROWS, np.int32),
        )
        screened = (self.points, self.first, points, worst_error, Q, queries, self.unit)
        measured = screen.scan(
            *screened, _shift(code_bytes), self.metric, lists, query, order, *scratch
        )
        n_points = len(order) * PANEL
        needed = (
            len(Q) * expected_offers(n_points, lists.k)
            if len(lists.counts) == 0 or lists.k > 1
            else measured
        )
        self.precision.record(code_bytes, n_points, len(Q), measured - needed)

    def _codes(self, code_bytes: int) -> tuple[Codes, float]:
        with self._packing:
            if self._packed is None or self._packed[0].words.itemsize < code_bytes:
                self._packed = self._encode(self.points, code_bytes, PANEL, _shift(code_bytes))
            return self._packed

    def _encode(self, X: Array, code_bytes: int, group: int, shift: int) -> tuple[Codes, float]:
        width, per_word, n_groups = X.shape[1], 4 // code_bytes, -(-len(X) // group)
        dtype = np.int8 if code_bytes == 1 else np.int16
        codes = Codes(
            aligned_empty((n_groups, -(-width // per_word), group, per_word), dtype),
            np.zeros((screen.N_FACTS, n_groups * group), np.float32),
        )
        # No dot product may overflow 32 bits.
        top_code = max(1, min(2 ** (8 * code_bytes - 1) - 1, math.isqrt((2**31 - 1) // width)))
        centre = self.centre.astype(X.dtype, copy=False)

        def encode(start: int, stop: int) -> float:
            scratch = np.empty(len(centre), np.float32), np.empty(len(centre), dtype)
            settings = (centre, self.unit, top_code, shift)
            return screen.quantize(X, *settings, codes, *scratch, start, stop)

        return codes, max(spread(encode, len(X), len(X) * (1.5e-8 + width * 2.5e-10), group))


def _shift(code_bytes: int) -> int:
    """VNNI multiplies unsigned bytes by signed ones."""
    return 128 if code_bytes == 1 else 0
