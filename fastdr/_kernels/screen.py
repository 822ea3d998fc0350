"""Exact neighbours by screening with integer dot products and measuring only the survivors.

A centred row x is stored as x' = s * (whole-number codes), with a scale s of its own, so that an
outlier blunts only its own row. With e = |x - x'|, the triangle inequality says that a point within
r of the query has |q' - x'| <= R + e_x, where R = r + e_q. Square that, and bound e_x by c * s_x in
the cross term (c is the largest error of any point, in steps):

    s_x * (s_q * codes_q . codes_x + R * c) - (|x'|^2 - e_x^2) / 2  >=  (|q'|^2 - R^2) / 2

The dot product is exact. Every float32 rounding is covered by `slack`, which lowers the norms and
raises the errors by more than their relative rounding error, and a NaN always survives.
"""

from typing import NamedTuple

import numpy as np

from fastdr._kernels.distances import COSINE, PAIRS, measure
from fastdr._kernels.shortlists import Shortlists, first_bits, offer
from fastdr._machine import vectors as vec
from fastdr._machine.cpu import TILE_REGISTERS, TILE_ROWS, VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

PANEL = TILE_REGISTERS * VECTOR_BYTES // 4  # Points in a tile, which has TILE_ROWS queries.
# What is known of each row besides its codes. OFFSET undoes the shift that makes bytes unsigned.
SCALE, HALF_NORM, ERROR, OFFSET = range(4)
N_FACTS = 4

# Rows are brought near 1 beforehand. Within these limits no float32 term overflows or underflows.
_SMALLEST, _LARGEST = 2.0**-30, 2.0**40
# The CPU's own prefetching stalls while a row is being rounded.
_PREFETCH_BYTES = 2048
# Panels are reused by all queries while they are in the L2 cache.
_CHUNK_BYTES, _CHUNK_POINTS = 1 << 18, 4096
# Survivors wait until there are enough to fill several calls of `measure`.
_BATCH = 64
SURVIVOR_ROOM = TILE_ROWS * _CHUNK_POINTS + _BATCH * PANEL + PAIRS


class Codes(NamedTuple):
    """`words` has a row of codes per row, padded to whole words; `facts` is fact x row."""

    words: Array
    facts: Array


@inline
def slack(width: int) -> float:
    """Twice the relative error of a float32 sum over the width, and of all steps around it."""
    return (width / vec.lanes(np.float32, 1) + 16) * 2.0**-23


