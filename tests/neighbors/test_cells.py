"""The route through cells, against the plain reference and against the direct route bit for bit."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastdr
from fastdr._machine.memory import frozen
from fastdr._neighbors import cell_search, cells, partition, screen_costs, search
from tests.neighbors import plain
from tests.neighbors.test_routes import KINDS as SMALL_KINDS


def clustered(rng, shape, shares=None):
    centres = rng.normal(size=(12, shape[1])) * 4
    return centres[rng.choice(12, shape[0], p=shares)] + rng.normal(size=shape)


def with_extremes(rng, shape):
    rows = clustered(rng, shape)
    rows[rng.integers(shape[0], size=6)] *= [[0], [0], [1e-30], [1e-12], [1e12], [1e30]]
    return rows


KINDS = SMALL_KINDS | {
    "clustered": clustered,
    "uniform": lambda rng, shape: rng.random(shape),
    "one huge cluster": lambda rng, shape: clustered(rng, shape, [0.89] + [0.01] * 11),
    "pairs of copies": lambda rng, s: clustered(rng, s)[rng.integers(1 + s[0] // 2, size=s[0])],
    "on a line": lambda rng, s: rng.integers(200, size=(s[0], 1)) * rng.normal(size=s[1]),
    "extremes": with_extremes,
}


@pytest.fixture
def through_cells(monkeypatch):
    """through_cells(size, level) sends every search through cells, and keeps it there."""

    def force(size, level=screen_costs.BYTES):
        def keep_level(self, *_):
            self.precision.level = level

        def run(self, _, original=RUN):
            keep_level(self)
            return original(self, np.inf)

        monkeypatch.setattr(partition, "CELL_SIZES", (size, size))
        monkeypatch.setattr(search, "FEWEST_CELL_QUERIES", 1)
        monkeypatch.setattr(cells.CellRoute, "is_quickest", lambda *_: True)
        monkeypatch.setattr(cell_search.CellSearch, "_review", keep_level)
        monkeypatch.setattr(cell_search.CellSearch, "run", run)

    return force


RUN = cell_search.CellSearch.run


def assert_as_direct(by_route, X, Q, k, metric="euclidean"):
    X, Q = frozen(X), None if Q is None else frozen(Q)
    found, expected = search.nearest(X, Q, k, metric), by_route("direct", X, metric).nearest(Q, k)
    assert_array_equal(found[1], expected[1])
    assert_array_equal(found[0], expected[0])
    assert found[0].flags.c_contiguous and found[1].flags.c_contiguous
    if Q is not None:
        plain.assert_nearest(found[0][:20], found[1][:20], Q[:20], X, metric)


@settings(max_examples=250, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    n=st.sampled_from([2, 63, 65, 300, 900]),
    width=st.sampled_from([1, 2, 3, 15, 17, 40, 130]),
    k=st.sampled_from([1, 8, 15, 100]),
    queries=st.sampled_from(["none", "the points", "others"]),
    kind=st.sampled_from(list(KINDS)),
    metric=st.sampled_from(["euclidean", "euclidean", "cosine", "correlation"]),
    number=st.sampled_from([("f4", 1), *(("f8", 10.0**e) for e in (0, -150, -275, 135, 250))]),
    size=st.sampled_from([8, 37, 100]),
    level=st.sampled_from([screen_costs.BYTES, screen_costs.SHORTS]),
    n_threads=st.sampled_from([1, 2, 5]),
    seed=st.integers(0, 1000),
)
def test_no_bound_loses_a_neighbour(
    by_route,
    through_cells,
    threads,
    n,
    width,
    k,
    queries,
    kind,
    metric,
    number,
    size,
    level,
    n_threads,
    seed,
):
    through_cells(size, level)
    threads(n_threads)
    rows = (KINDS[kind](np.random.default_rng(seed), (n + 150, width)) * number[1]).astype(
        number[0]
    )
    Q = {"none": None, "the points": rows[:n].copy(), "others": rows[n:]}[queries]
    assert_as_direct(by_route, rows[:n], Q, min(k, n - 1), metric)


@pytest.mark.parametrize("width", [1, 5, 48])
@pytest.mark.parametrize("gap", [255, 256, 300])
@pytest.mark.parametrize("line_steps", [127, 126.5001])
def test_rows_that_sit_on_both_bounds(by_route, through_cells, monkeypatch, width, gap, line_steps):
    """Two cells face each other along the diagonal, and rounding moves them apart.

    Both triangle inequalities are then equalities, and rows differ in distance by a hair.
    """
    through_cells(8)
    rng = np.random.default_rng(width)
    edge = 126.4999 - rng.uniform(0, 1e-7, (20, 1))
    cell = np.vstack([edge, -edge, [[127], [-127]]]) * np.ones(width)  # Its step is exactly 1.
    line = np.r_[127, np.full(width - 1, line_steps)] * gap / 127
    X = np.vstack([cell, cell + line])
    monkeypatch.setattr(partition, "cells_of", lambda X, _: np.split(np.arange(len(X)), 2))
    for k in (21, 22, 30, 41):
        assert_as_direct(by_route, X, None, k)
        assert_as_direct(by_route, X, X[::-1].copy(), k)
    # A given radius is tight from the start, where one that is searched for begins wide.
    arguments = None, np.array(np.linalg.norm(X[0] - X[62])), False, float
    found = search.Index(frozen(X), "euclidean").within(*arguments)[1]
    expected = by_route("direct", frozen(X)).within(*arguments)[1]
    assert [row.tolist() for row in found] == [row.tolist() for row in expected]


@pytest.mark.parametrize(
    "kind",
    ["clustered", "uniform", "duplicates", "pairs of copies", "heavy tails", "one huge cluster"],
)
def test_the_graph_at_the_usual_sizes_and_precisions(monkeypatch, kind):
    X = KINDS[kind](np.random.default_rng(0), (20_000, 12)).astype(np.float32)
    monkeypatch.setattr(cells.CellRoute, "is_quickest", lambda *_: True)
    distances, indices = fastdr.NearestNeighbors(n_neighbors=15).fit(X).kneighbors(X)
    plain.assert_nearest(distances[::500], indices[::500], X[::500], X)
    others = fastdr.knn(X, n_neighbors=14)[1]
    is_first = indices[:, 0] == np.arange(len(X))
    assert_array_equal(others[is_first], indices[is_first, 1:])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["clustered", "ties", "extremes"])
@pytest.mark.parametrize("itself", [True, False])
def test_radius_queries(by_route, through_cells, metric, kind, itself):
    through_cells(30)
    X = frozen(KINDS[kind](np.random.default_rng(0), (700, 6)))
    Q = None if itself else X[:300] + 1
    full = fastdr.pairwise_distances(X, metric=metric)
    for radius in np.quantile(full, [0, 0.02, 0.3], method="lower"):
        arguments = Q, np.array(radius), True, float
        found = search.Index(X, metric).within(*arguments)
        for ours, expected in zip(
            found, by_route("direct", X, metric).within(*arguments), strict=True
        ):
            assert [row.tolist() for row in ours] == [row.tolist() for row in expected]


def test_most_pairs_of_clustered_rows_are_never_screened(monkeypatch):
    X, tallies = clustered(np.random.default_rng(0), (30_000, 20)), []
    monkeypatch.setattr(
        cell_search.CellSearch, "_review", lambda _, __, tally: tallies.append(tally)
    )
    fastdr.knn(X, n_neighbors=15)
    screened, measured, _ = np.sum(tallies, axis=0)
    assert screened < 0.06 * len(X) ** 2 and measured < 100 * len(X)


def test_cells_are_given_up_when_they_rule_out_nothing(by_route, monkeypatch):
    outcomes = []
    monkeypatch.setattr(cells.CellRoute, "is_quickest", lambda *_: True)
    monkeypatch.setattr(
        cell_search.CellSearch, "run", lambda *given: outcomes.append(RUN(*given)) or outcomes[-1]
    )
    assert_as_direct(by_route, np.eye(1100), None, 3)  # All distances are equal.
    assert outcomes == [False]


def test_cells_are_chosen_for_structure_or_symmetry():
    rng, shape = np.random.default_rng(0), (120_000, 30)
    for rows, for_queries, for_graph in [
        (clustered(rng, shape), True, True),
        (rng.normal(size=shape), False, True),
        (rng.standard_t(2, shape), False, False),
    ]:
        index = search.Index(rows[:100_000], "euclidean")
        assert bool(index._cell_route(rows[100_000:], 15)) == for_queries
        assert bool(index._cell_route(index._checked(index.X.copy()), 15)) == for_graph


def test_memory_beyond_the_result_stays_within_a_copy_or_two():
    X = clustered(np.random.default_rng(0), (100_000, 30)).astype(np.float32)
    tracemalloc.start()
    result = fastdr.knn(X, n_neighbors=15)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - sum(part.nbytes for part in result) < 2 * X.nbytes + 10e6


@pytest.mark.parametrize("width", [6, 20, 64, 65, 200])
@pytest.mark.parametrize("pattern", [(1, 1, 1, 1), (1, 1, 0, 0), (0, 0, 1, 1)])
@pytest.mark.parametrize("size", [40, 400])
def test_sums_of_long_codes_do_not_overflow(by_route, through_cells, width, pattern, size):
    """Offsets of one magnitude make the codes of rows, and of lines, as long as they can be."""
    through_cells(size)
    rng = np.random.default_rng(width)
    rows = rng.choice([-1.0, 1.0], (20, width)) * np.resize(pattern, width)
    X = np.vstack([rows, -rows] * 4) * rng.uniform(0.999, 1, (160, width))
    assert_as_direct(by_route, np.vstack([X, X + 3]), None, 5)
