"""Every estimator in the places where scripts put scikit-learn's."""

import copy
import inspect
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, neighbors
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

import fastdr
from tests.drop_in.estimators import NAMES, make

y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 6)) + np.outer(y, [3, 2, 1, 0, -1, -2])
COLUMNS = [f"gene{j}" for j in range(6)]
FRAMES = {
    "pandas": lambda values, columns=COLUMNS: pd.DataFrame(values, columns=columns),
    "polars": lambda values, columns=COLUMNS: pl.DataFrame(values, columns, orient="row"),
}
# These two give neighbours, which are neither features nor predictions.
SEARCHES = ["NearestNeighbors", "KNeighborsTransformer"]
SEARCHABLE = [name for name in NAMES if name not in SEARCHES]
TRANSFORMERS = [name for name in SEARCHABLE if hasattr(make(name), "transform")]
# As in scikit-learn, its fit_transform returns the scores of both X and y.
MIDDLE_STEPS = [name for name in TRANSFORMERS if name != "PLSRegression"]


def answer(model, data):
    method = next(name for name in ("transform", "predict", "kneighbors") if hasattr(model, name))
    result = getattr(model, method)(data)
    return np.asarray(result.toarray() if sparse.issparse(result) else result, float)


def pipeline(name):
    vote = [("vote", fastdr.KNeighborsClassifier(1))] if name in MIDDLE_STEPS else []
    return Pipeline([("step", make(name)), *vote])


@pytest.mark.parametrize("name", NAMES)
def test_clone_pickle_and_joblib(name, tmp_path):
    model = make(name).fit(X, y)
    expected = answer(model, X)
    joblib.dump(model, tmp_path / "model")
    stored = pickle.dumps(model)
    assert b"fastdr._" not in stored
    loaded = pickle.loads(stored), joblib.load(tmp_path / "model", mmap_mode="r")
    for other in (*loaded, copy.copy(model), copy.deepcopy(model), clone(model).fit(X, y)):
        assert_allclose(answer(other, X), expected, atol=1e-12)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("library", FRAMES)
def test_frames_give_what_arrays_do(name, library):
    frame, labels = FRAMES[library](X), (pd if library == "pandas" else pl).Series(y)
    model = make(name).fit(frame, labels)
    assert list(model.feature_names_in_) == COLUMNS
    assert_allclose(answer(model, frame), answer(make(name).fit(X, y), X), atol=1e-9)
    reordered = FRAMES[library](X[:, ::-1], COLUMNS[::-1])
    if name == "ReducedKNNCV":  # It alone matches features by name.
        assert_allclose(answer(model, reordered), answer(model, frame), atol=1e-9)
    else:
        with pytest.raises(ValueError, match="feature names"):
            answer(model, reordered)


@pytest.mark.parametrize("name", TRANSFORMERS)
@pytest.mark.parametrize("library", FRAMES)
def test_set_output_and_feature_names(name, library):
    frame = FRAMES[library](X)
    model = make(name).set_output(transform=library)
    first = model.fit_transform(frame, y)
    expected = make(name).fit(X, y).transform(X)
    for result in (first[0] if isinstance(first, tuple) else first, model.transform(frame)):
        assert type(result) is type(frame)
        assert list(result.columns) == list(model.get_feature_names_out())
        assert_allclose(result.to_numpy(), expected, atol=1e-9)


def test_feature_union_of_them_all():
    union = FeatureUnion([(name, make(name)) for name in MIDDLE_STEPS])
    frame = FRAMES["pandas"](X).set_axis(range(100, 190))
    result = union.set_output(transform="pandas").fit_transform(frame, y)
    parts = [make(name).fit(X, y).transform(X) for name in MIDDLE_STEPS]
    assert_allclose(result, np.hstack(parts), atol=1e-9)
    assert_array_equal(result.index, frame.index)
    assert result.columns.is_unique


