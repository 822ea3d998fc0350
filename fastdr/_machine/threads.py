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
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking a worker and collecting its result takes about half of this.
INLINE_SECONDS = 1e-4
# Ctrl-C lands between blocks.
BLOCK_SECONDS = 0.05

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_current_job: ContextVar["_Job | None"] = ContextVar("current_job", default=None)


@contextmanager
def thread_limit(n: int) -> Iterator[None]:
    """Use at most `n` threads for the fastdr calls that this thread makes inside the block.

    Parameters
    ----------
    n : int
        The most threads to use. CPU affinity and ``OMP_NUM_THREADS`` may allow fewer.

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
    return min(cores or 1, int(asked)) if asked.isdigit() and int(asked) else cores or 1


def thread_count(seconds: float = math.inf) -> int:
    """How many threads may share work that would take one of them about `seconds`."""
    if seconds < INLINE_SECONDS or _current_job.get() is not None:
        return 1
    allowed = _allowed_threads()
    # On many cores, wake only as many as the work can keep busy.
    busy = 1 + seconds / INLINE_SECONDS if INLINE_SECONDS else allowed
    return int(min(allowed, _limit.get() or allowed, busy))


def map_tasks(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order, computed on the pool."""
    return _run(function, items, thread_count())


def spread(
    task: Callable[[int, int], Result], size: int, seconds: float, multiple: int = 1
) -> list[Result]:
    """The results of `task(start, stop)` on blocks that cover `range(size)`, in order.

    `seconds` is a rough guess at the whole job's time on one thread. Blocks start at multiples
    of `multiple`.
    """
    if seconds < INLINE_SECONDS:
        return [task(0, size)]
    n_threads = thread_count(seconds)
    return _run(lambda span: task(*span), _blocks(size, seconds, multiple, n_threads), n_threads)


def accumulate(
    task: Callable[[Result, int, int], object],
    new_state: Callable[[], Result],
    size: int,
    seconds: float,
    multiple: int = 1,
) -> list[Result]:
    """Like `spread`, for `task(state, start, stop)` with one state (sums, scratch) per thread.

    Each state gets a fixed run of blocks, so that sums round the same way on every run.
    """
    if seconds < INLINE_SECONDS:
        task(only := new_state(), 0, size)
        return [only]
    n_threads = thread_count(seconds)
    blocks = _blocks(size, seconds, multiple, n_threads)
    share = -(-len(blocks) // n_threads)

    def fill(first: int) -> Result:
        state = new_state()
        _run(lambda span: task(state, *span), blocks[first : first + share], 1)
        return state

    return _run(fill, range(0, len(blocks), share), n_threads)


def _blocks(size: int, seconds: float, multiple: int, n_threads: int) -> list[tuple[int, int]]:
    count = n_threads * (1 + int(seconds / (n_threads * BLOCK_SECONDS)))
    step = max(1, -(-size // (count * multiple))) * multiple
    return [(start, min(start + step, size)) for start in range(0, max(size, 1), step)]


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
                ticket.acquire()
        except BaseException as interrupt:
            self.error = interrupt
        if self.error is not None:
            raise self.error
        return self.results

    def _help(self, ticket: threading.Lock) -> None:
        if ticket.acquire(blocking=False):
            self._work()
            ticket.release()

    def _work(self) -> None:
        _current_job.set(self)
        try:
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
