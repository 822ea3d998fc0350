"""The one sweep that validation makes over the data."""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array


@kernel
def largest_pattern(patterns: Array, start: int, stop: int) -> np.uint64:
    """The largest magnitude among floats viewed as unsigned integers, as such an integer.

    Without their sign, floats order as their bit patterns do, with NaN above infinity.
    """
    lanes = vec.lanes(patterns, 4)
    top = vec.zeros(patterns, lanes, 1)
    whole = stop - (stop - start) % lanes
    for at in range(start, whole, lanes):
        top = vec.maximum(top, vec.load(patterns, at, lanes) << 1)
    largest = np.uint64(vec.largest(top >> 1))
    for at in range(whole, stop):
        largest = max(largest, np.uint64(vec.total(vec.load(patterns, at, 1) << 1 >> 1)))
    return largest
