"""SIMPLS scores of one table under many labellings at once.

On the principal axes of the training rows X'X is diagonal, so a component costs a few operations
on vectors, and NumPy does each for all labellings together.
"""

import numpy as np

from fastdr._machine.memory import Array

# A direction, or a covariance with the classes, this small beside the first is rounding error.
_NULL_DIRECTION, _NULL_COVARIANCE = 1e-12, 1e-14


class PLSScores:
    """X has the training rows first."""

    def __init__(self, X: Array, n_train: int, n_classes: int) -> None:
        centred = X - X[:n_train].mean(axis=0)
        _, lengths, axes = np.linalg.svd(centred[:n_train], full_matrices=False)
        rank = min(n_train - 1, np.count_nonzero(lengths > _NULL_DIRECTION * lengths[0]))
        unit = lengths[0] or 1.0
        self.points = axes[:rank] @ centred.T / unit
        self.train = np.ascontiguousarray(self.points[:, :n_train].T)
        self.scatter = (lengths[:rank] / unit) ** 2
        # Where the rows span all that they can, rounding errors shrink along with the covariance.
        self.is_wide = rank == n_train - 1
        # The class indicators add up to a constant, so one mix of them says nothing.
        self.contrasts = np.linalg.qr(np.eye(n_classes) - 1 / n_classes)[0][:, :-1]

    def scores(self, codes: Array, size: int) -> tuple[Array, Array]:
        """Labellings x `size` x rows, and how many components each labelling has."""
        count, rank = len(codes), len(self.scatter)
        cross = self.contrasts[codes].swapaxes(1, 2) @ self.train
        weights, basis = np.zeros((2, count, size, rank))
        left, going, n_found = _norms(cross), np.ones(count, bool), np.zeros(count, np.intp)
        floor = _NULL_COVARIANCE * np.maximum(left, np.sqrt(self.scatter.sum() / 2))
        for a in range(min(size, rank)):
            going &= left > floor
            if not going.any():
                break
            n_found += going
            direction = cross
            if cross.shape[1] > 1:
                mixes = np.linalg.eigh(cross @ cross.swapaxes(1, 2))[1]
                direction = mixes[:, None, :, -1] @ cross
            weights[:, a : a + 1] = direction = _unit(direction)
            loading = direction * self.scatter
            for _ in range(2):  # Once leaves too much when the loading lies close to the basis.
                loading = _without(loading, basis[:, :a])
            basis[:, a : a + 1] = _unit(loading)
            # The second pass removes what rounding left, which would grow as `cross` shrinks.
            cross = _without(_without(cross, basis[:, a : a + 1]), basis[:, : a + 1])
            if self.is_wide:
                floor = np.maximum(_NULL_DIRECTION * left, 1e-100)
            left = _norms(cross)
        return weights @ self.points, n_found


def _norms(vectors: Array) -> Array:
    flat = vectors.reshape(len(vectors), -1)
    return np.sqrt(np.vecdot(flat, flat))


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(_norms(vectors), 1e-150)[:, None, None]


def _without(vectors: Array, basis: Array) -> Array:
    return vectors - vectors @ basis.swapaxes(1, 2) @ basis
