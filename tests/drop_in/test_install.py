"""`install` reaches much, and changes nothing but the speed."""

import gc
import pickle
import subprocess
import sys
import weakref
from copy import deepcopy

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster, config_context, manifold, neighbors
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, mutual_info_classif, mutual_info_regression
from sklearn.impute import KNNImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import SparseRandomProjection
from threadpoolctl import threadpool_limits

import fastdr
from fastdr._machine.threads import thread_count
from fastdr._neighbors.search import Index
from fastdr._sklearn import compatibility, install
from fastdr._sklearn.stage_table import STAGES

X, NEW = np.random.default_rng(0).normal(size=(2, 120, 6)) * np.arange(1, 7)
y = np.arange(120) % 3
LARGE = np.random.default_rng(1).normal(size=(4000, 20))


def fitted(model, method):
    return lambda: getattr(clone(model).fit(X, y), method)(NEW)


def dense(result):
    return result.toarray() if sparse.issparse(result) else result


# What a script does, and the stage that must then have run in fastdr.
JOBS = [
    (lambda: mutual_info_classif(X, y, random_state=0), "mutual_info_classif"),
    (lambda: mutual_info_regression(X, NEW[:, 0], random_state=0), "mutual_info_regression"),
    (lambda: KNNImputer().fit_transform(np.where(NEW > 5, np.nan, X)), "KNNImputer.transform"),
    (fitted(PCA(3, whiten=True), "transform"), "PCA.fit"),
    (lambda: PCA(0.9).fit_transform(X), "PCA.fit_transform"),
    (fitted(PCA(3), "score_samples"), "PCA.fit"),
    (fitted(PLSRegression(3), "predict"), "PLSRegression.predict"),
    (lambda: PLSRegression(3).fit_transform(X, NEW), "PLSRegression.transform"),
    (fitted(SparseRandomProjection(4, random_state=0), "transform"), "SparseRandomProjection.fit"),
    (fitted(neighbors.KNeighborsClassifier(), "predict"), "KNeighborsClassifier.predict"),
    (
        fitted(neighbors.KNeighborsClassifier(p=1, algorithm="brute"), "predict_proba"),
        "KNeighborsClassifier.predict_proba",
    ),
    (fitted(neighbors.KNeighborsRegressor(), "predict"), "KNeighborsRegressor.kneighbors"),
    (fitted(neighbors.KNeighborsTransformer(), "transform"), "KNeighborsTransformer.kneighbors"),
    (
        fitted(neighbors.RadiusNeighborsClassifier(15), "predict_proba"),
        "RadiusNeighborsClassifier.radius_neighbors",
    ),
    (
        fitted(neighbors.RadiusNeighborsRegressor(15), "predict"),
        "RadiusNeighborsRegressor.radius_neighbors",
    ),
    (
        lambda: neighbors.LocalOutlierFactor().fit(X).negative_outlier_factor_,
        "LocalOutlierFactor.kneighbors",
    ),
    (lambda: neighbors.kneighbors_graph(X, 4, metric="cosine"), "NearestNeighbors.kneighbors"),
    (lambda: cluster.DBSCAN(4, min_samples=3).fit_predict(X), "NearestNeighbors.radius_neighbors"),
    (lambda: manifold.Isomap().fit(X).dist_matrix_, "NearestNeighbors.kneighbors"),
    (
        lambda: manifold.SpectralEmbedding(random_state=0).fit_transform(X),
        "NearestNeighbors.kneighbors",
    ),
]


@pytest.mark.parametrize(("job", "stage"), JOBS, ids=[stage for _, stage in JOBS])
def test_results_are_scikit_learns(job, stage, installed, everything_is_large):
    found = job()
    calls = installed()
    assert (stage, "") in calls and not any(reason for _, reason in calls)
    fastdr.uninstall()
    assert_allclose(dense(found), dense(job()), atol=1e-9, strict=True)
    assert not installed()


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.theirs)
def test_no_stage_is_left_alone_on_this_scikit_learn(stage, installed):
    assert compatibility.what_has_changed(stage, install._forced) is None


