"""Every route against the plain reference, and against the others bit for bit."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastdr._machine.memory import frozen
from fastdr._neighbors import screen_costs, search
from tests.neighbors import plain

METRICS = ("euclidean", "manhattan", "cosine", "correlation")
KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(3, size=shape) * 1.0,
    "duplicates": lambda rng, shape: rng.normal(size=(3, shape[1]))[rng.integers(3, size=shape[0])],
    "constant": lambda rng, shape: np.full(shape, 0.1),
    "offset": lambda rng, shape: rng.normal(size=shape) + 1e6,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "row scales": lambda rng, s: rng.normal(size=s) * 10 ** rng.uniform(-15, 15, (s[0], 1)),
    "far clusters": lambda rng, s: rng.normal(size=s) + 1e5 * rng.integers(2, size=(s[0], 1)),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
}


def edges(*sizes):
    return st.sampled_from(sorted({max(1, size + step) for size in sizes for step in (-1, 0, 1)}))


def routes_for(metric, width):
    tree = ["tree"] if width <= 8 and metric in ("euclidean", "manhattan") else []
    return ["direct", "bytes", "shorts", "ranked bytes", "ranked shorts", *tree]


def assert_all_routes_agree(by_route, X, Q, k, metric="euclidean"):
    X, Q = frozen(X), frozen(Q)
    names = routes_for(metric, X.shape[1])
    first, *others = (by_route(name, X, metric).nearest(Q, k) for name in names)
    plain.assert_nearest(*first, Q, X, metric)
    for name, other in zip(names[1:], others, strict=True):
        assert_array_equal(other[1], first[1], err_msg=name)
        assert_array_equal(other[0], first[0], err_msg=name)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    n=edges(2, 4, 8, 16, 32, 64, 128, 700),
    width=edges(2, 4, 8, 16, 32, 64, 128, 256, 512, 1030),
    m=edges(2, 4, 6, 12, 24, 64),
    k=edges(1, 8, 16, 64, 128, 200),
    kind=st.sampled_from(list(KINDS)),
    metric=st.sampled_from(METRICS),
    number=st.sampled_from(
        [
            ("f4", "f4", 1),
            ("f4", "f8", 1),
            *(("f8", "f8", 10.0**e) for e in (0, -150, -280, 135, 250)),
        ]
    ),
    n_threads=st.sampled_from([1, 2, 5]),
    seed=st.integers(0, 1000),
)
def test_routes_are_exact(
    by_route, threads, small_blocks, n, width, m, k, kind, metric, number, n_threads, seed
):
    threads(n_threads)
    rows = KINDS[kind](np.random.default_rng(seed), (n + m, width)) * number[2]
    X, Q = rows[:n].astype(number[0]), rows[n:].astype(number[1])
    assert_all_routes_agree(by_route, X, Q, min(k, n), metric)


@pytest.mark.parametrize("width", [2, 6, 20, 64, 65, 200, 5001])
@pytest.mark.parametrize("pattern", [(1, 1, 1, 1), (1, 1, 0, 0), (0, 0, 1, 1), (1, 0, 0, 0)])
def test_sums_of_codes_do_not_overflow_on_rows_that_are_nearly_equal(by_route, width, pattern):
    """Values of one magnitude make the codes as long as they can be, and their products too."""
    rng = np.random.default_rng(width)
    rows = rng.choice([-1.0, 1.0], (40, width)) * np.resize(pattern, width)
    rows[0] = abs(rows[0])
    # Rows of zeros keep the centre at the origin.
    X = np.vstack([rows, -rows, rows, -rows, np.zeros((150, width))])
    X = X * rng.uniform(0.999, 1, X.shape)
    assert_all_routes_agree(by_route, X[::-1].copy(), np.vstack([rows, -rows]), 2)


@pytest.mark.parametrize("width", [2, 5, 16, 100, 1500])
@pytest.mark.parametrize("top_code", [127, None])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_points_that_sit_on_the_screens_bound(by_route, width, top_code, dtype):
    """Rounding moves query and points straight apart by all but half a step in every column.

    The triangle inequality is then an equality, and each point is nearer than others by a hair.
    """
    rng = np.random.default_rng(width)
    top_code = top_code or min(32767, int(np.sqrt(2**31 / width)))
    for gap in (1, 2, 20):
        signs = rng.choice([-1.0, 1.0], width)
        grid = rng.integers(-top_code + 21, top_code - 21, width)
        query = grid + signs * 0.4999
        near = grid + signs * (gap - 0.4999 + rng.uniform(0, 1e-5, (200, 1)))
        X = np.vstack([np.zeros((300, width)), near])  # Zeros hold the centre at the origin.
        X[300:, 0] = query[0] = top_code  # Fixes each row's step at 1.
        assert_all_routes_agree(by_route, X.astype(dtype), query[None].astype(dtype), 3)


@pytest.mark.parametrize("width", [2, 17, 300])
@pytest.mark.parametrize("top_code", [127, None])
def test_points_that_sit_on_the_manhattan_bound(by_route, width, top_code):
    """As above, on the one grid that all rows share. The rows of 0.75 make the unit 1."""
    rng = np.random.default_rng(width)
    top_code = top_code or min(32767, int(np.sqrt(2**31 / width)))
    signs, grid = rng.choice([-1.0, 1.0], width), rng.integers(9, top_code - 9, width)
    steps = grid + signs * np.vstack([[0.4999], 1.5001 + rng.uniform(0, 1e-5, (200, 1))])
    rows = (steps - top_code / 2) * float(np.float32(np.sqrt(2.5 / top_code))) ** 2
    X = np.vstack([np.repeat([[-0.75], [0], [0.75]], 700, axis=0) * np.ones(width), rows[1:]])
    assert_all_routes_agree(by_route, X, rows[:1], 3, "manhattan")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("width", [3, 128, 129, 3000])
@pytest.mark.parametrize("scale", [1e-42, 1e-22, 1, 1e18, 1e30])
def test_points_that_float32_sums_cannot_order(by_route, scale, width, metric):
    """Shuffles of one row, each value moved by a last digit at most. Their squares may vanish."""
    rng = np.random.default_rng(width)
    X = rng.permuted(np.tile(rng.lognormal(size=width) * scale, (300, 1)), axis=1).astype("f4")
    X = np.nextafter(X, X * rng.integers(3, size=X.shape).astype("f4"))
    assert_all_routes_agree(by_route, X, np.zeros((1, width), "f4"), 5, metric)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("outlier", [1e6, 1e13, 1e30, 1e150, 1e260, 1e300, -1.7e308])
def test_outliers_among_points_and_queries(by_route, outlier, metric):
    rows = np.random.default_rng(0).normal(size=(540, 7))
    rows[[3, 250, 251, 520], 2] = outlier
    assert_all_routes_agree(by_route, rows[:500], rows[500:], 4, metric)


def test_largest_float32_values(by_route):
    rows = np.random.default_rng(0).uniform(-3.4e38, 3.4e38, (220, 5)).astype("f4")
    assert_all_routes_agree(by_route, rows[:200], rows[200:], 4)


@pytest.mark.parametrize("route", ["direct", "bytes", "shorts", "tree"])
@pytest.mark.parametrize("radius", [0, 1, 2.5, np.inf])
def test_radius_includes_its_boundary(by_route, small_blocks, route, radius):
    X = frozen(np.random.default_rng(0).integers(6, size=(400, 3)) * 1.0)
    full = plain.distances(X[:70], X)
    for by_distance in (False, True):
        found, indices = by_route(route, X).within(X[:70], np.array(radius), by_distance, float)
        for row, near, rows in zip(full, found, indices, strict=True):
            expected = np.flatnonzero(row <= radius)
            expected = expected[row[expected].argsort(kind="stable")] if by_distance else expected
            assert_array_equal(rows, expected)
            assert_array_equal(near, row[expected])


def test_the_precision_rises_only_where_too_many_points_survive():
    rng = np.random.default_rng(0)
    for kind, screens in (("normal", True), ("far clusters", False)):
        X = frozen(KINDS[kind](rng, (6000, 20)))
        index = search.Index(X, "euclidean")
        start = index._precision.level
        found = index.nearest(X[:600], 5)
        plain.assert_nearest(found[0][::50], found[1][::50], X[:600:50], X)
        assert index._precision.level == (start if screens else screen_costs.UNSCREENED)
