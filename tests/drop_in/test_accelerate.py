import logging
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import SparseRandomProjection
from sklearn.utils.validation import check_is_fitted

import fastdr

X, NEW = np.random.default_rng(0).normal(size=(2, 60, 8))
y = (X[:, 0] + X[:, 1] > 0).astype(int)


class MyPCA(PCA):
    pass


class MyPipeline(Pipeline):
    pass


def is_ours(stage):
    return type(stage) is getattr(fastdr, type(stage).__name__, None)


def nested():
    union = FeatureUnion(
        [("pca", PCA(2)), ("random", SparseRandomProjection(2, random_state=0)), ("no", "drop")]
    )
    columns = ColumnTransformer([("left", union, slice(0, 5))], remainder=PCA(1))
    return make_pipeline(StandardScaler(), columns, KNeighborsClassifier(3))


@pytest.mark.parametrize(
    ("original", "methods"),
    [
        (PCA(3, whiten=True), ["transform", "score_samples"]),
        (PCA(3, svd_solver="randomized", random_state=0), ["transform", "score_samples"]),
        (PCA("mle"), ["transform"]),
        (PLSRegression(3), ["transform", "predict"]),
        (SparseRandomProjection(4, random_state=0), ["transform"]),
        (NearestNeighbors(radius=3), ["kneighbors"]),
        (KNeighborsClassifier(weights="distance"), ["predict", "predict_proba"]),
        (KNeighborsClassifier(metric="chebyshev"), ["predict_proba"]),
        (KNeighborsRegressor(p=1), ["predict"]),
        (KNNImputer(), ["transform"]),
    ],
    ids=str,
)
@pytest.mark.parametrize("fitted", [False, True])
def test_each_drop_in(original, methods, fitted):
    original = clone(original)
    ours = fastdr.accelerate(original.fit(X, y) if fitted else original)
    assert is_ours(ours) and not is_ours(original)
    assert ours.get_params() == original.get_params()
    if not fitted:
        with pytest.raises(NotFittedError):
            check_is_fitted(ours)
        original.fit(X, y), ours.fit(X, y)
    for model in (ours, pickle.loads(pickle.dumps(ours))):
        for method in methods:
            assert_allclose(getattr(model, method)(NEW), getattr(original, method)(NEW), atol=1e-9)


@pytest.mark.parametrize(("metric", "backend"), [("cosine", "fastdr"), ("chebyshev", "sklearn")])
def test_a_fitted_stage_says_who_does_the_work(metric, backend):
    assert fastdr.accelerate(NearestNeighbors(metric=metric).fit(X)).backend_ == backend


@pytest.mark.parametrize("fitted", [False, True])
def test_nested_stages_keep_their_names(fitted):
    original = nested().fit(X, y) if fitted else nested()
    ours = fastdr.accelerate(original)
    assert ours.get_params().keys() == original.get_params().keys()
    assert sum(map(is_ours, ours.get_params().values())) == 4
    if not fitted:
        original.fit(X, y), ours.fit(X, y)
    stages = ours[1].named_transformers_
    assert is_ours(stages["left"]["random"]) and is_ours(stages["remainder"])
    assert_array_equal(ours.predict_proba(NEW), original.predict_proba(NEW))


def test_the_original_shares_nothing_with_the_copy():
    original = nested().fit(X, y)
    expected = original.predict_proba(NEW)
    ours = fastdr.accelerate(original)
    ours[0].mean_[:] = 5
    ours.set_params(kneighborsclassifier__n_neighbors=1).fit(NEW, y)
    assert not any(map(is_ours, original.get_params().values()))
    assert_array_equal(original.predict_proba(NEW), expected)


