"""Keeping BLAS inside our thread budget: its idle threads spin, and would starve the pool's."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the libraries are scanned)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_callers: list[int] = []
_original: list[int] = []


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def blas_threads(n: int = 1) -> Iterator[None]:
    """Hold BLAS and LAPACK to at most `n` threads.

    The setting is process-wide, so concurrent callers get the lowest of their limits and the
    last one to leave restores it.
    """
    try:
        with _lock:
            if not _callers:
                _original[:] = [library.num_threads for library in _libraries()]
            _callers.append(n)
            _apply()
        yield
    finally:
        with _lock:
            if n in _callers:
                _callers.remove(n)
            _apply()


def _apply() -> None:
    for library, original in zip(_libraries(), _original, strict=False):
        wanted = min([original, *_callers])
        if library.num_threads != wanted:
            library.set_num_threads(wanted)


def _forget_callers() -> None:
    """A forked child has none of the threads that held the lock or a limit."""
    global _lock
    _lock = threading.Lock()
    if _callers:
        _callers.clear()
        _apply()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_callers)
