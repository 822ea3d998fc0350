"""The steps of partial least squares between two products with X.

Matrices hold one vector over the features per row: `cross` is the deflated Y'X, with a row per
response, and the others have a row per component. Their width is a multiple of `PADDING`.
"""

import math

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._pls.kernels.sweep import SWEPT_LINES, add_lines, line_group

# Four registers of float64 on the widest CPU, so that no loop has a remainder.
PADDING = 32


@kernel
def begin_component(
    cross: Array, mix: Array, basis: Array, loadings: Array, weights: Array, a: int, nipals: bool
) -> None:
    """Set `weights[a]` from the mix of responses, so that X @ weights[a] is the new score."""
    for j in range(len(mix)):
        _add(weights, a, mix[j], cross, j)
    _normalise(weights, a)
    if nipals:  # That direction was meant for the deflated X: carry it back to the whole one.
        _add(basis, a, 1.0, weights, a)
        _subtract(weights, a, a + 1, loadings, weights, a)


@kernel
def finish_component(
    cross: Array,
    basis: Array,
    loadings: Array,
    y_loadings: Array,
    weights: Array,
    a: int,
    nipals: bool,
    squares: float,
) -> None:
    """Given X't in `loadings[a]` and t't in `squares`: set both loadings and deflate `cross`."""
    _scale(loadings, a, 1 / squares)
    for j in range(len(cross)):
        covariance = _dot(cross, j, basis if nipals else weights, a)
        y_loadings[a, j] = covariance / squares
        if nipals:
            _add(cross, j, -covariance, loadings, a)
    if not nipals:
        _add(basis, a, 1.0, loadings, a)
        for _ in range(2):  # Once leaves too much when the loading lies close to the basis.
            _subtract(basis, a, a + 1, basis, basis, a)
        _normalise(basis, a)
        for j in range(len(cross)):
            _add(cross, j, -_dot(cross, j, basis, a), basis, a)
    # What rounding left along the basis would otherwise grow as `cross` shrinks.
    _subtract(cross, 0, len(cross), basis, basis, a + 1)


@kernel
def measure(cross: Array, factors: Array, inner: Array) -> float:
    """Set `inner` to `cross @ cross.T`, and return the norm of `cross * factors`."""
    weighted = 0.0
    for i in range(len(cross)):
        weighted += weighted_squares(cross, i, factors)
        for j in range(i + 1):
            inner[i, j] = inner[j, i] = _dot(cross, i, cross, j)
    return math.sqrt(weighted)


@kernel
def weighted_squares(vectors: Array, row: int, factors: Array) -> float:
    """The sum of squares of `vectors[row] * factors`."""
    lanes, width = vec.lanes(vectors, 4), vectors.shape[1]
    sums = vec.zeros(vectors, lanes, 1)
    for at in range(0, width, lanes):
        part = vec.load(vectors, row * width + at, lanes) * vec.load(factors, at, lanes)
        sums = vec.fma(part, part, sums)
    return vec.total(sums)


@inline
def _subtract(x: Array, start: int, stop: int, duals: Array, basis: Array, count: int) -> None:
    """Make some rows of x orthogonal to the first `count` duals, by subtracting rows of `basis`.

    Each dual has a product of 1 with its own row of the basis, and of 0 with the others.
    """
    lanes, width = vec.lanes(x, 1), x.shape[1]
    for b in range(0, count, SWEPT_LINES):
        starts = line_group(b, count) * width
        for row in range(start * width, stop * width, width):
            sums = vec.zeros(x, lanes, SWEPT_LINES)
            for at in range(0, width, lanes):
                tile = vec.load(duals, vec.offsets(starts, at), lanes)
                sums = vec.fma(tile, vec.load(x, row + at, lanes), sums)
            factors = (
                -vec.total(sums[0]),
                -vec.total(sums[1]) if b + 1 < count else 0.0,
                -vec.total(sums[2]) if b + 2 < count else 0.0,
                -vec.total(sums[3]) if b + 3 < count else 0.0,
            )
            for at in range(0, width, lanes):
                tile = vec.load(basis, vec.offsets(starts, at), lanes)
                add_lines(x, row + at, lanes, tile, factors)


@inline
def _dot(x: Array, i: int, y: Array, j: int) -> float:
    lanes, width = vec.lanes(x, 4), x.shape[1]
    sums = vec.zeros(x, lanes, 1)
    for at in range(0, width, lanes):
        sums = vec.fma(vec.load(x, i * width + at, lanes), vec.load(y, j * width + at, lanes), sums)
    return vec.total(sums)


@inline
def _add(x: Array, i: int, factor: float, y: Array, j: int) -> None:
    """x[i] += factor * y[j]."""
    lanes, width = vec.lanes(x, 4), x.shape[1]
    for at in range(0, width, lanes):
        old = vec.load(x, i * width + at, lanes)
        vec.store(x, i * width + at, vec.fma(vec.load(y, j * width + at, lanes), factor, old))


@inline
def _scale(x: Array, i: int, factor: float) -> None:
    lanes, width = vec.lanes(x, 4), x.shape[1]
    for at in range(i * width, (i + 1) * width, lanes):
        vec.store(x, at, vec.load(x, at, lanes) * factor)


@inline
def _normalise(x: Array, i: int) -> None:
    _scale(x, i, 1 / math.sqrt(_dot(x, i, x, i)))
