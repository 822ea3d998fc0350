"""The decorators that compile kernels.

Kernels run without Numba's runtime: they cannot allocate, and so pay nothing for reference counts.
The caller passes scratch space and outputs. Nothing is compiled with fastmath, so sums keep the
order in which they are written and NaN keeps its meaning; speed comes from explicit vectors.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit

from fastdr._machine.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def _options(**undocumented: bool) -> dict[str, Any]:
    """Undocumented options only save time, so those that this Numba lacks are left out."""
    known = {}
    with suppress(ImportError):
        from numba.core.cpu import CPUTargetOptions

        known = {name: on for name, on in undocumented.items() if hasattr(CPUTargetOptions, name)}
    return {"error_model": "numpy", **known}


_KERNEL = _options(_nrt=False, no_cfunc_wrapper=True)
_INLINE = _KERNEL | _options(no_cpython_wrapper=True)


def kernel(function: Function) -> Function:
    """An entry point from Python: releases the GIL, compiles on first use, is cached on disk."""
    dispatcher = njit(nogil=True, **_KERNEL)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """A step of a kernel. Constant arguments stay constant, so they may be lane or row counts."""
    return njit(forceinline=True, **_INLINE)(function)


with suppress(ImportError, AttributeError):  # The lock is private, and Windows does not fork.
    from numba.core.compiler_lock import global_compiler_lock

    # A child forked while another thread compiles would wait for this lock for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
