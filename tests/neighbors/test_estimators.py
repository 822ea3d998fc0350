import logging
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors

import fastdr

rng = np.random.default_rng(0)
X, y = rng.normal(size=(90, 6)), rng.integers(3, size=90)

cases = st.fixed_dictionaries(
    {
        "n": st.integers(12, 300),
        "width": st.integers(3, 40),
        "dtype": st.sampled_from(["f4", "f8"]),
        "order": st.sampled_from("CF"),
        "outputs": st.sampled_from([(), (2,)]),
        "own_rows": st.booleans(),
        "seed": st.integers(0, 1000),
    }
)
options = st.fixed_dictionaries(
    {
        "n_neighbors": st.integers(1, 11),
        "metric": st.sampled_from(["minkowski", "l2", "cityblock", "cosine", "correlation"]),
        "p": st.sampled_from([1, 2]),
    }
)
weights = st.sampled_from(["uniform", None, "distance", lambda distances: np.exp(-distances / 9)])


def fitted_pair(name, case, **settings):
    rng = np.random.default_rng(case["seed"])
    rows = rng.normal(size=(case["n"] + 9, case["width"])).astype(
        case["dtype"], order=case["order"]
    )
    targets = rng.integers(4, size=(case["n"], *case["outputs"])) * 10
    ours, theirs = (
        getattr(home, name)(**settings).fit(rows[9:], targets) for home in (fastdr, neighbors)
    )
    assert ours.backend_ == "fastdr"
    return ours, theirs, None if case["own_rows"] else rows[:9]


def assert_same(ours, theirs, case):
    """scikit-learn expands the square, in float32 for cosine distances."""
    assert np.asarray(ours).dtype == np.asarray(theirs).dtype
    assert_allclose(
        ours,
        theirs,
        atol=1e-5 if case["dtype"] == "f4" else 1e-9,
        rtol=1e-3 if case["dtype"] == "f4" else 1e-7,
    )


@given(cases, options, weights)
def test_classifier_matches_scikit_learn(case, options, weights):
    ours, theirs, Q = fitted_pair("KNeighborsClassifier", case, weights=weights, **options)
    assert_array_equal(ours.predict(Q), theirs.predict(Q), strict=True)
    for shares, expected in zip(ours.predict_proba(Q), theirs.predict_proba(Q), strict=True):
        assert_same(shares, expected, case)


@given(cases, options, weights)
def test_regressor_matches_scikit_learn(case, options, weights):
    ours, theirs, Q = fitted_pair("KNeighborsRegressor", case, weights=weights, **options)
    assert_same(ours.predict(Q), theirs.predict(Q), case)


@given(cases, options)
def test_searches_match_scikit_learn(case, options):
    ours, theirs, Q = fitted_pair("NearestNeighbors", case, **options)
    for name in ("effective_metric_", "effective_metric_params_", "n_samples_fit_"):
        assert getattr(ours, name) == getattr(theirs, name)
    for found, expected in zip(ours.kneighbors(Q), theirs.kneighbors(Q), strict=True):
        assert_same(found, expected, case)
    radius = np.median(theirs.kneighbors(Q)[0]) * 1.0137
    for graph in (
        lambda model: model.kneighbors_graph(Q, mode="distance"),
        lambda model: model.radius_neighbors_graph(Q, radius, "distance", sort_results=True),
    ):
        assert type(graph(ours)) is type(graph(theirs))
        assert_same(graph(ours).toarray(), graph(theirs).toarray(), case)


def test_a_split_vote_goes_to_the_lowest_class():
    model = fastdr.KNeighborsClassifier(2).fit([[0], [1]], ["b", "a"])
    assert model.predict([[0.1]]).tolist() == ["a"]


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "chebyshev"])
def test_string_labels_and_frames_with_other_metrics(metric):
    frame, names = pd.DataFrame(X, columns=list("abcdef")), np.array(["x", "y", "z"])
    model = fastdr.KNeighborsClassifier(metric=metric)
    expected = names[model.fit(X, y).predict(X)]
    assert_array_equal(model.fit(frame, pd.Series(names[y])).predict(frame), expected)


@pytest.mark.parametrize(
    ("settings", "rows", "reason"),
    [
        ({"metric": "chebyshev"}, X, "metric='chebyshev'"),
        ({"p": 3}, X, "p=3"),
        ({"metric": lambda a, b: abs(a - b).max()}, X, "metric=<function"),
        ({}, sparse.csr_array(X), "sparse input"),
    ],
)
def test_what_has_no_fast_path_is_handed_back(caplog, settings, rows, reason):
    with caplog.at_level(logging.INFO, "fastdr"):
        model = fastdr.KNeighborsClassifier(**settings).fit(rows, y)
    assert model.backend_ == "sklearn"
    assert [reason in record.message for record in caplog.records if record.name == "fastdr"] == [
        True
    ]
    expected = neighbors.KNeighborsClassifier(**settings).fit(rows, y).predict(rows)
    assert_array_equal(model.predict(rows), expected)


@pytest.mark.parametrize("dtype", [object, bool, str, np.dtypes.StringDType()])
def test_label_types(dtype):
    labels = (y > 0).astype(int).astype(dtype)
    assert_array_equal(fastdr.KNeighborsClassifier(1).fit(X, labels).predict(X), labels)


def test_sparse_queries_on_a_dense_fit():
    model = fastdr.KNeighborsClassifier().fit(X, y)
    assert_array_equal(model.predict(sparse.csr_array(X)), model.predict(X))


