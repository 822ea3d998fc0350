"""The symmetric eigensolver against NumPy's, on both of its ways through the tridiagonal matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastdr._linalg import eigen, signs


def rotated(rng, values):
    basis = np.linalg.qr(rng.normal(size=(len(values),) * 2))[0]
    return basis * values @ basis.T


def tridiagonal(diagonal, joint):
    return np.diag(diagonal) + joint * sum(np.eye(len(diagonal), k=k) for k in (-1, 1))


SEPARATE = {
    "noise": lambda rng, n: np.cov(rng.normal(size=(n, 2 * n))),
    "indefinite": lambda rng, n: rotated(rng, np.linspace(-5, 1, n)),
    "close pairs": lambda rng, n: rotated(rng, np.arange(n) // 2 + np.arange(n) % 2 * 1e-9),
    "diagonal": lambda rng, n: np.diag(rng.permutation(n) - 3.0),
    "zero pivots": lambda rng, n: tridiagonal(np.zeros(n), 1),
    "tiny": lambda rng, n: rotated(rng, np.arange(n) * 1e-200),
    "huge": lambda rng, n: rotated(rng, np.arange(n) * 1e200),
}
CLUSTERED = {
    "zero": lambda rng, n: np.zeros((n, n)),
    "identity": lambda rng, n: np.eye(n),
    "repeated": lambda rng, n: rotated(rng, np.arange(n) // 5),
    "low rank": lambda rng, n: np.cov(rng.normal(size=(n, 4))),
    "steep": lambda rng, n: rotated(rng, 0.3 ** np.arange(n)),
    "Wilkinson": lambda rng, n: tridiagonal(abs(np.arange(n) - n // 2), 1),
}


@pytest.mark.parametrize("kind", SEPARATE | CLUSTERED)
@pytest.mark.parametrize("size", [20, 21, 33, 130])
def test_leading_pairs(kind, size, monkeypatch):
    if kind in SEPARATE:
        monkeypatch.setattr(eigen, "_clustered_pairs", pytest.fail)
    matrix = (SEPARATE | CLUSTERED)[kind](np.random.default_rng(size), size)
    expected = np.linalg.eigvalsh(matrix)[::-1]
    rounding = 3e-14 * abs(expected).max()
    for count in {min(count, size) for count in (1, 7, 8, 9, 31, 32, 33, size)}:
        values, vectors = eigen.leading_eigenpairs(np.tril(matrix), count)
        assert_allclose(values, expected[:count], rtol=0, atol=rounding)
        assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=rounding)
        assert_allclose(vectors.T @ vectors, np.eye(count), rtol=0, atol=3e-14)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("width", [1, 2, 15, 16, 17, 33, 70])
def test_the_first_largest_entry_sets_the_sign(dtype, width):
    rows = np.random.default_rng(width).integers(-3, 4, (40, width)).astype(dtype)
    expected = np.array([-1 if max(row, key=abs) < 0 else 1 for row in rows], dtype)
    assert_array_equal(signs.leading_signs(rows), expected, strict=True)
