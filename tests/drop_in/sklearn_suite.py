"""Run scikit-learn's own installed tests of the six classes, with the drop-ins swapped in.

python -m tests.drop_in.sklearn_suite [pca] [pls] [projection] [neighbors] [PYTEST OPTIONS]
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
import sklearn

import fastdr
from fastdr._sklearn.accelerate import ORIGINALS
from tests.drop_in.excluded import EXCLUDED

MODULES = {
    "pca": ["decomposition/tests/test_pca.py"],
    "pls": ["cross_decomposition/tests/test_pls.py"],
    "projection": ["tests/test_random_projection.py"],
    "neighbors": [
        "neighbors/tests/test_neighbors.py",
        "neighbors/tests/test_neighbors_pipeline.py",
    ],
}


class SwapIn:
    """The test modules see our classes. fastdr itself, which hands work back, does not."""

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session):
        homes = {name: import_module(module) for name, module in ORIGINALS.items()}
        ours = {name: getattr(fastdr, name) for name in homes}
        with pytest.MonkeyPatch.context() as patch:
            for name, home in homes.items():
                patch.setattr(home, name, ours[name])
            result = yield
            # Tests that say `neighbors.NearestNeighbors` keep a copy of the patched module.
            for module in {item.module for item in session.items}:
                for alias, value in vars(module).items():
                    if any(value is home for home in homes.values()):
                        setattr(module, alias, SimpleNamespace(**vars(value)))
        return result

    def pytest_collection_modifyitems(self, config, items):
        excluded = [item for item in items if is_excluded(item)]
        config.hook.pytest_deselected(items=excluded)
        items[:] = [item for item in items if item not in excluded]


def is_excluded(item):
    return item.name in EXCLUDED or item.originalname in EXCLUDED


def main(arguments):
    parts = [argument for argument in arguments[: len(MODULES)] if argument in MODULES]
    options = arguments[len(parts) :]
    os.environ.setdefault("SKLEARN_RUN_FLOAT32_TESTS", "1")
    root = Path(sklearn.__file__).parent
    files = [str(root / file) for part in parts or MODULES for file in MODULES[part]]
    # Neither this project's settings nor its fixtures apply, and nothing is written to the install.
    isolation = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"]
    quiet = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
    return pytest.main([*files, *isolation, *quiet, *options], plugins=[SwapIn()])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
