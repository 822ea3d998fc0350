"""Keeping BLAS inside our thread budget: its idle threads spin, and would starve the pool's."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the libraries are scanned)
from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = threading.Lock()
# The limit of each thread that has asked for one.
_callers: dict[int, int] = {}
_original: list[int] = []
_applied: list[int] = []
# From threadpoolctl 3.8 on, all threads but the one that set a limit are ignored until it lets go.
_release = getattr(OpenBLASController, "clear_controlling_thread", lambda: None)


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def blas_threads(n: int = 1) -> Iterator[None]:
    """Hold BLAS and LAPACK to at most `n` threads.

    The setting is process-wide. A thread's innermost limit counts, concurrent callers get the
    lowest of theirs, and the last one to leave restores it.
    """
    caller = threading.get_ident()
    outer = _callers.get(caller, 0)
    try:
        with _lock:
            if not _callers:
                _original[:] = _applied[:] = [library.num_threads for library in _libraries()]
            _callers[caller] = n
            _apply()
        yield
    finally:
        with _lock:
            _callers[caller] = outer
            if not outer:
                del _callers[caller]
            _apply()


def _apply() -> None:
    for at, (library, original) in enumerate(zip(_libraries(), _original, strict=False)):
        wanted = min([original, *_callers.values()])
        if _applied[at] != wanted:
            library.set_num_threads(wanted)
            _applied[at] = wanted
    _release()


def _forget_callers() -> None:
    """A forked child has none of the threads that held the lock or a limit."""
    global _lock
    _lock = threading.Lock()
    if _callers:
        _callers.clear()
        _apply()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_callers)
