import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import fastdr
from fastdr._linalg.blocks import contiguous_rows
from fastdr._neighbors import functions, pairwise
from tests.neighbors import plain

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 11))
LAYOUTS = {
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable frame": lambda rows: pd.DataFrame(rows, dtype="Float64"),
    "fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1].copy()[::-1],
    "big-endian": lambda rows: rows.astype(">f8"),
}


def test_float32_at_a_large_offset():
    points = np.float32([[139, 0], [3, 4], [0, 0]]) + np.float32(1e6)
    distances, indices = fastdr.knn(points, points[2:], 3)
    assert distances.dtype == np.float32
    assert (distances.tolist(), indices.tolist()) == ([[0, 5, 139]], [[2, 1, 0]])


def test_ties_go_by_row_index():
    assert fastdr.knn([[1, 0], [0, 1], [-1, 0], [0, -1]], [[0, 0]], 3)[1].tolist() == [[0, 1, 2]]


def test_a_row_is_left_out_by_index_not_by_distance():
    distances, indices = fastdr.knn(np.ones((5, 2)), n_neighbors=2)
    assert indices.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]
    assert not distances.any()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_bits(layout):
    assert_array_equal(fastdr.knn(LAYOUTS[layout](X)), fastdr.knn(X))
    assert_array_equal(fastdr.pairwise_distances(LAYOUTS[layout](X)), fastdr.pairwise_distances(X))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(9001, 3), (1003, 21), (29, 1001), (7, 5000)])
def test_large_copies_of_other_layouts(threads, dtype, shape):
    threads(3)
    rows = rng.normal(size=shape).astype(dtype)
    for layout in ("fortran", "strided"):
        assert_array_equal(contiguous_rows(LAYOUTS[layout](rows), 1, len(rows) + 5), rows[1:])


@pytest.mark.parametrize("width", [3, 40])
def test_batch_size_changes_no_bit(width):
    points, queries = rng.normal(size=(20_000, width)), rng.normal(size=(2000, width))
    whole = np.array(fastdr.knn(points, queries))
    plain.assert_nearest(whole[0, :5], whole[1, :5].astype(int), queries[:5], points)
    for size in (1, 4, 19, 20, 21, 200):
        assert_array_equal(fastdr.knn(points, queries[:size]), whole[:, :size])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "correlation"])
@pytest.mark.parametrize("shape", [(1, 150), (150, 1), (37, 150), (150, 150), (5, 9)])
def test_pairwise_distances(threads, small_blocks, metric, shape):
    threads(3)
    left, right = np.tile(X[: shape[0]], 3), np.tile(X[-shape[1] :], 3)
    expected = cdist(left, right, metric.replace("manhattan", "cityblock"))
    assert_allclose(fastdr.pairwise_distances(left, right, metric=metric), expected, atol=1e-13)
    assert not fastdr.pairwise_distances(left, left.copy(), metric=metric).diagonal().any()


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("shape", [(450, 53), (99, 1000), (1301, 17), (261, 129)])
@pytest.mark.parametrize("order", "CF")
def test_mirroring_changes_no_bit(threads, small_blocks, n_threads, shape, order):
    threads(n_threads)
    rows = np.asarray(rng.normal(size=shape), order=order)
    assert_array_equal(fastdr.pairwise_distances(rows), fastdr.pairwise_distances(rows, rows + 0))


@pytest.mark.parametrize("width", [1, 7, 9, 127, 128, 129, 255, 257, 520])
@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f8"), ("f4", "f4")])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_pairwise_distances_around_the_tiles_edges(width, dtypes, metric):
    for shape in [(1, 1), (3, 33), (5, 31), (25, 257), (65, 5), (73, 9)]:
        left, right = (
            rng.normal(size=(n, width)).astype(t) for n, t in zip(shape, dtypes, strict=True)
        )
        found = fastdr.pairwise_distances(left, right, metric=metric)
        rtol = 6e-8 if found.dtype == np.float32 else 1e-14
        assert_allclose(found, plain.distances(left, right, metric), rtol=rtol)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1), ("f8", 1), ("f8", 1e200), ("f8", 1e-200)])
def test_long_rows_in_column_order(threads, monkeypatch, metric, dtype, scale):
    threads(3)
    monkeypatch.setattr(pairwise, "BLOCK_BYTES", 50_000)
    rows = np.asfortranarray(rng.normal(size=(21, 3001)) * scale, dtype)
    rows[20] = rows[0]
    for others in (rows, rows[:5]):
        found = fastdr.pairwise_distances(rows, others, metric=metric)
        rtol = 6e-8 if dtype == "f4" else 1e-14
        assert_allclose(found, plain.distances(rows, others, metric), rtol=rtol)
        assert not found[20, 0]


