"""What ordinary cases do not reach: huge inputs, a capped heap, Ctrl-C and growth.

`pytest --benchmark-large` needs Linux, about 12 GB of memory and 3 GB of disk. Each class is one
table of the performance page, and its docstring introduces that table.
"""

import inspect
import os
import resource
import signal
import threading
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from scipy import sparse

import fastdr
from benchmarks.problems import Problem

pytestmark = pytest.mark.filterwarnings("ignore")

CALLS = {
    "knn": lambda X, y: fastdr.knn(X, np.array(X[-200:]), 5)[1],
    "AchlioptasProjection": lambda X, y: fastdr.AchlioptasProjection(20, 0).fit_transform(X),
    "PCA": lambda X, y: fastdr.PCA(10).fit_transform(X),
    "SIMPLS": lambda X, y: fastdr.SIMPLS(10).fit_transform(X, y),
    "info_gain": fastdr.info_gain,
}
LONG_CALLS = {
    "knn": lambda X, y: fastdr.knn(X),
    "pairwise_distances": lambda X, y: fastdr.pairwise_distances(X[:20_000]),
    "AchlioptasProjection": lambda X, y: fastdr.AchlioptasProjection(300).fit_transform(X),
    "PCA": lambda X, y: fastdr.PCA(100).fit_transform(X),
    "SIMPLS": lambda X, y: fastdr.SIMPLS(100).fit_transform(X, y),
    "info_gain": fastdr.info_gain,
    "compare": lambda X, y: fastdr.compare(X, y, progress=False),
}


@pytest.fixture
def benchmark(benchmark, request):
    """Puts each record in the group of its class."""
    benchmark.group = request.cls.__name__
    return benchmark


def publish(benchmark, table, line):
    """Comes last in each test, so that the page shows nothing that failed."""
    benchmark.extra_info.update(table=inspect.getdoc(table), line=line)


def measure(benchmark, name, X, y, warm_up_rows=20_000):
    """Times one call, and records the most memory that it allocates."""
    CALLS[name](X[-warm_up_rows:], y[-warm_up_rows:])
    tracemalloc.start()
    try:
        result = benchmark.pedantic(CALLS[name], (X, y))
        benchmark.extra_info["peak_bytes"] = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return result


class TestGrowth:
    """These tables have 100 columns of float64, and take 80 and 800 MB."""

    @pytest.fixture(scope="class")
    @staticmethod
    def table():
        problem = Problem(1_000_000, 100, n_classes=3)
        return problem.X, problem.y

    @pytest.mark.parametrize("n_rows", [100_000, 1_000_000])
    @pytest.mark.parametrize("name", CALLS)
    def test_call(self, benchmark, table, name, n_rows):
        measure(benchmark, name, *(part[:n_rows] for part in table), warm_up_rows=100_000)
        publish(benchmark, self, f"{name}, {n_rows:,} rows")


class TestMemoryMap:
    """A 3.2 GB file of 1,000,000 x 800 float32 is mapped, with the heap capped at 0.8 GB."""

    @pytest.fixture(scope="class")
    @staticmethod
    def table():
        block = Problem(20_000, 800, "float32", n_classes=3)
        with TemporaryDirectory() as folder:
            file = Path(folder, "table")
            with file.open("wb") as stream:
                for number in range(50):
                    (block.X + np.float32(number / 100)).tofile(stream)
            y = np.tile(block.y, 50)
            del block
            yield np.memmap(file, np.float32, "r", shape=(1_000_000, 800)), y

    @pytest.mark.parametrize("name", CALLS)
    def test_call(self, benchmark, table, name):
        limits = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (800_000_000, limits[1]))
        try:
            measure(benchmark, name, *table)
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, limits)
        publish(benchmark, self, name)


class TestSingleCell:
    """Sparse counts of 100,000 x 20,000, 5% filled, take 0.8 GB. Made dense, they would take 8."""

    @pytest.fixture(scope="class")
    @staticmethod
    def table():
        rng, blocks, y = np.random.default_rng(0), [], np.arange(100_000) % 10
        rates = rng.gamma(0.5, 0.112, 20_000) * rng.lognormal(0, 0.3, (10, 20_000))
        chances = np.tile(-np.expm1(-rates).astype(np.float32), (100, 1))
        for _ in range(100):
            present = rng.random(chances.shape, np.float32) < chances
            blocks.append(sparse.csr_array(present, dtype=np.float32))
        X = sparse.vstack(blocks, format="csr")
        X.data += rng.poisson(0.5, X.nnz)
        return X, y

    @pytest.mark.parametrize("name", [name for name in CALLS if name != "knn"])
    def test_call(self, benchmark, table, name):
        measure(benchmark, name, *table, warm_up_rows=3000)
        publish(benchmark, self, name)


class TestPastInt32:
    """Of 2.2 billion float32 values, only the last 200 rows are not zero. Each call finds them."""

    @pytest.fixture(scope="class")
    @staticmethod
    def table():
        X, y = np.zeros((2_200_000, 1000), np.float32), np.zeros(2_200_000, int)
        X[-200:], y[-200:] = np.random.default_rng(0).normal(5, 1, (200, 1000)), 1
        return X, y

    @pytest.mark.parametrize("name", CALLS)
    def test_call(self, benchmark, table, name):
        X, y = table
        result = measure(benchmark, name, X, y)
        if name == "knn":
            np.testing.assert_array_equal(result[:, 0], np.flatnonzero(y))
        elif name == "AchlioptasProjection":
            np.testing.assert_allclose(result[-300:], CALLS[name](X[-300:], None), atol=1e-2)
        elif name == "info_gain":
            shares = np.bincount(y) / len(y)
            np.testing.assert_allclose(result, -shares @ np.log2(shares), rtol=1e-2)
        else:
            assert np.ptp(result[:-200, 0]) < 1e-3 and abs(result[-200:, 0]).min() > 100
        publish(benchmark, self, name)


class TestInterrupts:
    """This is the longest wait for Ctrl-C, sent at four moments of a tall and a square job."""

    signal_due = 0.0

    @staticmethod
    def clock():
        """Stands still until the signal is due, so that a round measures only the wait."""
        return max(time.perf_counter(), TestInterrupts.signal_due)

    @pytest.fixture(scope="class")
    @staticmethod
    def tables():
        problems = Problem(400_000, 300, n_classes=3), Problem(6000, 6000, n_classes=3)
        return [(problem.X, problem.y) for problem in problems]

    @pytest.mark.benchmark(timer=clock.__func__)
    @pytest.mark.parametrize("name", LONG_CALLS)
    def test_call(self, benchmark, tables, name):
        # A shell's background jobs ignore Ctrl-C, and this one would then never end.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        call = LONG_CALLS[name]
        call(*(part[:3000] for part in tables[0]))
        trials = [(table, delay) for table in tables for delay in (0.1, 0.3, 0.7, 1.5)]

        def send_signal_later():
            table, delay = trials.pop()
            TestInterrupts.signal_due = time.perf_counter() + delay
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            return table, {}

        def work_until_interrupted(X, y):
            with suppress(KeyboardInterrupt):
                while True:
                    call(X, y)

        benchmark.pedantic(work_until_interrupted, setup=send_signal_later, rounds=len(trials))
        publish(benchmark, self, name)
