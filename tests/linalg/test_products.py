import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastdr._linalg import dense_products
from fastdr._linalg.moments import column_means, column_moments
from fastdr._linalg.products import Centred


def in_records(X):
    records = np.zeros(X.shape, [("flag", "u1"), ("value", X.dtype)])
    records["value"] = X
    return records["value"]


def among_nans(X):
    larger = np.full((len(X) + 2, X.shape[1] + 3), np.nan, X.dtype)
    larger[1:-1, 2:-1] = X
    return larger[1:-1, 2:-1]


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "window": among_nans,
    "records": in_records,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
}
# Round the edges of registers, panels, chunks of lines and packed depths, on every CPU.
EDGES = [1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 23, 24, 25, 47, 48, 49, 191, 192, 193, 255, 256, 257, 513]


def assert_close(found, expected, dtype):
    assert_allclose(found, expected, rtol=0, atol=100 * np.finfo(dtype).eps * abs(expected).max())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_products_equal_those_of_the_formed_matrix(layout, dtype, threads):
    rng = np.random.default_rng(list(layout.encode()))
    for n_rows, n_columns in zip(EDGES, rng.permutation(EDGES), strict=True):
        threads(int(rng.integers(1, 5)))
        X = (rng.normal(size=(n_rows, n_columns)) + 1).clip(0).astype(dtype)
        centre, weights = rng.normal(size=(2, n_columns)).astype(dtype)
        Z, plain = (
            Centred(LAYOUTS[layout](X), centre, weights),
            (X - centre.astype(float)) * weights,
        )
        count = rng.choice(EDGES[:13])
        W, T = rng.normal(size=(count, n_columns)).T, rng.normal(size=(n_rows, count))
        assert Z.times(W).dtype == Z.transposed_times(T).dtype == dtype
        assert_close(Z.times(W), plain @ W, dtype)
        assert_close(Z.transposed_times(T), plain.T @ T, dtype)
        assert_close(Z.transposed_times(T, by_column=True), plain.T @ T, dtype)
        assert_close(Z.gram(), plain @ plain.T, dtype)
        assert_close(Z.scatter(), plain.T @ plain, dtype)
        means, deviations = column_moments(Z.X)
        assert_close(means, X.mean(axis=0, dtype=float), float)
        assert_close(deviations, X.std(axis=0, dtype=float), float)


@pytest.mark.parametrize("n_threads", [2, 3, 16])
def test_threads_can_share_one_square(n_threads, threads, monkeypatch):
    threads(n_threads)
    monkeypatch.setattr(dense_products, "PRIVATE_SQUARE_BYTES", 0)
    X = np.random.default_rng(0).normal(size=(300, 211))
    assert_close(Centred(X).scatter(), X.T @ X, float)


def test_float32_data_can_be_multiplied_in_float64():
    X = np.random.default_rng(0).normal(size=(40, 30)).astype(np.float32)
    plain = X - X.mean(axis=0, dtype=float)
    assert_close(Centred(X, column_means(X), dtype=float).scatter(), plain.T @ plain, float)


@pytest.mark.parametrize("layout", ["C", "F", "csr", "csc"])
@pytest.mark.parametrize("scale", [1e-200, 1e-150, 1, 1e150, 1e200])
def test_moments_at_any_offset_and_magnitude(layout, scale):
    steps = np.arange(1000.0)
    X = np.column_stack([steps + 2.0**40, np.full(1000, 0.1), 0 * steps, steps == 7]) * scale
    means, deviations = column_moments(LAYOUTS[layout](X), ddof=1)
    assert_array_equal(means[1:3], X[0, 1:3])
    assert_allclose(means / scale, [2.0**40 + 499.5, 0.1, 0, 1e-3], rtol=1e-15)
    # Scaling rounds each value of the first column by up to 1e-4.
    assert_allclose(deviations / scale, [steps.std(ddof=1), 0, 0, 1e-3**0.5], rtol=1e-7)


@pytest.mark.parametrize("n_rows", [1, 3])
def test_a_few_sparse_rows(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 500)) * (np.arange(500) % 50 == 7)
    (centre, weights), W = rng.normal(size=(2, 500)), rng.normal(size=(500, 9))
    found = Centred(sparse.csr_array(X), centre, weights).times(W)
    assert_close(found, (X - centre) * weights @ W, float)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 9])
@pytest.mark.parametrize("columns", [True, False])
def test_the_sparse_square_times_narrow_blocks(columns, count):
    rng = np.random.default_rng(count)
    X, (centre, weights) = rng.poisson(0.5, (30, 30)).astype(float), rng.normal(size=(2, 30))
    Z, rows = (X - centre) * weights, rng.normal(size=(count, 30))
    found = Centred(sparse.csr_array(X), centre, weights).lines(columns).times_square(rows)
    assert_close(found, rows @ (Z.T @ Z if columns else Z @ Z.T), float)


def test_repeated_sparse_entries_are_summed_without_changing_the_input():
    X = sparse.csr_array(([1.0, 2.0, 5.0], [1, 1, 0], [0, 2, 3]), shape=(2, 2))
    assert_array_equal(column_moments(X), [[2.5, 1.5], [2.5, 1.5]])
    assert X.data.tolist() == [1, 2, 5]


@pytest.mark.parametrize(("part", "value"), [("indices", 3), ("indices", -1), ("indptr", 9)])
def test_damaged_sparse_indices_are_refused(part, value):
    X = sparse.csr_array(np.eye(3))
    getattr(X, part)[1] = value
    with pytest.raises(ValueError, match="do not fit its shape"):
        Centred(X)


def test_a_factor_of_the_wrong_height_is_refused():
    with pytest.raises(ValueError, match="20 rows"):
        Centred(np.ones((30, 20))).times(np.ones((19, 2)))


def test_a_square_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="10,000,000 x 10,000,000"):
        Centred(np.broadcast_to(1.0, (10_000_000, 2))).gram()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("layout", ["C", "F", "strided", "reversed", "window"])
def test_a_few_columns(layout, dtype, threads):
    rng = np.random.default_rng(0)
    heights = [9, 31, 32, 33, 65, 511, 512, 513, 1025, 2049]
    for n_columns, n_rows in zip(
        range(dense_products.THIN_COLUMNS), rng.permutation(heights), strict=True
    ):
        threads(int(rng.integers(1, 5)))
        X = rng.normal(size=(n_rows, n_columns + 1)).astype(dtype)
        Z, plain = Centred(LAYOUTS[layout](X), X[0], X[1]), (X - X[0].astype(float)) * X[1]
        W = rng.normal(size=(X.shape[1], rng.integers(1, 12)))
        assert_close(Z.scatter(), plain.T @ plain, dtype)
        assert_close(Z.times(W), plain @ W, dtype)
        assert_close(Z.lines(columns=True).times_square(W.T), W.T @ plain.T @ plain, dtype)
        # A running sum may round once for each row.
        rounding = n_rows * np.finfo(float).eps
        assert_allclose(column_moments(Z.X)[1], X.std(axis=0, dtype=float), rtol=rounding)