@pytest.mark.parametrize("shape", [(21, 3001), (333, 90)])
@pytest.mark.parametrize("layout", ["fortran", "strided", "reversed"])
@pytest.mark.parametrize(("dtype", "scale"), [("f4", 1), ("f8", 1), ("f8", 1e200), ("f8", 1e-200)])
def test_a_packed_table_against_a_few_rows(threads, monkeypatch, shape, layout, dtype, scale):
    threads(3)
    monkeypatch.setattr(pairwise, "PACKED_TABLE_BYTES", 0)
    monkeypatch.setattr(functions, "BLOCK_BYTES", 0)  # Strided rows then stay as they are.
    rows = LAYOUTS[layout](((rng.normal(size=shape) + 100) * scale).astype(dtype))
    for others in (rows[4:5], rows[4:13].astype(float)):
        expected, rtol = plain.distances(rows, others), 6e-8 if others.dtype == "f4" else 1e-14
        assert_allclose(fastdr.pairwise_distances(rows, others), expected, rtol=rtol)
        assert_allclose(fastdr.pairwise_distances(others, rows), expected.T, rtol=rtol)


def test_many_rows_against_a_few():
    rows = rng.normal(size=(1000, 3))
    assert_allclose(fastdr.pairwise_distances(rows, rows[:3]), cdist(rows, rows[:3]))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-170, 0), (1e200, 0)])
def test_pairwise_distances_at_any_offset_or_scale(scale, offset):
    rows = X[:20] * scale + offset
    assert_allclose(fastdr.pairwise_distances(rows), plain.distances(rows, rows), rtol=1e-14)


def test_dtypes():
    single = X.astype(np.float32)
    assert fastdr.pairwise_distances(single).dtype == np.float32
    assert fastdr.pairwise_distances(single, X).dtype == fastdr.knn(single, X)[0].dtype == float
    assert fastdr.knn(X.astype(np.int8))[0].dtype == float


def test_rows_without_direction_are_at_distance_one():
    rows = [[0, 0, 0], [1, 2, 3], [0, 0, 0]]
    expected = 1 - np.eye(3)
    assert_array_equal(fastdr.pairwise_distances(rows, metric="cosine"), expected)
    assert_array_equal(fastdr.pairwise_distances(np.add(rows, 0.1), metric="correlation"), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[np.nan], [1]], [[1]], 1), "X contains NaN"),
        ((X, X[:1] * np.inf), "queries contains infinity"),
        ((np.ma.masked_less(X, 0),), "X contains NaN"),
        ((pd.DataFrame({"a": [1, None], "b": [1, 2]}, dtype="Int64"), None, 1), "contains NaN"),
        ((X[:0],), "X is empty"),
        ((X[0],), "must be 2-D"),
        ((X, X[:, :3]), "11 features but queries has 3"),
        ((pd.DataFrame(X), pd.DataFrame(X).iloc[:, ::-1]), "columns in another order"),
        ((X[:4], X, 5), "only 4 rows"),
        ((X[:5], None, 5), "leaves 4"),
        ((X, None, 0), "at least 1"),
        ((X, None, 2.0), "must be an integer"),
        (([["a"], ["b"]],), "real numbers"),
        ((X * 1j,), "real numbers"),
        ((sparse.csr_array(X),), "X is sparse"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastdr.knn(*arguments)


def test_unknown_metric():
    with pytest.raises(ValueError, match="metric must be one of 'euclidean'"):
        fastdr.pairwise_distances(X, metric="hamming")


def test_what_cannot_fit_is_refused_with_its_size():
    rows = np.zeros((3_000_000, 1))
    with pytest.raises(MemoryError, match=r"72,000\.0 GB"):
        fastdr.pairwise_distances(rows)
    with pytest.raises(MemoryError, match=r"48,000\.0 GB"):
        fastdr.knn(rows, n_neighbors=1_000_000)


@pytest.mark.parametrize(
    ("shape", "order", "metric"),
    [((400_000, 50), "C", "euclidean"), ((250, 100_000), "F", "correlation")],
)
def test_memory_stays_within_half_the_input_plus_64_mb(shape, order, metric):
    points = np.asarray(rng.random(shape, np.float32), order=order)
    tracemalloc.start()
    fastdr.knn(points, points[:100], metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.nbytes / 2 + 64e6
