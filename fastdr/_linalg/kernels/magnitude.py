"""The one sweep that validation makes over the data."""

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array


@kernel
def largest_between(values: Array, start: int, stop: int) -> float:
    """The largest magnitude in a run of a flat array, or NaN if it holds one.

    Without their sign, floats order as their bit patterns do, with NaN above infinity.
    """
    lanes = vec.lanes(values, 4)
    whole = stop - (stop - start) % lanes
    top = vec.patterns(abs(vec.load_first(values, whole, lanes, stop - whole)))
    for at in range(start, whole, lanes):
        top = vec.maximum(top, vec.patterns(abs(vec.load(values, at, lanes))))
    return np.float64(vec.total(vec.reinterpret(vec.splat(vec.largest(top), 1), values)))
