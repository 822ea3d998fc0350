import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def single_threaded_references():
    """On inputs this small, the references' BLAS and OpenMP threads only spin."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def made():
    """made(n_rows, n_features): skewed positive data whose first five features tell the class."""

    def make(n_rows=45, n_features=120, n_classes=3, effect=1.0, seed=0):
        rng = np.random.default_rng(seed)
        y = rng.permutation(n_rows) % n_classes
        X = rng.normal(size=(n_rows, n_features))
        X[:, :5] += effect * np.eye(n_classes, 5)[y] + effect * y[:, None]
        return np.exp(X / 2) * rng.uniform(1, 9, n_features), y

    return make


@pytest.fixture
def clinic(made):
    """A frame with names, gaps, categories and a level that only one row has."""
    X, y = made(60, 6, 2)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(X, [f"case {i}" for i in range(60)], list("abcdef"))
    frame.insert(1, "ward", np.where(rng.random(60) < 0.8, np.array(["east", "west"])[y], "north"))
    frame["grade"] = pd.Categorical(rng.integers(3, size=60), categories=[2, 1, 0, 7])
    frame["smokes"] = pd.array(rng.random(60) < 0.5, "boolean")
    frame.iloc[7, 1] = "annex"
    gaps = rng.random(frame.shape) < 0.08
    gaps[:, 0] = gaps[7] = False
    return frame.mask(gaps), np.array(["ill", "well"])[y]
