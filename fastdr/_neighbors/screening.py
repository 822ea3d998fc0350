"""The route that rules out most points with integer dot products, and measures the rest."""

import math
import threading

import numpy as np

from fastdr._machine.cpu import HAS_BYTE_PAIRS, TILE_ROWS, VECTOR_BYTES
from fastdr._machine.memory import Array, aligned_empty
from fastdr._machine.threads import spread, thread_count
from fastdr._machine.tuning import (
    FIRST_SCREEN_BATCH,
    RANKED_BAND,
    RUN_COLUMNS,
    SCORE_GROUP,
    SCREEN_BATCH_BYTES,
    SCREEN_CALL_SECONDS,
    SCREEN_CHUNK_BYTES,
    SCREEN_LONG_ROW,
    SCREEN_PANEL,
    SCREEN_SETUP_SECONDS,
)
from fastdr._neighbors.direct import Direct
from fastdr._neighbors.kernels.codes import (
    N_CORRECTIONS,
    POINT_SHIFT,
    TOP_BYTE,
    Codes,
    interleave,
    quantize,
    quantize_clipped,
)
from fastdr._neighbors.kernels.distances import MANHATTAN
from fastdr._neighbors.kernels.ranked_screen import scan_ranked
from fastdr._neighbors.kernels.screen import SURVIVOR_ROOM, Screened, scan
from fastdr._neighbors.kernels.shortlists import UNLIMITED, Shortlists
from fastdr._neighbors.screen_costs import (
    BYTES,
    SHORTS,
    UNSCREENED,
    Precision,
    encoding_seconds,
    expected_offers,
    n_spans,
    ranked_offers,
    row_seconds,
)
from fastdr._neighbors.shortlists import share_points, splits_points


