"""The leading eigenpairs of Z's smaller square, the small ones included.

Rounding blurs eigenvalues far below the largest. So each round keeps only those that are sharp,
and the next looks at right angles to them. Once the formed square is itself too coarse, rounds
multiply by Z and then by its transpose, which squares no error.
"""

import math
from functools import partial

import numpy as np

from fastdr._algorithms.eigen import leading_eigenpairs
from fastdr._algorithms.lanczos import BLOCK, EIGH_SECONDS, Operator, basis_size, lanczos
from fastdr._algorithms.products import Centred
from fastdr._machine.memory import Array

# By bytes per number. A value this far below the rounding errors' source keeps 10 or 4 digits.
REACH = {8: 1e-6, 4: 1e-3}
# By bytes per number: a little above what rounding leaves in any solver's residuals.
TOLERANCE = {8: 1e-13, 4: 5e-7}
# What a square may take on top of half the data's size.
SPARE_BYTES = 48e6


class Spectrum:
    """Finds `values`, in falling order, and `vectors`, as rows.

    `wanted` is a count, or a share of `total`, the sum of all values, that must be exceeded.
    """

    def __init__(self, Z: Centred, wanted: int | float, total: float) -> None:
        self.Z, self.wanted, self.total = Z, wanted, total
        self.tall, self.size = Z.shape[0] >= Z.shape[1], min(Z.shape)
        self.values, self.vectors = np.empty(0), np.empty((0, self.size))
        # What the errors of the faintest pairs kept can leak into the later ones.
        self.negligible = total * float(np.finfo(Z.dtype).eps) ** 2 / REACH[Z.dtype.itemsize]
        self.lines = Z.lines(columns=self.tall)
        self.data = Operator(
            partial(Z.times_square, columns=self.tall),
            2 * self.lines.seconds(BLOCK),
            TOLERANCE[Z.dtype.itemsize],
            REACH[Z.dtype.itemsize],
        )
        if steps := self._steps_before_squaring():
            while self._missing() and (pairs := self._iterated(self.data, steps)):
                self._keep(*pairs, self.data.reach)
        if self._missing():
            self._use_square()
        while self._missing():
            self._keep(*self._solved(self.data), self.data.reach)
        if isinstance(wanted, float):
            count = np.count_nonzero(np.cumsum(self.values) <= wanted * total) + 1
            self.values, self.vectors = self.values[:count], self.vectors[:count]

    def _missing(self) -> int:
        """How many more pairs to look for."""
        if not isinstance(self.wanted, float):
            return self.wanted - len(self.values)
        return 0 if self.values.sum() > self.wanted * self.total else self.size - len(self.values)

    def _steps_before_squaring(self) -> int:
        """Iterating on the data may cost what the square would, if that is likely to be enough."""
        square_bytes = 8 * self.size**2
        # Each step on the square still has to read it.
        saving = self.data.seconds * max(1 - square_bytes / (2 * self.lines.n_bytes), 0.5)
        steps = int(self.lines.square_seconds() / saving)
        if square_bytes > self.lines.n_bytes / 2 + SPARE_BYTES:
            return steps + self.size
        return steps if steps > 25 + self._missing() else 0

    def _use_square(self) -> None:
        square = self.Z.square(columns=self.tall)
        operator = Operator(
            lambda rows: _symmetric_product(rows, square),
            square.nbytes * 4e-11 + 1e-4,
            self.data.tolerance,
            REACH[8],
        )
        coarse = False
        while self._missing() and not coarse:
            values, vectors = self._solved(operator, square)
            # An entry's error is relative to its own two lines, however long the others are.
            blur = self.data.reach * np.einsum("ij,ij,j->i", vectors, vectors, square.diagonal())
            sharp = _leading(values >= blur)
            coarse = (
                self._keep(values[:sharp], vectors[:sharp], operator.reach) == sharp < len(values)
            )

    def _iterated(self, operator: Operator, steps: int) -> tuple[Array, Array] | None:
        if 4 * basis_size(self._missing()) > self.size - len(self.values):
            return None
        return lanczos(operator, self._missing(), self.vectors, self.negligible, steps)

    def _solved(self, operator: Operator, square: Array | None = None) -> tuple[Array, Array]:
        """The next pairs: by iteration unless a direct solution proves to be quicker."""
        direct_steps = self.size // BLOCK + EIGH_SECONDS / 4 * self.size**3 / operator.seconds
        if pairs := self._iterated(operator, math.ceil(direct_steps)):
            return pairs
        if square is not None and not len(self.values):
            values, vectors = leading_eigenpairs(square, self._missing())
            return values, vectors.T
        rest = np.linalg.qr(self.vectors.T, "complete")[0].T[len(self.values) :]
        values, vectors = leading_eigenpairs(operator.times(rest) @ rest.T, self._missing())
        return values, vectors.T @ rest

    def _keep(self, values: Array, vectors: Array, reach: float) -> int:
        values = np.maximum(values, 0)
        top = values.max(initial=0)
        count = _leading(values >= reach * top) if top > self.negligible else len(values)
        # Equal values from different rounds may differ in their last digits.
        self.values = np.minimum.accumulate(np.concatenate([self.values, values[:count]]))
        self.vectors = np.concatenate([self.vectors, vectors[:count]])
        return count


def _leading(flags: Array) -> int:
    """How many are true before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())


def _symmetric_product(rows: Array, square: Array) -> Array:
    return Centred(square).transposed_times(rows.T, by_column=True).T
