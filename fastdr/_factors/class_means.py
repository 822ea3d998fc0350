"""The mean of each class, in runs of rows."""

from collections.abc import Iterator

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array


def class_means(Z: Centred, codes: Array, counts: Array) -> Array:
    """A row per class. `counts` are the classes' sizes, none of them 0."""
    classes = np.arange(len(counts))
    sums = sum(
        piece.transposed_times((labels == classes[:, None]).T.astype(np.float64, order="C"))
        for piece, labels in pieces(Z, codes, len(counts))
    )
    return np.transpose(sums / counts)


def pieces(Z: Centred, codes: Array, width: int) -> Iterator[tuple[Centred, Array]]:
    """Runs of rows, short enough that `width` numbers for each row make a block."""
    step = max(1, BLOCK_BYTES // (8 * width))
    for start in range(0, len(codes), step):
        rows = slice(start, start + step)
        yield Z.rows(rows), codes[rows]
