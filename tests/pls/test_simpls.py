import decimal
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fastdr import SIMPLS

MICROARRAYS = ("colon", "leukemia", "cns", "prostate", "srbct", "lymphoma", "brain", "nci60")

pytestmark = pytest.mark.filterwarnings("error")


def plain_weights(X, Y, n_components, scale=False):
    """By the definition: the most covariance among directions orthogonal to earlier loadings."""
    X = X - X.mean(axis=0, dtype=float)
    X = X / X.std(axis=0, ddof=1) if scale else X
    cross, weights = X.T @ (Y - Y.mean(axis=0)), np.empty((X.shape[1], 0))
    for _ in range(n_components):
        basis = np.linalg.qr(X.T @ (X @ weights))[0]
        weight = np.linalg.svd(cross - basis @ (basis.T @ cross), full_matrices=False)[0][:, 0]
        weights = np.column_stack([weights, weight * np.sign(weight[abs(weight).argmax()])])
    return weights, X @ weights


def unit_columns(matrix):
    return matrix / np.linalg.norm(matrix, axis=0)


@pytest.mark.parametrize("name", ["cancer", "colon", "srbct", "thyroid"])
def test_matches_r(name, dataset, reference, route):
    (X, y), r = dataset(name), reference("simpls_r", name)
    model = SIMPLS(r["scores"].shape[1]).fit(X, y)
    scores = model.transform(X)
    factors = np.einsum("ij,ij->j", scores, r["scores"])
    tolerance = 1e-7 if name == "cancer" else 1e-10
    for ours, theirs in [
        (scores / factors, r["scores"]),
        (model.x_weights_ / factors, r["projection"]),
        (model.x_loadings_ * factors, r["x_loadings"]),
        (model.y_loadings_ * factors, r["y_loadings"]),
        (model.explained_x_variance_ratio_, r["x_var"] / r["x_total_var"]),
    ]:
        assert_allclose(ours, theirs, rtol=0, atol=tolerance * abs(theirs).max())
    Y = (y[:, None] == model.classes_).astype(float)
    left = ((Y[:, :, None] - r["fitted"]) ** 2).sum(axis=(0, 1)) / (Y.var(axis=0).sum() * len(Y))
    assert_allclose(model.explained_y_variance_ratio_.cumsum(), 1 - left, atol=tolerance)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", MICROARRAYS)
def test_microarrays_give_30_components_that_rounding_does_not_decide(name, scale, dataset):
    X, y = dataset(name)
    train = np.flatnonzero(np.arange(len(X)) % 10)
    for rows in np.arange(len(X)), train:
        model = SIMPLS(30, scale=scale).fit(X[rows], y[rows])
        scores = unit_columns(model.transform(X[rows].astype(float)))
        assert_allclose(scores.T @ scores, np.eye(30), atol=1e-10)
        reversed_rows = SIMPLS(30, scale=scale).fit(np.asfortranarray(X[rows[::-1]]), y[rows[::-1]])
        assert_allclose(reversed_rows.x_weights_, model.x_weights_, atol=1e-9)


