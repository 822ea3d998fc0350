"""Achlioptas's random projection. One seed gives one matrix, nested in components and features."""

import math

import numpy as np

from fastdr._machine.memory import Array


def _splitmix(seeds: Array, count: int) -> Array:
    z = seeds[:, None] + np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> 31


def signs(seed: int, n_components: int, n_features: int) -> Array:
    """The matrix of +1, 0 and -1 as int8, a row per component."""
    root = _splitmix(np.array([seed], np.uint64), 1)[0]
    words = _splitmix(_splitmix(root, n_components)[0], -(-n_features // 4))
    dice = words.view(np.uint16)[:, :n_features]
    return (dice < 10923).astype(np.int8) - (dice >= 65536 - 10923)


def scale(n_components: int) -> float:
    """The factor that keeps squared distances right on average."""
    return math.sqrt(3 / n_components)


def project(X: Array, seed: int, n_components: int, factor: float = 1.0) -> Array:
    """`factor * X @ signs(seed, n_components, n_features).T`, in X's float type."""
    return X @ signs(seed, n_components, X.shape[1]).T.astype(X.dtype) * factor
