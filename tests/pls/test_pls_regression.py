import logging
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression as Original

from fastdr import PLSRegression

ARRAYS = [
    *(
        f"{side}_{name}_"
        for side in "xy"
        for name in ("weights", "loadings", "scores", "rotations")
    ),
    "coef_",
    "intercept_",
]

pytestmark = pytest.mark.filterwarnings("error")


def assert_same(ours, theirs, tolerance=1e-8):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert_allclose(ours, theirs, rtol=0, atol=tolerance * abs(theirs).max())


def assert_same_model(ours, theirs, X, y, tolerance=1e-8):
    assert ours.n_iter_ == theirs.n_iter_
    for name in ARRAYS:
        assert_same(getattr(ours, name), getattr(theirs, name), 1e-7)
    assert_same(ours.predict(X), theirs.predict(X), tolerance)
    scores = theirs.transform(X, y)
    for method, arguments in ("transform", (X, y)), ("inverse_transform", scores):
        for pair in zip(*(getattr(m, method)(*arguments) for m in (ours, theirs)), strict=True):
            assert_same(*pair, max(tolerance, 1e-7))


def fit_with_warnings(model, X, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return model.fit(X, y), [(warning.category, str(warning.message)) for warning in caught]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_random_problems_match_scikit_learn(dtype, route, arrange, problem, threads):
    rng = np.random.default_rng(2)
    for seed in range(10):
        threads(1 + seed % 3)
        n, p = rng.choice([4, 5, 8, 17, 33, 70]), rng.choice([1, 2, 7, 31, 32, 33, 65, 130])
        X, y = problem(n, p, rng.choice([1, 1, 2, 5, 9]), seed)
        X, y = X.astype(dtype), y[:, 0] if seed % 4 == 0 else y
        options = {
            "n_components": int(min(n - 1, p, rng.integers(1, 6))),
            "scale": bool(seed % 2),
            "tol": rng.choice([1e-2, 1e-6, 1e-12]),
            "max_iter": int(rng.choice([1, 3, 500, 500])),
        }
        ours, our_warnings = fit_with_warnings(PLSRegression(**options), arrange(X), y)
        theirs, their_warnings = fit_with_warnings(Original(**options), X, y)
        assert (ours.backend_, our_warnings) == ("fastdr", their_warnings)
        # scikit-learn centres float32 queries in float32.
        tolerance = 1e-8 if dtype is np.float64 else 1e-5
        assert_same_model(ours, theirs, X, y, tolerance)
        assert_same(ours.predict(arrange(X)), theirs.predict(X), tolerance)


@pytest.mark.parametrize("name", ["cancer", "colon", "srbct"])
def test_class_indicators_of_real_data(name, dataset):
    X, labels = dataset(name)
    X, y = X.astype(float), labels[:, None] == np.unique(labels)
    assert_same_model(PLSRegression(10).fit(X, y), Original(10).fit(X, y), X, y)


def test_constant_columns_and_zero_tolerance(route, problem):
    X, y = problem(20, 30, 3)
    X[:, 2], y[:, 0] = 4, 7
    ours, theirs = (
        fit_with_warnings(kind(4, tol=0, max_iter=200), X, y)[0]
        for kind in (PLSRegression, Original)
    )
    assert_same_model(ours, theirs, X, y)
    assert not ours.x_weights_[2].any()


@pytest.mark.parametrize(("shape", "size", "constant"), [((10, 30), 10, False), ((30, 4), 2, True)])
def test_used_up_targets_warn_alike(shape, size, constant, route, problem):
    X, y = problem(*shape, 2)
    y = np.full(len(X), 0.1) if constant else y
    ours, our_warnings = fit_with_warnings(PLSRegression(size), X, y)
    theirs, their_warnings = fit_with_warnings(Original(size), X, y)
    assert our_warnings == their_warnings != []
    assert_same_model(ours, theirs, X, y)


@pytest.mark.parametrize("n_rows", [3000, 200_000])
def test_components_beyond_convergence_leave_least_squares_alone(n_rows, route):
    rng = np.random.default_rng(0)
    dependent_columns = np.eye(4)[rng.integers(4, size=n_rows)]
    X = np.hstack([rng.normal(size=(n_rows, 26)), dependent_columns])
    y = X @ rng.normal(size=30) + rng.normal(size=n_rows)
    model = PLSRegression(25).fit(X, y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    least_squares = np.linalg.lstsq(Z, y - y.mean(), rcond=1e-10)[0] / X.std(axis=0)
    assert_allclose(model.coef_[0], least_squares, atol=1e-9)
    assert_allclose(np.corrcoef(model.x_scores_.T), np.eye(25), atol=1e-8)


@pytest.mark.parametrize("shape", [(10, 5), (10, 50)])
def test_stops_at_rank_and_says_so(shape, route):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(10, 2)) @ rng.normal(size=(2, shape[1])), rng.normal(size=(10, 2))
    with pytest.warns(UserWarning, match="X has rank 2"):
        model = PLSRegression(4).fit(X, y)
    assert_same(model.coef_, Original(2).fit(X, y).coef_)
    assert not model.transform(X)[:, 2:].any()


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("factor", [1e-150, 1e150])
def test_extreme_magnitudes(factor, scale, route, problem):
    X, y = problem(20, 30, 2)
    model = PLSRegression(4, scale=scale).fit(X * factor, y * factor)
    assert_same(model.predict(X * factor) / factor, Original(4, scale=scale).fit(X, y).predict(X))


def test_one_huge_feature_does_not_hide_the_others(route, problem):
    X, y = problem(50, 8, 2)
    X[:, 0] *= 1e12
    scores = PLSRegression(8, scale=False).fit(X, y).transform(X)
    assert_allclose(np.corrcoef(scores.T), np.eye(8), atol=1e-11)


def test_state_moves_both_ways(problem):
    X, y = problem(30, 8, 2)
    X = pd.DataFrame(X).add_prefix("x")
    theirs, ours = Original(3).fit(X, y), PLSRegression.__new__(PLSRegression)
    vars(ours).update(vars(theirs), backend_="fastdr")
    assert_same_model(ours, theirs, X, y)
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())
    back = Original()
    vars(back).update(vars(PLSRegression(3).fit(X, y)))
    assert_same_model(back, theirs, X, y)