def test_wide_data_stays_exact_far_below_the_first_covariance():
    X = np.random.default_rng(0).normal(size=(16, 2500))
    y = np.arange(16) % 2
    with decimal.localcontext(prec=60):
        Z = np.vectorize(decimal.Decimal)(X)
        Z -= Z.sum(axis=0) / 16
        cross, basis = y.astype(object) @ Z, []
        first = cross @ cross
        for _ in range(13):
            loading = Z @ cross @ Z
            loading -= sum(vector * (vector @ loading) for vector in basis)
            basis.append(loading / (loading @ loading).sqrt())
            cross -= basis[-1] * (basis[-1] @ cross)
        assert cross @ cross / first < 1e-36
    exact = unit_columns(cross.astype(float))
    assert_allclose(abs(SIMPLS(14).fit(X, y).x_weights_[:, -1]), abs(exact), atol=1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_random_problems_match_the_definition(dtype, route, arrange, problem, threads):
    rng = np.random.default_rng(1)
    for seed in range(12):
        threads(1 + seed % 3)
        n, p = rng.choice([2, 3, 5, 8, 17, 33, 70]), rng.choice([1, 2, 7, 31, 32, 33, 65, 130])
        X, Y = problem(n, p, rng.choice([1, 2, 5, 9]), seed)
        X, size, scale = X.astype(dtype), min(n - 1, p, rng.integers(1, 7)), bool(seed % 2)
        scale &= n > 2  # Two scaled rows make all weights tie for the largest.
        weights, scores = plain_weights(X, Y, size, scale)
        given = arrange(X.copy())
        model = SIMPLS(size, scale=scale).fit(given, Y)
        assert_allclose(model.x_weights_, weights, atol=1e-8)
        ours = model.transform(given)
        assert ours.dtype == dtype
        assert_allclose(
            ours, scores, atol=abs(scores).max() * (1e-8 if dtype is np.float64 else 1e-5)
        )
        assert_array_equal(given.toarray() if sparse.issparse(given) else given, X)


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)])
def test_one_response_matches_scikit_learn(shape, route, problem):
    X, Y = problem(*shape, 1)
    theirs, ours = PLSRegression(6).fit(X, Y), SIMPLS(6, scale=True).fit(X, Y)
    assert_allclose(abs(ours.x_weights_), abs(unit_columns(theirs.x_rotations_)), atol=1e-11)
    fitted = ours.transform(X) @ ours.y_loadings_.T + Y.mean()
    assert_allclose(fitted, theirs.predict(X), atol=1e-11)


def test_vip_follows_its_formula(problem):
    X, Y = problem(40, 12, 3)
    weights, scores = plain_weights(X, Y, 4)
    explained = ((unit_columns(scores).T @ Y) ** 2).sum(axis=1)
    assert_allclose(SIMPLS(4).fit(X, Y).vip_, np.sqrt(12 * weights**2 @ explained / sum(explained)))


def test_labels_are_indicator_responses_and_fits_nest(problem):
    X, _ = problem(30, 90, 1)
    labels = np.array(["b", "a", "c"] * 10)
    model = SIMPLS(8).fit(X, labels)
    assert list(model.classes_) == ["a", "b", "c"]
    weights = model.x_weights_
    model.set_params(n_components=1).fit(X, labels[:, None] == model.classes_)
    assert_allclose(model.x_weights_, weights[:, :1], atol=1e-12)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("shape", [(10, 5), (10, 500), (500, 10)])
def test_stops_at_rank_and_says_so(shape, offset, dtype, route):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1])) + offset).astype(dtype)
    with pytest.warns(UserWarning, match="stopped at 2 of 4 components"):
        model = SIMPLS(4).fit(X, np.arange(len(X)) % 3)
    assert model.n_components_ == 2
    assert_allclose(model.explained_x_variance_ratio_.sum(), 1, atol=1e-6)
    assert np.isfinite(model.transform(X)).all()
    assert list(model.get_feature_names_out()) == ["simpls0", "simpls1"]


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_stops_when_the_covariance_is_used_up(shape, route, problem):
    X, _ = problem(*shape, 1)
    first_axis = np.linalg.svd(X - X.mean(axis=0))[0][:, :1]
    with pytest.warns(UserWarning, match="stopped at 1 of 5"):
        SIMPLS(5).fit(X, first_axis)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(15, 40), (40, 15)])
def test_constant_column_has_zero_weight(shape, scale, route, arrange, problem):
    X, Y = problem(*shape, 2)
    X[:, 3] = 0.1
    model = SIMPLS(5, scale=scale).fit(arrange(X), Y)
    assert not model.x_weights_[3].any()
    assert model.vip_[3] == 0


