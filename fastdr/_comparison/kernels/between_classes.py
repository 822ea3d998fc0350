"""The share of each column's variance that lies between the classes, under many labellings."""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import DOUBLE_LANES

# Columns that are summed together: enough registers to hide the latency of the additions.
PANEL_COLUMNS = 4 * DOUBLE_LANES
# Shares that agree to 36 bits are equal. Adding the second number rounds a float to an integer,
# which then stands in its low bits.
_SHARE_STEPS, _ROUNDER = 2.0**36, 2.0**52


@kernel
def share_keys(panels: Array, by_class: Array, class_sizes: Array, bits: int, keys: Array) -> None:
    """Keys that sort a labelling's columns by falling share, with the position in the low `bits`.

    `panels` has the standardised table, PANEL_COLUMNS at a time, and `by_class` each labelling's
    rows in the order of their classes.
    """
    (n_panels, n_rows, _), (n_labellings, width) = panels.shape, keys.shape
    zero = vec.zeros(panels, PANEL_COLUMNS, 1)
    for number in range(n_panels):
        panel, first, total = panels[number], number * PANEL_COLUMNS, zero
        for row in range(n_rows):
            total = total + vec.load(panel, row * PANEL_COLUMNS, PANEL_COLUMNS)
        mean, positions = total / n_rows, vec.iota(keys, PANEL_COLUMNS) + first
        for labelling in range(n_labellings):
            rest, between, done = total, zero, 0
            for size in class_sizes[labelling]:
                if not size:
                    continue
                sums = rest  # The last class has what the others leave.
                if done + size < n_rows:
                    sums = zero
                    for at in range(np.uint64(done), np.uint64(done + size)):
                        place = by_class[labelling, at] * PANEL_COLUMNS
                        sums = sums + vec.load(panel, place, PANEL_COLUMNS)
                offset, rest, done = sums - mean * size, rest - sums, done + size
                between = vec.fma(offset * (_SHARE_STEPS / (size * n_rows)), offset, between)
            steps = vec.patterns(between + _ROUNDER) - vec.patterns(zero + _ROUNDER)
            at = labelling * width + first
            vec.store_first(keys, at, positions - (steps << bits), width - first)
