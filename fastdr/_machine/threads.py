"""The one thread pool.

Kernels release the GIL, so plain threads run them in parallel. Numba's own threading is avoided:
it aborts under concurrent callers and after fork. The calling thread always takes part, so a job
finishes even when every worker is busy, and calls made from inside a job run inline.
"""

import math
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeVar

from fastdr._machine import blas, cgroup
from fastdr._machine.tuning import (
    BALANCED_SECONDS,
    BALANCED_TILES,
    BLOCK_SECONDS,
    BLOCKS_PER_THREAD,
    INLINE_SECONDS,
    SCRATCH_BYTES_PER_SECOND,
    THREAD_SCRATCH_BYTES,
    WAKE_SECONDS,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_current_job: ContextVar["_Job | None"] = ContextVar("current_job", default=None)


@contextmanager
def thread_limit(n: int) -> Iterator[None]:
    """Use at most `n` threads for the fastdr calls that this thread makes inside the block.

    Parameters
    ----------
    n : int
        The most threads to use. CPU affinity, a container's CPU quota, ``OMP_NUM_THREADS``
        and ``threadpoolctl.threadpool_limits`` may allow fewer.

    Examples
    --------
    >>> import fastdr
    >>> with fastdr.thread_limit(1):
    ...     fastdr.knn([[0.0], [1.0], [3.0]], n_neighbors=1)[1].ravel()
    array([1, 0, 1])
    """
    if operator.index(n) < 1:
        raise ValueError(f"thread_limit needs at least 1 thread, got {n}.")
    token = _limit.set(n)
    try:
        yield
    finally:
        _limit.reset(token)


def _allowed_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # joblib and Dask set this in their workers. OpenMP allows a list, a count per nesting level.
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    allowed = min(cores or 1, cgroup.cpu_limit(), blas.threadpool_limit())
    return math.ceil(min(allowed, int(asked)) if asked.isdecimal() and int(asked) else allowed)


def thread_count(seconds: float = math.inf, scratch_bytes: float = 0, data_bytes: float = 0) -> int:
    """How many threads may share work that would take one of them about `seconds`.

    Each needs `scratch_bytes` of its own, and the input takes `data_bytes`.
    """
    if seconds < INLINE_SECONDS or _current_job.get() is not None:
        return 1
    allowed = _allowed_threads()
    most: float = min(allowed, _limit.get() or allowed)
    if INLINE_SECONDS:
        # Threads are woken one after another, so the best count grows as the root of the work.
        # Their set-up together may add a third to it.
        set_up = INLINE_SECONDS / 2 + scratch_bytes / SCRATCH_BYTES_PER_SECOND
        most = min(most, 2 * math.sqrt(seconds / INLINE_SECONDS), max(2, seconds / set_up / 3))
    return int(min(most, max(2, _fitting(scratch_bytes, data_bytes))))


def share_count(seconds: float, n_threads: int, most: float) -> int:
    """Into how many shares, up to `most`, to cut the work: one per thread, or several if long.

    A thread that finishes early then takes a share that a slower thread would have had.
    """
    each = min(seconds / BALANCED_SECONDS, most) / n_threads if n_threads > 1 else 1
    return n_threads * int(min(max(1, each), BLOCKS_PER_THREAD))


def _fitting(scratch_bytes: float, data_bytes: float) -> float:
    return (THREAD_SCRATCH_BYTES + data_bytes / 4) / max(scratch_bytes, 1)


def map_tasks(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order, computed on the pool."""
    return _run(function, items, thread_count() if len(items) > 1 else 1)


def spread(
    task: Callable[[int, int], Result],
    size: int,
    seconds: float,
    multiple: int = 1,
    *,
    scratch_bytes: float = 0,
    data_bytes: float = 0,
) -> list[Result]:
    """The results of `task(start, stop)` on blocks that cover `range(size)`, in order.

    `seconds` is a rough guess at the whole job's time on one thread. Blocks start at multiples
    of `multiple`. The sizes in bytes are those of `thread_count`.
    """
    if seconds < INLINE_SECONDS:
        return [task(0, size)]
    n_threads = thread_count(seconds, scratch_bytes, data_bytes)
    n_shares = share_count(seconds, n_threads, size / (multiple * BALANCED_TILES))
    return _run(lambda span: task(*span), _blocks(size, seconds, multiple, n_shares), n_threads)


def accumulate(
    task: Callable[[Result, int, int], object],
    new_state: Callable[[], Result],
    size: int,
    seconds: float,
    multiple: int = 1,
    *,
    scratch_bytes: float = 0,
    data_bytes: float = 0,
) -> list[Result]:
    """Like `spread`, for `task(state, start, stop)` with one state (sums, scratch) per thread.

    Each state gets a fixed run of blocks, so that sums round the same way on every run. Given a
    state's size in `scratch_bytes`, there may be several per thread.
    """
    if seconds < INLINE_SECONDS:
        task(only := new_state(), 0, size)
        return [only]
    n_states = n_threads = thread_count(seconds, scratch_bytes, data_bytes)
    if scratch_bytes:
        # Spare states may add a hundredth to the work.
        cheap = seconds * SCRATCH_BYTES_PER_SECOND / scratch_bytes / 100
        n_states = share_count(seconds, n_threads, min(cheap, _fitting(scratch_bytes, data_bytes)))
    blocks = _blocks(size, seconds, multiple, n_states)
    share = -(-len(blocks) // n_states)

    def fill(first: int) -> Result:
        state = new_state()
        _run(lambda span: task(state, *span), blocks[first : first + share], 1)
        return state

    return _run(fill, range(0, len(blocks), share), n_threads)


def _blocks(size: int, seconds: float, multiple: int, n_shares: int) -> list[tuple[int, int]]:
    count = n_shares * (1 + int(seconds / (n_shares * BLOCK_SECONDS)))
    # The calling thread takes the first block, and gets this far while the others wake.
    head = int(size * WAKE_SECONDS / max(seconds, 2 * WAKE_SECONDS)) // multiple * multiple
    step = max(1, -(-(size - head) // (count * multiple))) * multiple
    return list(pairwise([0, *range(head + step, size, step), size]))


def _run(function: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> list[Result]:
    if min(n_threads, len(items)) > 1:
        return _Job(function, items).run(min(n_threads, len(items)) - 1)
    job, results = _current_job.get(), []
    for item in items:
        if job is not None and job.error is not None:
            raise _Cancelled
        results.append(function(item))
    return results


class _Cancelled(BaseException):
    """Unwinds a task whose job has already failed or been interrupted."""


class _Job:
    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self.function, self.items = function, items
        self.results: list[Any] = [None] * len(items)
        self.unclaimed = iter(range(len(items)))
        self.error: BaseException | None = None

    def run(self, n_helpers: int) -> list[Any]:
        tickets = [threading.Lock() for _ in range(n_helpers)]
        try:
            for ticket in tickets:
                _pool.submit(n_helpers, copy_context().run, self._help, ticket)
            copy_context().run(self._work)
            # Taking a ticket waits for a helper that has begun, and turns away one that has not.
            for ticket in tickets:
                while not ticket.acquire(timeout=BLOCK_SECONDS):
                    pass  # On Windows, Ctrl-C cannot interrupt the wait itself.
        except BaseException as interrupt:
            self.error = interrupt
        if self.error is not None:
            raise self.error
        return self.results

    def _help(self, ticket: threading.Lock) -> None:
        if ticket.acquire(blocking=False):
            self._work(blas.limit_worker)
            ticket.release()

    def _work(self, prepare: Callable[[], None] = lambda: None) -> None:
        _current_job.set(self)
        try:
            prepare()
            for index in self.unclaimed:
                if self.error is not None:
                    break
                self.results[index] = self.function(self.items[index])
        except BaseException as error:
            self.error = self.error or error


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.calls: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
        self.n_workers = 0

    def submit(self, n_workers: int, *call: Any) -> None:
        if self.n_workers < n_workers:
            self.n_workers += 1
            threading.Thread(target=self._serve, name="fastdr", daemon=True).start()
        self.calls.put(call)

    def _serve(self) -> None:
        while True:
            operator.call(*self.calls.get())


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # A forked child has none of the threads.