@pytest.mark.parametrize(("copy", "n_targets"), [(False, 2), (True, 300)])
def test_what_has_no_fast_path_is_handed_back(copy, n_targets, problem, caplog):
    X, y = problem(12, 5, n_targets)
    with caplog.at_level(logging.INFO, "fastdr"):
        model = PLSRegression(copy=copy).fit(X.copy(), y.copy())
    assert (model.backend_, len(caplog.records)) == ("sklearn", 1)
    assert_same(model.predict(X), Original().fit(X, y).predict(X))


def test_sparse_input_with_many_targets_is_not_handed_back(problem):
    X, y = problem(12, 5, 300)
    assert_same(PLSRegression().fit(sparse.csr_array(X), y).coef_, Original().fit(X, y).coef_)


def test_targets_of_the_wrong_width_are_refused(problem):
    X, y = problem(12, 5, 2)
    with pytest.raises(ValueError, match="y has 1 targets, but fit saw 2"):
        PLSRegression().fit(X, y).transform(X, y[:, 0])


def test_inputs_are_unchanged(problem):
    (X, y), originals = problem(12, 5, 2), problem(12, 5, 2)
    model = PLSRegression()
    model.fit_transform(X, y)
    model.score(X, y)
    assert_array_equal(X, originals[0])
    assert_array_equal(y, originals[1])


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, [[0, 1], [np.nan, 2]], [0, 1], "Input X contains NaN"),
        ({}, [[0, 1], [1, 2]], [0, np.inf], "Input y contains infinity"),
        ({}, [[0, 1], [1, 2]], [0, 1, 2], "inconsistent numbers of samples"),
        ({}, [[0, 1]], [0], "minimum of 2"),
        ({"n_components": 3}, [[0, 1], [1, 2]], [0, 1], "upper bound is 2. Got 3"),
        ({"tol": -1}, [[0, 1], [1, 2]], [0, 1], "'tol' parameter"),
    ],
)
@pytest.mark.parametrize("kind", [PLSRegression, Original])
def test_errors_match(kind, options, X, y, message):
    with pytest.raises(ValueError, match=message):
        kind(**options).fit(X, y)


@pytest.mark.parametrize(("name", "method"), [("x_rotations_", "transform"), ("coef_", "predict")])
def test_altered_state_is_refused(name, method, problem):
    X, y = problem(20, 6, 2)
    model = PLSRegression().fit(X, y)
    setattr(model, name, getattr(model, name)[:-1, :-1])
    with pytest.raises(ValueError, match=name):
        getattr(model, method)(X)


def test_values_whose_sums_would_overflow_are_refused(route):
    X = np.random.default_rng(0).normal(size=(3000, 8))
    with pytest.raises(ValueError, match="too large"):
        PLSRegression(3).fit(X * 1e306, X[:, :2])
