"""Measure what ordinary cases do not reach: huge inputs, heap caps, Ctrl-C and growth.

python -m benchmarks.large SECTION   (Linux; about 12 GB of memory and 3 GB of disk)
"""

import os
import resource
import signal
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import sparse

import fastdr
from benchmarks.harness import command_line, save
from benchmarks.problems import Problem

CALLS = {
    "knn": lambda X, y: fastdr.knn(X, np.array(X[-200:]), 5)[1],
    "AchlioptasProjection": lambda X, y: fastdr.AchlioptasProjection(20, 0).fit_transform(X),
    "PCA": lambda X, y: fastdr.PCA(10).fit_transform(X),
    "SIMPLS": lambda X, y: fastdr.SIMPLS(10).fit_transform(X, y),
    "info_gain": fastdr.info_gain,
}


def measured(call, *arguments):
    """Seconds, peak megabytes allocated (the result included), and the result."""
    tracemalloc.start()
    start = time.perf_counter()
    result = call(*arguments)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6, result


def warm_up(X, y, calls=CALLS):
    for call in calls.values():
        call(X, y)


def growth():
    """Ten times the usual rows: 100,000 and 1,000,000 x 100 float64, 80 and 800 MB."""
    yield "Call", "100,000 rows", "1,000,000 rows", "Peak MB, result included"
    large = Problem(1_000_000, 100, n_classes=3)
    small = large.X[:100_000], large.y[:100_000]
    warm_up(*small)
    for name, call in CALLS.items():
        (usual, *_), (tenfold, peak, _) = measured(call, *small), measured(call, large.X, large.y)
        yield name, f"{usual:.3f} s", f"{tenfold:.3f} s", f"{peak:,.0f}"


def memory_map():
    """A 3.2 GB file of 1,000,000 x 800 float32, with the process's heap capped at 0.8 GB."""
    yield "Call", "Time", "Peak MB, result included"
    block = Problem(20_000, 800, "float32", n_classes=3)
    warm_up(block.X, block.y)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table")
        with file.open("wb") as stream:
            for number in range(50):
                (block.X + np.float32(number / 100)).tofile(stream)
        X, y = np.memmap(file, np.float32, "r", shape=(1_000_000, 800)), np.tile(block.y, 50)
        del block
        limits = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (800_000_000, limits[1]))
        for name, call in CALLS.items():
            seconds, peak = measured(call, X, y)[:2]
            yield name, f"{seconds:.2f} s", f"{peak:,.0f}"
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def single_cell():
    """Sparse counts, 100,000 x 20,000 and 5% filled: 0.8 GB as CSR, 8 GB if dense."""
    yield "Call", "Time", "Peak MB, result included"
    rng, blocks, y = np.random.default_rng(0), [], np.arange(100_000) % 10
    rates = rng.gamma(0.5, 0.112, 20_000) * rng.lognormal(0, 0.3, (10, 20_000))
    for _ in range(100):
        present = rng.random((1000, 20_000), np.float32) < np.tile(-np.expm1(-rates), (100, 1))
        blocks.append(sparse.csr_array(present, dtype=np.float32))
    X = sparse.vstack(blocks, format="csr")
    X.data += rng.poisson(0.5, X.nnz)
    del blocks
    calls = {name: call for name, call in CALLS.items() if name != "knn"}
    warm_up(X[:3000], y[:3000], calls)
    for name, call in calls.items():
        seconds, peak, _ = measured(call, X, y)
        yield name, f"{seconds:.2f} s", f"{peak:,.0f}"


def past_int32():
    """2.2 billion float32 values, all zero but for the last 200 rows, which must be found."""
    yield "Call", "Time", "Result"
    X, y = np.zeros((2_200_000, 1000), np.float32), np.zeros(2_200_000, int)
    X[-200:], y[-200:] = np.random.default_rng(0).normal(5, 1, (200, 1000)), 1
    share = y.mean()
    entropy = -share * np.log2(share) - (1 - share) * np.log2(1 - share)

    def separates(scores):
        return np.ptp(scores[:-200, 0]) < 1e-3 and abs(scores[-200:, 0]).min() > 100

    is_right = {
        "knn": lambda rows: (rows[:, 0] == np.flatnonzero(y)).all(),
        "AchlioptasProjection": lambda Z: np.allclose(
            Z[-300:], CALLS["AchlioptasProjection"](X[-300:], None), atol=1e-2
        ),
        "PCA": separates,
        "SIMPLS": separates,
        "info_gain": lambda gains: np.allclose(gains, entropy, rtol=1e-2),
    }
    for name, call in CALLS.items():
        seconds, _, result = measured(call, X, y)
        yield name, f"{seconds:.1f} s", "right" if is_right[name](result) else "WRONG"


def interrupts():
    """The longest wait for Ctrl-C, sent at five moments of a call that takes seconds."""
    yield "Call", "Longest wait"
    tall, square = Problem(400_000, 300, n_classes=3), Problem(6000, 6000, n_classes=3)
    calls = {
        "knn": lambda X, y: fastdr.knn(X),
        "pairwise_distances": lambda X, y: fastdr.pairwise_distances(X[:20_000]),
        "AchlioptasProjection": lambda X, y: fastdr.AchlioptasProjection(300).fit_transform(X),
        "PCA": lambda X, y: fastdr.PCA(100).fit_transform(X),
        "SIMPLS": lambda X, y: fastdr.SIMPLS(100).fit_transform(X, y),
        "info_gain": fastdr.info_gain,
        "compare": lambda X, y: fastdr.compare(X, y, progress=False),
    }
    warm_up(tall.X[:3000], tall.y[:3000], calls)
    for name, call in calls.items():
        waits = [
            _wait_for_interrupt(call, problem, delay)
            for problem in (tall, square)
            for delay in (0.1, 0.3, 0.7, 1.5, 2.5)
        ]
        yield name, f"{max(waits):.2f} s"


def _wait_for_interrupt(call, problem, delay):
    X, y = problem.X, problem.y
    timer = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT))
    start = time.perf_counter()
    timer.start()
    try:
        while True:
            call(X, y)
    except KeyboardInterrupt:
        return time.perf_counter() - start - delay


SECTIONS = {f.__name__: f for f in (growth, memory_map, single_cell, past_int32, interrupts)}

if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("section", choices=SECTIONS)
    options, lines = parser.parse_args(), []
    for cells in SECTIONS[options.section]():
        lines.append(cells)
        print(*(f"{cell:24}" for cell in cells), flush=True)
    save(lines, options)
