"""Fayyad and Irani's discretisation, and the information gain after it, as WEKA computes them."""

import math
from typing import Any

import numpy as np

from fastdr._gain.kernels.best_cut import (
    LN2,
    Work,
    best_scanned,
    clear,
    copy,
    scan,
    scan_error,
    total_entropy,
)
from fastdr._gain.kernels.column_order import tally, unpack
from fastdr._gain.kernels.cut_tree import CutTree, search, weigh
from fastdr._gain.kernels.separation import separation
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import CUT_ENTRIES_PER_CALL, CUT_SCANS_BEFORE_TREE

_LN3, _NO_LIMIT = math.log(3), 1 << 62
# ln(3^k - 2) - ln(3^k) for k classes, while it is above rounding. 3^k itself would overflow.
_LESS_TWO = np.array([math.log1p(-2 / 3**k) if k else 0.0 for k in range(40)])

# Where the work on a block stands, so that a kernel can return and go on later. It starts as zeros.
PROGRESS = np.dtype(
    [
        ("column", np.int64),
        ("n_unpacked", np.int64),  # The rows of keys that are used up.
        ("first_cut", np.int64),  # Where this column's cuts begin, and where they end so far.
        ("last_cut", np.int64),
        ("size", np.int64),  # This column's number of entries.
        ("start", np.int64),  # The segment in hand, and how many wait above it.
        ("stop", np.int64),
        ("depth", np.int64),
        ("removed", np.float64),  # The total entropy that the cuts so far remove.
        ("is_paused", np.int64),
    ]
)


@kernel
def score_columns(
    block: tuple[Array, Array, Array, int, Array],
    categorical: Array,
    class_sizes: Array,
    xlogx: Array,
    scratch: tuple[Array, ...],
    results: tuple[Array, Array, Array],
) -> bool:
    """Fill in each column's gain, its number of cuts and, if there is room, its separation.

    `scratch` comes from `gain_scratch`, and gets the cuts one column after another. Returns False
    at a column that needs too many scans: `cut_with_tree` must then finish cutting it, before this
    is called again.
    """
    columns, keys, levels, row_mask, rows = block
    entries, cuts, progress, _, integers, counts, sums = scratch
    gains, separations, n_cuts = results
    work, observed, state, total = _work(scratch), counts[0], progress[0], len(xlogx) - 1
    for j in range(state.column, len(columns)):
        if not state.is_paused:
            column, own_rows = columns[j], rows[j if len(rows) > 1 else 0]
            copy(class_sizes, observed)
            if levels[j]:
                size = tally(column, own_rows, levels[j], len(class_sizes), integers, entries)
            else:
                size = unpack(column, own_rows, keys[state.n_unpacked], row_mask, entries, observed)
                state.n_unpacked += 1
            _begin(state, size, observed, work)
            budget = min(CUT_SCANS_BEFORE_TREE * max(size, 4096), CUT_ENTRIES_PER_CALL)
            if categorical[j]:
                _cut_everywhere(entries, cuts, state)
            elif not _cut(entries, xlogx, work, cuts, state, budget, None):
                state.column, state.is_paused = j, True
                return False
        own = cuts[state.first_cut : state.last_cut]
        gains[j] = _gain(entries, own, state, class_sizes, observed, xlogx, work[3])
        if len(separations) and not categorical[j]:
            separations[j] = separation(entries, state.size, observed, sums, total)
        n_cuts[j] = 0 if categorical[j] else len(own)
        state.first_cut += n_cuts[j]
        state.last_cut, state.is_paused = state.first_cut, False
    return True


@kernel
def cut_with_tree(xlogx: Array, scratch: tuple[Array, ...], tree: CutTree) -> bool:
    """Go on cutting the column at which `score_columns` paused. Returns whether that is done."""
    entries, cuts, state = scratch[0], scratch[1], scratch[2][0]
    budget = CUT_ENTRIES_PER_CALL
    return _cut(entries[: state.size], xlogx, _work(scratch), cuts, state, budget, tree)


@inline
def column_gain(
    entries: Array, size: int, class_sizes: Array, xlogx: Array, scratch: tuple[Array, ...]
) -> float:
    """The gain of one short numeric column without missing values, for other kernels to call."""
    cuts, state, work = scratch[1], scratch[2][0], _work(scratch)
    state.last_cut = 0
    _begin(state, size, class_sizes, work)
    _cut(entries, xlogx, work, cuts, state, _NO_LIMIT, None)
    return _gain(entries, cuts[: state.last_cut], state, class_sizes, class_sizes, xlogx, work[3])


@inline
def _work(scratch: tuple[Array, ...]) -> Work:
    _, _, _, entropies, integers, counts, _ = scratch
    return entropies, integers, counts[1], counts[2], counts[3]


@inline
def _begin(state: Any, size: int, observed: Array, work: Work) -> None:
    state.size, state.start, state.stop, state.removed = size, 0, size, 0.0
    copy(observed, work[2])


