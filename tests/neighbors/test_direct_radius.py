"""The radius search without lists, against the plain reference and against the lists."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastdr._machine.memory import frozen
from fastdr._neighbors import direct_radius, search
from tests.neighbors import plain
from tests.neighbors.test_routes import KINDS, METRICS


@pytest.fixture
def directly(monkeypatch):
    """directly(X, metric) is an index that keeps no lists, and mirrors any wide table."""
    monkeypatch.setattr(direct_radius, "MIRRORED_STEPS", 0)
    monkeypatch.setattr(direct_radius, "DIRECT_BLOCK_PAIRS", 1)
    monkeypatch.setattr(direct_radius, "RADIUS_SETUP_SECONDS", 0)

    def index(X, metric):
        made = search.Index(X, metric, lasting=True)
        made._outruns_lists = lambda *_: True
        return made

    return index


def as_lists(arrays):
    return [array.tolist() for array in arrays]


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    n=st.sampled_from([1, 2, 31, 33, 100]),
    width=st.sampled_from([1, 3, 17, 128, 129, 300]),
    queries=st.sampled_from(["none", "the points", "others"]),
    kind=st.sampled_from(list(KINDS)),
    metric=st.sampled_from(METRICS),
    number=st.sampled_from([("f4", 1), *(("f8", 10.0**e) for e in (0, -160, -275, 135, 250))]),
    by_distance=st.booleans(),
    n_threads=st.sampled_from([1, 2, 5]),
    seed=st.integers(0, 1000),
)
def test_it_finds_what_lists_do_at_a_radius_that_touches_a_point(
    directly,
    by_route,
    threads,
    n,
    width,
    queries,
    kind,
    metric,
    number,
    by_distance,
    n_threads,
    seed,
):
    threads(n_threads)
    rng = np.random.default_rng(seed)
    rows = frozen((KINDS[kind](rng, (n + 40, width)) * number[1]).astype(number[0]))
    X = rows[:n]
    Q = {"none": None, "the points": frozen(X.copy()), "others": rows[n:]}[queries]
    listed = by_route("direct", X, metric)
    touching = listed.nearest(X if Q is None else Q, 1 + seed % n)[0][:, -1]
    for radii in (touching, np.nextafter(touching, 0), touching * 1.01):
        expected = listed.within(Q, radii, by_distance, float)
        found = directly(X, metric).within(Q, radii, by_distance, float)
        assert list(map(as_lists, found)) == list(map(as_lists, expected))
        unmeasured = directly(X, metric).within(Q, radii, False, float, with_distances=False)
        assert as_lists(unmeasured[1]) == list(map(sorted, as_lists(expected[1])))


@pytest.mark.parametrize("width", [3, 200])
@pytest.mark.parametrize("metric", METRICS)
def test_it_agrees_with_the_plain_reference(directly, width, metric):
    X = frozen(np.random.default_rng(0).normal(size=(150, width)))
    full = plain.distances(X, X, metric)
    radius = np.quantile(full, 0.3) * (1 + 1e-9)
    for Q in (X, X[:70]):
        distances, indices = directly(X, metric).within(Q, np.array(radius), False, float)
        for row, near, rows in zip(full[: len(Q)], distances, indices, strict=True):
            assert_array_equal(rows, np.flatnonzero(row <= radius))
            assert_allclose(near, row[rows], atol=1e-12)


def test_a_sum_that_overflows_is_not_taken_to_be_within_a_huge_radius(directly):
    X = frozen(np.array([[0.0], [1e190], [1e250]]))
    found = directly(X, "euclidean").within(X[:1], np.array(1e200), False, float, False)
    assert as_lists(found[1]) == [[0, 1]]
