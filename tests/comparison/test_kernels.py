"""The comparison's own algorithms against plain references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score

from fastdr._comparison.auc import weighted_auc
from fastdr._comparison.span import span_coordinates
from fastdr._steps import neighbors as nested
from fastdr._steps.scaling import range_scaling, scaled, z_scaling

seeds = st.integers(0, 2**32)


def plain_neighbors(points, queries, widths, k):
    squares = ((queries[:, None] - points) ** 2).cumsum(axis=2)
    return np.stack([squares[..., w - 1].argsort(kind="stable")[:, :k] for w in widths], axis=1)


@given(seeds, st.integers(1, 35), st.integers(1, 19), st.integers(1, 20), st.booleans())
def test_nested_neighbors_are_exact_with_ties_by_row(seed, n_points, n_queries, width, ties):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_points + n_queries, width))
    X = X.round() if ties else X * 10.0 ** rng.choice([-150, 0, 150])
    widths, k = np.unique(rng.integers(1, width + 1, 4)), int(rng.integers(1, n_points + 1))
    arguments = X[:n_points], X[n_points:], widths.tolist(), k
    np.testing.assert_array_equal(nested.nested_neighbors(*arguments), plain_neighbors(*arguments))


@pytest.mark.parametrize("start_seconds", [-1, 1])
def test_both_routes_agree_on_any_threads(monkeypatch, threads, start_seconds):
    threads(3)
    monkeypatch.setattr(nested, "SEARCH_START_SECONDS", start_seconds)
    X = np.random.default_rng(0).integers(4, size=(400, 12)).astype(float)
    arguments = X[:333], X[333:], [1, 2, 7, 12], 9
    np.testing.assert_array_equal(nested.nested_neighbors(*arguments), plain_neighbors(*arguments))


@given(seeds, st.integers(2, 6))
def test_a_split_vote_goes_to_the_lowest_class(seed, n_classes):
    rng = np.random.default_rng(seed)
    codes, neighbors = rng.integers(n_classes, size=30), rng.integers(30, size=(9, 3, 8))
    expected = np.eye(n_classes)[codes[neighbors]].cumsum(axis=2).argmax(axis=3)[..., [0, 1, 3, 7]]
    found = nested.majority_votes(codes[neighbors], np.array([1, 2, 4, 8]))
    np.testing.assert_array_equal(found.transpose(1, 2, 0), expected)


@given(seeds, st.integers(1, 70), st.sampled_from([1e-170, 1.0, 1e170]))
def test_scalings_follow_the_training_rows_at_any_magnitude(seed, width, magnitude):
    rng = np.random.default_rng(seed)
    X, train, rows = rng.normal(size=(12, width)) + 100, rng.permutation(12)[:7], np.arange(12)
    fit, given = X[train], X * magnitude
    for scaling, expected in [
        (
            z_scaling(given, train, True),
            (X.clip(fit.min(0), fit.max(0)) - fit.mean(0)) / fit.std(0),
        ),
        (z_scaling(given, train, False), (X - fit.mean(0)) / fit.std(0)),
        (range_scaling(given, train), (X - fit.min(0)) / np.ptp(fit, axis=0)),
    ]:
        np.testing.assert_allclose(scaled(given, rows, scaling), expected, atol=1e-10)


def test_a_column_constant_in_the_training_rows_gets_no_weight():
    X, train = np.array([[0.3, 0], [0.1 + 0.2, 0], [9, -5]]), np.arange(2)
    for scaling in (z_scaling(X, train, True), z_scaling(X, train, False), range_scaling(X, train)):
        assert not scaled(X, np.arange(3), scaling).any()


@pytest.mark.parametrize(("n_classes", "n_weightings"), [(2, 1), (2, 33), (3, 7)])
def test_weighted_auc_matches_scikit_learn(n_classes, n_weightings):
    rng = np.random.default_rng(n_weightings)
    codes, votes = np.arange(30) % n_classes, rng.integers(6, size=(30, 2, n_classes))
    weights = rng.integers(4, size=(30, n_weightings)).astype(float)
    for (cell, column), area in np.ndenumerate(weighted_auc(votes, codes, weights)):
        areas = [
            roc_auc_score(codes == code, votes[:, cell, code], sample_weight=weights[:, column])
            for code in range(n_classes)
        ]
        assert area == pytest.approx(np.mean(areas), abs=1e-12)


def test_span_coordinates_keep_distances_or_decline():
    X = np.random.default_rng(0).normal(size=(20, 90)) + 1e6
    assert span_coordinates(X).shape == (20, 19)
    np.testing.assert_allclose(pdist(span_coordinates(X)), pdist(X), rtol=1e-12)
    X[1] = X[0] + 1e-6
    assert span_coordinates(X) is X
