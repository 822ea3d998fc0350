"""Where the repeats and permutations run: on our threads, or on the user's joblib backend."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import numpy as np

from fastdr._comparison.scoring import cell_scores
from fastdr._comparison.search import Outcomes, search
from fastdr._comparison.study import Study
from fastdr._machine.memory import Array
from fastdr._machine.threads import thread_count, thread_limit

# With progress="auto", a run shorter than this draws no bar.
QUIET_SECONDS = 2

Report = Callable[[float], object]


def execute(
    study: Study, n_permutations: int, n_jobs: int | None, progress: bool | str
) -> tuple[list[Outcomes], Array]:
    """The outcome of each repeat, and the best score of each search on shuffled labels."""
    backend, n_workers = _configured_backend(n_jobs)
    with _progress_bar(1 + n_permutations, progress) as report:
        if n_workers > 1:
            return _on_joblib(study, n_permutations, backend, n_workers, report)
        with thread_limit(_n_threads(n_jobs or -1)):
            outcomes = search(study, range(len(study.repeats)), report)
            scores = [_permutation(study, number, report) for number in range(n_permutations)]
        return outcomes, np.array(scores)


def _configured_backend(n_jobs: int | None) -> tuple[Any, int]:
    """The user's joblib backend and its workers, unless it is one that our threads replace."""
    if "joblib" not in sys.modules:  # Then none is configured, and importing it takes a while.
        return None, 1
    from joblib import parallel

    # Preferring threads yields another backend only if the user has configured one.
    backend, configured_jobs = parallel.get_active_backend(prefer="threads")
    if type(backend) in (parallel.SequentialBackend, parallel.ThreadingBackend):
        return None, 1
    return backend, parallel.effective_n_jobs(n_jobs or configured_jobs)


def _n_threads(n_jobs: int) -> int:
    """As in joblib, -1 is all and -2 all but one."""
    allowed = thread_count()
    return min(n_jobs, allowed) if n_jobs > 0 else max(1, allowed + 1 + n_jobs)


def _on_joblib(
    study: Study, n_permutations: int, backend: Any, n_workers: int, report: Report
) -> tuple[list[Outcomes], Array]:
    import joblib

    data, n_repeats = _sent_once(study, backend), len(study.repeats)
    # The long tasks go first, so that the short ones even out the workers' finishing times.
    calls = [joblib.delayed(_permutation)(data, number) for number in range(n_permutations)]
    calls += [joblib.delayed(_repeat)(data, number) for number in range(n_repeats)]
    return_as = "generator" if backend.supports_return_generator else "list"
    results: list[Any] = []
    for result in joblib.Parallel(n_workers, return_as=return_as)(calls):
        report(1 if len(results) < n_permutations else 1 / n_repeats)
        results.append(result)
    return results[n_permutations:], np.array(results[:n_permutations])


def _sent_once(study: Study, backend: Any) -> Any:
    """On Dask, a future of the study, which each worker fetches once.

    It is a task's result, since Dask can make that again when the workers that hold it die,
    whereas scattered data is lost with them.
    """
    if type(backend).__name__ != "DaskDistributedBackend":
        return study
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return backend.client.submit(Study, **vars(study), pure=False)


def _repeat(study: Study, number: int) -> Outcomes:
    return search(study, [number])[0]


def _permutation(study: Study, number: int, report: Report = lambda _: None) -> float:
    study = study.permuted(number)
    scores = cell_scores(study, search(study, range(len(study.repeats)), report))
    return max((runs.mean(axis=0).max() for runs in scores.values() if runs.size), default=np.nan)


@contextmanager
def _progress_bar(n_searches: int, progress: bool | str) -> Iterator[Report]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if progress is False or (progress == "auto" and not watched):
        yield lambda _: None
        return
    from tqdm import tqdm

    layout = "Comparing {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    delay, lock = QUIET_SECONDS * (progress == "auto"), Lock()
    with tqdm(total=n_searches, bar_format=layout, delay=delay, smoothing=0) as bar:

        def report(share: float) -> None:
            with lock:
                bar.update(min(share, n_searches - bar.n))

        yield report
