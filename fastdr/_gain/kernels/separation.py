"""The F statistic of a column's entries, which orders columns of equal gain."""

import math

from fastdr._machine.jit import inline
from fastdr._machine.memory import Array


@inline
def separation(entries: Array, size: int, observed: Array, sums: Array, scale: int) -> float:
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