def test_grid_search_in_worker_processes():
    grid = {"model": [pipeline(name) for name in SEARCHABLE]}
    serial, parallel = (
        GridSearchCV(
            Pipeline([("model", grid["model"][0])]), grid, cv=2, n_jobs=n_jobs, error_score="raise"
        ).fit(X, y)
        for n_jobs in (None, 2)
    )
    scores = serial.cv_results_["mean_test_score"]
    assert_allclose(parallel.cv_results_["mean_test_score"], scores, equal_nan=False)


@pytest.mark.parametrize("name", fastdr.__all__)
def test_the_source_of_each_public_name_can_be_read(name):
    source = inspect.getsource(getattr(fastdr, name))
    assert f"class {name}" in source or f"def {name}(" in source


def test_pickles_of_a_selector_name_its_function_publicly():
    assert b"fastdr._" not in pickle.dumps(SelectKBest(fastdr.info_gain))
    first_release = b"cfastdr._functions.info_gain\ninfo_gain\n."
    check = f"import pickle; assert pickle.loads({first_release!r}).__name__ == 'info_gain'"
    subprocess.run([sys.executable, "-c", check], check=True)


class MyPCA(fastdr.PCA):
    pass


def test_a_subclass_stays_itself_when_copied():
    assert type(copy.deepcopy(MyPCA(2).fit(X))) is MyPCA


# The others take missing values.
STRICT = [name for name in NAMES if not get_tags(make(name)).input_tags.allow_nan]
HANDED_BACK = [
    fastdr.PCA(2, svd_solver="randomized"),
    fastdr.PLSRegression(copy=False),
    fastdr.KNeighborsRegressor(metric="chebyshev"),
]


@pytest.mark.parametrize("model", [*map(make, STRICT), *HANDED_BACK], ids=str)
def test_masked_is_missing(model):
    masked = np.ma.masked_equal(np.where(X > 4, -9999, X), -9999)
    with pytest.raises(ValueError, match="NaN"):
        clone(model).fit(masked, y)
    with pytest.raises(ValueError, match="NaN"):
        answer(clone(model).fit(X.copy(), y), masked)


@pytest.mark.parametrize("name", ["PLSRegression", "KNeighborsRegressor", "KNeighborsClassifier"])
def test_masked_targets_are_missing(name):
    with pytest.raises(ValueError, match="NaN"):
        make(name).fit(X, np.ma.masked_equal(y, 2))


@pytest.mark.parametrize("name", ["PCA", "PLSRegression", "SparseRandomProjection"])
def test_masked_scores_are_missing(name):
    with pytest.raises(ValueError, match="NaN"):
        make(name, n_components=2).fit(X, y).inverse_transform(np.ma.masked_greater(X[:, :2], 4))


@pytest.mark.parametrize("container", [np.array, list, pd.DataFrame])
@pytest.mark.parametrize("name", ["PCA", "NearestNeighbors"])
def test_integers_that_floats_would_round_are_refused(name, container):
    with pytest.raises(ValueError, match="cannot hold"):
        make(name).fit(container([[2**60], [2**60 + 100], [2**60 + 1]]))


def test_scikit_learns_settings_are_honoured():
    with config_context(assume_finite=True):
        projection = make("SparseRandomProjection", density=1).fit(X)
        assert np.isnan(projection.transform(X * np.nan)).all()
    with config_context(skip_parameter_validation=True):
        assert fastdr.PCA(2, tol=-1).fit(X).backend_ == "fastdr"


def test_handing_back_survives_a_script_that_rebinds_scikit_learns_names(monkeypatch):
    monkeypatch.setattr(neighbors, "KNeighborsClassifier", fastdr.KNeighborsClassifier)
    two_outputs = np.c_[y, y]
    for metric in ("euclidean", "chebyshev"):
        model = neighbors.KNeighborsClassifier(1, metric=metric).fit(X, two_outputs)
        assert_array_equal(model.predict(X), two_outputs)


def test_pca_transforms_as_it_fitted_where_float32_rounds_the_mean():
    rng = np.random.default_rng(0)
    X = (rng.uniform(1000, 2000, 200) + rng.normal(0, 1e-4, (2000, 200))).astype(np.float32)
    scores = (pca := fastdr.PCA(5)).fit_transform(X)
    assert_allclose(pca.transform(X), scores, atol=1e-3 * scores.std())
