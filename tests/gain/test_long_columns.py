"""The radix sort and the tree of class counts, which only long columns reach."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastdr
from fastdr._gain import scores
from fastdr._gain.kernels.column_order import ENTRY, unpack
from fastdr._gain.sorted_blocks import Buffers, labelled_rows, sorted_block

compiled_unpack = njit(lambda *arguments: unpack(*arguments))

SHAPES = {
    "normal": lambda x: x,
    "skewed": lambda x: np.exp(9 * x),
    "every magnitude": lambda x: np.sign(x) * 10 ** (x * 1e4 % 600 - 300),
    "widest": lambda x: np.tanh(x) * 1.7e308,
    "subnormal": lambda x: x * 1e-321,
    "outliers": lambda x: np.where(abs(x) > 2.5, x * 1e300, x),
    "ties": lambda x: x.round(1),
    "clusters": lambda x: x.round() + 1e-10 * np.sin(1e3 * x),
    "adjacent": lambda x: 1 + (9 * x).round() * 2.0**-52,
    "missing": lambda x: np.where(abs(x) < 0.5, np.copysign(np.nan, x), x.clip(-1, 1)),
    "constant": lambda x: 0 * x,
    "empty": lambda x: np.nan * x,
}


@pytest.mark.parametrize("n_rows", [256, 257, 1024, 1025, 5000, 70_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_entries_come_in_exact_order(shape, n_rows):
    x = SHAPES[shape](np.random.default_rng(n_rows).normal(size=(1, n_rows)))
    weights = np.arange(n_rows) % 3
    block = sorted_block(x, labelled_rows(np.arange(n_rows), weights), None, Buffers())
    entries, observed = np.empty(n_rows + 1, ENTRY), np.zeros(n_rows, np.uint32)
    size = compiled_unpack(x[0], block.rows[0], block.keys[0], block.row_mask, entries, observed)
    kept = np.flatnonzero((weights > 0) & ~np.isnan(x[0]))
    assert_array_equal(entries["value"][:size], np.sort(x[0, kept]))
    assert_array_equal(entries["value"][:size], x[0, entries["label"][:size]])
    assert_array_equal(np.sort(entries["label"][:size]), kept)


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_infinity_is_refused(infinity):
    with pytest.raises(ValueError, match="infinity"):
        fastdr.info_gain(np.append(np.arange(1999.0), infinity)[:, None], np.arange(2000) % 2)


@pytest.fixture
def trees(monkeypatch):
    """The number of entries in each tree that is built."""
    sizes, fill = [], scores.fill_tree
    monkeypatch.setattr(scores, "fill_tree", lambda *a: (sizes.append(len(a[0])), fill(*a)))
    return sizes


ROWS = np.arange(2000)
FLIPS = np.random.default_rng(0).random(2000) < 0.03


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (ROWS, ROWS // 20 % 2),
        (ROWS, ROWS // 20 % 3),
        (ROWS // 2, ROWS // 20 % 2 ^ (ROWS % 700 == 9)),
        (ROWS - 1500, (ROWS % 45 < 20) * 1),
        (np.maximum(ROWS - 400, 0), np.where(ROWS < 400, ROWS // 200, ROWS // 20 % 2)),
        (np.where(FLIPS, np.nan, ROWS), ROWS // 25 % 2),
    ],
)
def test_cuts_found_by_the_tree_follow_the_plain_rule(x, y, plain, trees):
    X = np.column_stack([y, x, x, y]).astype(float)
    of_y, of_x = plain.cuts(X[:, 0], y), plain.cuts(X[:, 1], y)
    for form in (np.asarray, sparse.csc_array):
        cuts = fastdr.MDLDiscretizer().fit(form(X), y).cut_points_
        assert [column.tolist() for column in cuts] == [of_y, of_x, of_x, of_y]
    assert trees
    gain = plain.gain(np.searchsorted(of_x, x) + 0 * x, y, categorical=True)
    assert_allclose(fastdr.info_gain(X, y)[1:3], gain, rtol=0, atol=1e-12)


@given(
    st.integers(0, 10**6), st.integers(2, 9), st.integers(1, 12), st.sampled_from([0, 0.02, 0.1])
)
def test_the_tree_finds_the_cuts_that_scanning_does(seed, n_classes, n_tied, noise):
    rng, n_rows = np.random.default_rng(seed), 10_000
    y = np.arange(n_rows).repeat(rng.integers(40, 40 + 20 * n_tied, n_rows))[:n_rows] % n_classes
    y = np.where(rng.random(n_rows) < noise, rng.integers(n_classes, size=n_rows), y)
    x = np.cumsum(rng.random(n_rows) < 1 / n_tied) + 0.5
    cuts = []
    for leaf_entries in (1, 24, n_rows):  # A tree of one leaf scans every segment whole.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(scores, "CUT_LEAF_ENTRIES", leaf_entries)
            cuts.append(fastdr.MDLDiscretizer().fit(x[:, None], y).cut_points_[0].tolist())
    assert cuts[0] == cuts[1] == cuts[2]


@pytest.mark.parametrize("period", [40, 300])
def test_alternating_classes_take_little_work_between_interruptions(period, monkeypatch):
    """Each call visits 2**24 entries at most, and plain scanning would visit 10**9 or more."""
    calls, cut = [], scores.cut_with_tree
    monkeypatch.setattr(scores, "cut_with_tree", lambda *a: calls.append(1) or cut(*a))
    x = np.arange(1_200_000)
    cuts = fastdr.MDLDiscretizer().fit(x[:, None], x // period % 2).cut_points_[0]
    assert_array_equal(cuts, x[period::period] - 0.5)
    assert 1 <= len(calls) <= 4