@pytest.mark.parametrize("shape", [(15, 40), (40, 15)])
def test_magnitude_and_offset_do_not_matter(shape, route, problem):
    X, Y = problem(*shape, 2)
    X = X.round(3) + 2.0**30 - 2.0**30
    plain = SIMPLS(5).fit(X, Y)
    for x_factor, y_factor in (1e150, 1e150), (1e-150, 1e-150), (1e-150, 1e150):
        model = SIMPLS(5).fit(X * x_factor, Y * y_factor)
        assert_allclose(model.transform(X * x_factor) / x_factor, plain.transform(X), atol=1e-11)
        assert_allclose(model.y_loadings_ * x_factor / y_factor, plain.y_loadings_, atol=1e-11)
        assert_allclose(model.vip_, plain.vip_)
    assert_allclose(SIMPLS(5).fit(X + 2.0**30, Y).x_weights_, plain.x_weights_, atol=1e-9)


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_squaring_is_not_allowed_to_lose_small_components(shape, problem):
    X, Y = problem(*shape, 2)
    left, _, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    X = left[:, :5] * [1, 1e-2, 1e-4, 1e-6, 1e-8] @ right[:5]
    scores = unit_columns(SIMPLS(5).fit_transform(X, Y))
    assert_allclose(scores.T @ scores, np.eye(5), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_feature_that_varies_in_its_last_digit_stops_nothing(dtype, route, problem):
    X, Y = problem(50, 6, 1)
    X = X.astype(dtype)
    X[:, 0], X[7, 0] = 1, 1 + np.finfo(dtype).eps
    assert SIMPLS(6, scale=True).fit(X, Y).n_components_ == 6


def test_one_huge_feature_does_not_hide_the_others(route, problem):
    X, Y = problem(50, 6, 1)
    X[:, 0] *= 1e12
    scores = unit_columns(SIMPLS(6).fit_transform(X, Y))
    assert_allclose(scores.T @ scores, np.eye(6), atol=1e-9)


@pytest.mark.parametrize("stored", ["memory map", "sparse"])
def test_large_input_is_not_copied(stored, tmp_path):
    rng = np.random.default_rng(0)
    if stored == "sparse":
        X = sparse.random_array((4000, 4000), density=0.01, format="csr", random_state=rng)
    else:
        np.save(tmp_path / "X.npy", rng.random((4000, 4000), np.float32))
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
    y = np.arange(4000) % 3
    SIMPLS(2).fit_transform(X[:100], y[:100])
    tracemalloc.start()
    scores = unit_columns(SIMPLS(3).fit_transform(X, y).astype(float))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32e6
    assert_allclose(scores.T @ scores, np.eye(3), atol=1e-5)


def test_frames_pipelines_and_pickles(dataset):
    X, y = dataset("cancer")
    frame = pd.DataFrame(X, index=np.arange(len(X)) + 5).add_prefix("x")
    pipeline = make_pipeline(SIMPLS(3, scale=True), KNeighborsClassifier())
    pipeline = pickle.loads(pickle.dumps(pipeline.set_output(transform="pandas").fit(frame, y)))
    assert pipeline.score(frame, y) > 0.95
    scores = pipeline[0].transform(frame)
    assert list(scores) == ["simpls0", "simpls1", "simpls2"]
    assert scores.index.equals(frame.index)


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({}, [[0.0], [np.nan]], [0, 1], "X contains NaN"),
        ({}, [[0.0], [np.inf]], [0, 1], "X contains infinity"),
        ({}, [[0.0], [1.0]], [[0.0], [np.nan]], "y contains NaN"),
        ({}, [[0.0], [1.0]], [1, 1], "only one class"),
        ({}, [[0.0], [1.0]], [0.5, 0.7], "continuous"),
        ({}, [[0.0], [1.0]], None, "requires y"),
        ({}, [[0.0], [1.0]], [[0.0]], "2 rows but y has 1"),
        ({}, [[0.0]], [0], "1 sample"),
        ({}, [[1.0], [1.0]], [0, 1], "no covariance"),
        ({}, [[1.0, 2.0, 3.0]] * 2, [0, 1], "no covariance"),
        ({}, [[0.0], [1.0]], [[3.0], [3.0]], "no covariance"),
        ({"n_components": 0}, [[0.0], [1.0]], [0, 1], "n_components"),
        ({"scale": "no"}, [[0.0], [1.0]], [0, 1], "scale"),
    ],
)
def test_bad_input_is_named(options, X, y, message):
    model = SIMPLS(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.transform([[0.0]])


@pytest.mark.parametrize("name", ["x_weights_", "x_mean_", "x_scale_"])
def test_altered_state_and_wrong_width_are_refused(name, problem):
    X, Y = problem(20, 6, 2)
    model = SIMPLS().fit(X, Y)
    with pytest.raises(ValueError, match="expecting 6 features"):
        model.transform(X[:, :5])
    setattr(model, name, getattr(model, name)[:-1])
    with pytest.raises(ValueError, match=name):
        model.transform(X)
