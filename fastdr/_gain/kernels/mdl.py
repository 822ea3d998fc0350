"""Fayyad and Irani's discretisation, and the information gain after it, as WEKA computes them.

`xlogx[c]` is c ln c. The "disorder" of a group of entries is its class entropy in nats times its
weight: xlogx of the weight, less xlogx of each class's weight.
"""

import math

import numpy as np

from fastdr._gain.kernels.column_order import ZERO, tally, unpack
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

_LN2, _LN3 = math.log(2), math.log(3)
# ln(3^k - 2) - ln(3^k) for k classes, while it is above rounding. 3^k itself would overflow.
_LESS_TWO = np.array([math.log1p(-2 / 3**k) if k else 0.0 for k in range(40)])
# Each entry moves a running disorder by a few roundings of numbers no larger than xlogx[weight].
_DRIFT_PER_ENTRY = 16 * float(np.finfo(np.float64).eps)

# A disorder per entry, a stack of segment ends, and three sets of class weights.
Work = tuple[Array, Array, Array, Array, Array]


@kernel
def fill_xlogx(xlogx: Array) -> None:
    """NumPy's own logarithm rounds differently from one CPU to the next."""
    xlogx[0] = 0.0
    for count in range(1, len(xlogx)):
        xlogx[count] = count * math.log(count)


@kernel
def score_columns(
    block: tuple[Array, Array, Array, int, Array],
    categorical: Array,
    class_sizes: Array,
    xlogx: Array,
    scratch: tuple[Array, Array, Array, Array, Array],
    results: tuple[Array, Array, Array, Array],
) -> int:
    """Fill in each column's gain, its number of cuts and, if there is room, its separation.

    Cuts are stored one column after another, and their number is returned.
    """
    columns, keys, levels, row_mask, rows = block
    entries, disorders, integers, counts, sums = scratch
    gains, separations, n_cuts, cuts = results
    observed, segment, below, best_below = counts[0], counts[1], counts[2], counts[3]
    n_unpacked, first, total = ZERO, ZERO, len(xlogx) - 1
    for j in range(len(columns)):
        column, own_rows = columns[j], rows[j if len(rows) > 1 else 0]
        _copy(class_sizes, observed)
        if levels[j]:
            size = tally(column, own_rows, levels[j], len(class_sizes), integers, entries)
        else:
            size = unpack(column, own_rows, keys[n_unpacked], row_mask, entries, observed)
            n_unpacked += 1
        if categorical[j]:
            last, removed = _cut_everywhere(entries, size, cuts, first), np.nan
        else:
            _copy(observed, segment)
            work = (disorders, integers, segment, below, best_below)
            last, removed = _cut(entries, size, xlogx, work, cuts, first)
        if last > first and (removed != removed or _disorder(observed, xlogx)[1] < total):
            removed = _recount(entries, size, cuts[first:last], class_sizes, observed, xlogx, below)
        gains[j] = removed / (total * _LN2) if removed > 0 else 0.0
        if len(separations) and not categorical[j]:
            separations[j] = _separation(entries, size, observed, sums, total)
        n_cuts[j] = 0 if categorical[j] else last - first
        first += n_cuts[j]
    return first


@inline
def _copy(source: Array, target: Array) -> None:
    for label in range(len(source)):
        target[label] = source[label]


@inline
def _disorder(counts: Array, xlogx: Array) -> tuple[float, int, int]:
    """The disorder of these class weights, their sum, and the number of classes present."""
    terms, weight, n_present = 0.0, 0, 0
    for count in counts:
        terms += xlogx[count]
        weight += count
        n_present += count > 0
    return xlogx[weight] - terms, weight, n_present


@inline
def _cut_everywhere(entries: Array, size: int, cuts: Array, at: int) -> int:
    for i in range(1, size):
        cuts[at] = entries[i - 1].value
        at += entries[i - 1].value < entries[i].value
    return at


@inline
def _cut(
    entries: Array, size: int, xlogx: Array, work: Work, cuts: Array, at: int
) -> tuple[int, float]:
    """Split segments, lowest first, until none may be, and store the cuts from `at` on.

    Returns where they end, and the disorder removed. That is NaN if a cut between adjacent doubles
    rounds up to the higher, since values are binned by the cut and not as they were split.
    """
    _, stops, segment, _, _ = work
    start, stop, depth, removed = ZERO, size, 0, 0.0
    while True:
        split, drop = _split(entries[start:stop], xlogx, work)
        if split:
            removed += drop
            stops[depth], stop = stop, start + split
            depth += 1
            continue
        if depth == 0:
            return at, removed
        low, high = entries[stop - 1].value, entries[stop].value
        cuts[at] = (low + high) / 2 if abs(low + high) < np.inf else low / 2 + high / 2
        removed = removed if cuts[at] < high else np.nan
        at, depth = at + 1, depth - 1
        start, stop = stop, int(stops[depth])
        for label in range(len(segment)):
            segment[label] = 0
        for i in range(np.uint64(start), np.uint64(stop)):
            segment[entries[i].label] += entries[i].weight


