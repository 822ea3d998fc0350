"""Neighbours the slow and obvious way, sharing no code with fastdr."""

import numpy as np
from numpy.testing import assert_allclose


def distances(Q, X, metric="euclidean"):
    """Extended precision keeps the squares of 1e-150 and 1e150 in range."""
    Q, X = np.asarray(Q, np.longdouble), np.asarray(X, np.longdouble)
    if metric == "correlation":
        Q, X = ((rows - rows[:, :1]) - (rows - rows[:, :1]).mean(1)[:, None] for rows in (Q, X))
    if metric in ("cosine", "correlation"):
        norms = np.sqrt((Q**2).sum(1))[:, None] * np.sqrt((X**2).sum(1))
        return (1 - Q @ X.T / np.where(norms > 0, norms, 1)).astype(float)
    gaps = [abs(X - q) for q in Q]
    if metric == "manhattan":
        return np.array([gap.sum(1) for gap in gaps], float)
    return np.array([np.sqrt((gap**2).sum(1)) for gap in gaps], float)


def assert_nearest(found, indices, Q, X, metric="euclidean"):
    """The rows are at the stated distances, none is nearer, and ties are in row order."""
    full = distances(Q, X, metric)
    tolerance = {"rtol": 1e-13, "atol": 1e-14 if metric in ("cosine", "correlation") else 0}
    assert_allclose(found, np.take_along_axis(full, indices, 1), **tolerance)
    assert_allclose(found, np.sort(full)[:, : found.shape[1]], **tolerance)
    steps = np.diff(found), np.diff(indices)
    assert ((steps[0] > 0) | ((steps[0] == 0) & (steps[1] > 0))).all()