def test_one_query_at_a_time_equals_a_batch(threads):
    threads(3)
    for width in (2, 30):
        points = rng.normal(size=(30_000, width))
        model = fastdr.NearestNeighbors().fit(points)
        singles = np.concatenate([model.kneighbors(row[None]) for row in points[:150]], axis=1)
        assert_array_equal(singles, fastdr.knn(points, points[:150]))


def test_queries_far_larger_than_the_fitted_rows():
    distances, _ = fastdr.NearestNeighbors(n_neighbors=1).fit(X * 1e-150).kneighbors(X[:3] * 1e160)
    assert_allclose(distances[:, 0], np.linalg.norm(X[:3], axis=1) * 1e160)


def test_packed_rows_are_not_pickled():
    model = fastdr.KNeighborsClassifier().fit(X, y)
    stored = pickle.dumps(model)
    assert b"fastdr._" not in stored
    assert_array_equal(pickle.loads(stored).predict(X), model.predict(X))


def test_altered_state_and_wrong_widths_give_errors():
    model = fastdr.KNeighborsClassifier().fit(X, y)
    with pytest.raises(ValueError, match="expecting 6 features"):
        model.predict(X[:, :4])
    model.n_features_in_ = 4
    with pytest.raises(ValueError, match="4 features, not 6"):
        model.predict(X[:, :4])
    model = fastdr.NearestNeighbors().fit(X)
    model.n_samples_fit_ = 1000
    with pytest.raises(ValueError, match="n_neighbors <= n_samples_fit"):
        model.kneighbors(X, 91)


SEARCHES = [
    "NearestNeighbors",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
]
CONTAINERS = {
    "array": lambda values: values,
    "columns": lambda values: values[:, ::2],
    "read-only view": lambda values: np.broadcast_to(values, values.shape),
    "frame": lambda values: pd.DataFrame(values, copy=False),
    "buffer": memoryview,
}


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "settings", [{}, {"metric": "chebyshev"}, {"p": 3, "algorithm": "brute"}], ids=str
)
def test_what_the_caller_does_after_fit_changes_nothing(name, container, settings):
    points, targets, wrap = X.copy(), y.astype(float), CONTAINERS[container]
    model = getattr(fastdr, name)(**settings).fit(wrap(points), targets)
    original = getattr(neighbors, name)(**settings).fit(wrap(X), y.astype(float))
    points[:], targets[:] = points[::-1] * 3, 0
    assert_allclose(model.kneighbors(), original.kneighbors())
    if hasattr(model, "predict"):
        assert_allclose(model.predict(wrap(X + 0.1)), original.predict(wrap(X + 0.1)))


def test_refilling_a_large_array_between_queries():
    points, queries = rng.normal(size=(20_000, 20)), rng.normal(size=(300, 20))
    model = fastdr.NearestNeighbors().fit(points)
    expected = model.kneighbors(queries)
    points[:] = rng.normal(size=points.shape)
    assert_array_equal(model.kneighbors(queries), expected)


def test_sparse_points_and_trees_are_copied_too():
    points = sparse.csr_array(X)
    on_sparse = fastdr.NearestNeighbors().fit(points)
    on_tree = fastdr.NearestNeighbors().fit(neighbors.KDTree(rows := X.copy()))
    points.data[:], rows[:] = 0, 0
    for model in (on_sparse, on_tree):
        assert_allclose(model.kneighbors(), fastdr.knn(X))


@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
@pytest.mark.parametrize("mode", ["r", "r+", "c"])
def test_only_a_read_only_memory_map_is_left_uncopied(tmp_path, metric, mode):
    np.save(tmp_path / "points.npy", X)
    mapped = np.load(tmp_path / "points.npy", mmap_mode=mode)
    model = fastdr.NearestNeighbors(metric=metric, algorithm="brute").fit(mapped)
    model.kneighbors(X[:2])
    assert np.shares_memory(model._fit_X, mapped) == (mode == "r")


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_many_classes_take_little_memory(weights):
    points, queries = rng.normal(size=(4000, 2)), rng.normal(size=(50_000, 2))
    labels = np.arange(4000) % 1000
    model = fastdr.KNeighborsClassifier(weights=weights).fit(points, labels)
    model.predict(queries)  # Compiling takes memory too.
    tracemalloc.start()
    predicted = model.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64e6
    original = neighbors.KNeighborsClassifier(weights=weights).fit(points, labels)
    assert_array_equal(predicted[-500:], original.predict(queries[-500:]))
    assert_allclose(model.predict_proba(queries[:3000]), original.predict_proba(queries[:3000]))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_votes_among_many_classes_that_repeat(weights):
    labels = rng.integers(16, size=90)
    ours, theirs = (
        home.KNeighborsClassifier(7, weights=weights).fit(X, labels) for home in (fastdr, neighbors)
    )
    assert_array_equal(ours.predict(None), theirs.predict(None))


@given(cases, options, st.sampled_from(["distance", "connectivity"]))
def test_transformer_matches_scikit_learn(case, options, mode):
    ours, theirs, Q = fitted_pair(
        "KNeighborsTransformer", case | {"own_rows": False}, mode=mode, **options
    )
    graph, expected = ours.transform(Q), theirs.transform(Q)
    assert type(graph) is type(expected)
    assert_same(graph.toarray(), expected.toarray(), case)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
