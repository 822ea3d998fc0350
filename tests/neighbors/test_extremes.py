"""A distance depends on its two rows alone, whatever else is in the table or the batch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastdr
from fastdr._machine import memory
from fastdr._machine.memory import frozen
from fastdr._neighbors import screen_costs, search
from tests.neighbors import plain

METRICS = ("euclidean", "manhattan", "cosine", "correlation")


@given(
    shape=st.sampled_from([(2000, 20), (3000, 3), (40, 300)]),
    scale=st.sampled_from([1, 1e-200, 1e200]),
    extreme=st.sampled_from([1e155, 1e260, 1e300, -1.7e308, 1e-300, 5e-324]),
    metric=st.sampled_from(METRICS),
    seed=st.integers(0, 1000),
)
def test_an_extreme_row_changes_no_other_distance(shape, scale, extreme, metric, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape) * scale
    odd = X[:1] * (abs(extreme) > 1)
    odd[0, rng.integers(shape[1])] = extreme
    both = np.vstack([X, odd])

    alone = fastdr.knn(X, X[:30], metric=metric)
    distances, indices = fastdr.knn(X, np.vstack([X[:30], odd]), metric=metric)
    assert_array_equal((distances[:30], indices[:30]), alone)
    plain.assert_nearest(*fastdr.knn(both, both[-20:], metric=metric), both[-20:], both, metric)

    matrix = fastdr.pairwise_distances(both[-20:], both, metric=metric)
    assert_array_equal(matrix[:-1, :-1], fastdr.pairwise_distances(X[-19:], X, metric=metric))
    atol = 1e-14 if metric in ("cosine", "correlation") else 0
    assert_allclose(matrix, plain.distances(both[-20:], both, metric), rtol=1e-13, atol=atol)


def test_tiny_gaps_beside_ordinary_values():
    rows = [[1, 0], [1, 3e-200], [1, 1e-200], [2, 0]]
    assert_allclose(fastdr.knn(rows, rows[:1], 4)[0], [[0, 1e-200, 3e-200, 1]], rtol=1e-15)
    assert_allclose(fastdr.pairwise_distances(rows)[0], [0, 3e-200, 1e-200, 1], rtol=1e-15)


def test_correlation_of_the_largest_values():
    rows = np.array([[1.0, -1, 1, 0.5], [1, 1, -1, 1]])
    expected = plain.distances(rows, rows, "correlation")[0, 1]
    assert fastdr.pairwise_distances(rows * 1.7e308, metric="correlation")[0, 1] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("far_clusters", [False, True])
def test_odd_queries_leave_the_precision_that_the_points_need(far_clusters):
    rng = np.random.default_rng(0)
    X = frozen(
        rng.normal(size=(20_000, 20)) + 1e5 * far_clusters * rng.integers(2, size=(20_000, 1))
    )
    index = search.Index(X, "euclidean", lasting=True)
    start = index._precision.level
    for queries in (X[:500], X[:100] * 1e6, X[:100] * 1e300):
        index.nearest(queries, 5)
        index.nearest(X[:1], 5)
        assert index._precision.level == (screen_costs.UNSCREENED if far_clusters else start)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "euclidean", "manhattan"])
def test_a_radius_equal_to_a_returned_distance_keeps_that_neighbour(metric):
    X = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    model = fastdr.NearestNeighbors(metric=metric).fit(X[:150])
    for query in X[150:, None]:
        (distances,), (indices,) = model.kneighbors(query)
        found = model.radius_neighbors(query, distances[-1], sort_results=True)
        assert_array_equal((found[0][0], found[1][0]), (distances, indices))
        below = np.nextafter(np.float64(distances[-1]), 0)
        assert len(model.radius_neighbors(query, below)[1][0]) == 4


@pytest.mark.parametrize(("n_points", "n_queries"), [(60_000, 60_000), (600, 600_000)])
def test_a_radius_that_holds_too_much_is_refused_from_a_sample(monkeypatch, n_points, n_queries):
    monkeypatch.setattr(memory, "_memory_limit", lambda: 4e9)
    rows = np.random.default_rng(0).random((n_queries, 3))
    model = fastdr.NearestNeighbors().fit(rows[:n_points])
    with pytest.raises(MemoryError, match=f"about {n_points * n_queries:,} or more neighbours"):
        model.radius_neighbors(rows, radius=2)
