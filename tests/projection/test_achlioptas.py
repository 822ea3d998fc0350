import hashlib
import pickle
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.spatial.distance import pdist
from sklearn.exceptions import DataDimensionalityWarning, NotFittedError

from fastdr import AchlioptasProjection
from fastdr._projection import achlioptas
from tests.projection.inputs import DTYPES, LAYOUTS, around, arranged, counts

SEEDS = st.sampled_from([0, 1, 2**32, 2**64 - 1])


def splitmix(state):
    while True:
        state = z = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


@cache
def plain_signs(seed, n_components, n_features):
    keys, rows = splitmix(next(splitmix(seed))), []
    for _ in range(n_components):
        words = splitmix(next(keys))
        dice = (word >> shift & 0xFFFF for word in words for shift in (0, 16, 32, 48))
        row = [next(dice) for _ in range(n_features)]
        rows.append([1 if die < 10923 else -1 if 65535 - die < 10923 else 0 for die in row])
    return np.array(rows)


@given(SEEDS, around(8), around(4, 32, 64))
def test_matrix_follows_its_definition(seed, n_components, n_features):
    expected = plain_signs(seed, n_components, n_features)
    assert_array_equal(achlioptas.signs(seed, n_components, n_features), expected)


def test_matrix_never_changes():
    digest = hashlib.sha256(achlioptas.signs(42, 300, 1000).tobytes()).hexdigest()
    assert digest[:16] == "5a2dc5a264ba86c9"


def test_entries_have_their_odds_and_are_independent():
    first, second = (achlioptas.signs(seed, 1000, 1000) + 1 for seed in (0, 1))
    odds = np.array([1, 4, 1]) / 6
    for a, b in [(first, second), (first[::2], first[1::2]), (first[:, ::2], first[:, 1::2])]:
        joint = np.bincount((3 * a + b).ravel())
        assert stats.chisquare(joint, np.outer(odds, odds).ravel() * a.size).pvalue > 1e-3


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    around(4, 8, 16, 256, 512),
    around(8, 16, 32, 64, 256, 512),
    around(8, 16, 32),
    DTYPES,
    LAYOUTS,
    SEEDS,
    st.integers(1, 3),
)
def test_sums_are_exact(threads, n_rows, n_features, size, dtype, layout, seed, n_threads):
    threads(n_threads)
    X = counts((n_rows, n_features), dtype)
    projected = achlioptas.project(arranged(X, layout), seed, size)
    assert projected.dtype == dtype
    assert_array_equal(projected, X @ plain_signs(seed, size, n_features).T)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    around(4, 16, 64, 2048), around(4, 16, 32), around(4, 16), DTYPES, LAYOUTS, st.integers(1, 3)
)
def test_thin_sums_are_exact(threads, n_rows, n_features, size, dtype, layout, n_threads):
    threads(n_threads)
    X = counts((n_rows, n_features), dtype)
    projected = achlioptas.project_quickly(arranged(X, layout), 1, size, 0.5)
    assert projected.dtype == dtype
    assert_array_equal(projected, X @ plain_signs(1, size, n_features).T / 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n_features", [3072, 3073, 4001])
def test_a_few_long_rows(threads, n_features, order, dtype):
    threads(3)
    X = np.asarray(counts((21, n_features), dtype), order=order)
    model = AchlioptasProjection(12, 1).fit(X)
    assert_array_equal(model.transform(X), X @ plain_signs(1, 12, n_features).T / 2)
    X[-1, -1] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.transform(X)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("shape", "size"), [((2, 40), 9), ((40, 3), 1), ((40, 20), 9)])
def test_infinity_is_found_in_every_column_on_every_route(shape, size, order):
    model = AchlioptasProjection(size, 0).fit(np.ones(shape))
    for column in range(shape[1]):
        X = np.ones(shape, order=order)
        X[-1, column] = np.inf
        with pytest.raises(ValueError, match="infinity"):
            model.transform(X)