class Screen:
    _SAMPLE_ROWS = 31

    def __init__(self, points: Array, first: int, metric: int, precision: Precision) -> None:
        self.points, self.first, self.metric = points, first, metric
        self.direct, self.precision = Direct(points, first, metric, precision), precision
        self.centre, self.unit = _centre_and_unit(points[:: -(-len(points) // self._SAMPLE_ROWS)])
        self.order = _scattered(-(-len(points) // SCREEN_PANEL))
        self._packing = threading.Lock()
        self._packed: dict[int, tuple[Codes, float]] = {}

    @staticmethod
    def build_seconds(n_points: int, width: int) -> float:
        seconds = row_seconds(SCREEN_SETUP_SECONDS, width) + encoding_seconds(n_points, width)
        return seconds * (2 if width > SCREEN_LONG_ROW else 1)  # Bytes, and then shorts.

    @staticmethod
    def seconds(n_points: int, precision: Precision, n_queries: int, k: int) -> float:
        # Long rows lie at such similar distances that bytes often cannot tell them apart.
        level = max(precision.level, SHORTS if precision.width > SCREEN_LONG_ROW else BYTES)
        screening = n_points * precision.pair_seconds(level)
        screening += encoding_seconds(1, precision.width) * n_spans(n_points, precision.width)
        measuring = expected_offers(n_points, k) * precision.survivor_seconds
        measuring -= max(0, precision.ranking_saves(n_points, k))
        return (
            (n_queries + -n_queries % TILE_ROWS) * screening
            + n_queries * measuring
            + SCREEN_CALL_SECONDS
        )

    def search(self, Q: Array, lists: Shortlists) -> None:
        level = self.precision.level
        if level == UNSCREENED:
            self.direct.search(Q, lists)
            return
        self._panels(level)  # Packed here, all threads help.
        seconds = self.seconds(len(self.points), self.precision, len(Q), lists.k)
        if len(Q) < 4 * TILE_ROWS * thread_count(seconds) and splits_points(lists, seconds):

            def some_panels(own: Shortlists, start: int, stop: int) -> None:
                self._scan(Q, own, 0, self.order[start:stop], level)

            share_points(some_panels, len(self.order), seconds, lists)
        else:
            spread(lambda *span: self._search_span(Q, lists, *span), len(Q), seconds, TILE_ROWS)

    def _search_span(self, Q: Array, lists: Shortlists, start: int, stop: int) -> None:
        batch = FIRST_SCREEN_BATCH
        while start < stop and (level := self.precision.level) != UNSCREENED:
            self._scan(Q[start : min(stop, start + batch)], lists, start, self.order, level)
            start += batch
            batch *= 4 if batch * Q.strides[0] < SCREEN_BATCH_BYTES else 1
        if start < stop:
            self.direct.search_span(Q, lists, start, stop)

    def _scan(self, Q: Array, lists: Shortlists, query: int, order: Array, level: int) -> None:
        panels, worst_error = self._panels(level)
        queries, _ = self._encode(Q, level, as_panels=False)
        points = self.points, panels, self.first, worst_error
        job = Screened(*points, Q, queries, self.unit, self.metric)
        arguments = job, self.metric == MANHATTAN or None, lists, query
        n_points, width, k = len(order) * SCREEN_PANEL, Q.shape[1], lists.k
        whole = order is self.order and lists.mode != UNLIMITED
        if whole and self.precision.ranking_saves(n_points, k, self.first) > 0:
            step = max(SCREEN_PANEL, SCORE_GROUP)
            span = -(-n_points // (step * n_spans(n_points, width))) * step
            band = TILE_ROWS if span * width * level <= 2 * SCREEN_CHUNK_BYTES else RANKED_BAND
            scratch = aligned_empty((band + 1, span), np.float32), np.empty(span + 1, np.int64)
            measured = scan_ranked(*arguments, *scratch)
            needed = len(Q) * ranked_offers(n_points, width, k)
        else:
            scratch = np.empty((2, SURVIVOR_ROOM), np.int64), np.empty((3, TILE_ROWS), np.float32)
            measured = scan(*arguments, order, *scratch)
            needed = len(Q) * expected_offers(n_points, k)
        if lists.mode == UNLIMITED:
            needed = float(lists.counts[query : query + len(Q)].sum())
        # A few odd queries, which let every point through, say nothing about the rest.
        self.precision.record(level, n_points * len(Q), measured - needed, 3 * n_points)

    def _panels(self, level: int) -> tuple[Codes, float]:
        with self._packing:
            if level not in self._packed:
                self._packed[level] = self._encode(self.points, level, as_panels=True)
            return self._packed[level]

    def _encode(self, X: Array, level: int, as_panels: bool) -> tuple[Codes, float]:
        """The codes of X, and their largest error in steps."""
        group, shift = (
            (SCREEN_PANEL, POINT_SHIFT * (level == BYTES)) if as_panels else (TILE_ROWS, 0)
        )
        n_rows, width = len(X) + -len(X) % group, X.shape[1]
        words = empty_words(n_rows, width, level, as_panels)
        codes = Codes(words, np.zeros((N_CORRECTIONS, n_rows), np.float32))
        top_code = TOP_BYTE if level == BYTES else 2**15 - 1
        if level == BYTES or self.metric == MANHATTAN:  # Others are limited by their length.
            top_code = max(1, min(top_code, math.isqrt((2**31 - 1) // width)))
        settings = (self.centre.astype(X.dtype, copy=False), self.unit, top_code)

        def encode(start: int, stop: int) -> float:
            worst_error = 0.0
            if self.metric == MANHATTAN:
                quantize_clipped(X, *settings, codes, start, stop)
            else:
                scratch = np.empty(len(self.centre), np.float32)
                worst_error = quantize(X, *settings, shift, codes, scratch, start, stop)
            if as_panels:
                lay_out_panels(words, start, stop)
            return worst_error

        return codes, max(spread(encode, len(X), encoding_seconds(*X.shape), group))


def empty_words(n_rows: int, width: int, level: int, as_panels: bool) -> Array:
    """Room for the codes of points, or for those of queries with starts of 0."""
    per_word = 4 // level
    padded = width + -width % per_word
    n_runs = -(-width // RUN_COLUMNS) if HAS_BYTE_PAIRS and level == BYTES else 1
    words = aligned_empty((n_rows, padded + (0 if as_panels else n_runs * per_word)), f"i{level}")
    words[:, padded:] = 0
    return words


def lay_out_panels(words: Array, start: int, stop: int) -> None:
    """Transpose these rows of codes in place, a panel at a time."""
    whole = words.view(np.int32)
    scratch = aligned_empty((whole.shape[1] + VECTOR_BYTES // 4, SCREEN_PANEL), np.int32)
    interleave(whole, scratch, start, stop)


def _centre_and_unit(sample: Array) -> tuple[Array, float]:
    """Medians, padded for vector loads, and a power of two that brings a typical row near 1.

    They only affect how many points survive, so a sample will do.
    """
    middle, width = len(sample) // 2, sample.shape[1]
    centre, median = np.zeros(width + VECTOR_BYTES, sample.dtype), np.sort(sample, axis=0)[middle]
    np.copyto(centre[:width], median, where=~np.isnan(median))
    with np.errstate(over="ignore"):
        typical = np.sort(abs(sample - centre[:width]).max(axis=1))[middle]
    limit = np.finfo(sample.dtype).maxexp - 2
    return centre, 2.0 ** -min(max(math.frexp(typical)[1], -limit), limit)


def _scattered(count: int) -> Array:
    """A golden-ratio stride, which visits sorted rows in an order as good as random."""
    stride = int(count * 0.618)
    while math.gcd(stride, count) != 1:
        stride += 1
    return np.arange(count) * stride % count
