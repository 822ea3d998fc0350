"""SIMPLS scores of one table under many labellings at once.

On the principal axes of the training rows X'X is diagonal, so a component costs a few operations
on vectors, and a kernel does each for several labellings together.
"""

import numpy as np

from fastdr._comparison.kernels.batched_pls import LANES, NULL_DIRECTION, PADDING, simpls_weights
from fastdr._machine.memory import Array, aligned_empty, aligned_zeros, frozen


class PLSScores:
    """X has the training rows first."""

    def __init__(self, X: Array, n_train: int, n_classes: int) -> None:
        centred = X - X[:n_train].mean(axis=0)
        _, lengths, axes = np.linalg.svd(centred[:n_train], full_matrices=False)
        rank = min(n_train - 1, np.count_nonzero(lengths > NULL_DIRECTION * lengths[0]))
        unit = lengths[0] or 1.0
        self.points = axes[:rank] @ centred.T / unit
        self.train = np.ascontiguousarray(self.points[:, :n_train].T)
        self.scatter = frozen((lengths[:rank] / unit) ** 2)
        # Whether the rows span all that they can.
        self.is_wide = bool(rank == n_train - 1)
        # The class indicators add up to a constant, so one mix of them says nothing.
        self.contrasts = np.linalg.qr(np.eye(n_classes) - 1 / n_classes)[0][:, :-1]

    def scores(self, codes: Array, size: int) -> tuple[Array, Array]:
        """`size` x labellings x rows, and how many components each labelling has."""
        count, rank, n_mixes = len(codes), len(self.scatter), self.contrasts.shape[1]
        n_blocks, n_components = -(-count // LANES), min(size, rank)
        blocks = codes[np.arange(n_blocks * LANES).reshape(-1, LANES) % count]
        crosses = _matrices((n_blocks, n_mixes), rank)
        crosses[:, :, :rank] = (self.contrasts.T[:, blocks] @ self.train).transpose(1, 0, 3, 2)
        scratch = (
            _matrices((n_components,), rank),
            _matrices((1,), rank),
            _matrices((3, n_mixes), n_mixes),
        )
        weights = aligned_empty((size, rank, blocks.shape[0] * LANES), np.float64)
        weights[n_components:], n_found = 0, np.empty(n_blocks * LANES)
        simpls_weights(
            crosses, self.scatter, self.is_wide, scratch, weights[:n_components], n_found
        )
        return weights[..., :count].swapaxes(1, 2) @ self.points, n_found[:count].astype(np.intp)


def _matrices(shape: tuple[int, ...], width: int) -> Array:
    return aligned_zeros((*shape, -(-width // PADDING) * PADDING, LANES), np.float64)
