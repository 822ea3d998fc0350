"""Run scikit-learn's own installed tests on fastdr.

python -m tests.drop_in.sklearn_suite [drop-ins | install | install-all] [PYTEST OPTIONS]

`drop-ins`, the default, swaps our classes into the tests of their originals. `install` runs those
same tests under `fastdr.install()`, and `install-all` adds the rest of their packages and whatever
else searches for neighbours. Both send even the smallest call to fastdr.
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
import sklearn

import fastdr
from fastdr._sklearn import install
from fastdr._sklearn.accelerate import ORIGINALS
from tests.drop_in.excluded import EXCLUDED, EXCLUDED_FOR_DROP_INS

OF_THE_DROP_INS = [
    "decomposition/tests/test_pca.py",
    "cross_decomposition/tests/test_pls.py",
    "tests/test_random_projection.py",
    "neighbors/tests/test_neighbors.py",
    "neighbors/tests/test_neighbors_pipeline.py",
    "neighbors/tests/test_graph.py",
    "impute/tests/test_knn.py",
    "feature_selection/tests/test_mutual_info.py",
]
FILES = {
    "drop-ins": OF_THE_DROP_INS,
    "install": [*OF_THE_DROP_INS, "neighbors/tests/test_lof.py", "cluster/tests/test_dbscan.py"],
    "install-all": [
        "neighbors",
        "decomposition",
        "cross_decomposition",
        "tests/test_random_projection.py",
        "impute",
        "feature_selection",
        "manifold",
        "cluster/tests/test_dbscan.py",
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


class Exclude:
    def __init__(self, names):
        self.names = set(names)

    def pytest_collection_modifyitems(self, config, items):
        excluded = [item for item in items if {item.name, item.originalname} & self.names]
        config.hook.pytest_deselected(items=excluded)
        items[:] = [item for item in items if item not in excluded]


def main(arguments):
    mode = arguments.pop(0) if arguments and arguments[0] in FILES else "drop-ins"
    if mode == "drop-ins":
        os.environ.setdefault("SKLEARN_RUN_FLOAT32_TESTS", "1")
        plugins = [SwapIn(), Exclude(EXCLUDED | EXCLUDED_FOR_DROP_INS)]
    else:
        install.WORTHWHILE_SECONDS = 0
        fastdr.install()
        plugins = [Exclude(EXCLUDED)]
    root = Path(sklearn.__file__).parent
    files = [str(root / file) for file in FILES[mode]]
    # Neither this project's settings nor its fixtures apply, and nothing is written to the install.
    isolation = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"]
    quiet = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
    return pytest.main([*files, *isolation, *quiet, *arguments], plugins=plugins)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
