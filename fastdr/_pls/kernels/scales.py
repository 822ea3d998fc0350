"""Figures for each column in partial least squares, in one pass instead of twenty."""

import math

from fastdr._machine.jit import kernel
from fastdr._machine.memory import Array

# What a long float64 sum may be off by, as a share of its terms.
ROUNDING = 1e-14
# A column that varies only in its last digit must not pass for the end of X's rank.
MOST_NOISE = 1e-2


@kernel
def fill_scales(deviations: Array, n_rows: int, scaled: bool, unit: float, out: Array) -> None:
    """Three rows: each column's divisor, its weight (0 if constant) and its weighted length."""
    root = math.sqrt(n_rows - 1)
    for j in range(len(deviations)):
        varies = deviations[j] > 0
        scale = deviations[j] if scaled and varies else 1.0
        weight = 1 / (scale * unit) if varies else 0.0
        out[0, j], out[1, j], out[2, j] = scale, weight, deviations[j] * weight * root


@kernel
def fill_noise(
    mean: Array, weights: Array, lengths: Array, n_rows: int, epsilon: float, out: Array
) -> None:
    """About the length of what rounding, when stored and in our sums, adds to each column."""
    # In wide data a component can line up with the errors of a single row.
    root, alignment = math.sqrt(n_rows), math.sqrt(1 + len(mean) / n_rows)
    for j in range(len(mean)):
        stored = lengths[j] + abs(mean[j]) * weights[j] * root
        errors = (ROUNDING * lengths[j] + epsilon * stored) * alignment
        out[j] = min(errors, MOST_NOISE * lengths[j])


@kernel
def add_weighted_squares(rows: Array, factors: Array, out: Array) -> None:
    """`out += factors @ rows**2`, without the temporary."""
    for a in range(len(rows)):
        for j in range(len(out)):
            out[j] += rows[a, j] * rows[a, j] * factors[a]
