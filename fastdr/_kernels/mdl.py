"""Fayyad and Irani's discretisation, and the information gain after it, as WEKA computes them.

`xlogx[c]` is c ln c. A group's "disorder" is its class entropy in nats times its weight:
xlogx of the weight, less xlogx of each class's weight.
"""

import math

import numpy as np

from fastdr._kernels.column_order import tally, unpack
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

_LN2, _LN3 = math.log(2), math.log(3)
# Each entry moves the running disorder by a few roundings of numbers no larger than xlogx[weight].
_DRIFT_PER_ENTRY = 16 * float(np.finfo(np.float64).eps)
# The rows of the scratch array `counts`: class weights in a segment, and below a candidate cut.
_SEGMENT, _BELOW, _BELOW_BEST = range(3)


@kernel
def fill_xlogx(xlogx: Array) -> None:
    """NumPy's own logarithm rounds differently from one CPU to the next."""
    xlogx[0] = 0.0
    for count in range(1, len(xlogx)):
        xlogx[count] = count * math.log(count)


@kernel
def score_columns(
    block: tuple[Array, Array, Array, int],
    rows: Array,
    categorical: Array,
    class_sizes: Array,
    xlogx: Array,
    scratch: tuple[Array, Array, Array, Array, Array],
    results: tuple[Array, Array, Array, Array],
) -> int:
    """Fill in each column's gain, its number of cuts and, if there is room, its separation.

    `rows` holds labels and weights, once for all columns or once for each. Cuts are stored one
    column after another, and their number is returned.
    """
    columns, keys, levels, row_mask = block
    entries, disorders, integers, counts, sums = scratch
    gains, separations, n_cuts, cuts = results
    n_unpacked = first = 0
    for j in range(len(columns)):
        column, own_rows = columns[j], rows[j if len(rows) > 1 else 0]
        if levels[j]:
            size = tally(column, own_rows, levels[j], len(class_sizes), integers, entries)
        else:
            size = unpack(column, own_rows, keys[n_unpacked], row_mask, entries)
            n_unpacked += 1
        if categorical[j]:
            last = _cut_everywhere(entries, size, cuts, first)
        else:
            last = _cut(entries, size, xlogx, disorders, integers, counts, cuts, first)
        gains[j], n_cuts[j] = 0.0, last - first
        if last > first:
            gains[j] = _gain(entries, size, cuts, first, last, class_sizes, xlogx, counts)
        if len(separations):
            separations[j] = 0.0 if categorical[j] else _separation(entries, size, sums, len(xlogx))
        if not categorical[j]:
            first = last
    return first


@inline
def _cut_everywhere(entries: Array, size: int, cuts: Array, at: int) -> int:
    for i in range(1, size):
        cuts[at] = entries[i - 1].value
        at += entries[i - 1].value < entries[i].value
    return at


@inline
def _cut(
    entries: Array,
    size: int,
    xlogx: Array,
    disorders: Array,
    stops: Array,
    counts: Array,
    cuts: Array,
    at: int,
) -> int:
    """Split segments, lowest first, until none may be. Stores cuts from `at`; returns their end."""
    start, depth, stops[0] = 0, 0, size
    while depth >= 0:
        stop = np.int64(stops[depth])
        split = _split(entries, start, stop, xlogx, disorders, counts)
        if split:
            depth += 1
            stops[depth] = split
            continue
        if depth:
            low, high = entries[stop - 1].value, entries[stop].value
            cuts[at] = (low + high) / 2 if abs(low + high) < np.inf else low / 2 + high / 2
            at += 1
        start, depth = stop, depth - 1
    return at


@inline
def _split(
    entries: Array, start: int, stop: int, xlogx: Array, disorders: Array, counts: Array
) -> int:
    """The first entry above the segment's best cut, or 0 if that cut does not pay for itself."""
    start = max(start, 0)  # Spares every index below its test for a negative value.
    weight = _count_classes(entries, start, stop, counts)
    n_present, terms = 0, 0.0
    for label in range(counts.shape[1]):
        n_present += counts[_SEGMENT, label] > 0
        terms += xlogx[counts[_SEGMENT, label]]
    if n_present < 2:
        return 0
    disorder = xlogx[weight] - terms
    least, n_gaps = _scan(entries, start, stop, weight, terms, xlogx, disorders, counts)
    if n_gaps == 0:
        return 0

    # One side has at least the mean entropy, and so at least exp(entropy) classes.
    slack = _DRIFT_PER_ENTRY * (stop - start + counts.shape[1]) * xlogx[weight]
    cost = xlogx[n_gaps] / n_gaps + n_present * (_LN3 - disorder / weight)
    entropy = max(least - slack, 0.0) / weight
    if disorder - least + slack < cost + math.log(7 / 9) + entropy * math.exp(entropy):
        return 0

    split = _best_candidate(entries, start, stop, weight, least + slack, xlogx, disorders, counts)
    cost += math.log1p(-2 * math.exp(-_LN3 * n_present))  # Makes ln 3^k into ln(3^k - 2).
    for above in range(2):
        side_weight, n_present, terms = 0, 0, 0.0
        for label in range(counts.shape[1]):
            below = counts[_BELOW_BEST, label]
            count = counts[_SEGMENT, label] - below if above else below
            side_weight += np.int64(count)
            n_present += count > 0
            terms += xlogx[count]
        disorder -= xlogx[side_weight] - terms
        cost += n_present * (xlogx[side_weight] - terms) / side_weight
    return split if disorder > cost else 0


