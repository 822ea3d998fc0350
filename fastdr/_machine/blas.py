"""Sharing the cores with BLAS and OpenMP, through threadpoolctl.

The idle threads of BLAS spin, and would starve our pool's, so we lower its limit while we use it.
Some libraries keep one limit for the whole process, and others one for each thread.
"""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple


class _Libraries(NamedTuple):
    # BLAS libraries, by the reach of their limit.
    process_wide: list[Any]
    per_thread: list[Any]
    # Those whose limit stands at all the cores until someone lowers it.
    watched: list[Any]
    # From threadpoolctl 3.8 on, OpenBLAS ignores all threads but the one that last set a limit,
    # until this is called.
    release: Any


@dataclass
class _Caller:
    """A thread inside `blas_threads`: its innermost limit, and what it found on entering."""

    limit: int
    # These two concern per-thread libraries, whose limit may be OpenMP's too.
    allowed: float
    originals: list[tuple[Any, int]]


_lock = threading.Lock()
_callers: dict[int, _Caller] = {}
# Each process-wide library, by its file, with its limit before the first caller entered.
_originals: dict[str, tuple[Any, int]] = {}


def _libraries() -> _Libraries:
    """A scan takes milliseconds, so it is repeated only when these have loaded their own."""
    return _scan("scipy.linalg" in sys.modules, "sklearn" in sys.modules)


@cache
def _scan(*_: bool) -> _Libraries:
    import threadpoolctl

    release = getattr(threadpoolctl.OpenBLASController, "clear_controlling_thread", lambda: None)
    found = _Libraries([], [], [], release)
    # Older releases of threadpoolctl set every limit for the whole process.
    local = "MKL_Set_Num_Threads_Local" in threadpoolctl.MKLController.check_symbols
    for library in threadpoolctl.ThreadpoolController().lib_controllers:
        layer = getattr(library, "threading_layer", None)
        if library.user_api == "blas":
            # Microsoft's OpenMP has one limit for the process.
            openmp = library.internal_api == "openblas" and layer == "openmp" and os.name != "nt"
            own = local and (openmp or library.internal_api == "mkl")
            (found.per_thread if own else found.process_wide).append(library)
        threaded = layer not in ("disabled", "sequential")
        if threaded and library.internal_api in ("openblas", "mkl", "openmp"):
            found.watched.append(library)
    return found


def threadpool_limit() -> float:
    """The fewest threads that BLAS or OpenMP is allowed, as by `threadpool_limits`."""
    if "threadpoolctl" not in sys.modules:
        return math.inf
    if (caller := _callers.get(threading.get_ident())) and caller.originals:
        return caller.allowed
    libraries = _libraries()
    with _lock:
        return _allowed(libraries)


def _allowed(libraries: _Libraries) -> float:
    least = math.inf
    for library in libraries.watched:
        held = _originals.get(library.filepath)
        count = held[1] if held else library.num_threads
        # A library's own variable, such as MKL_NUM_THREADS, is not meant for us.
        variable = f"{library.internal_api.upper()}_NUM_THREADS"
        if count and count < least and str(count) != os.environ.get(variable):
            least = count
    return least


@contextmanager
def blas_threads(n: int = 1) -> Iterator[None]:
    """Hold BLAS and LAPACK to at most `n` threads. A thread's innermost limit counts.

    Where the setting is process-wide, concurrent callers get the lowest of their limits, and the
    last one to leave restores it.
    """
    thread, libraries = threading.get_ident(), _libraries()
    outer = _callers.get(thread)
    caller, outer_limit = outer, outer.limit if outer else sys.maxsize
    try:
        with _lock:
            if caller is None:
                own = [(library, library.num_threads) for library in libraries.per_thread]
                _callers[thread] = caller = _Caller(n, _allowed(libraries) if own else 0, own)
            for library in libraries.process_wide:
                if library.filepath not in _originals:
                    _originals[library.filepath] = library, library.num_threads
            caller.limit = n
            _apply(caller, libraries)
        yield
    finally:
        with _lock:
            if outer is None:
                _callers.pop(thread, None)
            if caller is not None:
                caller.limit = outer_limit
                _apply(caller, libraries)


def _apply(caller: _Caller, libraries: _Libraries) -> None:
    shared = min((other.limit for other in _callers.values()), default=sys.maxsize)
    for limit, originals in (caller.limit, caller.originals), (shared, _originals.values()):
        for library, original in originals:
            if library.num_threads != (wanted := min(limit, original)):
                library.set_num_threads(wanted)
    if not _callers:
        _originals.clear()
    libraries.release()


def limit_worker() -> None:
    """Give one of our pool's threads a single BLAS thread, where it has a limit of its own."""
    for library in _libraries().per_thread if "threadpoolctl" in sys.modules else ():
        library.set_num_threads(1)


def _forget_callers() -> None:
    """A forked child has none of the other threads that held the lock or a limit."""
    global _lock
    _lock = threading.Lock()
    if _callers:
        _callers.clear()
        _apply(_Caller(sys.maxsize, math.inf, []), _libraries())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_callers)
