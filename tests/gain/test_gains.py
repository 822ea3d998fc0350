"""`info_gain` against the plain rule, through every kind of input."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import SelectKBest

import fastdr
from fastdr._gain import sorted_blocks
from fastdr._gain.kernels.best_cut import fill_xlogx
from fastdr._gain.kernels.mdl import column_gain
from fastdr._gain.scores import gain_scratch

# Round the vector widths, and the powers of two at which a key gives up another bit.
ROW_COUNTS = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 100, 129, 513]


@pytest.mark.parametrize("n_classes", [2, 3, 7])
@pytest.mark.parametrize("n_rows", ROW_COUNTS)
def test_gains_and_cuts_follow_the_plain_rule(n_rows, n_classes, plain):
    X, y = plain.table(n_rows * n_classes, n_rows, n_classes)
    cuts = fastdr.MDLDiscretizer().fit(X, y).cut_points_
    assert [column.tolist() for column in cuts] == [plain.cuts(x, y) for x in X.T]
    assert_allclose(fastdr.info_gain(X, y), [plain.gain(x, y) for x in X.T], rtol=0, atol=1e-12)
    levels = fastdr.info_gain(X, y, categorical=range(X.shape[1]))
    assert_allclose(levels, [plain.gain(x, y, True) for x in X.T], rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: X.repeat(2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.astype(">f8"),
        np.ascontiguousarray,
        np.ma.masked_invalid,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
    ],
)
@pytest.mark.parametrize(("n_threads", "block_values"), [(1, 1), (2, 2500), (5, 1 << 17)])
def test_same_bits_in_any_form(form, n_threads, block_values, plain, threads, monkeypatch):
    X, y = plain.table(0, 600, 3)
    expected = fastdr.InfoGainSelector().fit(X, y), fastdr.MDLDiscretizer().fit(X, y)
    threads(n_threads)
    monkeypatch.setattr(sorted_blocks, "GAIN_BLOCK_VALUES", block_values)
    assert_array_equal(fastdr.info_gain(form(X), y), expected[0].scores_)
    assert_array_equal(fastdr.InfoGainSelector().fit(form(X), y).ranking_, expected[0].ranking_)
    np.testing.assert_equal(
        fastdr.MDLDiscretizer().fit(form(X), y).cut_points_, expected[1].cut_points_
    )


def test_row_order_does_not_matter():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = np.minimum(rng.integers(4, size=(60, 200)) + y[:, None], 3)
    shuffled, gains = rng.permutation(60), fastdr.info_gain(X, y)
    assert gains.any()
    assert_array_equal(fastdr.info_gain(X[shuffled], y[shuffled]), gains)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_dtype_never_means_categorical(dtype, form):
    y = np.arange(100) % 2
    X = np.column_stack([np.arange(100), np.arange(100) % 7 + 5 * y] * 5)
    gains = fastdr.info_gain(form(X.astype(dtype)), y)
    assert gains[0] == 0 < gains[1]
    assert_array_equal(gains, fastdr.info_gain(X + 0.5, y))


def test_cut_between_the_largest_doubles():
    X, y = [[1e308], [1e308], [1.6e308], [1.6e308]], [0, 0, 1, 1]
    assert fastdr.MDLDiscretizer().fit(X, y).cut_points_[0] == pytest.approx([1.3e308])
    assert fastdr.info_gain(X, y) == pytest.approx([1])


def test_more_classes_than_a_double_can_count_subsets_of():
    y = np.arange(700).repeat(30)
    X = np.column_stack([y + 0.5, np.arange(len(y)) % 30])
    assert fastdr.info_gain(X, y) == pytest.approx([np.log2(700), 0])


def test_a_million_rows():
    y = np.repeat([0, 1, 0, 2], 250_000)
    rows = np.random.default_rng(0).permutation(len(y))
    X = np.column_stack([rows, 1e12 + rows / 1024])
    discretizer = fastdr.MDLDiscretizer().fit(X, y[rows])
    middles = np.array([249_999.5, 499_999.5, 749_999.5])
    assert_array_equal(discretizer.cut_points_, [middles, 1e12 + middles / 1024])


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_memory_mapped_input_is_not_copied(dtype, tmp_path):
    X, y = np.memmap(tmp_path / "X", dtype, "w+", shape=(2000, 5000)), np.arange(2000) % 2
    X[:, 77] = y
    fastdr.info_gain(X[:, :2], y)
    with fastdr.thread_limit(2):
        gains, peak = peak_bytes(lambda: fastdr.info_gain(X, y))
    assert np.flatnonzero(gains).tolist() == [77]
    assert peak < X.nbytes / 2


def test_sparse_input_stays_sparse():
    y = np.arange(100_000) % 1000 == 0
    rows = np.flatnonzero(y)
    X = sparse.csr_array((np.full(100, -2.5), (rows, np.full(100, 77))), shape=(100_000, 20_000))
    fastdr.info_gain(X[:, :2], y)
    gains, peak = peak_bytes(lambda: fastdr.info_gain(X, y))
    assert np.flatnonzero(gains).tolist() == [77]
    assert gains[77] == pytest.approx(-0.001 * np.log2(0.001) - 0.999 * np.log2(0.999))
    assert peak < 64e6


def test_sparse_duplicates_add_up_and_the_input_is_unchanged():
    X = sparse.csc_array(([1.0, 1.0, 0.0, 3.0, -1.0], [3, 3, 0, 2, 2], [0, 5]), shape=(4, 1))
    assert fastdr.MDLDiscretizer().fit(X, [0, 0, 1, 1]).cut_points_[0].tolist() == [1.0]
    assert X.indices.tolist() == [3, 3, 0, 2, 2]


def test_works_as_a_score_function(dataset):
    X, y = dataset("cancer")
    chosen = SelectKBest(fastdr.info_gain, k=5).fit(X, y).get_support()
    assert_array_equal(chosen, fastdr.InfoGainSelector(5).fit(X, y).get_support())


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1.0], [np.inf]], [0, 1], "infinity"),
        ([[np.nan], [-np.inf]], [0, 1], "infinity"),
        (sparse.csr_array([[0.0], [np.inf]]), [0, 1], "infinity"),
        (sparse.csr_array([[0.0], [1j]]), [0, 1], "real numbers"),
        (sparse.csr_array((2, 0)), [0, 1], "empty"),
        (np.empty((2, 0), int), [0, 1], "empty"),
        ([1, 2], [0, 1], "2-D"),
        ([["a"], ["b"]], [0, 1], "real numbers"),
        ([[1], [2]], [0, 1, 1], "2 rows but y has 3"),
        ([[1], [2]], [1, 1], "one class"),
        ([[1], [2]], [0, np.nan], "every sample needs a label"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        fastdr.info_gain(X, y)


def test_imports_no_heavy_library():
    script = (
        "import sys, fastdr; fastdr.info_gain([['a', 1], ['b', 2]], [0, 1], categorical=[0]);"
        "assert not {'sklearn', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_one_column_of_entries_scores_as_in_a_block(plain):
    X, y = plain.table(0, 60, 3)
    X, scratch, xlogx = X[:, ~np.isnan(X).any(axis=0)], gain_scratch(60, 3), np.empty(61)
    fill_xlogx(xlogx)
    score, entries = njit(lambda *arguments: column_gain(*arguments)), scratch[0][:60]
    for x, expected in zip(X.T, fastdr.info_gain(X, y), strict=True):
        entries["value"], entries["label"], entries["weight"] = np.sort(x), y[x.argsort()], 1
        assert score(entries, 60, np.bincount(y).astype(np.uint32), xlogx, scratch) == expected


@pytest.mark.parametrize("extreme", [1e300, -1.7e308])
@pytest.mark.parametrize("n_rows", [50, 700])
def test_one_extreme_value_counts_as_any_other_outlier(n_rows, extreme, plain):
    X, y = plain.table(0, n_rows, 2)
    X = X[:, :8]
    outlier, huge = (np.vstack([X[1:], np.full(8, value)]) for value in (extreme / 1e290, extreme))
    assert_array_equal(
        fastdr.info_gain(huge, np.roll(y, -1)), fastdr.info_gain(outlier, np.roll(y, -1))
    )


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(
    "call", [fastdr.info_gain, fastdr.InfoGainSelector(1).fit, fastdr.MDLDiscretizer().fit]
)
def test_integers_that_floats_would_merge_are_refused(call, form):
    with pytest.raises(ValueError, match="cannot hold exactly"):
        call(form(2**60 + np.arange(4)[:, None]), [0, 0, 1, 1])
