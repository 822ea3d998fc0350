"""What SIMPLS and NIPALS share: standardising, and taking one component after another.

Neither deflates X. Both deflate Y'X and find weights that act on the whole centred X, as in
de Jong (1993) and Dayal and MacGregor (1997).
"""

import math
from typing import Any

import numpy as np

from fastdr._input.values import check_finite
from fastdr._linalg.blocks import largest_magnitude
from fastdr._linalg.moments import moments_of, reciprocals
from fastdr._machine.memory import Array
from fastdr._pls.kernels.steps import begin_component, finish_component, measure, weighted_squares
from fastdr._pls.routes import Sweeps, padded_zeros

# What a long float64 sum may be off by, as a share of its terms.
ROUNDING = 1e-14
# A column that varies only in its last digit must not pass for the end of X's rank.
MOST_NOISE = 1e-2
# The squares of a column this much shorter than the longest are close to underflowing.
VANISHING_LENGTH = 1e-120


class Standardised:
    """A table seen as Z = (X - mean) / (scale * unit).

    `scale` is each column's standard deviation, or 1. `unit` is a power of two that brings Z near
    1, so that its products neither overflow nor vanish.
    """

    def __init__(self, X: Any, scale: bool, name: str = "X", n_components: int = 1) -> None:
        moments = moments_of(X, ddof=1)
        self.mean, deviations = moments.mean, moments.deviations
        largest, varies = largest_magnitude(deviations), deviations > 0
        # A sweep adds up products with X before it weights them.
        if not math.isfinite(largest * math.prod(X.shape)):
            check_finite(X, name)
            raise ValueError(f"Input {name} has values too large to square: rescale it.")
        self.unit = 1.0 if scale else 2.0 ** math.frexp(largest)[1]
        self.scale = deviations + ~varies if scale else np.ones(len(deviations))
        self.Z = moments.centred(X, varies / (self.scale * self.unit))
        self.lengths = deviations * self.Z.weights * math.sqrt(X.shape[0] - 1)
        self.squares = float(np.square(self.lengths).sum())
        in_range = np.count_nonzero(self.lengths > VANISHING_LENGTH)
        if in_range < n_components and in_range < np.count_nonzero(varies):
            raise ValueError(
                f"Column {deviations.argmax()} of {name} varies over {1 / VANISHING_LENGTH:g} "
                "times as much as the others, which is too wide a range to square. Check it for "
                "an extreme value, or use scale=True."
            )

    def columns(self) -> Array:
        """Z', for a dense table. NumPy is slow along short rows."""
        columns = np.subtract(self.Z.X.T, self.mean[:, None], order="C")
        columns *= self.Z.weights[:, None]
        columns += self.Z.shift[:, None]
        return columns

    def noise(self, epsilon: float) -> Array:
        """About the length of what rounding, when stored and in our sums, adds to each column."""
        (n_rows, width), lengths = self.Z.shape, self.lengths
        stored = lengths + abs(self.mean) * self.Z.weights * math.sqrt(n_rows)
        # In wide data a component can line up with the errors of a single row.
        errors = (ROUNDING * lengths + epsilon * stored) * math.sqrt(1 + width / n_rows)
        return np.minimum(errors, MOST_NOISE * lengths)


class ImpreciseRoute(Exception):
    """The next component is too small for a route that squares X."""


class Deflation:
    """The components found so far, a row each, in the coordinates of a route."""

    def __init__(
        self, route: Sweeps, x: Standardised, cross: Array, n_components: int, nipals: bool
    ) -> None:
        self.route, self.nipals, self.count = route, nipals, 0
        self._highest_rank = min(x.Z.shape[0] - 1, x.Z.shape[1])
        n_responses, self.width = cross.shape
        rows, end = padded_zeros(3 * n_components + n_responses + 2, self.width), 3 * n_components
        self._vectors, self.cross = rows[:end].reshape(3, n_components, -1), rows[end:-2]
        self._weights, self._loadings, self._basis = self._vectors
        self._inverse_lengths, self._least = rows[-2], rows[-1]
        self.y_loadings = np.zeros((n_components, n_responses))
        self._squares = np.zeros(n_components)
        self.cross[:, : self.width] = cross
        self._inverse_lengths[: self.width] = reciprocals(route.lengths)
        if route.least_share:
            self._least[: self.width] = route.lengths * math.sqrt(route.least_share)
        elif type(route) is Sweeps:  # scikit-learn takes float32 values as exact.
            epsilon = float(np.finfo(np.float64 if nipals else x.Z.X.dtype).eps)
            self._least[: self.width] = x.noise(epsilon)
        # SS' for the deflated S = Y'X, and the size of S with each feature at length 1.
        self.inner = np.empty((n_responses, n_responses))
        self.remaining = measure(self.cross, self._inverse_lengths, self.inner)

    def first_size(self, y: Standardised) -> float:
        """What the rounding errors of Y'X are a share of, even if it starts at almost nothing."""
        return max(self.remaining, math.sqrt(y.squares * self.width / y.Z.shape[0]))

    def add(self, mix: Array) -> bool:
        """Take the component along `mix @ cross`, unless X has nothing left in that direction."""
        a, cross, nipals = self.count, self.cross, self.nipals
        if a == self._highest_rank:
            return False
        weights, loadings, basis = self._weights, self._loadings, self._basis
        begin_component(cross, mix, basis, loadings, weights, a, nipals)
        squares = self.route.product(weights[a, : self.width], loadings[a, : self.width])
        if not squares > weighted_squares(weights, a, self._least):
            if self.route.least_share:
                raise ImpreciseRoute
            self._vectors[:, a] = 0
            return False
        finish_component(cross, basis, loadings, self.y_loadings, weights, a, nipals, squares)
        self._squares[a] = squares
        self.count += 1
        self.remaining = measure(cross, self._inverse_lengths, self.inner)
        return True

    def add_unrelated(self, direction: Array) -> bool:
        """Like `add`, along any direction, for a component on which Y has no loading."""
        basis = self._basis[: self.count, : self.width]
        direction = direction * self.route.lengths
        for _ in range(2):
            direction -= basis @ direction @ basis
        self.cross[0, : self.width] = direction
        added = self.add(np.eye(1, len(self.cross))[0])
        self.y_loadings[self.count - added :] = 0
        return added

    @property
    def weights(self) -> Array:
        return self._weights[:, : self.width]

    def x_squares(self) -> Array:
        """The sum of squares of X that each component explains."""
        return self._squares * np.vecdot(self._loadings, self._loadings)

    def y_squares(self) -> Array:
        return self._squares * np.vecdot(self.y_loadings, self.y_loadings)

    def over_features(self, kinds: slice) -> Array:
        """That slice of (weights, X loadings, basis that deflates Y'X), an entry per feature."""
        vectors = self._vectors[kinds, :, : self.width]
        rows = self.route.over_features(vectors.reshape(-1, self.width))
        return rows.reshape(*vectors.shape[:2], rows.shape[1])

    def weights_in_basis(self) -> Array:
        return self._weights @ self._basis.T
