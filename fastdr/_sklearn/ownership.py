"""Keeping a fitted search independent of the array that its caller passed to `fit`."""

import mmap
from typing import Any

import numpy as np
from scipy import sparse


def is_read_only_map(array: Any) -> bool:
    """Whether the values lie in a file that was mapped read-only. They need not be copied."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap) and memoryview(array).readonly


def is_own(points: Any) -> bool:
    """Whether the points are as `own_copy` leaves dense ones."""
    locked = isinstance(points, np.ndarray) and points.flags.owndata and not points.flags.writeable
    return locked or is_read_only_map(points)


def own_copy(points: Any) -> Any:
    """Dense or sparse points that no caller can change. Dense ones are marked read-only."""
    if sparse.issparse(points):
        return points.copy()
    if not is_read_only_map(points):
        points = np.array(points)
        points.setflags(write=False)
    return points
