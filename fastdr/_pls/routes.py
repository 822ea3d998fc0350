"""Three ways to give partial least squares what it needs of the centred matrix Z.

That is Y'Z once, and for each component t't and Z't, where t = Z @ weights.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from fastdr._linalg.cholesky import RowSpan
from fastdr._linalg.dense_products import flattened
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array, aligned_empty, aligned_zeros, frozen, require_memory
from fastdr._machine.threads import accumulate
from fastdr._machine.tuning import (
    COLUMN_SWEEPS,
    FEW_RESPONSES,
    SIDE_PER_SWEEP,
    SMALL_SQUARE_SIDE,
    SWEEP_VALUE_SECONDS,
    UNFUSED_SWEEPS,
)
from fastdr._pls.kernels.steps import PADDING
from fastdr._pls.kernels.sweep import SWEPT_LINES, sweep_columns, sweep_rows

# A squared matrix keeps ten digits of a direction with this share of the variance.
LEAST_SHARE = 1e-6


class Sweeps:
    """Reads X for each component. Nothing is squared, so this route suits any X."""

    # A score with less than this share of its features' variance is beyond the route.
    least_share = 0.0

    def __init__(self, Z: Centred, lengths: Array, keep_scores: bool = False) -> None:
        self.Z = Z
        # The length of each column of the matrix that the route works in.
        self.lengths = lengths
        self._scores: deque[Array] = deque(maxlen=None if keep_scores else 0)
        self._backward = False

    def cross(self, Y: Array) -> Array:
        """Y'Z, given a row for each response."""
        if _can_fuse(self.Z) and len(Y) <= FEW_RESPONSES:
            return self._sweep(np.empty(0), Y) * self.Z.weights
        return self.Z.transposed_times(Y.T, by_column=True).T

    def product(self, weights: Array, loading: Array) -> float:
        """Put Z't in `loading` and return t't."""
        if _can_fuse(self.Z):
            n_rows, width = self.Z.shape
            scores, factors = padded_zeros(1, n_rows)[0, :n_rows], aligned_empty(width, np.float64)
            np.multiply(weights, self.Z.weights, out=factors)
            np.multiply(self._sweep(factors, scores[None])[0], self.Z.weights, out=loading)
            # The sweep leaves out the shifts, without which the columns' means are -shift.
            offset = weights.dot(self.Z.shift)
            scores += offset
            loading -= n_rows * offset * self.Z.shift
        else:
            scores = self.Z.times(weights[:, None])[:, 0]
            loading[:] = self.Z.transposed_times(scores[:, None])[:, 0]
        self._scores.append(scores)
        return scores.dot(scores)

    def scores(self, weights: Array, factors: Array) -> Array:
        """Z @ weights.T * factors, where `weights` are those given to `product`, then zeros."""
        scores = np.zeros((len(weights), self.Z.shape[0]))
        for a in np.flatnonzero(weights.any(axis=1)):
            np.multiply(self._scores.popleft(), factors[a], out=scores[a])
        return scores.T

    def over_features(self, vectors: Array) -> Array:
        """The route's row vectors with an entry per feature, as a new array."""
        return vectors.copy()

    @cached_property
    def _operands(self) -> tuple[Callable[..., None], tuple[Array, int, int], Array]:
        Z = self.Z
        values, origin, down, across = flattened(Z.X)
        sweep, stride = (sweep_columns, across) if down == 1 else (sweep_rows, down)
        centre = aligned_empty(Z.shape[1], np.float64)
        centre[:] = Z.centre
        return sweep, (values, origin, stride), frozen(centre)

    def _sweep(self, factors: Array, scores: Array) -> Array:
        """`scores @ (X - centre)`, once any `factors` have set them to `(X - centre) @ factors`."""
        (n_rows, width), (sweep, lines, centre) = self.Z.shape, self._operands
        self._backward = not self._backward
        sums, *others = accumulate(
            partial(sweep, (*lines, self._backward), centre, frozen(factors), scores),
            partial(padded_zeros, len(scores), width),
            n_rows,
            n_rows * max(width, SWEPT_LINES) * (len(scores) + 1) * SWEEP_VALUE_SECONDS,
            SWEPT_LINES,
            scratch_bytes=8 * len(scores) * width,
            data_bytes=self.Z.X.nbytes,
        )
        return sum(others, sums)[:, :width]


class Scatter(Sweeps):
    """Tall data: works in Z'Z."""

    least_share = LEAST_SHARE

    def __init__(self, Z: Centred, lengths: Array) -> None:
        super().__init__(Z, lengths)
        self.scatter = Z.scatter()

    def product(self, weights: Array, loading: Array) -> float:
        return weights.dot(self.scatter.dot(weights, loading))

    def scores(self, weights: Array, factors: Array) -> Array:
        return self.Z.times(weights.T * factors)


class Gram(Sweeps):
    """Wide data: works in L, where ZZ' = LL', which is Z in an orthonormal basis of its rows.

    Rounding errors cannot leave the span of the rows here, as they do among the features.
    """

    def __init__(self, span: RowSpan) -> None:
        self.span, self.order, self.factor = span, span.order, span.factor
        super().__init__(span.Z, np.sqrt(np.vecdot(self.factor.T, self.factor.T)))

    def cross(self, Y: Array) -> Array:
        return Y[:, self.order] @ self.factor

    def product(self, weights: Array, loading: Array) -> float:
        return weights.dot(self.factor.dot(weights).dot(self.factor, loading))

    def scores(self, weights: Array, factors: Array) -> Array:
        scores = np.empty((len(self.order), len(weights)))
        scores[self.order] = self.factor @ weights.T * factors
        return scores

    def over_features(self, vectors: Array) -> Array:
        return self.span.over_features(vectors)


def routes(
    Z: Centred, lengths: Array, n_components: int, keep_scores: bool = False
) -> Iterator[Sweeps]:
    """The routes to try, quickest first."""
    short, long = sorted(Z.shape)
    fits = short <= max(SMALL_SQUARE_SIDE, long // 8)
    # A square saves all sweeps but one, which goes on mapping the results back.
    if Z.dense and fits and short <= SIDE_PER_SWEEP * (n_components - 1) * _step_cost(Z):
        if Z.shape[0] >= Z.shape[1]:
            yield Scatter(Z, lengths)
        elif (span := RowSpan(Z, LEAST_SHARE)).complete:
            yield Gram(span)
    yield Sweeps(Z, lengths, keep_scores)


def padded_zeros(n_rows: int, width: int) -> Array:
    """Rows that each start on a cache line, which makes a sweep of wide data a sixth quicker."""
    shape = n_rows, -(-width // PADDING) * PADDING
    require_memory(8 * n_rows * shape[1], "Partial least squares")
    return aligned_zeros(shape, np.float64)


def _step_cost(Z: Centred) -> float:
    """The time for one component of a dense X, in sweeps along float64 rows."""
    if not _can_fuse(Z):
        return UNFUSED_SWEEPS
    return (1 if Z.X.strides[1] == Z.X.itemsize else COLUMN_SWEEPS) * Z.X.itemsize / 8


def _can_fuse(Z: Centred) -> bool:
    return Z.dense and Z.X.flags.aligned and Z.X.itemsize in Z.X.strides
