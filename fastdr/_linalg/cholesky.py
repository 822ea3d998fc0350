"""Factors of Gram and scatter matrices that may be singular, by Cholesky's method with pivoting."""

import numpy as np
from scipy.linalg import blas, lapack

from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array

# A variable that the others predict to within this share of its variance adds no dimension.
# Forming a scatter matrix leaves errors of about 1e-15, which its inverse must not magnify far.
DEPENDENT = 1e-10


def _pivoted(S: Array, least: float) -> tuple[Array, Array]:
    """Lower triangular L, with a column per pivot above `least`, and the order of its rows in S.

    S is overwritten.
    """
    packed, order, rank, _ = lapack.dpstrf(S.T, least, lower=1, overwrite_a=1)
    return np.triu(packed.T[:rank]).T, order - 1


def square_root(S: Array) -> tuple[Array, Array]:
    """L with a column per dimension of S, so that L @ L.T is S, and the rows that span them.

    L[rows] is lower triangular. The variables' units do not matter.
    """
    lengths = np.sqrt(np.maximum(S.diagonal(), 0))
    divisors = np.where(lengths > 0, lengths, np.inf)
    factor, order = _pivoted(S / divisors / divisors[:, None], DEPENDENT)
    return factor[order.argsort()] * lengths[:, None], order[: factor.shape[1]]


def whitening(root: Array, rows: Array) -> Array:
    """A, with a row per dimension, so that A @ S @ A.T is the identity, from `square_root(S)`."""
    matrix = np.zeros(root.shape[::-1])
    if len(rows):
        matrix[:, rows] = lapack.dtrtri(root[rows], lower=1)[0]
    return matrix


class RowSpan:
    """The rows of a centred matrix Z, on orthonormal axes that span them. All distances are kept.

    `factor` holds the coordinates of the rows `order`, and is lower triangular. A direction with
    under `least_share` of the longest row's sum of squares, or DEPENDENT of the median row's, is
    left out; `complete` says that none was. The caller limits BLAS's threads.
    """

    def __init__(self, Z: Centred, least_share: float = 1e-14) -> None:
        self.Z, gram = Z, Z.gram()
        squares = np.sort(gram.diagonal())
        least = max(least_share * squares[-1], DEPENDENT * squares[len(gram) // 2])
        self.factor, self.order = _pivoted(gram, least)
        # Centring makes the last row depend on the others.
        self.factor = self.factor[:, : len(gram) - 1]
        self.complete = self.factor.shape[1] == len(gram) - 1

    def coordinates(self) -> Array:
        """A row for each row of Z, in its order."""
        return self.factor[self.order.argsort()]

    def centred(self) -> Centred:
        coordinates = self.coordinates()
        return Centred(coordinates, coordinates.mean(axis=0))

    def over_features(self, vectors: Array) -> Array:
        """Row vectors on the span's axes, as rows with an entry per column of Z."""
        n_rows, rank = self.factor.shape
        mixes = np.zeros((n_rows, len(vectors)))
        mixes[self.order[:rank]] = blas.dtrsm(1, self.factor[:rank], vectors.T, lower=1, trans_a=1)
        return self.Z.transposed_times(mixes - mixes.sum(axis=0) / n_rows, by_column=True).T
