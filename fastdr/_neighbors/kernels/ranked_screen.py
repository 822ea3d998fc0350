"""The screen for long rows or many neighbours: score a span of points, and measure the best first.

`screen` meets the points in turn, and measures many that later ones push out. Here each query's
k-th best is nearly final before the screen is applied, at the price of storing the scores.
"""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import TILE_ROWS
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import MEASURED_PAIRS, SCREEN_CHUNK_BYTES, SCREEN_PANEL
from fastdr._neighbors.kernels.candidates import kth_at_most, listed, offer_measured, within
from fastdr._neighbors.kernels.codes import HALF_NORM, SCALE
from fastdr._neighbors.kernels.screen import Screened, query_terms, tile_sums
from fastdr._neighbors.kernels.shortlists import POOLED, Shortlists, first_bits, prune


@kernel
def scan_ranked(
    job: Screened,
    manhattan: bool | None,
    lists: Shortlists,
    first_query: int,
    block: Array,
    places: Array,
) -> int:
    """Offer each query its near points, as `scan` does. Returns how many it measured.

    The float32 `block` has whole tiles of rows and a spare one, each of whole panels. `places` is
    int64 scratch, longer than such a row.
    """
    X, Q, k, measured = job.X, job.Q, lists.k, 0
    band, span = len(block) - 1, block.shape[1]
    for left in range(0, len(X), span):
        count = min(span, len(X) - left)
        for top in range(0, len(Q), band):
            _fill_scores(job, manhattan, left, count, top, block)
            for row in range(top, min(top + band, len(Q))):
                query, base = first_query + row, (row - top) * span
                scores, radius = block[row - top, :count], lists.distances[query, k - 1]
                found = _survivors(job, row, radius, scores, left, np.nan, places)
                if found >= min(count, 4 * k + 2 * MEASURED_PAIRS):
                    cut = kth_at_most(block, base, count, k, band * span)
                    found = within(block, base, count, cut, places)
                    measured += _measure_survivors(
                        job, row, left, lists, query, places[:found], block[band]
                    )
                    radius = lists.distances[query, k - 1]
                    found = _survivors(job, row, radius, scores, left, cut, places)
                measured += _measure_survivors(
                    job, row, left, lists, query, places[:found], block[band]
                )
    return measured


@kernel
def _measure_survivors(
    job: Screened, row: int, left: int, lists: Shortlists, query: int, places: Array, spare: Array
) -> int:
    X, first, distances = job.X[left:], job.first + left, spare.view(np.float64)
    offer_measured(X, first, job.Q, row, job.metric, lists, query, places, distances)
    if lists.mode == POOLED and len(places):
        prune(lists, query, query + 1)
    return len(places)


@inline
def _fill_scores(
    job: Screened, manhattan: bool | None, left: int, count: int, top: int, block: Array
) -> None:
    """About half the squared distance, less what is the same for all of a query's points."""
    (words, corrections), queries, span = job.points, job.queries, block.shape[1]
    chunk = max(1, SCREEN_CHUNK_BYTES // words.strides[0] // SCREEN_PANEL) * SCREEN_PANEL
    for start in range(0, count, chunk):
        for tile in range(top, min(top + len(block) - 1, len(job.Q)), TILE_ROWS):
            rows = vec.strided(SCALE * queries.corrections.shape[1] + tile, 1, TILE_ROWS)
            for at in range(start, min(start + chunk, count), SCREEN_PANEL):
                sums = vec.cast(tile_sums(job, left + at, tile, manhattan), block)
                scores = vec.fma(
                    sums * vec.broadcast(queries.corrections, rows, SCREEN_PANEL),
                    -vec.load(corrections, SCALE * corrections.shape[1] + left + at, SCREEN_PANEL),
                    vec.load(
                        corrections, HALF_NORM * corrections.shape[1] + left + at, SCREEN_PANEL
                    ),
                )
                vec.store(block, vec.strided((tile - top) * span + at, span, TILE_ROWS), scores)


@inline
def _survivors(
    job: Screened, row: int, radius: float, scores: Array, left: int, cut: float, places: Array
) -> int:
    """List the points that may lie within `radius`, except those that `within(cut)` has listed.

    A `cut` of NaN excepts none. If all would pass, they are then only counted.
    """
    corrections, count, found = job.points.corrections, len(scores), 0
    if radius == np.inf and cut != cut:
        return count
    allowance, floor = query_terms(job, row, radius)
    for at in range(0, count, SCREEN_PANEL):
        run = vec.load_first(scores, at, SCREEN_PANEL, count - at)
        scales = vec.load(corrections, SCALE * corrections.shape[1] + left + at, SCREEN_PANEL)
        near = ~vec.bits(vec.fma(scales, allowance, -run) < floor) & first_bits(
            min(SCREEN_PANEL, count - at)
        )
        found = listed(near if cut != cut else near & vec.bits(run > cut), at, places, found)
    return found
