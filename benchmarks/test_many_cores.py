"""The serial share of the main calls, and the speed that it would allow on many cores."""

import pytest

import fastdr
from benchmarks import scores
from benchmarks.many_cores import Trace, trace
from benchmarks.problems import Problem
from fastdr._machine.threads import thread_count

pytestmark = [pytest.mark.benchmark(group="many cores"), pytest.mark.filterwarnings("ignore")]

CORES = 16, 64
# A short call is traced several times, within this many seconds, and the quickest trace counts.
SECONDS, MOST_ROUNDS = 0.25, 5

CALLS = {
    "PCA": lambda X, y: fastdr.PCA(30).fit_transform(X),
    "SIMPLS": lambda X, y: fastdr.SIMPLS(30).fit(X, y),
    "info_gain": fastdr.info_gain,
    "compare": lambda X, y: fastdr.compare(X, y, progress=False),
}
CASES = [
    *((name, *shape) for name in ("PCA", "SIMPLS") for shape in [(1000, 20_000), (100_000, 200)]),
    ("info_gain", 1000, 20_000),
    ("info_gain", 100_000, 200),
    ("compare", 70, 4000),
    ("compare", 3000, 50),
]


def project(benchmark, line, call):
    first = benchmark.pedantic(trace, (call, thread_count()))
    rounds = max(1, min(MOST_ROUNDS, int(SECONDS / first.projected())))

    def quickest(n_cores, *earlier):
        later = (trace(call, n_cores) for _ in range(rounds - len(earlier)))
        return min([*earlier, *later], key=Trace.projected)

    here, there = quickest(thread_count(), first), {n: quickest(n) for n in CORES}
    benchmark.extra_info["many_cores"] = {
        "line": line,
        "work": here.work(),
        "serial": here.serial,
        "longest_task": there[max(CORES)].longest_task(),
        "projected": {str(n): found.projected() for n, found in there.items()},
    }


def test_graph(benchmark):
    if (X := scores.images(300_000)) is None:
        pytest.skip("this case needs the Fashion-MNIST images")
    fastdr.knn(X[:30_000], n_neighbors=15)
    line = "Neighbour graph of 300,000 images, 50 principal scores"
    project(benchmark, line, lambda: fastdr.knn(X, n_neighbors=15))


@pytest.mark.parametrize(("name", "n_rows", "n_features"), CASES)
def test_call(benchmark, name, n_rows, n_features):
    problem = Problem(n_rows, n_features, n_classes=4)
    CALLS[name](X := problem.X, y := problem.y)
    project(benchmark, f"`{name}`, {n_rows:,} x {n_features:,}", lambda: CALLS[name](X, y))
