import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from fastdr._machine import threads as pool

# No deadline: the first example of a property may have to compile a kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def shared_folder():
    if "FASTDR_SHARED" not in os.environ:
        pytest.skip("set FASTDR_SHARED to the folder that holds data/ and reference/")
    return Path(os.environ["FASTDR_SHARED"])


@pytest.fixture(scope="session")
def shared():
    return shared_folder()


@pytest.fixture(scope="session")
def dataset():
    """Load one of the papers' sets as (X, class names); all but cancer need the shared folder."""

    def load(name):
        if name == "cancer":
            from sklearn.datasets import load_breast_cancer

            bunch = load_breast_cancer()
            return bunch.data, bunch.target_names[bunch.target]
        with np.load(shared_folder() / "data" / f"{name}.npz") as stored:
            return stored["X"], stored["y"]

    return load


@pytest.fixture(scope="session")
def reference():
    """WEKA's or R's values for one case: reference("lda_r", "cancer")["scaling"].

    Those of cancer and the made cases are in tests/reference; the rest need the shared folder.
    """

    def load(file, case):
        shipped = case == "cancer" or case.startswith("made_")
        folder = Path(__file__).parent if shipped else shared_folder()
        with np.load(folder / "reference" / f"{file}.npz") as stored:
            prefix = f"{case}_"
            return {key[len(prefix) :]: stored[key] for key in stored if key.startswith(prefix)}

    return load


@pytest.fixture
def threads(monkeypatch):
    """threads(n) gives the pool n threads on any machine and makes it split even tiny jobs."""

    def use(count):
        monkeypatch.setattr(pool, "_allowed_threads", lambda: count)
        monkeypatch.setattr(pool, "INLINE_SECONDS", 0.0)

    return use
