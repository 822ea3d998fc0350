import logging
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition
from sklearn.exceptions import NotFittedError

from fastdr import PCA

ATTRIBUTES = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def assert_same(found, expected, tolerance):
    assert np.asarray(found).dtype == np.asarray(expected).dtype
    assert_allclose(found, expected, rtol=0, atol=tolerance * np.max(abs(expected), initial=0))


@pytest.mark.parametrize("seed", range(60))
def test_equals_the_full_solver(seed, threads):
    rng = np.random.default_rng(seed)
    threads(int(rng.integers(1, 4)))
    n_rows, n_features = np.exp(rng.uniform(np.log(4), np.log(300), 2)).astype(int)
    dtype, tolerance = [(np.float64, 1e-9), (np.float32, 3e-3)][seed % 2]
    X = rng.normal(size=(n_rows + 9, n_features)) * rng.uniform(0.2, 5, n_features) + 3
    X = np.asarray(X, dtype, order=rng.choice(["C", "F"]))
    X, new = X[:n_rows], X[n_rows : n_rows + rng.integers(1, 10)]
    count = int(rng.integers(1, min(n_rows - 1, n_features + 1)))
    options = {"n_components": count if seed % 3 else rng.uniform(0.1, 0.8), "whiten": seed % 5 < 2}
    ours, theirs = PCA(**options), decomposition.PCA(**options, svd_solver="full")
    before = X.copy()
    assert_same(ours.fit_transform(X), theirs.fit_transform(X), tolerance)
    assert_array_equal(X, before)
    assert (ours.backend_, ours.n_components_, ours.n_samples_) == (
        "fastdr",
        theirs.n_components_,
        n_rows,
    )
    for name in ATTRIBUTES:
        assert_same(getattr(ours, name), getattr(theirs, name), tolerance)
    scores = theirs.transform(new)
    assert_same(ours.transform(new), scores, tolerance)
    assert_same(ours.inverse_transform(scores), theirs.inverse_transform(scores), tolerance)
    assert_same(ours.get_covariance(), theirs.get_covariance(), tolerance)
    assert_allclose(ours.score(new), theirs.score(new), rtol=tolerance)


@pytest.mark.parametrize("name", ["cancer", "leukemia", "prostate"])
def test_real_data_is_exact_without_a_seed(name, dataset):
    X = dataset(name)[0].astype(float)
    count = 29 if name == "cancer" else 10
    ours, theirs = PCA(count).fit(X), decomposition.PCA(count, svd_solver="full").fit(X)
    assert_allclose(ours.components_, theirs.components_, atol=1e-9)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-9)
    assert_allclose(ours.noise_variance_, theirs.noise_variance_, rtol=1e-9)
    assert_array_equal(PCA(count).fit(X).components_, ours.components_)


def test_float32_at_an_offset_has_the_variances_of_the_unshifted_data():
    X = normal(100, 2) * (2, 1)
    shifted = PCA().fit((X + 1e4).astype(np.float32))
    assert_allclose(shifted.explained_variance_, np.linalg.eigvalsh(np.cov(X.T))[::-1], rtol=1e-4)


@pytest.mark.parametrize("shape", [(50, 6), (6, 50)])
@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float64, 1e-150), (np.float64, 1e150), (np.float32, 1e-18), (np.float32, 1e18)],
)
def test_extreme_magnitudes(shape, dtype, scale):
    X, tolerance = normal(*shape), 1e3 * np.finfo(dtype).eps
    scaled = (X * scale).astype(dtype)
    plain, pca = PCA(4, whiten=True).fit(X), PCA(4, whiten=True)
    assert_allclose(pca.fit_transform(scaled), plain.transform(X), atol=tolerance)
    assert_allclose(pca.transform(scaled), plain.transform(X), atol=tolerance)
    assert_allclose(pca.explained_variance_ratio_, plain.explained_variance_ratio_, rtol=tolerance)
    assert_allclose(pca.noise_variance_, plain.noise_variance_ * scale**2, rtol=tolerance)


@pytest.mark.parametrize("X", [normal(40, 9), normal(9, 40), sparse.csr_array(normal(40, 9))])
def test_each_largest_loading_is_positive(X):
    pca = PCA()
    scores = pca.fit_transform(X)
    assert_array_equal(pca.components_.max(axis=1), abs(pca.components_).max(axis=1))
    assert_array_equal(PCA().fit(X).components_, pca.components_)
    assert_allclose(pca.transform(X), scores, atol=1e-12)