def test_uninstall_restores_everything():
    modules = [
        sys.modules[name] for name in sys.modules if name.startswith(("sklearn.", "joblib."))
    ]
    classes = [
        value for module in modules for value in vars(module).values() if isinstance(value, type)
    ]

    def state():
        return [dict(vars(owner)) for owner in (*modules, *classes)], list(sys.meta_path)

    def same(first, second):
        pairs = zip(first[0], second[0], strict=True)
        ids = [[{key: id(value) for key, value in one.items()} for one in pair] for pair in pairs]
        return first[1] == second[1] and all(left == right for left, right in ids)

    before = state()
    fastdr.install(), fastdr.install()
    during = state()
    fastdr.uninstall(), fastdr.uninstall()
    assert same(state(), before) and not same(during, before)


def test_small_calls_and_those_without_a_fast_path_run_in_scikit_learn(installed):
    PCA(2).fit(X)
    assert installed() == {("PCA.fit", "too small to gain")}
    neighbors.NearestNeighbors(metric="chebyshev").fit(LARGE).kneighbors(LARGE[:2])
    assert installed() == {("NearestNeighbors.kneighbors", "no fast path for metric='chebyshev'")}
    neighbors.NearestNeighbors().fit(LARGE).kneighbors(LARGE[:2])
    assert installed() == {("NearestNeighbors.kneighbors", "")}
    IncrementalPCA(2).fit(LARGE).transform(LARGE)
    assert not installed()


@pytest.mark.parametrize(
    ("job", "error"),
    [
        (lambda: PCA(2).fit(X * np.nan), ValueError),
        (lambda: PCA(-1).fit(X), ValueError),
        (lambda: PCA().fit(X[0]), ValueError),
        (lambda: PLSRegression().fit(sparse.csr_array(X), y), TypeError),
        (lambda: neighbors.KNeighborsClassifier().predict(X), NotFittedError),
        (lambda: neighbors.KNeighborsClassifier(500).fit(X, y).predict(X), ValueError),
        (lambda: neighbors.NearestNeighbors().fit(X).kneighbors(X[:, :2]), ValueError),
    ],
)
def test_errors_are_scikit_learns(job, error, installed, everything_is_large):
    with pytest.raises(error) as found:
        job()
    fastdr.uninstall()
    with pytest.raises(error) as expected:
        job()
    assert str(found.value) == str(expected.value) and found.value.__context__ is None


def test_settings_are_honoured(installed, everything_is_large, monkeypatch):
    with config_context(assume_finite=True):
        assert np.isnan(PCA(2).fit(X).transform(X * np.nan)).all()
    installed()
    with config_context(skip_parameter_validation=True, transform_output="pandas"):
        frame = pd.DataFrame(X, index=range(5, 125))
        scores = PCA(2, tol=-1).fit(frame).transform(frame)
    assert list(scores) == ["pca0", "pca1"] and scores.index.equals(frame.index)
    assert installed() == {("PCA.fit", ""), ("PCA.transform", "")}

    search, counts, nearest = neighbors.NearestNeighbors().fit(X), [], Index.nearest
    search.kneighbors()
    monkeypatch.setattr(
        Index, "nearest", lambda *arguments: counts.append(thread_count()) or nearest(*arguments)
    )
    with threadpool_limits(1):
        search.kneighbors()
    assert counts == [1]


@pytest.mark.parametrize(
    ("model", "data"),
    [(PCA(3), LARGE.reshape(800, 100)), (PCA(3), sparse.csr_array(X))],
    ids=["randomized", "arpack"],
)
def test_later_random_numbers_are_the_same(model, data, installed, everything_is_large):
    def next_number():
        np.random.seed(0)  # noqa: NPY002
        clone(model).fit(data)
        return np.random.random()  # noqa: NPY002

    found = next_number()
    assert installed() == {("PCA.fit", "")}
    fastdr.uninstall()
    assert found == next_number()


