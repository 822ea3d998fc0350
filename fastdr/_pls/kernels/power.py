"""The inner loop of NIPALS, carried out among the responses."""

import math

from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array


@kernel
def power_iterations(inner: Array, work: Array, max_iter: int, tol: float) -> int:
    """Count the steps until the unit weights S'c move by less than sqrt(tol); c ends in `work[0]`.

    `inner` is SS' for the deflated S = Y'X, so no step touches the features. The first c picks
    the first response that is not used up. `work` has four rows as long as c.
    """
    size = len(inner)
    mix, image, old_mix, old_image = 0, 1, 2, 3
    first = 0
    while first < size - 1 and inner[first, first] == 0:
        first += 1
    for j in range(size):
        work[image, j] = j == first
    for step in range(1, max_iter + 1):
        for j in range(size):
            work[old_mix, j], work[old_image, j] = work[mix, j], work[image, j]
            work[mix, j], work[image, j] = work[image, j], 0.0
        for i in range(size):
            share = work[mix, i]
            for j in range(size):
                work[image, j] += share * inner[i, j]
        squares = moved = 0.0
        for j in range(size):
            squares += work[mix, j] * work[image, j]
        factor = 1 / math.sqrt(squares)
        for j in range(size):
            work[mix, j] *= factor
            work[image, j] *= factor
            moved += (work[mix, j] - work[old_mix, j]) * (work[image, j] - work[old_image, j])
        if size == 1 or (step > 1 and abs(moved) < tol):
            return step
    return max_iter
