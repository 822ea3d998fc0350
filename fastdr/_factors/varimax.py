"""Kaiser's varimax rotation."""

import numpy as np

from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array

# The climb converges linearly, so a looser stop would leave errors in the second decimal.
LEAST_GROWTH = 1e-15
MAX_STEPS = 1000
# A turn that gains less than this share of the loadings' fourth powers is rounding.
LEAST_GAIN = 1e-10
# A row this much shorter than the longest is rounding, which normalising must not give a say.
LEAST_LENGTH = 1e-12


def varimax_rotation(loadings: Array, normalize: bool = True) -> Array:
    """The orthogonal matrix that maximises the variance of each column's squared loadings."""
    L = loadings.astype(np.float64)
    if L.shape[1] == 1 or not L.any():
        return np.eye(L.shape[1])
    L /= abs(L).max()
    if normalize:
        lengths = np.linalg.norm(L, axis=1)
        L = L[lengths > LEAST_LENGTH] / lengths[lengths > LEAST_LENGTH, None]
    with blas_threads(1):
        rotation = _climb(L)
        # On symmetric loadings the climb stalls at a minimum, or hops across the maximum.
        for _ in range(MAX_STEPS):
            if (turn := _best_turn(L @ rotation)) is None:
                break
            rotation = rotation @ turn
    return rotation


def _gradient(Z: Array) -> Array:
    squares = Z * Z
    return Z * (squares - squares.mean(axis=0))


def _climb(L: Array) -> Array:
    """Step to the rotation nearest the gradient, as R does, so that columns end in R's order."""
    rotation, height = np.eye(L.shape[1]), 0.0
    for _ in range(MAX_STEPS):
        left, singular, right = np.linalg.svd(L.T @ _gradient(L @ rotation))
        rotation = left @ right
        if singular.sum() <= height * (1 + LEAST_GROWTH):
            break
        height = singular.sum()
    return rotation


def _best_turn(Z: Array) -> Array | None:
    """The rotation of two columns that gains the most, in Kaiser's closed form, if any gains."""
    squares, cross, slopes = Z * Z, Z.T @ Z, Z.T @ _gradient(Z)
    fourth = squares.T @ squares
    sums, fourth_sums = cross.diagonal(), fourth.diagonal()
    sine = 4 * (slopes.T - slopes)
    cosine = np.add.outer(fourth_sums, fourth_sums) - 6 * fourth
    cosine -= (np.subtract.outer(sums, sums) ** 2 - 4 * cross**2) / len(Z)
    gains = np.triu(np.hypot(sine, cosine) - cosine, 1)
    i, j = np.unravel_index(gains.argmax(), gains.shape)
    if gains[i, j] <= LEAST_GAIN * fourth_sums.sum():
        return None
    angle = np.arctan2(sine[i, j], cosine[i, j]) / 4
    turn = np.eye(len(gains))
    turn[[i, j, j, i], [i, j, i, j]] = np.cos(angle), np.cos(angle), np.sin(angle), -np.sin(angle)
    return turn
