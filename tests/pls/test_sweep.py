from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastdr._machine.memory import frozen
from fastdr._pls.kernels.sweep import (
    SWEEP_BLOCK_ROWS,
    SWEEP_BLOCK_VALUES,
    sweep_columns,
    sweep_rows,
)


def check(order, dtype, shape, spans):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(size=shape) + 1e4, dtype, order=order)
    centre, weights, before = X.mean(axis=0, dtype=float), *rng.normal(size=(2, shape[1]))
    sweep, stride = (sweep_rows, shape[1]) if order == "C" else (sweep_columns, shape[0])
    for (start, stop), backward in product(spans, [False, True]):
        scores, loading = np.zeros((1, len(X))), np.pad(before, (0, 8))[None]
        lines = frozen(X.ravel(order)), 0, stride, backward
        sweep(lines, frozen(centre), frozen(weights), scores, loading, start, stop)
        Z = X[start:stop] - centre
        assert_allclose(scores[0], np.pad(Z @ weights, (start, len(X) - stop)), atol=1e-11)
        assert_allclose(loading[0], np.pad(before + Z @ weights @ Z, (0, 8)), atol=1e-10)
        given, cross = rng.normal(size=(3, len(X))), np.zeros((3, loading.size))
        sweep(lines, frozen(centre), frozen(weights[:0]), given, cross, start, stop)
        assert_allclose(cross[:, :-8], given[:, start:stop] @ Z, atol=1e-10)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_sweep_equals_two_products_round_every_tile_edge(order, dtype):
    for width in (*range(1, 19), 31, 32, 33):
        check(order, dtype, (19, width), [(0, stop) for stop in range(1, 20)] + [(4, 19), (18, 19)])


@pytest.mark.parametrize("extra_columns", [0, 1])
def test_columns_in_several_blocks_or_too_many_to_block(extra_columns):
    rows = SWEEP_BLOCK_ROWS
    shape = 2 * rows + 3, SWEEP_BLOCK_VALUES // rows + extra_columns
    check("F", np.float64, shape, [(0, rows), (0, rows + 1), (1, shape[0])])
