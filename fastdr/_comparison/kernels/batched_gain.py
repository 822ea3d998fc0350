"""Screening sorted columns for a cut that MDL might accept, with a lane per labelling.

The likelihood ratio of a cut is exp(the entropy that it removes, times the rows). Moving the cut
past a row multiplies the ratio by h(u) / h(v), where u and v other rows of that class lie below and
above, and by a factor that depends on the position alone. Here h(u) = (u + 1)^(u + 1) / (e u^u).
The screen takes u + 1/2 for h(u), and 0.376 for h(0). That is too high by a share that falls with
u, so the ratio that it finds is never too low, and no cut is missed.
"""

from typing import Any

import numpy as np

from fastdr._gain.kernels.mdl import column_gain
from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import GAIN_SCREEN_LANES as LANES

_HALF, _H_OF_ZERO = np.float32(0.5), np.float32(0.376)


@kernel
def positive_gains(
    steps: Array,
    moves: Array,
    xlogx: Array,
    codes: Array,
    class_sizes: Array,
    bars: Array,
    rows: tuple[Array, Array],
    counts: Array,
    scratch: tuple[Array, ...],
    pairs: Array,
    gains: Array,
) -> int:
    """List each labelling and column that has a gain, with that gain. Returns their number."""
    entries, (n_labellings, n_rows), found = scratch[0], codes.shape, 0
    used = (2 << (n_labellings - 1)) - 1
    for column in range(len(steps)):
        ratios, n_cuts = _best_ratios(steps[column], moves, bars, rows, counts)
        passed = vec.bits(ratios >= np.float32(n_cuts))
        passed &= used if n_cuts else 0
        while passed:
            lane, value = vec.lowest_bit(passed), 0
            passed &= passed - 1
            for at in range(n_rows):
                step = steps[column, at]
                entries[at].value, entries[at].weight = value, 1
                entries[at].label = codes[lane, np.uint64(step >> 1)]
                value += step & 1
            gains[found] = column_gain(entries, n_rows, class_sizes[lane], xlogx, scratch)
            pairs[0, found], pairs[1, found] = lane, column
            found += gains[found] > 0
    return found


@inline
def _best_ratios(
    steps: Array, moves: Array, bars: Array, rows: tuple[Array, Array], counts: Array
) -> tuple[Any, int]:
    """A bound on each labelling's best likelihood ratio times `bars`, and the number of cuts.

    `rows` has each row's class, and the size of that class less a half. Classes and `counts` are
    the narrowest integers that will do, so that one register usually holds all the lanes.
    """
    labels, sizes = rows
    zero, best, n_cuts = vec.zeros(counts, LANES, 1), vec.zeros(bars, LANES, 1), 0
    for code in range(len(counts)):
        vec.store(counts, code * LANES, zero)
    ratio = best + 1
    for at in range(len(steps) - 1):
        place = np.int64(steps[at] >> 1) * LANES
        label, seen = vec.load(labels, place, LANES), zero
        for code in range(len(counts)):
            count, is_own = vec.load(counts, code * LANES, LANES), label == zero
            seen, label = vec.where(is_own, count, seen), label - 1
            # Choosing between two counts would become a masked store, which stalls the next load.
            vec.store(counts, code * LANES, count + vec.where(is_own, zero + 1, zero))
        below, move = vec.cast(seen, bars), moves[at]
        above = vec.load(sizes, place, LANES) - below
        gained = vec.where(below < 1, _H_OF_ZERO * move, vec.fma(below, move, _HALF * move))
        ratio = ratio * (gained / vec.where(above < 1, _H_OF_ZERO, above))
        if steps[at] & 1:
            best = vec.maximum(best, ratio * vec.load(bars, at * LANES, LANES))
            n_cuts += 1
    return best, n_cuts