@pytest.mark.parametrize("shape", [(20, 4), (4, 20), (1, 5), (5, 1)])
def test_constant_data_gives_orthonormal_axes_and_zero_scores(shape):
    pca = PCA()
    assert not pca.fit_transform(np.full(shape, 0.1)).any()
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(min(shape)), atol=1e-14)


@pytest.mark.parametrize("shape", [(20, 4), (10, 20)])
def test_no_components(shape):
    X = normal(*shape)
    pca = PCA(0, whiten=True)
    assert pca.fit_transform(X).shape == pca.transform(X).shape == (len(X), 0)
    assert_allclose(pca.noise_variance_, decomposition.PCA(0).fit(X).noise_variance_)


def peak_bytes(call):
    call()  # Compiling allocates too.
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_sparse_input_stays_sparse(threads):
    threads(2)
    X = sparse.random_array(
        (1000, 50_000), density=0.0002, format="csr", random_state=np.random.default_rng(0)
    )
    assert peak_bytes(lambda: PCA(2).fit_transform(X)) < 8 * 1000 * 50_000 / 8


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(50_000, 60), (60, 50_000)])
def test_a_memory_map_is_not_copied(shape, order, tmp_path, threads):
    threads(2)
    X = np.asarray(normal(*shape), order=order)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert peak_bytes(lambda: PCA(2).fit_transform(mapped)) < X.nbytes / 3
    assert_array_equal(PCA(2).fit_transform(mapped), PCA(2).fit_transform(X))


@pytest.mark.parametrize(
    "options", [{"n_components": "mle"}, {"n_components": 2, "svd_solver": "randomized"}]
)
def test_options_without_a_fast_path_are_handed_back(options, caplog):
    X = normal(60, 8) * np.arange(1, 9) ** 2
    ours, theirs = PCA(**options, random_state=0), decomposition.PCA(**options, random_state=0)
    with caplog.at_level(logging.INFO, "fastdr"):
        assert_array_equal(ours.fit_transform(X), theirs.fit_transform(X))
        assert_array_equal(ours.transform(X), theirs.transform(X))
    assert ours.backend_ == "sklearn"
    assert len(caplog.records) == 1


def test_takes_over_a_fitted_scikit_learn_model():
    X = pd.DataFrame(normal(50, 4), columns=list("abcd"))
    theirs, ours = decomposition.PCA(2, whiten=True).set_output(transform="pandas").fit(X), PCA()
    vars(ours).update(vars(theirs), backend_="fastdr")
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(ours)).transform(X), theirs.transform(X)
    )


@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize("given", [np.float32, np.float64, np.int64])
def test_mixed_dtypes(fitted, given):
    X = normal(30, 4).astype(fitted)
    new = (10 * X).astype(given)
    assert_same(PCA(2).fit(X).transform(new), decomposition.PCA(2).fit(X).transform(new), 1e-4)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [3, 30])
def test_values_that_are_not_finite_are_refused(value, cause, container, n_rows):
    X = normal(n_rows, 4) * [1, 1, 0, 1]
    pca = PCA(2).fit(X)
    X[-1, 2] = value
    for call in (PCA(2).fit, pca.transform):
        with pytest.raises(ValueError, match=cause):
            call(container(X))


def test_bad_calls_name_their_cause():
    X = normal(30, 4)
    with pytest.raises(NotFittedError):
        PCA().transform(X)
    with pytest.raises(ValueError, match=r"between 0 and min\(n_samples, n_features\)=4"):
        PCA(5).fit(X)
    with pytest.raises(ValueError, match="expecting 4 features"):
        PCA().fit(X).transform(X[:, :3])
    for name in ("components_", "mean_", "explained_variance_"):
        pca = PCA(whiten=True).fit(X)
        setattr(pca, name, getattr(pca, name)[..., :3])
        with pytest.raises(ValueError, match=f"{name} should be"):
            pca.transform(X)


def test_a_share_must_be_exceeded_not_just_reached():
    X = normal(30, 6)
    for count, share in enumerate(PCA().fit(X).explained_variance_ratio_.cumsum()[:-1], 1):
        assert PCA(share).fit(X).n_components_ == count + 1


def test_a_remembered_check_of_the_arguments_does_not_pass_their_lookalikes():
    PCA(1, whiten=True).fit(normal(5, 3))
    for lookalike in (PCA(1.0, whiten=True), PCA(1, whiten=1)):
        with pytest.raises(ValueError, match="parameter of PCA must be"):
            lookalike.fit(normal(5, 3))


def test_a_sparse_matrix_with_nothing_stored():
    assert not PCA(1).fit_transform(sparse.csr_array((20, 3))).any()
