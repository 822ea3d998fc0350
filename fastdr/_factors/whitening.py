"""Factors of scatter matrices that may be singular, by Cholesky's method with pivoting."""

import numpy as np
from scipy.linalg import lapack

from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array

# A variable that the others predict to within this share of its variance adds no dimension.
# Forming a scatter matrix leaves errors of about 1e-15, which its inverse must not magnify far.
DEPENDENT = 1e-10


def square_root(S: Array) -> tuple[Array, Array]:
    """L with a column per dimension of S, so that L @ L.T is S, and the rows that span them.

    L[rows] is lower triangular.
    """
    lengths = np.sqrt(np.maximum(S.diagonal(), 0))
    divisors = np.where(lengths > 0, lengths, np.inf)
    packed, pivots, rank, _ = lapack.dpstrf(S / divisors / divisors[:, None], DEPENDENT, lower=1)
    root = np.empty((len(S), rank))
    root[pivots - 1] = np.tril(packed[:, :rank])
    return root * lengths[:, None], pivots[:rank] - 1


def whitening(root: Array, rows: Array) -> Array:
    """A, with a row per dimension, so that A @ S @ A.T is the identity, from `square_root(S)`."""
    matrix = np.zeros(root.shape[::-1])
    if len(rows):
        matrix[:, rows] = lapack.dtrtri(root[rows], lower=1)[0]
    return matrix


def sample_span(Z: Centred) -> tuple[Centred, Array]:
    """The samples' coordinates on orthonormal axes that span them: the rows of basis @ Z."""
    coordinates, rows = square_root(Z.gram())
    return Centred(coordinates, coordinates.mean(axis=0)), whitening(coordinates, rows)