@kernel
def quantize(
    X: Array,
    centre: Array,
    unit: float,
    top_code: int,
    shift: int,
    codes: Codes,
    values: Array,
    start: int,
    stop: int,
) -> float:
    """Encode `(X[start:stop] - centre) * unit` plus `shift`. Returns the largest error in steps."""
    words, facts = codes
    width, padded, lanes = X.shape[1], words.shape[1], vec.lanes(np.float32, 1)
    margin, worst = slack(width), 0.0
    for row in range(start, stop):
        top = norms = errors = sums = vec.zeros(np.float32, lanes, 1)
        for column in range(0, width, lanes):
            x = vec.load_first(X, row * width + column, lanes, width - column)
            centred = vec.cast((x - vec.load(centre, column, lanes)) * unit, top)
            top = vec.maximum(top, vec.minimum(abs(centred), np.inf))  # NaN counts as infinite.
            vec.store(values, column, centred)
        largest = vec.largest(top)
        if not largest < _LARGEST:
            facts[SCALE, row] = facts[HALF_NORM, row] = np.nan
            continue
        ahead = (row + 1) * width + _PREFETCH_BYTES // X.itemsize
        scale = np.float32(max(largest, _SMALLEST) / top_code)
        for column in range(0, width, lanes):
            steps = vec.load(values, column, lanes) * (np.float32(1) / scale)
            code = vec.rint(steps)
            vec.prefetch(X, vec.strided(ahead + column, lanes // 2, 2))
            norms, sums = vec.fma(code, code, norms), sums + code
            errors = vec.fma(steps - code, steps - code, errors)
            stored = vec.cast(vec.cast(code, np.int32) + shift, words)
            vec.store_first(words, row * padded + column, stored, padded - column)
        norm = np.float64(vec.total(norms))
        error = np.sqrt(vec.total(errors)) * (1 + margin) + np.sqrt(norm) * 2.0**-21 + 1e-3
        worst = max(worst, error)
        half_norm = (norm * (1 - margin) - (error * error)) / 2
        facts[SCALE, row], facts[ERROR, row] = scale, error * scale
        facts[HALF_NORM, row] = half_norm * scale * scale
        facts[OFFSET, row] = vec.total(sums)
    return worst


@kernel
def interleave(words: Array, scratch: Array, start: int, stop: int) -> None:
    """Transpose each panel of rows in place, so that one load gets the same word of many points."""
    n_words, lanes = words.shape[1], vec.lanes(words, 1)
    for first in range(start, stop, PANEL):
        for row in range(0, PANEL, lanes):
            for word in range(0, n_words, lanes):
                rows = vec.strided((first + row) * n_words + word, n_words, lanes)
                tile = vec.transpose(vec.load_first(words, rows, lanes, n_words - word))
                vec.store(scratch, vec.strided(word * PANEL + row, PANEL, lanes), tile)
        for at in range(0, n_words * PANEL, PANEL):
            vec.store(words, first * n_words + at, vec.load(scratch, at, PANEL))


@kernel
def scan(
    X: Array,
    first: int,
    points: Codes,
    worst_error: float,
    Q: Array,
    queries: Codes,
    unit: float,
    shift: int,
    metric: int,
    lists: Shortlists,
    first_query: int,
    order: Array,
    work: Array,
    terms: Array,
    offsets: Array,
) -> int:
    """Offer each query its near points among the panels in `order`. Returns how many it measured.

    `first` numbers the first row of X, and `first_query` the list of the first row of Q.
    """
    words, facts = points
    padded, per_word, n_facts = words.shape[1], vec.per_word(words), facts.shape[1]
    code_lanes = vec.lanes(words, TILE_REGISTERS)
    longest = max(1, min(_CHUNK_BYTES // words.strides[0], _CHUNK_POINTS) // PANEL)
    done = waiting = measured = 0
    while done < len(order):
        # The k-th best improves fastest at first, so chunks start short and double.
        chunk = order[done : done + max(1, min(done, longest))]
        done += len(chunk)
        for tile in range(0, len(Q), TILE_ROWS):
            for row in range(TILE_ROWS):
                query = min(tile + row, len(Q) - 1)
                radius = lists.distances[first_query + query, lists.k - 1]
                radius = np.sqrt(2 * radius) if metric == COSINE else radius
                reach = (radius * unit + queries.facts[ERROR, query]) * (1 + slack(X.shape[1]))
                terms[0, row] = queries.facts[SCALE, query]
                terms[1, row] = reach * worst_error
                terms[2, row] = queries.facts[HALF_NORM, query] - reach * reach / 2
                offsets[row] = -shift * np.int64(queries.facts[OFFSET, query])
            for panel in chunk:
                sums = vec.broadcast(offsets, vec.strided(0, 1, TILE_ROWS), PANEL)
                for column in range(0, padded, per_word):
                    x = vec.load(words, (panel * padded + column) * PANEL, code_lanes)
                    rows = vec.strided(tile * padded + column, padded, TILE_ROWS)
                    q = vec.broadcast_word(queries.words, rows, PANEL)
                    sums = vec.dot_add(sums, x, q)
                point = panel * PANEL
                scales = vec.broadcast(terms, vec.strided(0, 1, TILE_ROWS), PANEL)
                reaches = vec.broadcast(terms, vec.strided(TILE_ROWS, 1, TILE_ROWS), PANEL)
                floors = vec.broadcast(terms, vec.strided(2 * TILE_ROWS, 1, TILE_ROWS), PANEL)
                scores = vec.fma(
                    vec.fma(vec.cast(sums, terms), scales, reaches),
                    vec.load(facts, SCALE * n_facts + point, PANEL),
                    -vec.load(facts, HALF_NORM * n_facts + point, PANEL),
                )
                real = first_bits(min(PANEL, len(X) - point))
                far = vec.bits(scores < floors)
                for row in range(TILE_ROWS):
                    near = ~far[row] & (real if tile + row < len(Q) else 0)
                    work[0, np.uint64(waiting)] = near
                    work[1, np.uint64(waiting)] = (tile + row) << 40 | point
                    waiting += near != 0
            if waiting >= _BATCH or (waiting and tile + TILE_ROWS >= len(Q)):
                measured += _settle(X, first, Q, metric, lists, first_query, work, waiting)
                waiting = 0
    return measured


@inline
def _settle(
    X: Array,
    first: int,
    Q: Array,
    metric: int,
    lists: Shortlists,
    first_query: int,
    work: Array,
    waiting: int,
) -> int:
    """Measure and offer the survivors: `work[0]` has their bits, `work[1]` query and panel."""
    masks, places = work[0], work[1]
    at, count = np.uint64(0), np.uint64(waiting)
    while at < count:
        # Take one bit and requeue the rest, which leaves no branch to mispredict.
        mask, place = masks[at], places[at]
        places[at] = place + vec.lowest_bit(mask)
        masks[count], places[count] = mask & (mask - 1), place
        count += np.uint64(mask & (mask - 1) != 0)
        at += np.uint64(1)
    total, width = np.int64(count), X.shape[1]
    vec.store(places, total, vec.splat(places[total - 1], PAIRS))
    for pair in range(0, total, PAIRS):
        both = vec.load(places, pair, PAIRS)
        points, queries = (both & (1 << 40) - 1) * width, (both >> 40) * width
        distances = measure(X, vec.offsets(points, 0), Q, vec.offsets(queries, 0), metric)
        vec.store(masks, pair, vec.reinterpret(distances, masks))
    found = masks.view(np.float64)
    for pair in range(np.uint64(total)):
        place = places[pair]
        offer(lists, first_query + (place >> 40), found[pair], first + (place & (1 << 40) - 1))
    return total
