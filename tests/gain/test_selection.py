"""The ranking of columns, the selector and the discretizer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import fastdr
from fastdr._gain import sorted_blocks
from fastdr._gain.scores import SortedColumns


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("n_rows", [3, 6, 12, 40, 130])
def test_ranking_follows_gain_then_f_then_position(n_rows, n_classes, plain):
    X, y = plain.table(n_rows, n_rows, n_classes)
    assert fastdr.InfoGainSelector().fit(X, y).ranking_.tolist() == plain.ranking(X, y)


def test_gains_of_zero_are_kept_in_order_of_f():
    X, y = np.random.default_rng(0).normal(size=(60, 100)), np.arange(60) % 3
    selector = fastdr.InfoGainSelector(20).fit(X, y)
    assert np.count_nonzero(selector.scores_) < 20
    assert_array_equal(selector.ranking_, np.lexsort((-f_classif(X, y)[0], -selector.scores_)))
    assert_array_equal(selector.transform(X), X[:, np.sort(selector.ranking_[:20])])


@pytest.mark.parametrize("seed", range(10))
def test_rescaled_copies_of_a_column_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    scales = np.concatenate([[1, 1, 1e150, 1e-150], rng.lognormal(size=46)])
    X = (rng.normal(size=(55, 1)) + rng.uniform(-1000, 1000, 50)) * scales
    assert_array_equal(fastdr.InfoGainSelector().fit(X, np.arange(55) % 3).ranking_, range(50))


@pytest.mark.parametrize(("n_threads", "block_values"), [(1, 1 << 17), (3, 100)])
def test_sorting_once_equals_refitting(n_threads, block_values, plain, threads, monkeypatch):
    threads(n_threads)
    monkeypatch.setattr(sorted_blocks, "GAIN_BLOCK_VALUES", block_values)
    rng, (X, y) = np.random.default_rng(0), plain.table(1, 70, 4)
    columns = SortedColumns(X, 4)
    trains = [rng.permutation(70)[:50], np.flatnonzero(y != 2), rng.integers(70, size=200)]
    for codes in (y, rng.permutation(y)):
        for train in trains:
            refitted = fastdr.InfoGainSelector().fit(X[train], codes[train])
            assert_array_equal(columns.ranking(codes, train), refitted.ranking_)


def test_selecting_from_noise_scores_at_chance():
    X, y = np.random.default_rng(0).normal(size=(200, 5000)), np.arange(200) % 2
    pipeline = make_pipeline(fastdr.InfoGainSelector(20), KNeighborsClassifier())
    assert cross_val_score(pipeline, X, y).mean() == pytest.approx(0.5, abs=0.1)


def test_n_components_is_checked():
    X, y = np.eye(4), [0, 0, 1, 1]
    with pytest.raises(ValueError, match="n_components must be an integer of at least 1"):
        fastdr.InfoGainSelector(0).fit(X, y)
    with pytest.warns(UserWarning, match="4 columns: all are kept"):
        assert_array_equal(fastdr.InfoGainSelector(5).fit_transform(X, y), X)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_bins_count_the_cuts_below_a_value(dtype, plain):
    X, y = plain.table(0, 200, 4)
    X = X[:, :9].astype(dtype)
    discretizer = pickle.loads(pickle.dumps(fastdr.MDLDiscretizer().fit(X, y)))
    expected = [(x[:, None] > np.array(plain.cuts(x, y))).sum(axis=1) for x in X.T]
    bins = discretizer.transform(X)
    assert bins.dtype == dtype
    assert_array_equal(bins, np.where(np.isnan(X), np.nan, np.transpose(expected)))


def test_sparse_bins_stay_sparse_or_are_refused(plain):
    X, y = plain.table(0, 200, 4)
    discretizer = fastdr.MDLDiscretizer(categorical=[2]).fit(abs(X), y)
    bins = discretizer.transform(sparse.csr_array(abs(X)))
    assert_array_equal(bins.toarray(), discretizer.transform(abs(X)))
    with pytest.raises(ValueError, match="cut below zero"):
        fastdr.MDLDiscretizer().fit_transform(sparse.csr_array(-abs(X)), y)


@pytest.mark.parametrize(
    ("estimator", "attribute"),
    [(fastdr.InfoGainSelector(2), "ranking_"), (fastdr.MDLDiscretizer(), "cut_points_")],
)
def test_wrong_widths_and_altered_attributes_are_refused(estimator, attribute):
    estimator.fit(np.eye(4), [0, 0, 1, 1])
    with pytest.raises(ValueError, match="3 features"):
        estimator.transform(np.eye(3))
    setattr(estimator, attribute, getattr(estimator, attribute)[:3])
    with pytest.raises(ValueError, match="changed after fit"):
        estimator.transform(np.eye(4))


def marked_frame(seed=0):
    """Rows sorted by class, a strong marker and noise."""
    rng, y = np.random.default_rng(seed), np.arange(80) // 40
    return pd.DataFrame({"noise": rng.normal(size=80), "marker": rng.normal(size=80) + 2 * y}), y


@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("tube", [f"S{row}" for row in range(80)]),
        ("tube", pd.Categorical([f"S{row}" for row in range(80)])),
        ("patient", [f"P{row // 4}" for row in range(80)]),
        ("No", np.arange(1, 81)),
        ("x", np.arange(1001.0, 1081)),
        ("id", 7 * np.arange(80) ** 2),
    ],
)
def test_identifiers_are_never_selected(name, values, position):
    frame, y = marked_frame(position)
    frame.insert(position, name, values)
    assert fastdr.info_gain(frame, y)[position] == pytest.approx(1)
    for rows in (np.arange(80), np.random.default_rng(position).permutation(80)):
        selector = fastdr.InfoGainSelector(1).fit(frame.iloc[rows], y[rows])
        assert selector.get_feature_names_out().tolist() == ["marker"]
        assert list(selector.identifiers_) == [position] == [selector.ranking_[-1]]
    with pytest.warns(UserWarning, match="2 columns besides its identifiers"):
        assert fastdr.InfoGainSelector(3).fit_transform(frame, y).shape == (80, 2)
    for keep in ([name], True):
        assert fastdr.InfoGainSelector(1, keep=keep).fit(frame, y).get_support()[position]


def test_identifiers_in_an_array_are_never_selected():
    frame, y = marked_frame()
    numbered = np.column_stack([frame, np.arange(80)])
    assert fastdr.InfoGainSelector(1).fit(numbered, y).ranking_.tolist() == [1, 0, 2]
    named = frame.assign(tube=[f"S{row}" for row in range(80)]).to_numpy()
    assert fastdr.InfoGainSelector(1, categorical=[2]).fit(named, y).ranking_.tolist() == [1, 0, 2]


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize("kind", [fastdr.InfoGainSelector, fastdr.MDLDiscretizer])
def test_masked_values_come_out_as_missing(kind, dtype, plain):
    X, y = plain.table(0, 90, 2)
    X = np.tile(X[:, 6:8].round(), 5)
    masked = np.ma.masked_equal(np.nan_to_num(X, nan=-9999).astype(dtype), -9999)
    assert_array_equal(kind().fit_transform(masked, y), kind().fit_transform(X, y))
    levels = fastdr.info_gain(masked, y, categorical=[1])
    assert_array_equal(levels, fastdr.info_gain(X, y, categorical=[1]))
