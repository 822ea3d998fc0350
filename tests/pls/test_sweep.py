import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastdr._kernels.pls_sweep import sweep
from fastdr._machine.memory import frozen


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_sweep_equals_two_products_round_every_tile_edge(dtype):
    rng = np.random.default_rng(0)
    for width in (*range(1, 19), 31, 32, 33):
        X = (rng.normal(size=(11, width)) + 1e4).astype(dtype)
        centre, weights, before = X.mean(axis=0, dtype=float), *rng.normal(size=(2, width))
        for start, stop in [(0, stop) for stop in range(1, 12)] + [(4, 11), (10, 11)]:
            scores, loading = np.zeros(11), before.copy()
            sweep(frozen(X), frozen(centre), frozen(weights), scores, loading, start, stop)
            Z = X[start:stop] - centre
            assert_allclose(scores, np.pad(Z @ weights, (start, 11 - stop)), atol=1e-13)
            assert_allclose(loading, before + Z @ weights @ Z, atol=1e-12)
