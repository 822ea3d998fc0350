"""Finding the nearest donors of each missing value, by distances that skip missing values."""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.cpu import REGISTERS, TILE_REGISTERS, VECTOR_BYTES
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._neighbors.kernels.shortlists import Shortlists, offer

# A register tile is this many receivers by a panel of donors. With 16 registers, four would spill.
RECEIVERS, DONORS = 4 if REGISTERS > 16 else 3, TILE_REGISTERS * VECTOR_BYTES // 8


@kernel
def offer_donors(
    X: Array, Q: Array, starts: Array, columns: Array, lists: Shortlists, scratch: Array
) -> None:
    """Offer each missing value of Q the rows of X that have one, by mean squared difference.

    Row r of Q lacks `columns[starts[r]:starts[r + 1]]`, and each of those has its own list.
    `scratch` has DONORS columns, and a row for each column of X and RECEIVERS + 2 more.
    """
    width = X.shape[1]
    panel, sums, n_present, distances = scratch[:width], scratch[width:], scratch[-2], scratch[-1]
    for first in range(0, len(X), DONORS):
        _fill_panel(X[first : first + DONORS], panel, n_present)
        for top in range(0, len(Q), RECEIVERS):
            rows = vec.clamped(vec.strided(top * width, width, RECEIVERS), Q.size - width)
            vec.store(sums, vec.strided(0, DONORS, RECEIVERS), _squared_gaps(panel, Q, rows))
            for row in range(top, min(top + RECEIVERS, len(Q))):
                n_shared = vec.load(n_present, 0, DONORS)
                for slot in range(starts[row], starts[row + 1]):
                    values = vec.load(panel, columns[np.uint64(slot)] * DONORS, DONORS)
                    n_shared = vec.where(values == values, n_shared - 1, n_shared)
                # With no column in common this is NaN, which is never near.
                means = vec.load(sums, (row - top) * DONORS, DONORS) / n_shared
                vec.store(distances, 0, means)
                for slot in range(starts[row], starts[row + 1]):
                    near = vec.bits(means < lists.distances[np.uint64(slot), lists.k - 1])
                    if near:
                        values = vec.load(panel, columns[slot] * DONORS, DONORS)
                        near &= vec.bits(values == values)
                    while near:
                        donor = vec.lowest_bit(near)
                        offer(lists, slot, distances[donor], first + donor)
                        near &= near - 1


@inline
def _fill_panel(X: Array, panel: Array, n_present: Array) -> None:
    """Transpose these rows, and count their values. A lane without a row gets NaN."""
    counts = vec.zeros(panel, DONORS, 1)
    for column in range(len(panel)):
        for donor in range(DONORS):
            panel[column, donor] = X[donor, column] if donor < len(X) else np.nan
    for column in range(len(panel)):
        values = vec.load(panel, column * DONORS, DONORS)
        counts = vec.where(values == values, counts + 1, counts)
    vec.store(n_present, 0, counts)


@inline
def _squared_gaps(panel: Array, Q: Array, rows: Any) -> Any:
    sums = vec.zeros(panel, DONORS, RECEIVERS)
    for column in range(len(panel)):
        donors = vec.load(panel, column * DONORS, DONORS)
        receivers = vec.broadcast(Q, vec.offsets(rows, column), DONORS)
        # A missing value makes the new sum NaN, and then `maximum` keeps the old one.
        sums = vec.maximum(vec.outer_squares(sums, donors, receivers), sums)
    return sums
