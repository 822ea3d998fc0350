import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastdr
from fastdr._machine import blas
from fastdr._machine import threads as pool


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


@pytest.mark.parametrize(
    ("setting", "most"), [("1", 1), ("1,4", 1), (" 1 ", 1), ("", 0), ("0", 0), ("x", 0)]
)
def test_omp_num_threads(monkeypatch, setting, most):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    unlimited = pool.thread_count()
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert pool.thread_count() == (most or unlimited)


def test_overlapping_blas_limits_are_restored_by_whichever_thread_leaves_last():
    def counts():
        return [library.num_threads for library in blas._libraries()]

    before, first, second = counts(), blas.blas_threads(1), blas.blas_threads(1)
    with ThreadPoolExecutor(1) as other:
        first.__enter__(), other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert set(counts()) == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == before
        with threadpool_limits(1, "blas"):  # Nor does that thread keep the say over BLAS.
            assert set(counts()) == {1}


def test_the_innermost_blas_limit_counts():
    library = blas._libraries()[0]
    before = library.num_threads
    with blas.blas_threads(1):
        with blas.blas_threads(2):
            assert library.num_threads == min(2, before)
        assert library.num_threads == 1
    assert library.num_threads == before


def test_small_calls_neither_scan_libraries_nor_wake_threads(monkeypatch):
    X = np.random.default_rng(0).normal(size=(100, 10))
    reduce, classify = (
        fastdr.PCA(3).fit(X),
        fastdr.KNeighborsClassifier().fit(X[:, :3], X[:, 0] > 0),
    )
    before = threadpool_info()
    monkeypatch.setattr(pool._pool, "submit", pytest.fail)
    monkeypatch.setattr(blas, "ThreadpoolController", pytest.fail)
    singles = [classify.predict(reduce.transform(row[None]))[0] for row in X]
    monkeypatch.undo()
    assert singles == classify.predict(reduce.transform(X)).tolist()
    assert threadpool_info() == before