@pytest.mark.parametrize("n_rows", [3, 1030])
def test_more_components_than_one_call_takes(n_rows):
    X, size = counts((n_rows, 131)), 2 * achlioptas.COMPONENTS_PER_TABLE + 3
    assert_array_equal(achlioptas.project(X, 7, size), X @ plain_signs(7, size, 131).T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_bit_depends_on_batch_size_layout_or_threads(threads, dtype):
    X = np.random.default_rng(0).normal(size=(37, 700)).astype(dtype)
    whole = achlioptas.project(X, 3, 300)
    threads(3)
    assert_array_equal(achlioptas.project(np.asfortranarray(X), 3, 300), whole)
    assert_array_equal(achlioptas.project(X, 3, 11), whole[:, :11])
    assert_array_equal(np.vstack([achlioptas.project(row[None], 3, 300) for row in X]), whole)


@given(around(8), around(64), around(32), DTYPES, st.sampled_from(["csr", "csc", "coo"]))
def test_sparse_input(n_rows, n_features, size, dtype, layout):
    X = counts((n_rows, n_features + 40), dtype, filled=0.1)
    model = AchlioptasProjection(size, 5)
    projected = model.fit_transform(sparse.coo_array(X).asformat(layout))
    assert projected.dtype == dtype
    assert_array_equal(projected, model.transform(X))


def test_sparse_input_of_a_width_that_no_matrix_could_have():
    X = sparse.csr_array(([2.0, 1.0], [5, 2**40], [0, 1, 2]), shape=(2, 2**41))
    projected = AchlioptasProjection(300, 0).fit_transform(X) / achlioptas.scale(300)
    assert_allclose(projected[0], 2 * plain_signs(0, 300, 6)[:, 5])
    assert set(projected[1].round()) == {-1, 0, 1}


@pytest.mark.parametrize("magnitude", [1e-150, 1, 1e150])
def test_transform_is_the_product_with_components(magnitude):
    X = np.random.default_rng(0).normal(size=(20, 300)) * magnitude
    model = AchlioptasProjection(48, 9).fit(X)
    assert_array_equal(model.components_, plain_signs(9, 48, 300) / 4)
    assert_allclose(model.transform(X), X @ model.components_.T, rtol=0, atol=1e-13 * magnitude)


def test_auto_keeps_distances_within_eps():
    X = np.random.default_rng(0).standard_t(3, size=(50, 2000))
    model = AchlioptasProjection(eps=0.3, random_state=0)
    ratios = pdist(model.fit_transform(X), "sqeuclidean") / pdist(X, "sqeuclidean")
    assert model.n_components_ == int(4 * np.log(50) / (0.3**2 / 2 - 0.3**3 / 3))
    assert len(model.get_feature_names_out()) == model.n_components_
    assert abs(ratios - 1).max() < 0.3


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_generators_give_a_new_seed_at_each_fit(generator):
    X, model = np.eye(40), AchlioptasProjection(5, generator(0))
    first = model.fit(X).components_
    assert (model.fit(X).components_ != first).any()
    assert_array_equal(AchlioptasProjection(5, generator(0)).fit(X).components_, first)


def test_unseeded_fit_keeps_its_matrix_in_a_small_pickle():
    X = counts((3, 5000))
    model = AchlioptasProjection(100).fit(X)
    assert not model.components_.flags.writeable
    stored = pickle.dumps(model)
    assert len(stored) < 500
    assert_array_equal(pickle.loads(stored).transform(X), model.transform(X))


@pytest.mark.parametrize("layout", ["C", "F", "strided", "sparse"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_value_is_found_even_where_the_matrix_is_zero(layout, value, word):
    model = AchlioptasProjection(1, 0).fit(np.ones((1, 131)))
    for row, column in [(0, 0), (18, 130), *((9, column) for column in range(120, 130))]:
        X = np.ones((19, 131))
        X[row, column] = value
        with pytest.raises(ValueError, match=word):
            model.transform(sparse.csr_array(X) if layout == "sparse" else arranged(X, layout))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 2.5}, "n_components"),
        ({"n_components": "all"}, "n_components"),
        ({"eps": 1}, "eps"),
        ({"eps": 0.1}, "larger than the original space"),
        ({"n_components": 2, "random_state": -1}, "random_state"),
        ({"n_components": 2, "random_state": 2**64}, "random_state"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(ValueError, match=cause):
        AchlioptasProjection(**settings).fit(np.ones((10, 10)))


def test_misuse_is_refused():
    X, model = np.ones((4, 6)), AchlioptasProjection(7, 0)
    with pytest.raises(NotFittedError):
        model.transform(X)
    with pytest.warns(DataDimensionalityWarning):
        model.fit(X)
    with pytest.raises(ValueError, match="5 features"):
        model.transform(X[:, :5])
    damaged = sparse.csr_array(X)
    damaged.indptr[1] = 1000
    with pytest.raises(ValueError, match="indices"):
        model.transform(damaged)
    model.n_components_ = -3
    with pytest.raises(ValueError, match="n_components_"):
        model.transform(X)
    model.n_components_ = 10**15
    with pytest.raises(MemoryError, match="GB"):
        model.transform(X)


@pytest.mark.parametrize("order", ["C", "F"])
def test_memory_mapped_input_is_not_copied(tmp_path, order):
    X = counts((4000, 500))
    np.save(tmp_path / "X.npy", np.asarray(X, order=order))
    model = AchlioptasProjection(10, 0)
    expected = model.fit_transform(X)
    tracemalloc.start()
    projected = model.fit_transform(np.load(tmp_path / "X.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(projected, expected)
    assert peak < X.nbytes / 4