@inline
def _count_classes(entries: Array, start: int, stop: int, counts: Array) -> int:
    for label in range(counts.shape[1]):
        counts[_SEGMENT, label] = counts[_BELOW, label] = 0
    weight = 0
    for i in range(start, stop):
        counts[_SEGMENT, entries[i].label] += entries[i].weight
        weight += entries[i].weight
    return weight


@inline
def _scan(
    entries: Array,
    start: int,
    stop: int,
    weight: int,
    terms: float,
    xlogx: Array,
    disorders: Array,
    counts: Array,
) -> tuple[float, int]:
    """Store the disorder left by a cut before each entry. Returns the least, and the gap count."""
    least, n_gaps, lower = np.inf, 0, 0
    for i in range(start + 1, stop):
        entry = entries[i - 1]
        below = counts[_BELOW, entry.label]
        above = counts[_SEGMENT, entry.label] - below
        counts[_BELOW, entry.label] = below + entry.weight
        terms += (xlogx[below + entry.weight] - xlogx[below]) + (
            xlogx[above - entry.weight] - xlogx[above]
        )
        lower += entry.weight
        is_gap = entry.value < entries[i].value
        disorders[i] = xlogx[np.uint64(lower)] + xlogx[np.uint64(weight - lower)] - terms
        candidate = disorders[i] if is_gap else np.inf
        least = candidate if candidate < least else least
        n_gaps += is_gap
    return least, n_gaps


@inline
def _best_candidate(
    entries: Array,
    start: int,
    stop: int,
    weight: int,
    bar: float,
    xlogx: Array,
    disorders: Array,
    counts: Array,
) -> int:
    """Judge the cuts that are under `bar` by WEKA's very sums, so that ties fall as they do there."""
    for label in range(counts.shape[1]):
        counts[_BELOW, label] = 0
    least, split, lower = np.inf, 0, 0
    for i in range(start + 1, stop):
        counts[_BELOW, entries[i - 1].label] += entries[i - 1].weight
        lower += entries[i - 1].weight
        if disorders[i] <= bar and entries[i - 1].value < entries[i].value:
            terms = 0.0
            for label in range(counts.shape[1]):
                terms += xlogx[counts[_BELOW, label]]
            terms -= xlogx[lower]
            for label in range(counts.shape[1]):
                terms += xlogx[counts[_SEGMENT, label] - counts[_BELOW, label]]
            entropy = (xlogx[weight - lower] - terms) / (weight * _LN2)
            if entropy < least:
                least, split = entropy, i
                for label in range(counts.shape[1]):
                    counts[_BELOW_BEST, label] = counts[_BELOW, label]
    return split


@inline
def _gain(
    entries: Array,
    size: int,
    cuts: Array,
    first: int,
    last: int,
    class_sizes: Array,
    xlogx: Array,
    counts: Array,
) -> float:
    """In bits. Rows with no value are shared among the bins in proportion to the bins' weights."""
    observed, total, disorder = _count_classes(entries, 0, size, counts), 0, 0.0
    for label in range(len(class_sizes)):
        total += class_sizes[label]
        disorder -= xlogx[class_sizes[label]]
    disorder += xlogx[total]
    i = 0
    for at in range(first, last + 1):
        # By value, not by position: between adjacent doubles a cut may round up to the higher.
        top, weight, terms = cuts[at] if at < last else np.inf, 0, 0.0
        while i < size and entries[i].value <= top:
            counts[_BELOW, entries[i].label] += entries[i].weight
            weight += entries[i].weight
            i += 1
        if weight == observed:
            return 0.0
        for label in range(len(class_sizes)):
            count, missing = counts[_BELOW, label], class_sizes[label] - counts[_SEGMENT, label]
            share = count + missing * (weight / observed)
            terms += share * math.log(share) if missing and weight else xlogx[count]
            counts[_BELOW, label] = 0
        if weight:
            share = weight * (total / observed)
            disorder -= share * math.log(share) - terms
    return max(disorder, 0.0) / (total * _LN2)


@inline
def _separation(entries: Array, size: int, sums: Array, scale: int) -> float:
    """sqrt(F / (F + scale)), which orders as the F statistic does and has an even rounding error."""
    if size == 0 or entries[0].value == entries[size - 1].value:
        return 0.0
    centre = entries[size // 2].value
    unit = 1 / max(abs(entries[0].value), abs(entries[size - 1].value), 1e-300)
    for label in range(sums.shape[1]):
        sums[0, label] = sums[1, label] = 0.0
    squares = total = weight = 0.0
    for i in range(size):
        deviation = (entries[i].value / 2 - centre / 2) * unit
        weighted = deviation * entries[i].weight
        sums[0, entries[i].label] += entries[i].weight
        sums[1, entries[i].label] += weighted
        squares += deviation * weighted
    for label in range(sums.shape[1]):
        weight += sums[0, label]
        total += sums[1, label]
    between, n_present = 0.0, 0
    for label in range(sums.shape[1]):
        if sums[0, label]:
            offset = sums[1, label] / sums[0, label] - total / weight
            between += sums[0, label] * offset * offset
            n_present += 1
    if n_present < 2 or between == 0:
        return 0.0
    within = max(squares - total * total / weight - between, 0.0) / max(weight - n_present, 1.0)
    return math.sqrt(between / (between + within * (n_present - 1) * scale))
