"""The estimates of mutual information against scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import feature_selection
from threadpoolctl import ThreadpoolController

import fastdr
from fastdr._gain import sorted_blocks
from fastdr._gain.noise import standard_normal

CLASSIF, REGRESSION = NAMES = "mutual_info_classif", "mutual_info_regression"
LIBRARIES = ThreadpoolController()
pytestmark = pytest.mark.filterwarnings("ignore:The number of unique classes", "ignore:Clustering")


def agree(name, X, y, **options):
    ours = getattr(fastdr, name)(X, y, random_state=0, **options)
    with LIBRARIES.limit(limits=1):  # Waking OpenMP for each small class is slow on a busy machine.
        theirs = getattr(feature_selection, name)(X, y, random_state=0, **options)
    assert_allclose(ours, theirs, rtol=0, atol=1e-12)
    return ours


def table(n_rows, n_classes=3):
    """Columns that tell the class. In those with ties, the last digits of the noise decide."""
    rng = np.random.default_rng(n_rows)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    x = rng.normal(size=(7, n_rows)) + y
    columns = [x[0], x[1].round(), x[2] > 1, x[3].clip(0), np.exp(3 * x[4] % 30), x[5] + 1e9]
    return np.column_stack([*columns, x[6] * 1e-20, np.full(n_rows, 0.1), y]), y


@pytest.mark.parametrize("k", [1, 3, 10])
@pytest.mark.parametrize("n_rows", [12, 16, 17, 33, 100, 257, 3000])
def test_continuous_columns(n_rows, k):
    X, y = table(n_rows)
    assert agree(CLASSIF, X, y, n_neighbors=k).any()
    assert agree(REGRESSION, X, X[:, 0], n_neighbors=k).any()


@pytest.mark.parametrize("k", [2, 3, 50])
def test_classes_of_every_small_size(k):
    y = np.arange(11).repeat(np.arange(11))
    X = np.random.default_rng(0).normal(size=(len(y), 8)) + y[:, None]
    assert agree(CLASSIF, np.hstack([X, X.round()]), y.astype(str), n_neighbors=k).all()


def test_a_rare_class_and_a_single_class():
    X, y = table(2000)
    agree(CLASSIF, X, np.where(np.arange(2000) < 9, 7, y))
    agree(CLASSIF, X, 0 * y)
    agree(CLASSIF, X.round(), 0 * y, discrete_features=True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("n_rows", [30, 700])
def test_targets_with_ties(n_rows, dtype):
    X, _ = table(n_rows)
    agree(REGRESSION, X, (3 * X[:, 0]).round().astype(dtype), discrete_features=[1, 2])
    agree(
        REGRESSION, (9 * X[:, [0, 3]]).round(), (9 * X[:, 0]).astype(dtype), discrete_features=True
    )
    agree(REGRESSION, X[:, :2], np.ones(n_rows, dtype))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("discrete", [[1, 2, -1], np.arange(9) % 6 == 2, False])
def test_discrete_columns_among_continuous_ones(name, discrete):
    agree(name, *table(400), discrete_features=discrete)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_columns_are_discrete(name, form):
    X, y = table(300)
    counts = np.column_stack([X[:, :4].round() * (X[:, :1] > 1), 0 * y])
    assert agree(name, form(counts), y).any()
    agree(name, form(counts.astype(np.int8)), y)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int16),
        lambda X: X[:, ::-1],
    ],
)
def test_any_form_of_table(name, form):
    X, y = table(300)
    agree(name, form(X[:, :4]), pd.Series(y))


@pytest.mark.parametrize("name", NAMES)
def test_same_bits_on_any_threads_and_the_input_is_unchanged(name, threads, monkeypatch):
    X, y = table(9000)
    before, expected = X.copy(), agree(name, X, y)
    threads(3)
    monkeypatch.setattr(sorted_blocks, "GAIN_BLOCK_VALUES", 1)
    assert_array_equal(getattr(fastdr, name)(X, y, copy=False, random_state=0), expected)
    assert_array_equal(X, before)


@pytest.mark.parametrize("name", NAMES)
def test_the_generator_is_left_as_scikit_learn_leaves_it(name):
    generators = np.random.RandomState(1), np.random.RandomState(1)
    for library, generator in zip((fastdr, feature_selection), generators, strict=True):
        getattr(library, name)(*table(33), discrete_features=[2, 8], random_state=generator)
    assert generators[0].standard_normal() == generators[1].standard_normal()


def test_works_as_a_score_function(dataset):
    X, y = dataset("cancer")
    selector = feature_selection.SelectKBest(fastdr.mutual_info_classif, k=1)
    assert pickle.loads(pickle.dumps(selector)).fit(X, y).get_support(indices=True) == [22]


@pytest.mark.parametrize(
    ("name", "X", "y", "options", "message"),
    [
        (CLASSIF, [[1], [np.nan]], [0, 0], {}, "NaN"),
        (CLASSIF, np.ma.masked_equal([[1], [-9999]], -9999), [0, 0], {}, "NaN"),
        (CLASSIF, [[2**60], [2**60 + 1]], [0, 0], {}, "integer"),
        (CLASSIF, [[1], [2]], [0.5, 0.7], {}, "Unknown label type"),
        (CLASSIF, [[1], [2]], [0, 1], {}, "different value in every sample"),
        (CLASSIF, [[1], [2]], [0, 0], {"n_neighbors": 0}, "n_neighbors"),
        (CLASSIF, [[1], [2]], [0, 0], {"discrete_features": "all"}, "discrete_features"),
        (CLASSIF, sparse.eye(2), [0, 0], {"discrete_features": False}, "continuous features"),
        (REGRESSION, [[1], [2], [3]], [0, 1, 2], {}, "less than the number of samples"),
    ],
)
def test_bad_input_is_named(name, X, y, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(fastdr, name)(X, y, **options)


@pytest.mark.parametrize("n_drawn_before", [0, 1])
@pytest.mark.parametrize("size", [0, 8191, 8192, 8193, 50_000])
def test_the_noise_is_numpys(size, n_drawn_before):
    ours, numpys = np.random.RandomState(size), np.random.RandomState(size)
    ours.standard_normal(n_drawn_before)
    expected = numpys.standard_normal(n_drawn_before + size + 3)[n_drawn_before:]
    # Where C compilers fuse x * x + y * y, the last digits differ.
    assert_allclose(standard_normal(ours, size), expected[:size], rtol=1e-9)
    assert_array_equal(ours.standard_normal(3), expected[size:])
