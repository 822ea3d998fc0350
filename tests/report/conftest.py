import numpy as np
import pandas as pd
import pytest

import fastdr


@pytest.fixture(scope="session")
def cases():
    """Classes, features and samples whose names a page, spreadsheet or figure could act on."""
    rng = np.random.default_rng(0)
    y = np.tile(["<b>", "=1+1", "_$\\x$"], 12)
    names = ["$\\nonsense$", "<script>alert(1)</script>", "@SUM(A1)", "基因", "a", "b"]
    X = pd.DataFrame(rng.normal(size=(36, 6)), [f"-s{row}" for row in range(36)], names)
    X.iloc[:, :3] += 4 * np.tile(np.eye(3), (12, 1))
    return X, y


@pytest.fixture(scope="session")
def result(cases):
    methods = ("raw", "pca", "ig")
    return fastdr.compare(*cases, methods, [1, 2, 4], [1, 3], cv=3, n_repeats=2, random_state=7)
