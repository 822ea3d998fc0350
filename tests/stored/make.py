"""Store small fitted models and a saved result, for later releases to open.

python -m tests.stored.make FOLDER   (a new folder for each format; never remake an old one)

Keep only the files whose format has changed, with expected.npz, summary.json and scores.csv.
"""

import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
from scipy import sparse

import fastdr
from fastdr import stages

SETTINGS = {
    "AchlioptasProjection": {"n_components": 4, "random_state": 0},
    "SparseRandomProjection": {"n_components": 4, "random_state": 0},
    "InfoGainSelector": {"n_components": 4},
    "ReducedKNNCV": {"n_components": [2], "n_neighbors": [3], "n_repeats": 1, "rp_runs": 2},
}


def answer(model, X):
    for method in ("predict_proba", "predict", "transform", "kneighbors"):
        if hasattr(model, method):
            result = getattr(model, method)(X)
            return result.toarray() if sparse.issparse(result) else np.asarray(result)
    raise TypeError(model)


def estimator_classes():
    found = {name: getattr(home, name) for home in (fastdr, stages) for name in home.__all__}
    return {name: kind for name, kind in found.items() if hasattr(kind, "fit")}


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    rng = np.random.default_rng(0)
    y = np.arange(36) % 3
    X = rng.normal(size=(36, 8)) + y[:, None] * rng.normal(size=8)
    queries = rng.normal(size=(5, 8))
    stored, expected = {}, {"queries": queries}
    for name, kind in estimator_classes().items():
        stored[name] = kind(**SETTINGS.get(name, {})).fit(X, y)
        expected[name] = answer(stored[name], queries)
    stored["Comparison"] = result = fastdr.compare(
        X, y, n_permutations=3, **SETTINGS["ReducedKNNCV"]
    )
    result.save(folder / "saved")
    (folder / "saved" / "report.html").write_text("Left out: no program reads it.\n")
    np.savez(folder / "expected.npz", **expected)
    for name, value in stored.items():
        (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(value), mtime=0))
