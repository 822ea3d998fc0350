"""The leading eigenpairs of Z's smaller square, the small ones included.

Rounding blurs eigenvalues far below the largest. So each round keeps only those that are sharp,
and the next looks at right angles to them. Once the formed square is itself too coarse, rounds
multiply by Z and then by its transpose, which squares no error.
"""

import math
from functools import partial

import numpy as np

from fastdr._algorithms.linear.eigen import leading_eigenpairs
from fastdr._algorithms.linear.lanczos import BLOCK, EIGH_SECONDS, Operator, basis_size, lanczos
from fastdr._algorithms.linear.products import Centred
from fastdr._algorithms.linear.sparse_products import SparseLines
from fastdr._machine.memory import Array, require_memory

# These three go by bytes per number. A value this far below the source of its rounding errors
# keeps about 10 digits, or 4.
REACH = {8: 1e-6, 4: 1e-3}
# The same for float64 work on a formed square, when the answer needs 7 digits, or 4.
FAR_REACH = {8: 1e-9, 4: 1e-11}
# A little above what rounding leaves in any solver's residuals.
TOLERANCE = {8: 1e-13, 4: 5e-7}
# What a square may take on top of half the data's size.
SPARE_BYTES = 48e6
# A spectrum that decays takes about this many steps, and one more for each pair.
FEWEST_STEPS = 25
# LAPACK is quicker than iterating on a square that is under this many times the basis.
SQUARE_BASES = 6
# Data with fewer bytes than this per line is lighter than a full basis.
LIGHT_BYTES = 2000
# What a step takes beside its product.
STEP_SECONDS = 1e-4
# A square up to this size stays in the cache, where BLAS multiplies it quicker than threads do.
CACHED_SIZE = 750
# Up to this much work, a plain SVD is the quickest route.
TINY = 100_000

Pairs = tuple[Array, Array]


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
        light = self.lines.n_bytes < LIGHT_BYTES * self.size
        self.narrow = 2 + min(BLOCK - 2, int(wanted) // 4)
        width = self.narrow if light else BLOCK
        seconds = STEP_SECONDS + 2 * self.lines.seconds(BLOCK)
        self.data = Operator(
            self.lines.times_square, seconds, TOLERANCE[precision], REACH[precision], width
        )

        if max(Z.shape) * self.size * (self.size + 20) <= TINY and Z.dense:
            self._use_svd()
        elif steps := self._steps_before_squaring():
            self._use_data(steps)
        if self._missing():
            self._use_square()
        while self._missing():
            steps = self.size // self.data.width + self._steps_of_direct_solution(self.data)
            pairs = self._iterated(self.data, steps) or self._solved_directly(self.data)
            self._keep(*pairs, self.data.reach)
        if self.rest is None and (rest := total - self.values.sum()) >= self.data.reach * total:
            self.rest = rest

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

    def _steps_before_squaring(self) -> int:
        """Iterating on the data may cost what the square would, if that is likely to be enough."""
        square_bytes = 8 * self.size**2
        # Each step on the square still has to read it.
        saving = self.data.seconds * max(1 - square_bytes / (2 * self.lines.n_bytes), 0.5)
        steps = int(self.lines.square_seconds() / saving)
        if square_bytes > self.lines.n_bytes / 2 + SPARE_BYTES:
            return steps + self.size
        return steps if steps > FEWEST_STEPS + self._missing() else 0

    def _steps_of_direct_solution(self, operator: Operator) -> int:
        return math.ceil(EIGH_SECONDS * self.size**3 / operator.seconds)

    def _use_svd(self) -> None:
        lines = self.Z.toarray().astype(float)
        _, singular, vectors = np.linalg.svd(lines if self.tall else lines.T, full_matrices=False)
        values, count = singular**2, self._missing()
        self.rest = values[self._keep(values[:count], vectors[:count], 0) :].sum()

    def _use_data(self, steps: int) -> None:
        operator = self.data
        if isinstance(self.lines, SparseLines) and (times := self.lines.times_sparse_square()):
            operator = operator._replace(times=times, seconds=STEP_SECONDS)
        while self._missing() and (pairs := self._iterated(operator, steps)):
            self._keep(*pairs, operator.reach)
            operator = self.data

    def _use_square(self) -> None:
        square, far = self.lines.square(), FAR_REACH[self.Z.dtype.itemsize]
        reach = REACH[8] if self.Z.dtype == np.float64 else far
        times, seconds = partial(_symmetric_product, square), STEP_SECONDS + square.nbytes * 4e-11
        width = self.narrow if self.size <= CACHED_SIZE else BLOCK
        operator = Operator(times, seconds * width / BLOCK, self.data.tolerance, reach, width)
        # An entry's error is relative to its own two lines, however long the others are, and a
        # line that the pairs found account for can blur no later one.
        lengths = square.diagonal()
        unexplained = lengths * (1 - np.square(self.vectors).sum(axis=0))
        while missing := self._missing():
            pairs = None
            if SQUARE_BASES * basis_size(missing, width) <= self.size:
                pairs = self._iterated(operator, self._steps_of_direct_solution(operator))
            values, vectors = pairs or self._solved_directly(operator, square)
            explained = lengths * np.square(vectors)
            after = unexplained - explained.cumsum(axis=0)
            sharp = _leading(values >= self.data.reach * (after + explained).max(axis=1))
            kept = self._keep(values[:sharp], vectors[:sharp], reach)
            if kept == sharp < len(values) and self._missing():
                return
            unexplained = after[kept - 1]
        rest = lengths.sum() - self.values.sum()
        if rest >= max(self.data.reach * unexplained.sum(), far * self.total):
            self.rest = rest

    def _iterated(self, operator: Operator, steps: int) -> Pairs | None:
        if 2 * basis_size(self._missing(), operator.width) > self.size - len(self.values):
            return None
        return lanczos(operator, self._missing(), self.vectors, self.negligible, steps)

    def _solved_directly(self, operator: Operator, square: Array | None = None) -> Pairs:
        require_memory(32 * self.size**2, f"Decomposing a {self.size:,} x {self.size:,} matrix")
        if square is not None and not len(self.values):
            values, vectors = leading_eigenpairs(square, self._missing())
            return values, vectors.T
        others = np.linalg.qr(self.vectors.T, "complete")[0].T[len(self.values) :]
        values, vectors = leading_eigenpairs(operator.times(others) @ others.T, self._missing())
        return values, vectors.T @ others

    def _keep(self, values: Array, vectors: Array, reach: float) -> int:
        """Add the pairs that are within reach of the first and are wanted, and count them."""
        values = np.maximum(values, 0)
        count = len(values)
        if count and values[0] > self.negligible:
            count = _leading(values >= reach * values[0])
        if isinstance(self.wanted, float):
            enough = self._count_for_share(np.concatenate([self.values, values]))
            count = min(count, enough - len(self.values))
        # Equal values from different rounds may differ in their last digits.
        self.values = np.minimum.accumulate(np.concatenate([self.values, values[:count]]))
        self.vectors = np.concatenate([self.vectors, vectors[:count]])
        return count


def _leading(flags: Array) -> int:
    """How many are true before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())


def _symmetric_product(square: Array, rows: Array) -> Array:
    if len(rows) > BLOCK or len(square) <= CACHED_SIZE:
        return rows @ square
    return Centred(square).transposed_times(rows.T, by_column=True).T
