import numpy as np
import pytest
from scipy import sparse

from fastdr._pls import routes

LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "cut": lambda X: np.pad(X[::-1], 1)[-2:0:-1, 1:-1],
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
}


@pytest.fixture(params=LAYOUTS)
def arrange(request):
    return LAYOUTS[request.param]


@pytest.fixture(params=["squared", "sweeps"])
def route(request, monkeypatch):
    """Run a test with X squared wherever that is accurate, and again with sweeps alone."""
    monkeypatch.setattr(routes, "SIDE_PER_SWEEP", 10**6 if request.param == "squared" else 0)
    return request.param


@pytest.fixture
def problem():
    """X with unequal means and scales, and responses that depend on it."""

    def make(n_rows, n_features, n_responses, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, n_features)) * rng.uniform(0.3, 3, n_features)
        Y = X @ rng.normal(size=(n_features, n_responses)) / np.sqrt(n_features)
        return X + rng.normal(size=n_features), Y + rng.normal(size=Y.shape) + 2

    return make
