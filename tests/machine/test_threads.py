import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl
from threadpoolctl import threadpool_info, threadpool_limits

import fastdr
from fastdr._machine import blas, cgroup
from fastdr._machine import threads as pool
from fastdr._machine.memory import require_memory


@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize("size", [1, 7, 64, 1000])
def test_blocks_cover_the_range_in_order(threads, n_threads, size):
    threads(n_threads)
    spans = pool.spread(range, size, seconds=1.0, multiple=4)
    assert [item for span in spans for item in span] == list(range(size))
    assert all(span.start % 4 == 0 for span in spans)
    states = pool.accumulate(lambda seen, *span: seen.extend(range(*span)), list, size, 1.0)
    assert len(states) <= n_threads
    assert [item for state in states for item in state] == list(range(size))


def test_tasks_run_side_by_side_and_nested_calls_inline(threads):
    threads(3)
    meeting = threading.Barrier(3, timeout=30)

    def task(_):
        meeting.wait()
        return pool.thread_count()

    assert pool.map_tasks(task, range(3)) == [1, 1, 1]
    assert pool.thread_count() == 3


def test_an_error_reaches_the_caller_and_the_pool_lives_on(threads):
    threads(3)
    with pytest.raises(ZeroDivisionError):
        pool.map_tasks(lambda item: 1 / (item - 5), range(50))
    assert pool.map_tasks(abs, [-1, -2, -3]) == [1, 2, 3]


def test_thread_limit(threads):
    threads(4)
    with fastdr.thread_limit(1):
        assert set(pool.map_tasks(lambda _: threading.get_ident(), range(9))) == {
            threading.get_ident()
        }
        with fastdr.thread_limit(99):
            assert pool.thread_count() == 4
    assert pool.thread_count() == 4
    with pytest.raises(ValueError, match="at least 1"), fastdr.thread_limit(0):
        pass


@pytest.fixture
def many_cores(monkeypatch):
    """A machine of 64 cores, whose BLAS libraries are a process-wide and a per-thread one."""
    shared, own = Library("openblas", SimpleNamespace()), Library("mkl", threading.local())
    found = blas._Libraries([shared], [own], [shared, own], lambda: None)
    monkeypatch.setattr(blas, "_libraries", lambda: found)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cgroup, "cpu_limit", lambda: math.inf)
    for name in "OMP", "OPENBLAS", "MKL":
        monkeypatch.delenv(f"{name}_NUM_THREADS", raising=False)
    return shared, own


class Library:
    def __init__(self, name, setting):
        self.internal_api, self.filepath, self.setting = name, name, setting

    @property
    def num_threads(self):
        return getattr(self.setting, "count", 64)

    def set_num_threads(self, count):
        self.setting.count = count


@pytest.mark.parametrize(
    ("setting", "most"), [("1", 1), ("3,4", 3), (" 5 ", 5), ("", 64), ("0", 64), ("x", 64)]
)
def test_omp_num_threads(many_cores, monkeypatch, setting, most):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert pool.thread_count() == most


def test_a_cpu_quota_is_rounded_up(many_cores, monkeypatch):
    monkeypatch.setattr(cgroup, "cpu_limit", lambda: 2.5)
    assert pool.thread_count() == 3


def test_only_as_many_threads_as_work_and_memory_allow(many_cores):
    assert [pool.thread_count(seconds) for seconds in (5e-5, 1e-4, 0.01, 1)] == [1, 2, 20, 64]
    assert pool.thread_count(100, scratch_bytes=8e6) == 4
    assert pool.thread_count(100, scratch_bytes=8e6, data_bytes=640e6) == 24


def test_an_idle_thread_takes_the_blocks_of_a_slow_one(threads):
    threads(2)
    done = threading.Semaphore(0)

    def task(start, stop):
        if start == 0:
            return all(done.acquire(timeout=30) for _ in range(7))
        done.release()
        return True

    assert pool.spread(task, 8000, seconds=0.09) == [True] * 8


