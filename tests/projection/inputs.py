"""Inputs that both projections' tests draw on."""

import numpy as np
from hypothesis import strategies as st

DTYPES = st.sampled_from([np.float32, np.float64])
LAYOUTS = st.sampled_from(["C", "F", "strided", "reversed", "rows of F"])


def around(*edges):
    """Small sizes, and those on and beside each edge."""
    beside = [edge + step for edge in edges for step in (-1, 0, 1)]
    return st.sampled_from([1, 2, 3, 5, *beside])


def arranged(X, layout):
    if layout == "strided":
        return np.repeat(X, 2, axis=1)[:, ::2]
    if layout == "rows of F":
        return np.asfortranarray(np.vstack([X, X]))[: len(X)]
    return X[::-1].copy()[::-1] if layout == "reversed" else np.asarray(X, order=layout)


def counts(shape, dtype=np.float64, filled=1.0, seed=0):
    """Small whole numbers, whose signed sums are exact in any order."""
    rng = np.random.default_rng(seed)
    return (rng.integers(-99, 100, shape) * (rng.random(shape) < filled)).astype(dtype)
