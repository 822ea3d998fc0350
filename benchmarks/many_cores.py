"""Projecting a call's time on more cores than this machine has.

fastdr is told that it has them, so it cuts its work as it would there. The tasks run on the real
cores and are timed, and are then dealt out, on paper, to as many threads as each job asked for.
"""

import heapq
import time
from dataclasses import dataclass
from unittest.mock import patch

from fastdr._machine import threads
from fastdr._machine.tuning import WAKE_SECONDS


@dataclass
class Trace:
    # The seconds that passed outside the pool's jobs.
    serial: float
    # Each job's number of threads, and the CPU seconds of its tasks, in order.
    jobs: list[tuple[int, list[float]]]

    def work(self):
        return self.serial + sum(sum(tasks) for _, tasks in self.jobs)

    def longest_task(self):
        return max((max(tasks) for _, tasks in self.jobs), default=0)

    def projected(self):
        return self.serial + sum(_makespan(*job) for job in self.jobs)


def _makespan(n_threads, tasks):
    """As in the pool, each task goes to the first thread that is free."""
    free_at = [0] + [WAKE_SECONDS] * (n_threads - 1)
    for seconds in tasks:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


def trace(call, n_cores):
    found, run, real_helpers = Trace(0, []), threads._Job.run, threads.thread_count() - 1

    def traced(job, n_helpers):
        function, items, tasks = job.function, job.items, [0] * len(job.items)

        def timed(index):
            start = time.thread_time()
            result = function(items[index])
            tasks[index] = time.thread_time() - start
            return result

        job.function, job.items = timed, range(len(items))
        found.jobs.append((n_helpers + 1, tasks))
        found.serial += time.perf_counter()
        results = run(job, min(n_helpers, real_helpers))
        found.serial -= time.perf_counter()
        return results

    with (
        patch.object(threads._Job, "run", traced),
        patch.object(threads, "_allowed_threads", lambda: n_cores),
    ):
        found.serial -= time.perf_counter()
        call()
        found.serial += time.perf_counter()
    return found
