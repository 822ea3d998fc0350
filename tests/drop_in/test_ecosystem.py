"""Every estimator in the places where scripts put scikit-learn's."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline

import fastdr
from tests.drop_in.estimators import NAMES, make

y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 6)) + np.outer(y, [3, 2, 1, 0, -1, -2])
COLUMNS = [f"gene{j}" for j in range(6)]
FRAMES = {
    "pandas": lambda values, columns=COLUMNS: pd.DataFrame(values, columns=columns),
    "polars": lambda values, columns=COLUMNS: pl.DataFrame(values, columns, orient="row"),
}
TRANSFORMERS = [name for name in NAMES if hasattr(make(name), "transform")]
# As in scikit-learn, its fit_transform returns the scores of both X and y.
MIDDLE_STEPS = [name for name in TRANSFORMERS if name != "PLSRegression"]
# NearestNeighbors has nothing to score.
SEARCHABLE = [name for name in NAMES if name != "NearestNeighbors"]


def answer(model, data):
    method = next(name for name in ("transform", "predict", "kneighbors") if hasattr(model, name))
    return np.asarray(getattr(model, method)(data), float)


def pipeline(name):
    vote = [("vote", fastdr.KNeighborsClassifier(1))] if name in MIDDLE_STEPS else []
    return Pipeline([("step", make(name)), *vote])


@pytest.mark.parametrize("name", NAMES)
def test_clone_pickle_and_joblib(name, tmp_path):
    model = make(name).fit(X, y)
    expected = answer(model, X)
    joblib.dump(model, tmp_path / "model")
    stored = pickle.dumps(model)
    assert type(model).__module__ == "fastdr" and b"fastdr._" not in stored
    loaded = pickle.loads(stored), joblib.load(tmp_path / "model", mmap_mode="r")
    for copy in (*loaded, clone(model).fit(X, y)):
        assert_allclose(answer(copy, X), expected, atol=1e-12)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("library", FRAMES)
def test_frames_give_what_arrays_do(name, library):
    frame, labels = FRAMES[library](X), (pd if library == "pandas" else pl).Series(y)
    model = make(name).fit(frame, labels)
    assert list(model.feature_names_in_) == COLUMNS
    assert_allclose(answer(model, frame), answer(make(name).fit(X, y), X), atol=1e-9)
    with pytest.raises(ValueError, match="feature names"):
        answer(model, FRAMES[library](X, COLUMNS[::-1]))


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
