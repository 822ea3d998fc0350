"""Every route against a plain SVD, on the spectra that are hard for it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastdr._pca import spectrum
from fastdr._pca.components import principal_components


@pytest.fixture(autouse=True)
def no_shortcut_for_tiny_data(monkeypatch):
    monkeypatch.setattr(spectrum, "TINY_SVD_WORK", 0)


def with_spectrum(shape, singular):
    """Centred data whose leading singular values are those given, and whose others are 0."""
    rng = np.random.default_rng(0)
    left, right = (rng.normal(size=(size, len(singular))) for size in shape)
    return np.linalg.qr(left - left.mean(axis=0))[0] * singular @ np.linalg.qr(right)[0].T


def assert_is_svd(X, count, dense=None):
    """Unlike a comparison of vectors, these conditions also hold where values are equal."""
    found = principal_components(X, count, scores=True)
    plain = np.asarray(X if dense is None else dense, float)
    plain = plain - plain.mean(axis=0)
    expected = np.linalg.svd(plain, compute_uv=False)
    # The manual's bounds: eps / REACH of a value itself, plus eps / sqrt(REACH) of the norm.
    digits, share = (1e-9, 1e-12) if X.dtype == float else (2e-4, 4e-6)
    # Sparse data is centred after each product, so there the norm is that before centring.
    floor = share * np.linalg.norm(expected if dense is None else dense)
    assert_allclose(found.singular_values, expected[:count], rtol=digits, atol=floor)
    assert_allclose(found.shares, expected[:count] ** 2 / np.sum(expected**2), atol=digits)
    assert_allclose(
        found.residual_norm, np.linalg.norm(expected[count:]), rtol=max(digits, 1e-6), atol=floor
    )
    assert_allclose(found.axes @ found.axes.T, np.eye(count), atol=digits)
    scores = plain @ found.axes.T
    assert_allclose(np.linalg.norm(scores, axis=0), expected[:count], rtol=digits, atol=floor)
    assert_allclose(found.scores, scores, atol=digits * expected[0])


SPECTRA = {
    "flat": np.linspace(1, 0.9, 150),
    "harmonic": 1 / np.arange(1, 151),
    "steep": 10.0 ** -np.arange(0, 16, 0.5),
    "one giant": np.r_[1e9, np.linspace(2, 1, 100)],
    "low rank": np.array([3.0, 2, 1]),
    "repeated": np.r_[np.full(20, 2.0), np.linspace(1, 0.5, 100)],
    "all equal": np.ones(150),
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("shape", [(300, 160), (160, 300)])
@pytest.mark.parametrize("count", [1, 25, 160])
def test_direct_route(count, shape, name, dtype):
    assert_is_svd(with_spectrum(shape, SPECTRA[name]).astype(dtype), count)


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize(
    ("shape", "dtype", "steps"),
    [((340, 400), np.float64, 0), ((400, 340), np.float64, 999), ((340, 400), np.float32, 999)],
    ids=["square", "data", "float32 data"],
)
def test_iterative_routes(shape, dtype, steps, name, monkeypatch):
    monkeypatch.setattr(spectrum.Spectrum, "_steps_before_squaring", lambda _: steps)
    monkeypatch.setattr(spectrum.Spectrum, "_steps_of_direct_solution", lambda *_: 999)
    monkeypatch.setattr(spectrum, "SQUARE_BASES", 2)
    outcomes, lanczos = [], spectrum.lanczos
    monkeypatch.setattr(
        spectrum, "lanczos", lambda *a: outcomes.append(lanczos(*a)) or outcomes[-1]
    )
    assert_is_svd(with_spectrum(shape, SPECTRA[name]).astype(dtype), 25)
    assert outcomes and all(outcomes)


def test_an_iteration_that_runs_out_of_steps_is_finished_directly(monkeypatch):
    lanczos = spectrum.lanczos
    monkeypatch.setattr(spectrum, "lanczos", lambda *arguments: lanczos(*arguments[:-1], 2))
    monkeypatch.setattr(spectrum.Spectrum, "_steps_before_squaring", lambda _: 2)
    assert_is_svd(np.random.default_rng(0).normal(size=(500, 480)), 3)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(200, 40), (40, 200)])
@pytest.mark.parametrize("count", [5, 30, 40])
def test_awkward_tables(count, shape, dtype):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=shape)
    outlier = noise.copy()
    outlier[0, 3] = 1e6
    for X in (
        outlier,
        noise * 10 ** rng.uniform(-4, 4, shape[1]),
        noise * (np.arange(shape[1]) % 2),
        np.eye(shape[1])[rng.integers(shape[1], size=shape[0])],
        noise[np.arange(shape[0]) % 7],
    ):
        assert_is_svd(X.astype(dtype), count)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("shape", "count"), [((900, 600), 4), ((600, 900), 4), ((90, 60), 60), ((60, 90), 60)]
)
def test_sparse_with_a_full_column_at_an_offset(shape, count, container):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.05, shape).astype(float)
    X[:, 2] = 100 + rng.normal(size=len(X))
    assert_is_svd(container(X), count, dense=X)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("shape", [(900, 200), (200, 900)])
@pytest.mark.parametrize("kind", ["plain", "float32", "outlier", "offset"])
def test_very_sparse(kind, shape, container, monkeypatch):
    monkeypatch.setattr(spectrum.Spectrum, "_steps_before_squaring", lambda _: 999)
    rng = np.random.default_rng(0)
    X = rng.uniform(size=shape) * (rng.uniform(size=shape) < 0.004)
    if kind == "outlier":
        X[5, 7] = 1e8
    elif kind == "offset":
        X[:, 2] = 1e6 + rng.normal(size=len(X))
    X = X.astype(np.float32 if kind == "float32" else float)
    assert_is_svd(container(X), 4, dense=X)


@pytest.mark.parametrize("seed", range(12))
def test_all_components_of_wide_counts_with_empty_and_repeated_columns(seed):
    """The axes beyond the rank must leave the columns that hold anything."""
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.gamma(0.3, 1, 208), (174, 208))[:, rng.integers(208, size=208)]
    assert_is_svd(X.astype(float), 174)


@pytest.mark.parametrize("seed", range(12))
def test_what_one_huge_float32_column_leaves(seed):
    X = np.random.default_rng(seed).poisson(0.3, (204, 243)).astype(np.float32)
    X[:, 5] *= 1.2345e8
    assert_is_svd(X, 1)


@pytest.mark.parametrize("second", [6e3, 8e3, 1e4, 2e4])
def test_a_second_outlier_just_above_the_float32_noise(second):
    X = np.random.default_rng(0).normal(size=(221, 323)).astype(np.float32)
    X[3, 4], X[50, 60] = 1e9, second
    assert_is_svd(X, 2)


@pytest.mark.parametrize("seed", range(40))
def test_correlated_columns_on_many_scales(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 60)) + rng.normal(size=(150, 3)) @ rng.normal(size=(3, 60)) * 300
    X *= 10 ** rng.uniform(-4, 4, 60)
    assert_is_svd(X, 60)


def test_narrow_blocks_find_every_copy_of_a_value():
    X = sparse.block_diag([np.random.default_rng(0).normal(size=(40, 30))] * 30, "csr")
    assert_is_svd(X, 7, dense=X.toarray())


def test_weights_apply_to_the_centred_columns():
    rng = np.random.default_rng(0)
    for shape in (30, 8), (8, 30):
        X, weights = rng.normal(size=shape), rng.random(shape[1])
        found = principal_components(X, 4, weights=weights, scores=True)
        expected = principal_components(X * weights, 4, scores=True)
        assert_allclose(found.axes, expected.axes, atol=1e-12)
        assert_allclose(found.scores, expected.scores, atol=1e-12)


@pytest.mark.parametrize(("dtype", "scale"), [(np.float64, 1e9), (np.float32, 3e4)])
@pytest.mark.parametrize("seed", range(6))
def test_a_component_hidden_between_two_huge_columns_keeps_its_rank(dtype, scale, seed):
    X = np.random.default_rng(seed).normal(size=(100, 6)) * [scale, 5, 1, 1, 1, 1]
    X[:, 1] += X[:, 0]
    assert_is_svd(X.astype(dtype), 2)
