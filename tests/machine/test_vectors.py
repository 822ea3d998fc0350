import numpy as np
import pytest
from numba import config, njit
from numpy.testing import assert_allclose, assert_array_equal

from fastdr._machine import cpu
from fastdr._machine import vectors as vec

compiled = njit(_nrt=False)
rng = np.random.default_rng(0)


def test_arithmetic_broadcasts_scalars_and_rows():
    @compiled
    def formula(x, out):
        rows = vec.strided(0, 8, 4)
        tile = vec.load(x, rows, 8)
        tile += vec.broadcast(x, rows, 8)
        tile = vec.fma(tile, tile[1], 2) / vec.sqrt(abs(-tile) + 1.5) - vec.iota(x, 8)
        vec.store(out, rows, vec.where(tile > 0, vec.minimum(tile, 3), vec.rint(tile)))

    x, out = rng.normal(size=(4, 8)), np.empty((4, 8))
    formula(x, out)
    tile = x + x[:, :1]
    tile = (tile * tile[1] + 2) / np.sqrt(abs(tile) + 1.5) - np.arange(8)
    assert_allclose(out, np.where(tile > 0, np.minimum(tile, 3), np.rint(tile)), atol=1e-14)


def test_sums_and_transpose():
    @compiled
    def across(x, sums, flipped):
        rows = vec.strided(0, 8, 8)
        tile = vec.load(x, rows, 8)
        vec.store(sums, 0, vec.row_sums(tile))
        vec.store(sums, 8, vec.row_sums(vec.stack((tile[5], tile[2]))))
        vec.store(flipped, rows, vec.transpose(tile))
        return vec.total(tile[5]), vec.largest(tile), vec.smallest(tile), vec.bits(tile[0] < 0)

    x, sums, flipped = rng.normal(size=(8, 8)), np.empty(10), np.empty((8, 8))
    total, largest, smallest, negative = across(x, sums, flipped)
    assert_allclose(sums[:8], x.sum(axis=1))
    assert total == sums[5] == sums[8]
    assert (largest, smallest) == (x.max(), x.min())
    assert negative == sum(1 << lane for lane in np.flatnonzero(x[0] < 0))
    assert_array_equal(flipped, x.T)


def test_partial_moves_touch_only_their_lanes():
    @compiled
    def moves(x, picks, out):
        head = vec.load_first(x, 0, 8, len(x))
        vec.store_first(out, 0, head + 1, 4)
        vec.store(out, 8, vec.gather(x, vec.load(picks, 0, 4)))
        return vec.store_where(out, 12, head, head > 1.5)

    out = np.full(20, -1.0)
    assert moves(np.array([1.0, 2.0, 3.0]), np.array([2, 0, 0, 1]), out) == 2
    assert out[:14].tolist() == [2, 3, 4, 1, -1, -1, -1, -1, 3, 1, 1, 2, 2, 3]


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
def test_any_choice_of_lanes_is_stored_side_by_side(dtype):
    @compiled
    def chosen(x, out):
        row = vec.load(x, 0, 16)
        return vec.store_where(out, 0, row, row > 0)

    signs = 1 - 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(dtype)
    for x in np.hstack([signs, signs[::-1, ::-1]]) * np.arange(1, 17, dtype=dtype):
        out = np.zeros(16, dtype)
        assert out[: chosen(x, out)].tolist() == x[x > 0].tolist()


@pytest.mark.parametrize(
    ("left", "right"), [(np.uint8 if cpu.BYTE_SHIFT else np.int8, np.int8), (np.int16, np.int16)]
)
def test_integer_dot_products(left, right):
    @compiled
    def dot(x, y, out):
        query = vec.broadcast_word(y, 0, vec.lanes(out, 2))
        sums = vec.zeros(out, vec.lanes(out, 2), 1) + 7
        vec.store(out, 0, vec.dot_add(sums, vec.load(x, 0, vec.lanes(x, 2)), query, None))
        return vec.lanes(out, 2)

    per_word = 4 // np.dtype(left).itemsize
    x = rng.integers(np.iinfo(left).min, np.iinfo(left).max, (32, per_word), dtype=left)
    y = rng.integers(np.iinfo(right).min, np.iinfo(right).max, per_word, dtype=right)
    out = np.empty(32, np.int32)
    lanes = dot(x, y, out)
    assert_array_equal(out[:lanes], (x.astype(int) @ y + 7)[:lanes])


@pytest.mark.skipif(cpu.VECTOR_BYTES < 32, reason="needs AVX2")
def test_products_of_byte_pairs_wrap_around():
    @compiled
    def add_pairs(x, y, out):
        lanes = vec.lanes(x, 2)
        sums = vec.load(out, 0, vec.lanes(out, 2))
        vec.store(out, 0, vec.pair_add(sums, vec.load(x, 0, lanes), vec.load(y, 0, lanes), None))

    shape = cpu.VECTOR_BYTES, 2
    x, y = rng.integers(181, size=shape, dtype=np.uint8), rng.integers(-90, 91, shape, np.int8)
    out = np.full(len(x), 32_000, np.int16)
    add_pairs(x, y, out)
    assert_array_equal(out, (32_000 + (x.astype(int) * y).sum(axis=1)).astype(np.int16))


def test_checked_mode_catches_a_stray_load(monkeypatch):
    monkeypatch.setattr(config, "BOUNDSCHECK", 1)

    @compiled
    def read(x, at):
        return vec.total(vec.load(x, at, 8))

    assert read(np.ones(9), 1) == 8
    for at in (-1, 2):
        with pytest.raises(IndexError):
            read(np.ones(9), at)
