"""Tables whose offsets, fill values and masks must not change what the linear methods find."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastdr

pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # The variance of 1e300.

SEEDS = st.integers(0, 1000)
SHAPES = st.sampled_from([(60, 8), (12, 40), (900, 40), (30, 70), (40, 900)])
ORDERS = st.sampled_from("CF")
# Each with what it finds, which no shift of a column may change.
METHODS = {
    "PCA": (lambda: fastdr.PCA(3), "singular_values_"),
    "SIMPLS": (lambda: fastdr.SIMPLS(3), "explained_x_variance_ratio_"),
    "SIMPLS by sweeps": (lambda: fastdr.SIMPLS(1, scale=True), "x_loadings_"),
    "PLSRegression": (lambda: fastdr.PLSRegression(3), "y_loadings_"),
    "CorrelationPCA": (lambda: fastdr.CorrelationPCA(3), "explained_variance_"),
    "ClassConditionalProjection": (lambda: fastdr.ClassConditionalProjection(), "eigenvalues_"),
}
TRANSFORMERS = {name: make for name, (make, _) in METHODS.items()} | {
    "SimpleComponents": lambda: fastdr.SimpleComponents(2),
    "AchlioptasProjection": lambda: fastdr.AchlioptasProjection(6, 0),
    "SparseRandomProjection": lambda: fastdr.SparseRandomProjection(6, random_state=0),
}


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape), np.arange(shape[0]) % 3


def test_float32_with_large_means_and_a_tiny_spread():
    rng = np.random.default_rng(0)
    X = (rng.uniform(1000, 2000, 200) + rng.normal(0, 1e-4, (2000, 200))).astype(np.float32)
    expected = np.linalg.svd(X - X.mean(axis=0, dtype=float), compute_uv=False)
    assert_allclose(fastdr.PCA(5).fit(X).singular_values_, expected[:5], rtol=1e-5)


@pytest.mark.parametrize("name", METHODS)
@settings(max_examples=16)
@given(SEEDS, SHAPES, ORDERS, st.sampled_from([np.float32, np.float64]))
def test_columns_that_vary_only_in_their_last_digits(name, seed, shape, order, dtype):
    (make, attribute), (X, y) = METHODS[name], noise(shape, seed)
    X = np.rint(3 * X)
    shifted = np.asarray(X + 1.5 / np.finfo(dtype).eps, dtype, order=order)
    found, expected = (getattr(make().fit(table, y), attribute) for table in (shifted, X))
    assert_allclose(found, expected, rtol=1e-4 if dtype == np.float32 else 1e-8, atol=1e-10)


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(900, 8), (900, 40), (40, 900)])
def test_float32_scores_are_centred_on_the_unrounded_mean(shape, container):
    X, y = noise(shape)
    X = np.rint(3 * X)
    shifted = container((X + 1.2e7).astype(np.float32))
    found, expected = (fastdr.SIMPLS(2).fit(table, y).transform(table) for table in (shifted, X))
    assert_allclose(found, expected, atol=1e-3)


@given(
    SEEDS,
    SHAPES,
    st.lists(st.sampled_from([1e13, -1e20, 1e37, 1e150, 1e300]), min_size=1, max_size=2),
    st.booleans(),
)
def test_pca_beside_fill_values(seed, shape, fills, single):
    """In the limit each takes a component, and the others are those of the table without it."""
    X, m = noise(shape, seed)[0], len(fills)
    X = X.astype(np.float32 if single and max(fills) < 1e38 else float)
    X[range(m), range(m)] = fills
    pca, rest = fastdr.PCA(m + 3), X[m:, m:] - X[m:, m:].mean(axis=0, dtype=float)
    scores = pca.fit_transform(X)
    expected = np.linalg.svd(rest, compute_uv=False)[:3]
    digits = 1e-8 if X.dtype == float else 2e-4
    assert_allclose(pca.singular_values_[m:], expected, rtol=digits)
    giants = X[:, :m] - X[:, :m].mean(axis=0, dtype=float)
    assert_allclose(pca.singular_values_[0], np.linalg.norm(giants, 2), rtol=digits)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(m + 3), atol=digits)
    assert_allclose(scores[m:, m:], rest @ pca.components_[m:, m:].T, atol=100 * digits)
    assert_allclose(pca.transform(X)[:, m:], scores[:, m:], atol=1e4 * digits**1.5 + 100 * digits)


@given(SEEDS, SHAPES, st.sampled_from([1e20, -1e60, 1e115]), st.booleans())
def test_pls_beside_a_fill_value(seed, shape, fill, scale):
    X, y = noise(shape, seed)
    fits = []
    for X[0, 0] in np.copysign(1e12, fill), fill:
        regression = fastdr.PLSRegression(3, scale=scale).fit(X, y)
        fits.append(
            (fastdr.SIMPLS(3, scale).fit(X, y).explained_y_variance_ratio_, regression.predict(X))
        )
    for expected, found in zip(*fits, strict=True):
        assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("method", [fastdr.SIMPLS, fastdr.PLSRegression])
def test_pls_refuses_a_range_that_it_cannot_square(method):
    X, y = noise((60, 8))
    X[3, 5] = 1e300
    with pytest.raises(ValueError, match=r"Column 5 of X .* scale=True"):
        method(3, scale=False).fit(X, y)
    assert np.isfinite(method(3, scale=True).fit(X, y).transform(X)).all()


@pytest.mark.parametrize("name", TRANSFORMERS)
@settings(max_examples=10)
@given(SEEDS, st.sampled_from([(60, 8), (30, 70)]), ORDERS, st.sampled_from([1e20, -1e300]))
def test_an_extreme_value_changes_only_its_own_row(name, seed, shape, order, value):
    X, y = noise(shape, seed)
    model, X = TRANSFORMERS[name]().fit(X, y), np.asarray(X, order=order)
    expected = model.transform(X)
    X[0, seed % shape[1]] = value
    assert_array_equal(model.transform(X)[1:], expected[1:])


@pytest.mark.parametrize("name", TRANSFORMERS)
@pytest.mark.parametrize("shape", [(60, 8), (30, 70)])
def test_a_fit_does_not_change_with_the_callers_arrays(name, shape):
    X, y = noise(shape)
    y = y.astype(float)
    model, new = TRANSFORMERS[name]().fit(X, y), X.copy()
    expected = model.transform(new)
    for value in vars(model).values():
        assert not (np.may_share_memory(value, X) or np.may_share_memory(value, y))
    X[:], y[:] = 7, 7
    assert_array_equal(model.transform(new), expected)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_masked_values_and_rounded_integers_are_refused(name):
    X, y = noise((60, 8))
    model = TRANSFORMERS[name]().fit(X, y)
    masked, huge = np.ma.masked_greater(X, 2), np.rint(X).astype(np.int64) + 2**60
    for table, cause in (masked, "NaN"), (huge, "cannot hold exactly"):
        with pytest.raises(ValueError, match=cause):
            model.transform(table)
        with pytest.raises(ValueError, match=cause):
            TRANSFORMERS[name]().fit(table, y)


def test_one_far_sample_leaves_wide_data_its_other_dimensions():
    X, y = noise((30, 70))
    X[0] *= 1e6
    assert fastdr.CorrelationPCA(20, rank_by="class").fit(X, y).n_components_ == 20
