"""Where the repeats and permutations run: on our threads, or on the user's joblib backend."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import numpy as np

from fastdr._comparison.permutations import batches, best_scores
from fastdr._comparison.search import Outcomes, Report, search
from fastdr._comparison.study import Study
from fastdr._machine.memory import Array
from fastdr._machine.threads import thread_count, thread_limit

# With progress="auto", a run shorter than this draws no bar.
QUIET_SECONDS = 2

# A function of the study, and the repeats or permutations that it is to work through.
Task = tuple[Callable[[Study, range], Any], range]


def execute(
    study: Study, n_permutations: int, n_jobs: int | None, progress: bool | str
) -> tuple[list[Outcomes], Array]:
    """The outcome of each repeat, and the permutation test's scores, the true labels' first."""
    backend, n_workers = _configured_backend(n_jobs)
    parts = batches(study, n_permutations, n_workers) if n_permutations else []
    if n_workers > 1 or _is_dask(backend):
        with _progress_bar("Comparing", 1, progress) as report:
            return _on_workers(study, parts, backend, n_workers, report)
    # A search and a batch of permutations go at different paces, so each has a bar of its own.
    with thread_limit(local_threads(n_jobs)):
        with _progress_bar("Comparing", 1, progress) as report:
            outcomes = search(study, range(len(study.repeats)), report)
        with _progress_bar("Permuting", len(parts), progress if parts else False) as report:
            scores = [best_scores(study, numbers, report) for numbers in parts]
    return outcomes, np.concatenate([[], *scores])


def _configured_backend(n_jobs: int | None) -> tuple[Any, int]:
    """The user's joblib backend and its workers, unless it is one that our threads replace."""
    if "joblib" not in sys.modules:  # Then none is configured, and importing it takes a while.
        return None, 1
    from joblib import parallel

    # Preferring threads yields another backend only if the user has configured one.
    backend, configured_jobs = parallel.get_active_backend(prefer="threads")
    if type(backend) in (parallel.SequentialBackend, parallel.ThreadingBackend):
        return None, 1
    return backend, max(1, parallel.effective_n_jobs(n_jobs or configured_jobs))


def local_threads(n_jobs: int | None) -> int:
    """As in joblib, -1 is all and -2 all but one."""
    allowed, n_jobs = thread_count(), n_jobs or -1
    return min(n_jobs, allowed) if n_jobs > 0 else max(1, allowed + 1 + n_jobs)


def _on_workers(
    study: Study, parts: list[range], backend: Any, n_workers: int, report: Report
) -> tuple[list[Outcomes], Array]:
    n_repeats = len(study.repeats)
    # The long tasks go first, so that the short ones even out the workers' finishing times.
    tasks: list[Task] = [(best_scores, numbers) for numbers in parts]
    tasks += [(search, range(number, number + 1)) for number in range(n_repeats)]
    results: list[Any] = []
    if _is_dask(backend):
        done: Iterable[Any] = _on_dask(study, tasks, backend.client)
    else:
        done = _on_joblib(study, tasks, backend, n_workers)
    for result in done:
        # A batch repeats the work of a whole search, and more.
        report((1 if len(results) < len(parts) else 1 / n_repeats) / (len(parts) + 1))
        results.append(result)
    return [own[0] for own in results[len(parts) :]], np.concatenate([[], *results[: len(parts)]])


def _on_joblib(study: Study, tasks: list[Task], backend: Any, n_workers: int) -> Iterable[Any]:
    import joblib

    calls = [joblib.delayed(function)(study, part) for function, part in tasks]
    return_as = "generator" if backend.supports_return_generator else "list"
    return joblib.Parallel(n_workers, return_as=return_as, batch_size=1)(calls)


def _on_dask(study: Study, tasks: list[Task], client: Any) -> Iterator[Any]:
    """Through the client itself, since joblib would keep the tasks from a cluster of one thread.

    The study is a task's result, which Dask can make again when the workers that hold it die,
    whereas scattered data is lost with them.
    """
    from distributed import wait

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        data = client.submit(Study, **vars(study), pure=False)
    # Dask would otherwise queue the few, long tasks on the one worker that has the data.
    wait(data)
    client.replicate(data)
    futures = [client.submit(function, data, part, pure=False) for function, part in tasks]
    try:
        yield from (future.result() for future in futures)
    finally:
        client.cancel(futures)


def _is_dask(backend: Any) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"


@contextmanager
def _progress_bar(title: str, total: int, progress: bool | str) -> Iterator[Report]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if progress is False or (progress == "auto" and not watched):
        yield lambda _: None
        return
    from tqdm import tqdm

    layout = title + " {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    delay, lock = QUIET_SECONDS * (progress == "auto"), Lock()
    with tqdm(total=total, bar_format=layout, delay=delay, smoothing=0) as bar:

        def report(share: float) -> None:
            with lock:
                bar.update(min(share, total - bar.n))

        yield report
        report(total)  # Rounding may have left the shares a little short.
