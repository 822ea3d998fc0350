"""A tall table tests only as many rows as its interval needs."""

import pickle
import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import fastdr
from fastdr._comparison import features, folds

SEARCH = {"methods": ("raw", "pca"), "n_components": [1], "n_neighbors": [1, 9]}


def table(shares, n_rows=40_000, width=3):
    rng = np.random.default_rng(0)
    y = np.sort(rng.choice(len(shares), n_rows, p=shares))
    return rng.normal(size=(n_rows, width)) + y[:, None], y


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "roc_auc"])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.99, 0.01)])
def test_the_capped_estimate_agrees_with_the_full_one(shares, scoring):
    X, y = table(shares)
    capped, full = (fastdr.compare(X, y, cv=cv, scoring=scoring, **SEARCH) for cv in (None, 10))
    assert 19_500 < capped.settings["n_tested"] < 20_500
    assert full.settings["n_tested"] == 40_000 and not full.notes
    assert capped.estimate.low < full.best["score"] < capped.estimate.high
    assert f"{capped.settings['n_tested']:,} tested" in capped.headline


@pytest.fixture
def small_cap(monkeypatch):
    monkeypatch.setattr(folds, "ENOUGH_TESTS", 1000)
    monkeypatch.setattr(folds, "RARE_CLASS", 250)


def test_a_rare_class_is_tested_in_full_and_weighted_back(small_cap):
    X, y = table((0.8, 0.17, 0.03), 5000)
    result = fastdr.compare(X, y, ["raw"], n_neighbors=[5])
    predicted = result.predictions()
    tested = np.array([label is not None for label in predicted])
    assert np.bincount(y[tested])[1:].tolist() == [250, np.sum(y == 2)]
    assert {len(train) for train, _ in result.folds[0]} == {4500}
    weights = (np.bincount(y) / np.bincount(y[tested]))[y[tested]]
    truth, predicted = y[tested], predicted[tested].astype(int)
    assert result.best["score"] == pytest.approx(np.average(predicted == truth, weights=weights))
    np.testing.assert_allclose(result.confusion.sum(axis=1), np.bincount(y))
    balanced = fastdr.compare(X, y, ["raw"], n_neighbors=[5], scoring="balanced_accuracy")
    assert balanced.best["score"] == pytest.approx(balanced_accuracy_score(truth, predicted))
    assert result.pipeline().fit(X, y)[-1].n_samples_fit_ == 5000
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_auc_weighs_the_other_classes_by_their_sizes(small_cap):
    X, y = table((0.8, 0.17, 0.03), 5000)
    result = fastdr.compare(X, y, ["raw"], n_neighbors=[5], scoring="roc_auc")
    tested = np.concatenate([test for _, test in result.folds[0]])
    weights, areas = (np.bincount(y) / np.bincount(y[tested]))[y], []
    for train, test in result.folds[0]:
        shares = result.pipeline().fit(X[train], y[train]).predict_proba(X[test])
        np.testing.assert_allclose(result._held_out_shares()[0, test], shares)
        areas.append(roc_auc_score(y[test], shares, sample_weight=weights[test], multi_class="ovr"))
    assert result.best["score"] == pytest.approx(np.mean(areas))


def test_every_group_is_tested_and_permutations_test_no_more_rows(small_cap):
    X, y = table((0.5, 0.5), 5000)
    groups = np.arange(5000) // 250
    result = fastdr.compare(X, y, ["raw"], groups=groups, n_permutations=9)
    tested = np.concatenate([test for _, test in result.folds[0]])
    assert len(tested) <= 1000 and len(set(groups[tested])) == 20
    assert result.p_value == 0.1


def test_the_order_of_a_tall_table_does_not_matter(small_cap):
    X, y = table((0.7, 0.3), 5000)
    X, order = X.round(1), np.random.default_rng(0).permutation(5000)
    first, second = (fastdr.compare(X[rows], y[rows], **SEARCH) for rows in (order, np.sort(order)))
    assert first.table.equals(second.table) and first.estimate == second.estimate


def test_memory_stays_within_three_copies(small_cap, monkeypatch):
    monkeypatch.setattr(features, "SMALL_TABLE_BYTES", 0)
    X, y = table((0.5, 0.5), 40_000, 100)
    options = {"methods": ("ig", "rp"), "n_components": [100], "n_jobs": 1}
    fastdr.compare(X[::10], y[::10], **options)
    tracemalloc.start()
    fastdr.compare(X, y, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes
