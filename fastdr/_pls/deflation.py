"""What SIMPLS and NIPALS share: standardising, and taking one component after another.

Neither deflates X. Both deflate Y'X and find weights that act on the whole centred X, as in
de Jong (1993) and Dayal and MacGregor (1997).
"""

import math
from typing import Any

import numpy as np

from fastdr._input.values import check_finite
from fastdr._linalg.blocks import largest_magnitude
from fastdr._linalg.moments import column_moments, reciprocals
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._pls.kernels.scales import fill_noise, fill_scales
from fastdr._pls.kernels.steps import begin_component, finish_component, measure, weighted_squares
from fastdr._pls.routes import Sweeps, padded_zeros


class Standardised:
    """A table seen as Z = (X - mean) / (scale * unit).

    `scale` is each column's standard deviation, or 1. `unit` is a power of two that brings Z near
    1, so that its products neither overflow nor vanish.
    """

    def __init__(self, X: Any, scale: bool, name: str = "X") -> None:
        self.mean, deviations = column_moments(X, ddof=1)
        largest = largest_magnitude(deviations)
        # A sweep adds up products with X before it weights them.
        if not math.isfinite(largest * math.prod(X.shape)):
            check_finite(X, name)
            raise ValueError(f"Input {name} has values too large to square: rescale it.")
        self.unit = 1.0 if scale else 2.0 ** math.frexp(largest)[1]
        scales = np.empty((3, len(deviations)))
        fill_scales(deviations, X.shape[0], bool(scale), self.unit, scales)
        self.scale, self.lengths = scales[0].copy(), scales[2]
        self.Z = Centred(X, self.mean, scales[1], np.float64)
        self.squares = float(np.square(self.lengths).sum())

    def columns(self) -> Array:
        """Z', for a dense table. NumPy is slow along short rows."""
        columns = np.subtract(self.Z.X.T, self.mean[:, None], order="C")
        columns *= self.Z.weights[:, None]
        return columns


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
            fill_noise(x.mean, x.Z.weights, x.lengths, x.Z.shape[0], epsilon, self._least)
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
