"""The leading eigenpairs of Z's smaller square, the small ones included.

Rounding blurs eigenvalues far below the largest. So each round keeps only those that are sharp,
and the next looks at right angles to them. Once the formed square is itself too coarse, rounds
multiply by Z and then by its transpose, which squares no error.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastdr._linalg.eigen import (
    DWARFED,
    Complement,
    dominant_pair,
    leading_eigenpairs,
)
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.tuning import (
    CACHED_SQUARE_SIDE,
    EIGH_SECONDS,
    FEWEST_LANCZOS_STEPS,
    LANCZOS_BLOCK,
    LANCZOS_STEP_SECONDS,
    LIGHT_LINE_BYTES,
    SPARE_SQUARE_BYTES,
    SQUARE_BASES,
    SQUARE_BYTES_PER_SECOND,
    STEP_VECTORS,
    TINY_SVD_WORK,
)
from fastdr._pca.lanczos import Operator, basis_size, lanczos

# These three go by bytes per number. A value this far below the source of its rounding errors
# keeps about 10 digits, or 4.
REACH = {8: 1e-6, 4: 1e-3}
# The same for float64 work on a formed square, when the answer needs 7 digits, or 4.
FAR_REACH = {8: 1e-9, 4: 1e-11}
# A little above what rounding leaves in any solver's residuals.
TOLERANCE = {8: 1e-13, 4: 5e-7}


class Round(NamedTuple):
    values: Array
    vectors: Array
    # As for an `Operator`.
    reach: float
    # The sum of these values and all later ones, if the round has measured it.
    total: float | None = None


class Spectrum:
    """Finds `values`, in falling order, and `vectors`, as rows.

    `wanted` is a count, or a share of `total`, the sum of all values, that must be exceeded.
    `rest` is the sum of the values left out, or None if subtracting would lose its digits.
    """

    def __init__(self, Z: Centred, wanted: int | float, total: float) -> None:
        self.Z, self.wanted, self.total = Z, wanted, total
        self.tall, self.size = Z.shape[0] >= Z.shape[1], min(Z.shape)
        self.values, self.vectors = np.empty(0), np.empty((0, self.size))
        self.rest: float | None = None
        self.lines, precision = Z.lines(columns=self.tall), Z.dtype.itemsize
        # What the errors of the faintest pairs kept can leak into later ones.
        self.negligible = total * float(np.finfo(Z.dtype).eps) ** 2 / REACH[precision]
        # Where the data is small beside the basis, a step costs mostly its orthogonalisation.
        light = self.lines.n_bytes < LIGHT_LINE_BYTES * self.size
        # Blocks find repeated values, of which a single component needs only one.
        self.narrow = 1 if wanted == 1 else 2 + min(LANCZOS_BLOCK - 2, int(wanted) // 4)
        width = self.narrow if light else LANCZOS_BLOCK
        seconds = LANCZOS_STEP_SECONDS / (2 if light else 1) + 2 * self.lines.seconds(LANCZOS_BLOCK)
        self.data = Operator(
            self.lines.times_square, seconds, TOLERANCE[precision], REACH[precision], width
        )

        if Z.dense and max(Z.shape) * self.size * (self.size + 20) <= TINY_SVD_WORK:
            self._use_svd()
            return
        # Iterate on the data if that is likely to end before a square could be formed.
        steps = self._steps_before_squaring()
        while steps and self._missing() and (found := self._iterated(self.data, steps)):
            self._keep(found)
        # Otherwise form the square, and take from it all the pairs that it resolves.
        if self._missing():
            self._use_square()
        # Those too small for it are found in the data, at right angles to the others.
        while self._missing():
            steps = self.size // self.data.width + self._steps_of_direct_solution(self.data)
            found = self._iterated(self.data, steps) or self._solved_directly(self.data)
            kept = self._keep(found)
            if found.total is not None and not self._missing():
                self._offer_rest(found.total, found.values[:kept], found.reach)
        self._offer_rest(total, self.values, self.data.reach)

    def shares(self, values: Array) -> Array:
        """Of the total, in the data's dtype. Constant data has none: they are NaN."""
        return (values / (self.total or math.nan)).astype(self.Z.X.dtype)

    def _missing(self) -> int:
        """How many more pairs to look for."""
        if not isinstance(self.wanted, float):
            return self.wanted - len(self.values)
        enough = self._count_for_share(self.values) <= len(self.values)
        return 0 if enough else self.size - len(self.values)

    def _count_for_share(self, values: Array) -> int:
        return int(np.count_nonzero(self.shares(values).cumsum() <= self.wanted)) + 1

    def _offer_rest(self, total: float, values: Array, reach: float, least: float = 0) -> None:
        if self.rest is None and (rest := total - values.sum()) >= max(reach * total, least):
            self.rest = rest

    def _steps_before_squaring(self) -> int:
        """Iterating on the data may cost what the square would, if that is likely to be enough."""
        square_bytes = 8 * self.size**2
        # Each step on the square still has to read it.
        saving = self.data.seconds * max(1 - square_bytes / (2 * self.lines.n_bytes), 0.5)
        steps = int(self.lines.square_seconds() / saving)
        if square_bytes > self.lines.n_bytes / 2 + SPARE_SQUARE_BYTES:
            return steps + self.size
        if not self.Z.dense and square_bytes > self.lines.n_bytes:
            # Steps on such a square would be no quicker, so it would be solved directly. Sparse
            # data seldom has a spectrum that decays, and giving up half-way is the worst choice.
            steps = steps // 2 + self._steps_of_direct_solution(self.data)
            return 2 * steps if steps > 1.5 * FEWEST_LANCZOS_STEPS + self._missing() else 0
        return steps if steps > FEWEST_LANCZOS_STEPS + self._missing() else 0

    def _steps_of_direct_solution(self, operator: Operator) -> int:
        return math.ceil(EIGH_SECONDS * self.size**3 / operator.seconds)

    def _use_svd(self) -> None:
        lines = self.Z.toarray().astype(float)
        _, singular, vectors = np.linalg.svd(lines if self.tall else lines.T, full_matrices=False)
        values, count = singular**2, self._missing()
        self.rest = values[self._keep(Round(values[:count], vectors[:count], 0)) :].sum()

    def _use_square(self) -> None:
        square, far = self.lines.square(), FAR_REACH[self.Z.X.dtype.itemsize]
        reach = REACH[8] if self.Z.X.dtype == np.float64 else far
        times, seconds = (
            partial(_symmetric_product, square),
            LANCZOS_STEP_SECONDS + square.nbytes / SQUARE_BYTES_PER_SECOND,
        )
        width = self.narrow if self.size <= CACHED_SQUARE_SIDE else LANCZOS_BLOCK
        operator = Operator(
            times, seconds * width / LANCZOS_BLOCK, self.data.tolerance, reach, width
        )
        lengths = square.diagonal()
        if not len(self.values) and not self._serves_past_outlier(square):
            return
        unexplained = lengths * (1 - np.vecdot(self.vectors.T, self.vectors.T))
        total, first = lengths.sum(), 0
        while missing := self._missing():
            found = None
            if SQUARE_BASES * (basis_size(missing, width) + STEP_VECTORS) <= self.size:
                found = self._iterated(operator, self._steps_of_direct_solution(operator))
            found = found or self._solved_directly(operator, square)
            if found.total is not None:
                total, first = found.total, len(self.values)
            sharp, longest = len(found.values), unexplained.max()
            explained = lengths * np.square(found.vectors)
            if found.values[-1] < self._blur(longest):  # The blur only falls.
                before = unexplained - explained.cumsum(axis=0) + explained
                sharp = _leading(found.values >= self._blur(before.max(axis=1)))
            # The round's own errors follow the lines as they stood at its start. They are harmless
            # where an SVD's would be as large.
            spoilt = reach * longest * min(1, 10 * longest / self.total) if longest > 0 else 0
            kept = self._keep(found, min(sharp, max(1, _leading(found.values >= spoilt))))
            if kept == sharp < len(found.values) and self._missing():
                return
            unexplained = unexplained - explained[:kept].sum(axis=0)
        least = self.data.reach * unexplained.sum()
        self._offer_rest(total, self.values[first:], far, least)

    def _blur(self, longest: Any) -> Any:
        """The least sharp value of the square, given the most that earlier pairs leave of a line.

        An entry's error is relative to its own two lines, however long the others are, and a line
        that those pairs account for can blur no later one.
        """
        return self.data.reach * longest

    def _serves_past_outlier(self, square: Array) -> bool:
        """Keep a first pair that dwarfs the others. Says whether the square may resolve those."""
        norm = math.sqrt(np.vecdot(square, square).sum())
        if not (others := square.trace() - norm) < DWARFED * norm:
            return True
        value, vector = dominant_pair(square)
        self._keep(Round(np.array([value]), vector[None], 0))
        # The last value wanted is at most their mean, and seldom over 4 times the mean of all.
        last = others / max(self._missing(), self.size / 4)
        return not self._missing() or last >= self._blur(
            np.max(square.diagonal() * (1 - vector**2))
        )

    def _iterated(self, operator: Operator, steps: int) -> Round | None:
        if 2 * basis_size(self._missing(), operator.width) > self.size - len(self.values):
            return None
        pairs = lanczos(operator, self._missing(), self.vectors, self.negligible, steps)
        return Round(*pairs, operator.reach) if pairs else None

    def _solved_directly(self, operator: Operator, square: Array | None = None) -> Round:
        require_memory(32 * self.size**2, f"Decomposing a {self.size:,} x {self.size:,} matrix")
        others = Complement(self.vectors)
        # Reflecting the square itself is quickest, but several reflections mix its long lines into
        # its short ones.
        if square is not None and len(self.values) <= 1:
            square = others.coordinates(others.coordinates(square).T)
        else:
            basis = others.rows(np.eye(self.size - len(self.values)))
            square = operator.times(basis) @ basis.T
        values, vectors = leading_eigenpairs(square, self._missing())
        return Round(values, others.rows(vectors.T), operator.reach, square.trace())

    def _keep(self, found: Round, most: int | None = None) -> int:
        """Add the pairs that are within reach of the first and are wanted, and count them."""
        values, vectors = np.maximum(found.values[:most], 0), found.vectors
        count = len(values)
        if count and values[0] > self.negligible:
            count = _leading(values >= found.reach * values[0])
        if isinstance(self.wanted, float):
            enough = self._count_for_share(np.concatenate([self.values, values]))
            count = min(count, enough - len(self.values))
        # Equal values from different rounds may differ in their last digits.
        self.values = np.minimum.accumulate(np.concatenate([self.values, values[:count]]))
        self.vectors = np.concatenate([self.vectors, vectors[:count]])
        return count


def _leading(flags: Array) -> int:
    """How many are true before the first that is not."""
    return [*flags.tolist(), False].index(False)


def _symmetric_product(square: Array, rows: Array) -> Array:
    if len(rows) > LANCZOS_BLOCK or len(square) <= CACHED_SQUARE_SIDE:
        return rows @ square
    return Centred(square).transposed_times(rows.T, by_column=True).T