def test_overlapping_blas_limits_are_restored_in_each_thread(many_cores):
    def counts():
        return [library.num_threads for library in many_cores]

    first, second = blas.blas_threads(1), blas.blas_threads(2)
    with ThreadPoolExecutor(1) as other:
        first.__enter__(), other.submit(second.__enter__).result()
        assert (counts(), other.submit(counts).result()) == ([1, 1], [1, 2])
        assert pool.thread_count() == 64
        first.__exit__(None, None, None)
        assert (counts(), pool.thread_count()) == ([2, 64], 64)
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == other.submit(counts).result() == [64, 64]


def test_the_innermost_blas_limit_counts(many_cores):
    with blas.blas_threads(1):
        with blas.blas_threads(2):
            assert [library.num_threads for library in many_cores] == [2, 2]
        assert [library.num_threads for library in many_cores] == [1, 1]
    assert [library.num_threads for library in many_cores] == [64, 64]


def test_workers_get_one_blas_thread_each(many_cores):
    meeting = threading.Barrier(3, timeout=30)

    def task(_):
        meeting.wait()
        return many_cores[1].num_threads

    with blas.blas_threads(1):
        assert pool.map_tasks(task, range(3)) == [1, 1, 1]


def test_a_library_limit_counts_unless_its_own_variable_set_it(many_cores, monkeypatch):
    many_cores[0].set_num_threads(3)
    assert pool.thread_count() == 3
    with blas.blas_threads(1):
        assert pool.thread_count() == 3
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "3")
    assert pool.thread_count() == 64


@pytest.mark.parametrize("user_api", [None, "blas", "openmp"])
def test_threadpool_limits_are_honoured(user_api):
    fastdr.PCA(1).fit(np.eye(3))
    before = pool.thread_count()
    if before == 1 or not any(user_api in (None, one["user_api"]) for one in threadpool_info()):
        pytest.skip("there is no limit to lower")
    with ThreadPoolExecutor(1) as other:  # That thread must not keep the say over BLAS.
        other.submit(fastdr.PCA(1).fit, np.eye(3)).result()
        with threadpool_limits(1, user_api):
            assert pool.thread_count() == 1
    assert pool.thread_count() == before


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/a/b",
            {
                "a/b/cpu.max": "max 100000",
                "a/cpu.max": "150000 100000",
                "a/b/memory.max": "max",
                "memory.max": "300000000",
            },
        ),
        (
            "4:memory:/host/c\n1:cpu,cpuacct:/c",
            {
                "cpu/c/cpu.cfs_quota_us": "75000",
                "cpu/c/cpu.cfs_period_us": "50000",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "300000000",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_limits_of_control_groups(tmp_path, monkeypatch, membership, files):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroup, "_ROOT", tmp_path)
    monkeypatch.setattr(cgroup, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroup, "memory_limit", cgroup.memory_limit.__wrapped__)
    assert cgroup.cpu_limit.__wrapped__() == 1.5
    with pytest.raises(MemoryError, match=r"at most 0\.3 GB"):
        require_memory(4e8, "A result")
    (tmp_path / "membership").unlink()
    assert cgroup.memory_limit() == math.inf


def test_small_calls_neither_scan_libraries_nor_wake_threads(monkeypatch):
    X = np.random.default_rng(0).normal(size=(100, 10))
    reduce, classify = (
        fastdr.PCA(3).fit(X),
        fastdr.KNeighborsClassifier().fit(X[:, :3], X[:, 0] > 0),
    )
    before = threadpool_info()
    monkeypatch.setattr(pool._pool, "submit", pytest.fail)
    monkeypatch.setattr(threadpoolctl, "ThreadpoolController", pytest.fail)
    singles = [classify.predict(reduce.transform(row[None]))[0] for row in X]
    monkeypatch.undo()
    assert singles == classify.predict(reduce.transform(X)).tolist()
    assert threadpool_info() == before