class Halved(neighbors.KNeighborsClassifier):
    def kneighbors(self, X=None, n_neighbors=None, return_distance=True):
        return super().kneighbors(X / 2, n_neighbors, return_distance)


class Biased(neighbors.KNeighborsClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X) * [1, 1, 9]


class OwnMatrix(SparseRandomProjection):
    def _make_random_matrix(self, n_components, n_features):
        return sparse.eye(n_components, n_features, format="csr")


def test_subclasses_gain_and_keep_their_overrides(installed, everything_is_large):
    predicted = Halved().fit(X, y).predict(NEW)
    assert installed() == {("Halved.predict", ""), ("Halved.kneighbors", "")}
    assert_array_equal(predicted, fastdr.KNeighborsClassifier().fit(X, y).predict(NEW / 2))
    biased = Biased(algorithm="brute").fit(X, y)
    assert_array_equal(biased.predict(NEW), biased.predict_proba(NEW).argmax(axis=1))
    assert_array_equal(OwnMatrix(2).fit_transform(X), X[:, :2])
    assert ("OwnMatrix.fit", "the subclass overrides _make_random_matrix") in installed()


def test_drop_ins_hand_back_as_before(installed, everything_is_large):
    model = fastdr.KNeighborsClassifier(metric="chebyshev").fit(X, y)
    assert model.predict(X).shape == y.shape and model.backend_ == "sklearn"
    assert not installed()


@pytest.mark.parametrize("fitted_before", [False, True])
def test_neighbors_are_those_of_one_version_of_the_points(fitted_before, installed):
    points = LARGE.copy()
    if fitted_before:
        fastdr.uninstall()
    search = neighbors.NearestNeighbors().fit(points)
    if fitted_before:
        fastdr.install()
        search.kneighbors(LARGE[:300])
    points[:] = points[::-1] * 2
    assert_array_equal(search.kneighbors(LARGE[:300]), fastdr.knn(LARGE, LARGE[:300]))
    assert_array_equal(search.fit(points).kneighbors(LARGE[:9]), fastdr.knn(points, LARGE[:9]))
    held = weakref.ref(search._fit_X)
    del search
    gc.collect()
    assert held() is None


@pytest.mark.parametrize("algorithm", ["auto", "ball_tree"])
def test_a_large_search_builds_its_tree_only_for_scikit_learn(algorithm, installed):
    points, queries = LARGE[:, :6].copy(), NEW[:9]
    search = neighbors.NearestNeighbors(algorithm=algorithm).fit(points)
    expected = search.kneighbors(queries)
    assert "built" not in vars(search._tree)
    points[:] = 0
    stored, twin = pickle.dumps(search), deepcopy(search)
    tree = pickle.loads(stored)._tree
    assert b"fastdr" not in stored and type(tree) in (neighbors.KDTree, neighbors.BallTree)
    refitted = [neighbors.NearestNeighbors().fit(source) for source in (tree, search)]
    assert type(clone(search).fit(X)._tree) is type(tree)
    with pytest.raises(TypeError):
        neighbors.NearestNeighbors(metric="seuclidean", algorithm=algorithm).fit(LARGE[:, :6])
    fastdr.uninstall()
    for model in (search, twin, pickle.loads(stored), *refitted):
        assert_allclose(model.kneighbors(queries), expected)


def test_a_pickled_model_predicts_where_fastdr_is_absent(installed, everything_is_large, tmp_path):
    steps = KNNImputer(), SelectKBest(mutual_info_classif, k=5), SparseRandomProjection(5), PCA(4)
    pipeline = make_pipeline(*steps, neighbors.KNeighborsClassifier())
    models = [pipeline.fit(X, y), PLSRegression().fit(X, y)]
    stored = pickle.dumps([(model, NEW, model.predict(NEW)) for model in models])
    assert b"fastdr" not in stored and not any(reason for _, reason in installed())
    check = (
        "import sys, pickle, numpy; sys.modules['fastdr'] = None\n"
        "for model, X, expected in pickle.load(sys.stdin.buffer):\n"
        "    assert numpy.allclose(model.predict(X), expected)"
    )
    subprocess.run([sys.executable, "-c", check], input=stored, check=True)