@inline
def _gain(
    entries: Array,
    cuts: Array,
    state: Any,
    class_sizes: Array,
    observed: Array,
    xlogx: Array,
    spare: Array,
) -> float:
    removed, total = state.removed, len(xlogx) - 1
    if len(cuts) and (removed != removed or total_entropy(observed, xlogx)[1] < total):
        removed = _recount(entries, state.size, cuts, class_sizes, observed, xlogx, spare)
    return removed / (total * LN2) if removed > 0 else 0.0


@inline
def _cut_everywhere(entries: Array, cuts: Array, state: Any) -> None:
    at = state.last_cut
    for i in range(1, state.size):
        cuts[at] = entries[i - 1].value
        at += entries[i - 1].value < entries[i].value
    state.last_cut, state.removed = at, np.nan


@inline
def _cut(
    entries: Array,
    xlogx: Array,
    work: Work,
    cuts: Array,
    state: Any,
    budget: int,
    tree: CutTree | None,
) -> bool:
    """Split segments, lowest first. Returns False if `budget` entries were visited before the end.

    The entropy removed becomes NaN if a cut between adjacent doubles rounds up to the higher, since
    values are binned by the cut and not as they were split.
    """
    _, stops, segment, _, _ = work
    while budget > 0:
        split, removed, n_visited = _split(entries, state.start, state.stop, xlogx, work, tree)
        budget -= n_visited + len(segment)
        if split:
            state.removed += removed
            stops[state.depth], state.stop = state.stop, split
            state.depth += 1
            continue
        if state.depth == 0:
            return True
        low, high = entries[state.stop - 1].value, entries[state.stop].value
        cut = (low + high) / 2 if abs(low + high) < np.inf else low / 2 + high / 2
        cuts[state.last_cut], state.removed = cut, state.removed if cut < high else np.nan
        state.last_cut, state.depth = state.last_cut + 1, state.depth - 1
        state.start, state.stop = state.stop, stops[state.depth]
        if tree is None:
            clear(segment)
            for i in range(np.uint64(state.start), np.uint64(state.stop)):
                segment[entries[i].label] += entries[i].weight
        else:
            weigh(entries, state.start, state.stop, tree, segment)
    return False


@inline
def _split(
    entries: Array, start: int, stop: int, xlogx: Array, work: Work, tree: CutTree | None
) -> tuple[int, float, int]:
    """The best cut's place (0 if it does not pay), the total entropy it removes, and the work done.

    `segment` comes with the entries' class weights, and after a cut holds those of the lower side.
    """
    _, _, segment, below, best_below = work
    entropy, weight, n_present = total_entropy(segment, xlogx)
    if n_present < 2 or entries[start].value == entries[stop - 1].value:
        return 0, 0.0, 0
    if tree is None:
        run, n_visited = entries[start:stop], stop - start
        clear(below)
        least, n_gaps = scan(run, weight, xlogx, work)
        error = scan_error(len(run), len(segment), weight, xlogx)
        # Most segments stop here, at a floor on the sides' own cost: one of them has at least the
        # mean entropy, and so at least exp(mean) classes.
        mean = (least - error) / weight
        floor = mean * (1 + mean * (1 + mean * (1 / 2 + mean * (1 / 6))))
        if entropy - least + error < _cost(entropy / weight, n_present, n_gaps, xlogx) + floor:
            return 0, 0.0, n_visited
        clear(below)
        split = start + best_scanned(run, least + error, weight, xlogx, work)[1]
    else:
        split, n_gaps, n_visited = search(entries, start, stop, weight, xlogx, work, tree)

    cost = _cost(entropy / weight, n_present, n_gaps, xlogx)
    for label in range(len(segment)):
        below[label], segment[label] = segment[label] - best_below[label], best_below[label]
    for side in (segment, below):
        side_entropy, weight, n_present = total_entropy(side, xlogx)
        entropy -= side_entropy
        cost += n_present * side_entropy / weight
    return split if entropy > cost else 0, entropy, n_visited


@inline
def _cost(mean_entropy: float, n_present: int, n_gaps: int, xlogx: Array) -> float:
    """The description length of a cut in nats, but for the terms of its two sides."""
    cost = xlogx[n_gaps] / n_gaps + n_present * (_LN3 - mean_entropy)
    return cost + (_LESS_TWO[n_present] if n_present < len(_LESS_TWO) else 0.0)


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
    """The total entropy that binning removes. Rows with no value are shared among the bins."""
    entropy, total, _ = total_entropy(class_sizes, xlogx)
    n_observed, i = total_entropy(observed, xlogx)[1], 0
    for at in range(len(cuts) + 1):
        clear(in_bin)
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
        bin_entropy = share * math.log(share)
        for label in range(len(in_bin)):
            missing = class_sizes[label] - observed[label]
            share = in_bin[label] + missing * (weight / n_observed)
            bin_entropy -= share * math.log(share) if missing else xlogx[in_bin[label]]
        entropy -= bin_entropy
    return entropy
