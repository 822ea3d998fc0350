"""Arrays as kernels want them, and refusing those that cannot fit."""

import ctypes
import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastdr._machine import cgroup

Array = NDArray[Any]

CACHE_LINE = 64
# Smaller requests are not worth a system call.
_ALWAYS_FITS = 1 << 27


def frozen(array: Array) -> Array:
    """A read-only view. Numba compiles apart for read-only arrays, so kernels' inputs all are."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


def aligned_empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, starting on a cache line so that no vector load straddles two."""
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    room: Any = np.empty(size * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(room))  # `room.ctypes` is slow to make.
    return np.ndarray(shape, dtype, room, -address % CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    zeros = aligned_empty(shape, dtype)
    zeros.fill(0)
    return zeros


def fits_in_memory(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= _memory_limit()


def require_memory(n_bytes: float, purpose: str) -> None:
    """Refuse at once what could only end in swapping or in the process being killed."""
    if not fits_in_memory(n_bytes):
        raise MemoryError(
            f"{purpose} needs {n_bytes / 1e9:,.1f} GB, "
            f"but this process can have at most {_memory_limit() / 1e9:,.1f} GB."
        )


def _memory_limit() -> float:
    if os.name != "posix":
        return math.inf  # Windows does not overcommit, so the allocation itself fails at once.
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    return min([physical, cgroup.memory_limit(), *(limit for limit in limits if limit > 0)])
