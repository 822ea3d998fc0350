"""Feeding the projections' kernels, which take rows in C or Fortran order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.threads import spread, thread_count
from fastdr._machine.tuning import STRIDED_COPY_SECONDS


def for_contiguous_rows(task: Callable[[Array, slice], object], X: Array, dtype: Any) -> None:
    """`task(X[rows], rows)` for all of X at once, or else for copies of its blocks, on the pool."""
    if X.flags.forc and X.dtype == dtype:
        task(X, slice(None))
        return
    seconds = X.size * STRIDED_COPY_SECONDS
    step = max(1, BLOCK_BYTES // (thread_count(seconds) * X[0].nbytes))

    def copy_and_run(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            task(X[rows].astype(dtype, order="K"), rows)

    spread(copy_and_run, len(X), seconds)


def projected_output(height: int, width: int, dtype: np.dtype) -> Array:
    require_memory(height * width * dtype.itemsize, "The projected data")
    return np.empty((height, width), dtype)
