"""Shared work must give what refitting each configuration gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn import decomposition, neighbors
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    ShuffleSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastdr
from benchmarks import plain_study
from benchmarks.problems import MICROARRAYS
from fastdr._comparison import features
from fastdr._steps import neighbors as nested

METHODS = ("raw", "pca", "pls", "ig", "rp", "parametric", "nonparametric")
JOINED = ("raw+pca", "raw+parametric", "pls+ig", "raw+rp", "rp+pca")
QUICK = {"n_components": [2, 5], "n_neighbors": [1, 4], "cv": 3, "n_repeats": 1, "rp_runs": 1}


def assert_configurations_equal_their_pipelines(result, X, y):
    for method, size, k, score, _ in result.table.itertuples(index=False):
        refitted = cross_val_predict(result.pipeline(method, size, k), X, y, cv=result.folds[0])
        np.testing.assert_array_equal(result.predictions(method, size, k), refitted, method)
        assert score == accuracy_score(y, refitted)


@pytest.mark.parametrize(
    ("width", "options"),
    [
        (120, {}),
        (120, {"standardize": False}),
        (120, {"standardize": False, "rescale": True, "log": True}),
        (8, {"standardize": "unclipped", "rescale": True}),
    ],
)
def test_every_configuration_equals_its_pipeline(made, width, options):
    X, y = made(45, width)
    result = fastdr.compare(X, y, METHODS + JOINED, **QUICK, **options)
    assert set(result.table["method"]) == {*METHODS, *JOINED}
    assert_configurations_equal_their_pipelines(result, X, y)


@pytest.mark.parametrize("options", [{}, {"log": True, "standardize": False}])
def test_large_tables_take_other_routes_to_the_same_table(made, monkeypatch, threads, options):
    X, y = made(300, 12)
    expected = fastdr.compare(X, y, **QUICK, **options).table
    monkeypatch.setattr(nested, "SEARCH_START_SECONDS", -1)
    monkeypatch.setattr(features, "SMALL_TABLE_BYTES", 0)
    threads(3)
    assert fastdr.compare(X, y, **QUICK, **options).table.equals(expected)


@pytest.mark.parametrize("options", [{"log": True}, {"standardize": False}])
def test_frames_with_gaps_and_categories_equal_their_pipelines(clinic, options):
    options = QUICK | options | {"n_components": [5], "n_neighbors": [3]}
    result = fastdr.compare(*clinic, ("raw", "pca", "pls", "ig", "rp", "raw+pca"), **options)
    assert_configurations_equal_their_pipelines(result, *clinic)


def test_a_frame_is_prepared_as_scikit_learn_would(clinic):
    X, y = clinic
    result = fastdr.compare(X, y, ["pca"], standardize="unclipped", **QUICK)
    categorical = ["ward", "grade"]
    levels = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    theirs = make_pipeline(
        make_column_transformer(
            (levels, categorical), remainder=SimpleImputer(strategy="median"), sparse_threshold=0
        ),
        StandardScaler(),
        decomposition.PCA(5, svd_solver="full"),
        neighbors.KNeighborsClassifier(4),
    )
    plain = X.astype({"grade": float, "smokes": float, "ward": object})
    expected = cross_val_predict(theirs, plain, y, cv=result.folds[0])
    np.testing.assert_array_equal(result.predictions("pca", 5, 4), expected)


@pytest.mark.parametrize("name", ["made", *MICROARRAYS])
def test_the_first_papers_protocol_equals_the_plain_study(made, dataset, name):
    X, y = made(50, 1000) if name == "made" else dataset(name)
    codes, methods = np.unique(y, return_inverse=True)[1], ("raw", "pca", "pls", "ig")
    splits = plain_study.folds(codes)
    options = {"cv": splits, "groups": False, "standardize": False, "rescale": True}
    result = fastdr.compare(X, y, methods, None, (1, 3, 5, 7, 9), **options)
    splits = plain_study.in_training_order(X, codes, splits)
    # In one or two columns of rounded numbers, the plain study orders ties by rounding error.
    untied = {"ig": slice(2, None)} if name == "nci60" else {}
    for method, expected in plain_study.study(X, codes, splits, methods).items():
        found = result.table.query("method == @method")["score"].to_numpy().reshape(-1, 5)
        sizes = untied.get(method, slice(None))
        np.testing.assert_allclose(found[sizes], expected[sizes], atol=1e-12, err_msg=method)


@pytest.mark.parametrize(("n_classes", "theirs"), [(2, "roc_auc"), (3, "roc_auc_ovr")])
def test_auc_is_averaged_within_folds(made, n_classes, theirs):
    X, y = made(n_classes=n_classes)
    result = fastdr.compare(X, y, ["pca"], scoring="roc_auc", **QUICK)
    for *row, score, _ in result.table.itertuples(index=False):
        areas = cross_val_score(result.pipeline(*row), X, y, cv=result.folds[0], scoring=theirs)
        assert score == pytest.approx(areas.mean(), abs=1e-12)


def test_balanced_accuracy_is_pooled_within_each_of_a_splitters_repeats(made):
    X, y = made()
    y = np.minimum(y, 1)
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=3, random_state=0)
    result = fastdr.compare(X, y, ["pls"], [2], [3], cv=cv, scoring="balanced_accuracy")
    scores = [
        balanced_accuracy_score(y, cross_val_predict(result.pipeline(), X, y, cv=repeat))
        for repeat in result.folds
    ]
    assert len(scores) == 3
    assert result.best[["score", "spread"]].tolist() == pytest.approx(
        [np.mean(scores), np.std(scores)]
    )


def test_folds_need_not_cover_the_samples(made):
    X, y = made()
    cv = ShuffleSplit(4, test_size=20, random_state=0)
    result = fastdr.compare(X, y, ["pls"], [2], [3], cv=cv)
    assert result.best["score"] == pytest.approx(
        cross_val_score(result.pipeline(), X, y, cv=cv).mean()
    )
    assert result.predictions().tolist().count(None) == 25
    assert result.confusion.to_numpy().sum() == pytest.approx(20)
    assert result.estimate.score == pytest.approx(result.best["score"], abs=0.03)


def test_random_matrices_are_shared_out_among_the_repeats(made):
    X, y = made()
    result = fastdr.compare(X, y, ["rp"], [5], [1], cv=3, n_repeats=2, rp_runs=5)
    seeds = [result._study.matrices("rp", repeat) for repeat in range(2)]
    assert [len(share) for share in seeds] == [3, 2]
    assert len({*seeds[0], *seeds[1]}) == 5
    scores = [
        np.mean(cross_val_predict(model, X, y, cv=repeat) == y)
        for share, repeat in zip(seeds, result.folds, strict=True)
        for model in (result.pipeline().set_params(reduce__random_state=seed) for seed in share)
    ]
    assert result.best["score"] == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("options", [{}, {"standardize": False, "rescale": True}])
def test_nothing_fitted_sees_a_test_row(made, options):
    X, y = made()
    options = QUICK | options | {"cv": [(np.arange(25), np.arange(25, 45))]}
    before = fastdr.compare(X, y, METHODS, **options)
    X[35:], y[35:] = X[35:] * 50 - 70, 0
    after = fastdr.compare(X, y, METHODS, **options)
    for row in before.table.iloc[:, :3].itertuples(index=False):
        assert (before.predictions(*row)[25:35] == after.predictions(*row)[25:35]).all()


@pytest.mark.parametrize("standardize", [True, False])
def test_layout_type_and_magnitude_change_nothing(made, standardize, tmp_path):
    X, y = made()
    X = X.astype(np.float32)
    np.save(tmp_path / "X.npy", X)
    expected = fastdr.compare(X.astype(float), y, standardize=standardize, **QUICK).table
    for same in [
        X,
        X.tolist(),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        pd.DataFrame(X, columns=["twin"] * X.shape[1]),
        X.astype(float) * 2.0**-600,
        X.astype(float) * 2.0**600,
    ]:
        found = fastdr.compare(same, list(map(str, y)), standardize=standardize, **QUICK).table
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
