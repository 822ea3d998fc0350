"""fastdr inside other people's programs."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import pytest
from threadpoolctl import threadpool_info

from fastdr._machine import threads as pool
from tests.host.workload import assert_same, everything

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def test_concurrent_callers_get_right_results_and_leave_blas_alone():
    expected, before = [everything(seed) for seed in range(6)], threadpool_info()
    with ThreadPoolExecutor(6) as callers:
        assert_same(callers.map(everything, list(range(6)) * 3), expected * 3)
    assert threadpool_info() == before


@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix), "spawn"])
def test_child_processes_while_another_thread_is_inside_fastdr(run, method):
    script = f"""
        import multiprocessing, threading
        from tests.host.workload import assert_same, everything

        def keep_busy():
            while not done.is_set():
                everything(5)

        if __name__ == "__main__":
            expected, done = [everything(0), everything(1)], threading.Event()
            threading.Thread(target=keep_busy).start()
            try:
                for _ in range({8 if method == "fork" else 1}):
                    with multiprocessing.get_context({method!r}).Pool(2) as children:
                        assert_same(children.map_async(everything, [0, 1]).get(100), expected)
            finally:
                done.set()
            print("same")
    """
    assert run(script, PYTHONPATH=ROOT) == ["same"]


@posix
def test_a_fork_while_another_thread_compiles(run, tmp_path):
    script = """
        import logging, os, signal, threading, fastdr

        compiling, log = threading.Event(), logging.getLogger("fastdr.compile")
        log.setLevel(logging.INFO)
        log.addFilter(lambda record: compiling.set())
        threading.Thread(target=fastdr.pairwise_distances, args=([[0.0]],)).start()
        compiling.wait()
        if not os.fork():
            signal.alarm(100)
            print(fastdr.pairwise_distances([[0, 0]], [[3, 4]])[0, 0], flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(script, NUMBA_CACHE_DIR=tmp_path / "empty") == ["5.0"]


def test_joblib_workers_do_not_oversubscribe():
    counts = joblib.Parallel(2)(joblib.delayed(pool.thread_count)() for _ in range(2))
    assert max(counts) <= max(1, joblib.cpu_count() // 2)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
@pytest.mark.parametrize(
    "limit",
    [
        "os.environ['OMP_NUM_THREADS'] = '1'",
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
    ],
)
def test_a_limit_of_one_starts_no_thread_and_changes_no_global_state(run, limit):
    script = f"""
        import os, threading
        {limit}
        import numpy as np, sklearn
        from tests.host.workload import everything

        def state():
            return dict(os.environ), np.geterr(), np.random.get_state()[1].tolist()

        before = state()
        everything(0)
        print(threading.active_count(), state() == before)
    """
    assert run(script, PYTHONPATH=ROOT) == ["1", "True"]


def test_the_functions_import_no_heavy_library(run):
    script = """
        import sys, numpy as np, fastdr

        X = np.random.default_rng(0).normal(size=(40, 5))
        with fastdr.thread_limit(1):
            fastdr.knn(X), fastdr.pairwise_distances(X), fastdr.info_gain(X, X[:, 0] > 0)
            fastdr.kmo(X), fastdr.varimax(X)
        print(*{"sklearn", "pandas", "matplotlib"} & set(sys.modules))
    """
    assert run(script) == []


@posix
def test_ctrl_c_abandons_the_remaining_blocks(threads):
    threads(3)
    begun = []

    def block(start, stop):
        begun.append(start)
        if len(begun) == 10:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.002)

    with pytest.raises(KeyboardInterrupt):
        pool.map_tasks(lambda _: pool.spread(block, 10_000, seconds=1e4), range(3))
    time.sleep(0.1)
    stopped_at = len(begun)
    assert_same([everything(0)], [everything(0)])
    assert len(begun) == stopped_at < 5000