def test_worker_processes(installed):
    search = GridSearchCV(neighbors.KNeighborsClassifier(), {"n_neighbors": [1, 5]}, cv=4, n_jobs=2)
    labels = LARGE[:, 0] > 0
    found = clone(search).fit(LARGE, labels).cv_results_["mean_test_score"]
    assert ("KNeighborsClassifier.predict", "") in installed()
    frozen = joblib.delayed(gc.get_freeze_count)
    look = joblib.delayed(lambda: ("transform" in vars(PCA), thread_count()))
    assert set(joblib.Parallel(2)(look() for _ in range(4))) == {
        (True, max(1, joblib.cpu_count() // 2))
    }
    assert all(count < 2000 for count in joblib.Parallel(2)(frozen() for _ in range(4)))
    fastdr.uninstall()
    assert not any(patched for patched, _ in joblib.Parallel(2)(look() for _ in range(4)))
    assert_array_equal(found, search.fit(LARGE, labels).cv_results_["mean_test_score"])


def with_new_parameter(monkeypatch):
    original = PCA.__init__

    def __init__(self, n_components=None, *, whiten=False, centre=True):
        original(self, n_components, whiten=whiten)
        self.centre = centre

    monkeypatch.setattr(PCA, "__init__", __init__)


def with_new_argument(monkeypatch):
    original = PCA.fit
    monkeypatch.setattr(PCA, "fit", lambda self, X, y=None, sample_weight=None: original(self, X))


def after_fit(change):
    def patch(monkeypatch):
        original = PCA.fit
        monkeypatch.setattr(PCA, "fit", lambda self, X, y=None: change(original(self, X)) or self)

    return patch


@pytest.mark.parametrize(
    ("change", "clue"),
    [
        (with_new_parameter, "centre"),
        (with_new_argument, "sample_weight"),
        (after_fit(lambda pca: setattr(pca, "components_", -pca.components_)), "components_"),
        (after_fit(lambda pca: setattr(pca, "_rank", 2)), "_rank"),
    ],
)
def test_a_stage_that_has_changed_is_left_alone(change, clue, installed, everything_is_large):
    fastdr.uninstall()
    with pytest.MonkeyPatch.context() as patch:
        change(patch)
        expected = PCA(2).fit(X).components_
        fastdr.install()
        assert_array_equal(PCA(2).fit(X).components_, expected)
        PLSRegression().fit(X, y)
        fastdr.uninstall()
    calls = dict(installed())
    assert "scikit-learn has changed" in calls["PCA.fit"] and clue in calls["PCA.fit"]
    assert calls["PLSRegression.fit"] == ""


def test_a_stage_that_has_gone_is_left_alone(installed, monkeypatch):
    fastdr.uninstall()
    monkeypatch.delattr(sys.modules["sklearn.neighbors._base"], "RadiusNeighborsMixin")
    fastdr.install()
    assert "scikit-learn has changed" in dict(installed())["RadiusNeighborsMixin"]


def test_an_exact_pca_that_may_be_the_slower_is_not_tried():
    cost, square = STAGES[0].costs["fit"], np.broadcast_to(0.0, (5000, 5000))
    assert "approximation" in cost(PCA(10), square)
    assert cost(PCA(10), square[:500]) > 0 and cost(PCA(10, svd_solver="full"), square) > 0


def test_tsne_searches_in_fastdr(installed, everything_is_large):
    manifold.TSNE(perplexity=5, max_iter=250).fit(X[:30])
    assert ("NearestNeighbors.kneighbors", "") in installed()