@inline
def _split(entries: Array, xlogx: Array, work: Work) -> tuple[int, float]:
    """The entries below the best cut and the disorder that it removes, or zeros if it won't pay.

    `segment` comes with the entries' class weights, and after a cut holds those of the lower side.
    """
    disorders, _, segment, below, best_below = work
    disorder, weight, n_present = _disorder(segment, xlogx)
    if n_present < 2:
        return 0, 0.0
    least, n_gaps = _scan(entries, disorder, weight, segment, xlogx, below, disorders)
    if n_gaps == 0:
        return 0, 0.0
    slack = _DRIFT_PER_ENTRY * (len(entries) + len(segment)) * xlogx[weight]
    cost = xlogx[n_gaps] / n_gaps + n_present * (_LN3 - disorder / weight)
    cost += _LESS_TWO[n_present] if n_present < len(_LESS_TWO) else 0.0
    # Most segments stop here, at a floor on the sides' own cost: one of them has at least the mean
    # entropy, and so at least exp(entropy) classes.
    entropy = (least - slack) / weight
    fewest_classes = 1 + entropy * (1 + entropy * (1 / 2 + entropy * (1 / 6)))
    if disorder - least + slack < cost + fewest_classes * entropy:
        return 0, 0.0

    split = _best_cut(entries, least + slack, weight, xlogx, work)
    for label in range(len(segment)):
        below[label], segment[label] = segment[label] - best_below[label], best_below[label]
    for side in (segment, below):
        side_disorder, weight, n_present = _disorder(side, xlogx)
        disorder -= side_disorder
        cost += n_present * side_disorder / weight
    return (split, disorder) if disorder > cost else (0, 0.0)


@inline
def _scan(
    entries: Array,
    disorder: float,
    weight: int,
    segment: Array,
    xlogx: Array,
    below: Array,
    disorders: Array,
) -> tuple[float, int]:
    """Store the disorder left by a cut after each entry. Returns the least and the gap count."""
    for label in range(len(segment)):
        below[label] = 0
    terms, least, n_gaps, lower = xlogx[weight] - disorder, np.inf, 0, 0
    for i in range(len(entries) - 1):
        label, moved, is_gap = (
            entries[i].label,
            entries[i].weight,
            entries[i].value < entries[i + 1].value,
        )
        under = below[label]
        over = segment[label] - under
        below[label] = under + moved
        terms += (xlogx[under + moved] - xlogx[under]) + (xlogx[over - moved] - xlogx[over])
        lower += moved
        sides = xlogx[np.uint64(lower)] + xlogx[np.uint64(weight - lower)]
        disorders[i] = left = sides - terms if is_gap else np.inf
        least = least if least < left else left
        n_gaps += is_gap
    return least, n_gaps


@inline
def _best_cut(entries: Array, bar: float, weight: int, xlogx: Array, work: Work) -> int:
    """Judge the cuts under `bar` by WEKA's very sums, so that ties fall as they do there."""
    disorders, _, segment, below, best_below = work
    for label in range(len(segment)):
        below[label] = 0
    least, split, lower, n_counted = np.inf, 0, 0, 0
    for i in range(len(entries) - 1):
        if disorders[i] > bar:
            continue
        while n_counted <= i:
            below[entries[n_counted].label] += entries[n_counted].weight
            lower += entries[n_counted].weight
            n_counted += 1
        terms = 0.0
        for label in range(len(segment)):
            terms += xlogx[below[label]]
        terms -= xlogx[lower]
        for label in range(len(segment)):
            terms += xlogx[segment[label] - below[label]]
        entropy = (xlogx[weight - lower] - terms) / (weight * _LN2)
        if entropy < least:
            least, split = entropy, n_counted
            _copy(below, best_below)
    return split


@inline
def _recount(
    entries: Array,
    size: int,
    cuts: Array,
    class_sizes: Array,
    observed: Array,
    xlogx: Array,
    in_bin: Array,
) -> float:
    """The disorder that binning removes. Rows with no value are shared out by the bins' weights."""
    disorder, total, _ = _disorder(class_sizes, xlogx)
    n_observed, i = _disorder(observed, xlogx)[1], 0
    for at in range(len(cuts) + 1):
        for label in range(len(in_bin)):
            in_bin[label] = 0
        top, weight = cuts[at] if at < len(cuts) else np.inf, 0
        while i < size and entries[i].value <= top:
            in_bin[entries[i].label] += entries[i].weight
            weight += entries[i].weight
            i += 1
        if weight == n_observed:
            return 0.0
        if weight == 0:
            continue
        share = weight * (total / n_observed)
        bin_disorder = share * math.log(share)
        for label in range(len(in_bin)):
            missing = class_sizes[label] - observed[label]
            share = in_bin[label] + missing * (weight / n_observed)
            bin_disorder -= share * math.log(share) if missing else xlogx[in_bin[label]]
        disorder -= bin_disorder
    return disorder


@inline
def _separation(entries: Array, size: int, observed: Array, sums: Array, scale: int) -> float:
    """sqrt(F / (F + scale)): it orders as the F statistic does, and its rounding error is even."""
    if size == 0 or entries[0].value == entries[size - 1].value:
        return 0.0
    # Halved and rescaled, so that no difference or square overflows or vanishes.
    centre = entries[size // 2].value / 2
    unit = 1 / (entries[size - 1].value / 2 - entries[0].value / 2 + 1e-300)
    for label in range(len(sums)):
        sums[label] = 0.0
    squares, total, weight = 0.0, 0.0, 0
    for i in range(size):
        deviation = (entries[i].value / 2 - centre) * unit
        weighted = deviation * entries[i].weight
        sums[entries[i].label] += weighted
        squares += deviation * weighted
        total += weighted
        weight += entries[i].weight
    between, n_present = 0.0, 0
    for label in range(len(sums)):
        if observed[label]:
            offset = sums[label] / observed[label] - total / weight
            between += observed[label] * offset * offset
            n_present += 1
    if n_present < 2 or between == 0:
        return 0.0
    within = abs(squares - total * total / weight - between)
    within = within / (weight - n_present) if weight > n_present else 0.0
    return math.sqrt(between / (between + within * (n_present - 1) * scale))
