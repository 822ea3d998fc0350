"""Finding the cut that leaves the least class entropy among a run of entries.

`xlogx[c]` is c ln c. The *total entropy* of a group of entries is its class entropy in nats times
its weight: xlogx of the weight, less xlogx of each class's weight. `segment` holds the class
weights of the segment that is being cut, and `below` those of its entries before the run.
"""

import math

import numpy as np

from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

LN2 = math.log(2)
_DRIFT_PER_ENTRY = 16 * float(np.finfo(np.float64).eps)

# An entropy per entry, a stack of segment ends, and class weights: `segment`, `below`, and those
# below the best cut.
Work = tuple[Array, Array, Array, Array, Array]


@kernel
def fill_xlogx(xlogx: Array) -> None:
    """NumPy's own logarithm rounds differently from one CPU to the next."""
    xlogx[0] = 0.0
    for count in range(1, len(xlogx)):
        xlogx[count] = count * math.log(count)


@inline
def clear(counts: Array) -> None:
    for label in range(len(counts)):
        counts[label] = 0


@inline
def copy(source: Array, target: Array) -> None:
    for label in range(len(source)):
        target[label] = source[label]


@inline
def total_entropy(counts: Array, xlogx: Array) -> tuple[float, int, int]:
    """The total entropy of these class weights, their sum, and the number of classes present."""
    terms, weight, n_present = 0.0, 0, 0
    for count in counts:
        terms += xlogx[count]
        weight += count
        n_present += count > 0
    return xlogx[weight] - terms, weight, n_present


@inline
def scan_error(n_entries: int, n_classes: int, weight: int, xlogx: Array) -> float:
    """Each step of `scan` adds a few roundings of numbers no larger than xlogx[weight]."""
    return _DRIFT_PER_ENTRY * (n_entries + n_classes) * xlogx[weight]


@inline
def scan(entries: Array, weight: int, xlogx: Array, work: Work) -> tuple[float, int]:
    """Store the total entropy left by a cut after each entry but the last, as a running sum.

    Returns the least of them, and the number of gaps between unequal values.
    """
    entropies, _, segment, below, _ = work
    terms, least, n_gaps, lower = 0.0, np.inf, 0, 0
    for label in range(len(segment)):
        terms += xlogx[below[label]] + xlogx[segment[label] - below[label]]
        lower += below[label]
    for i in range(len(entries) - 1):
        label, moved = entries[i].label, entries[i].weight
        is_gap = entries[i].value < entries[i + 1].value
        under = below[label]
        over = segment[label] - under
        below[label] = under + moved
        terms += (xlogx[under + moved] - xlogx[under]) + (xlogx[over - moved] - xlogx[over])
        lower += moved
        sides = xlogx[np.uint64(lower)] + xlogx[np.uint64(weight - lower)]
        entropies[i] = left = sides - terms if is_gap else np.inf
        least = least if least < left else left
        n_gaps += is_gap
    return least, n_gaps


@inline
def best_scanned(
    entries: Array, limit: float, weight: int, xlogx: Array, work: Work
) -> tuple[float, int]:
    """The least entropy in bits among the cuts that scanned within `limit`, and that cut's place.

    These are WEKA's very sums, in its order, so that ties fall as they do there.
    """
    entropies, _, segment, below, best_below = work
    least, split, n_counted = np.inf, 0, 0
    for i in range(len(entries) - 1):
        if entropies[i] > limit:
            continue
        while n_counted <= i:
            below[entries[n_counted].label] += entries[n_counted].weight
            n_counted += 1
        terms, lower = 0.0, 0
        for label in range(len(segment)):
            terms += xlogx[below[label]]
            lower += below[label]
        terms -= xlogx[lower]
        for label in range(len(segment)):
            terms += xlogx[segment[label] - below[label]]
        entropy = (xlogx[weight - lower] - terms) / (weight * LN2)
        if entropy < least:
            least, split = entropy, n_counted
            copy(below, best_below)
    return least, split