@pytest.mark.parametrize("search", [GridSearchCV, RandomizedSearchCV])
@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.filterwarnings("ignore:The total space")
def test_searches_and_their_grids(search, fitted):
    steps = Pipeline([("reduce", "passthrough"), ("vote", KNeighborsClassifier())])
    grid = [
        {"reduce": [PCA(), SparseRandomProjection(random_state=0)], "reduce__n_components": [2, 4]},
        {"reduce": ("passthrough", PCA(7))},
    ]
    original = search(steps, grid, cv=3)
    ours = fastdr.accelerate(original.fit(X, y) if fitted else original)
    if not fitted:
        original.fit(X, y), ours.fit(X, y)
    tried = [params["reduce"] for params in ours.cv_results_["params"]]
    assert [is_ours(stage) for stage in tried] == [True, True, True, True, False, True]
    assert is_ours(ours.best_estimator_["vote"]) and not is_ours(grid[0]["reduce"][0])
    assert_allclose(ours.cv_results_["mean_test_score"], original.cv_results_["mean_test_score"])
    assert_array_equal(ours.predict(NEW), original.predict(NEW))


def test_a_search_whose_folds_are_a_generator():
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=KFold(3).split(X))
    assert fastdr.accelerate(search).fit(X, y).n_splits_ == 3


def test_other_meta_estimators():
    bag = BaggingClassifier(KNeighborsClassifier(), 3, bootstrap=False, max_samples=0.7).fit(X, y)
    ours = fastdr.accelerate(FrozenEstimator(bag))
    assert all(map(is_ours, ours.estimator.estimators_))
    assert_array_equal(ours.predict_proba(NEW), bag.predict_proba(NEW))


def test_what_is_not_ours_to_swap_is_left_alone():
    assert type(fastdr.accelerate(make_pipeline(MyPCA(2)))[0]) is MyPCA
    assert type(fastdr.accelerate(Isomap().fit(X)).nbrs_) is NearestNeighbors


def test_subclasses_of_pipeline_are_looked_into():
    ours = fastdr.accelerate(MyPipeline([("pca", PCA())]))
    assert type(ours) is MyPipeline and is_ours(ours[0])


@pytest.mark.parametrize("algorithm", ["auto", "brute"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"metric": "chebyshev"}, {"metric": "euclidean"}),
        ({"metric": "euclidean"}, {"metric": "chebyshev"}),
        ({"p": 3}, {"p": 2}),
        ({"p": 2}, {"p": 1}),
        ({"metric_params": {"w": np.arange(1, 9)}}, {"metric_params": None}),
        ({}, {"n_neighbors": 2, "weights": "distance"}),
    ],
)
def test_parameters_that_were_set_after_fit(before, after, algorithm):
    original = KNeighborsClassifier(algorithm=algorithm, **before).fit(X, y).set_params(**after)
    ours = fastdr.accelerate(original)
    for method in ("predict", "predict_proba", "kneighbors"):
        assert_allclose(getattr(ours, method)(NEW), getattr(original, method)(NEW))


def test_score_functions():
    assert (
        fastdr.accelerate(SelectKBest(mutual_info_classif)).score_func is fastdr.mutual_info_classif
    )
    original = SelectKBest(partial(mutual_info_classif, random_state=0), k=2)
    ours = fastdr.accelerate(original)
    assert ours.score_func.func is fastdr.mutual_info_classif
    assert_allclose(ours.fit(X, y).scores_, original.fit(X, y).scores_, atol=1e-12)


def test_pandas_output_stays_set():
    ours = fastdr.accelerate(make_pipeline(PCA(2)).set_output(transform="pandas"))
    assert list(ours.fit_transform(X).columns) == ["pca0", "pca1"]


def test_the_log_names_each_stage(caplog):
    steps = make_pipeline(StandardScaler(), MyPCA(), fastdr.PCA(), KNeighborsClassifier())
    with caplog.at_level(logging.INFO, "fastdr"):
        fastdr.accelerate(GridSearchCV(steps, {"mypca": [PCA()]}))
    assert sorted(message.removeprefix("accelerate: ") for message in caplog.messages) == [
        "estimator.steps.kneighborsclassifier (KNeighborsClassifier) was swapped.",
        "estimator.steps.mypca (MyPCA) was left alone: its class is not scikit-learn's own.",
        "estimator.steps.pca (PCA) is fastdr's already.",
        "estimator.steps.standardscaler (StandardScaler) was left alone: it has no drop-in.",
        "param_grid.mypca (PCA) was swapped.",
    ]


@pytest.mark.parametrize("value", [PCA, None, [PCA()]])
def test_only_estimators_are_taken(value):
    with pytest.raises(TypeError, match="estimator instance"):
        fastdr.accelerate(value)
