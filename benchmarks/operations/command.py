"""Whole processes: start-up, and `fastdr compare` beside the script that it replaces."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastdr
from benchmarks.harness import Contest, Row

# Named so as not to count for the floor: start-up has its own targets.
START_UP_PEER = "the script on scikit-learn"
PCA_AND_KNN = """
from sklearn.datasets import load_breast_cancer
from {} import PCA
from {} import KNeighborsClassifier
X, y = load_breast_cancer(return_X_y=True)
Z = PCA(5).fit_transform(X)
print(KNeighborsClassifier().fit(Z[::2], y[::2]).score(Z[1::2], y[1::2]))
"""
KNN_ALONE = """
import numpy as np
import fastdr
print(fastdr.knn(np.random.default_rng(0).normal(size=(569, 30)))[1].shape)
"""
GRID_SEARCH = """
import json, sys
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
table, folds = pd.read_csv(sys.argv[1]), np.load(sys.argv[2])
sizes, ks = json.loads(sys.argv[3])
y, X = table.pop("label"), table.to_numpy()
steps = [("scale", StandardScaler()), ("reduce", "passthrough"), ("knn", KNeighborsClassifier())]
raw = {"knn__n_neighbors": ks}
grid = [raw, raw | {"reduce": [PCA()], "reduce__n_components": sizes}]
found = GridSearchCV(Pipeline(steps), grid, cv=PredefinedSplit(folds), refit=False).fit(X, y)
by_fold = [found.cv_results_[f"split{fold}_test_score"] for fold in np.unique(folds)]
print(np.average(by_fold, axis=0, weights=np.bincount(folds))[: len(ks)].tolist())
"""
LOAD_AND_PREDICT = """
import sys, joblib
import pandas as pd
print(*joblib.load(sys.argv[1]).predict(pd.read_csv(sys.argv[2])))
"""
N_FOLDS = 3
# Beyond this many rows x rows x features, the peer takes more than a few seconds.
MOST_PRODUCTS = 5e9


def python(*arguments, **variables):
    """A new process, which keeps bytecode as an installed package would."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True)


def against_the_script(ours, is_right):
    script = PCA_AND_KNN.format("sklearn.decomposition", "sklearn.neighbors")
    python("-c", script)  # The peer gets its bytecode too.

    def check(run, _, theirs):
        assert is_right(run, theirs), (run, theirs)

    return Contest(ours, {START_UP_PEER: partial(python, "-c", script)}, check)


def same_script():
    ours = partial(python, "-c", PCA_AND_KNN.format("fastdr", "fastdr"))
    return against_the_script(ours, lambda run, theirs: run.stdout == theirs.stdout)


def knn_alone():
    ours = partial(python, "-c", KNN_ALONE)
    return against_the_script(ours, lambda run, _: run.stdout == "(569, 5)\n")


def first_run():
    def ours():
        with TemporaryDirectory() as empty:
            return python("-m", "fastdr", "compare", "--dataset", "cancer", NUMBA_CACHE_DIR=empty)

    return against_the_script(
        ours, lambda run, _: "compiling" in run.stderr and "Expected accuracy" in run.stdout
    )


def predict():
    cancer, folder = fastdr.datasets.load("cancer"), TemporaryDirectory()
    fastdr.ReducedKNNCV(["pca"], [5], [5]).fit(cancer.X[::2], cancer.y[::2]).save(folder.name)
    cancer.X[1::2].to_csv(Path(folder.name, "new.csv"), index=False)

    def ours():
        return python("-m", "fastdr", "predict", folder.name, Path(folder.name, "new.csv"))

    return against_the_script(ours, lambda run, _: "new.csv: 284." in run.stdout)


def command(problem):
    X, y = problem.X, problem.y
    if X.size * len(X) > MOST_PRODUCTS or np.bincount(y).min() < N_FOLDS or not np.ptp(X, 0).any():
        return None
    if len(np.unique(X, axis=0)) < len(X):  # The peer orders equal distances at will.
        return None
    sizes, ks = sorted({1, problem.n_components}), sorted({1, problem.n_neighbors})
    folder = TemporaryDirectory()  # Lasts as long as the calls below.
    problem.frame(X).assign(label=y).to_csv(Path(folder.name, "table.csv"), index=False)
    folds = np.empty(len(y), int)
    for number, (_, test) in enumerate(
        fastdr.compare(X, y, "raw", None, 1, N_FOLDS, 1, False).folds[0]
    ):
        folds[test] = number
    np.save(Path(folder.name, "folds.npy"), folds)

    def ours():
        options = f"--label label --methods raw,pca --no-clip --cv {N_FOLDS} --n-repeats 1 --json"
        options += " --no-groups --no-normalize"  # The peer does neither.
        grid = ("--n-components", *sizes, "-k", *ks)
        file = Path(folder.name, "table.csv")
        return python("-m", "fastdr", "compare", file, *options.split(), *grid)

    def peer():
        files = (Path(folder.name, name) for name in ("table.csv", "folds.npy"))
        return python("-c", GRID_SEARCH, *files, json.dumps([sizes, ks]))

    def check(run, _, theirs):
        """On raw features, since the peer's PCA may approximate. It orders ties its own way."""
        scores = [row["score"] for row in json.loads(run.stdout)["scores"][: len(ks)]]
        tolerance = len(y) ** -0.5 if problem.kind == "counts" else 2.5 / len(y)
        np.testing.assert_allclose(scores, json.loads(theirs.stdout), atol=tolerance)

    return Contest(ours, {"scikit-learn with pandas": peer}, check)


def prediction(problem):
    """A saved model labels a file of new samples."""
    X, y, size, k = problem.frame(problem.X), problem.y, problem.n_components, problem.n_neighbors
    if X.size * len(X) > MOST_PRODUCTS or np.bincount(y).min() < N_FOLDS:
        return None
    if 2 * size >= min(len(X), 2 * np.ptp(problem.X, axis=0).astype(bool).sum()):
        return None
    folder = TemporaryDirectory()  # Lasts as long as the calls below.
    options = {"groups": False, "normalize": False, "standardize": "unclipped", "keep": list(X)}
    result = fastdr.compare(X, y, ["pca"], [size], [k], N_FOLDS, 1, **options)
    fastdr.ReducedKNNCV.from_result(result).save(folder.name)
    steps = StandardScaler(), PCA(size, svd_solver="full"), KNeighborsClassifier(k)
    joblib.dump(make_pipeline(*steps).fit(X, y), Path(folder.name, "model.joblib"))
    problem.frame(problem.queries).to_csv(Path(folder.name, "new.csv"), index=False)

    def ours():
        new = Path(folder.name, "new.csv")
        return python("-m", "fastdr", "predict", folder.name, new, "--json")

    def peer():
        files = (Path(folder.name, name) for name in ("model.joblib", "new.csv"))
        return python("-c", LOAD_AND_PREDICT, *files)

    def check(run, _, theirs):
        found = [str(row["prediction"]) for row in json.loads(run.stdout)["predictions"]]
        agree = np.equal(found, theirs.stdout.split())
        # The peer orders equal distances at will.
        assert agree.mean() > 0.95 or problem.kind not in ("gaussian", "sorted")

    return Contest(ours, {"scikit-learn with pandas": peer}, check)


ROWS = [
    Row("start-up", "a script that fits PCA and kNN on cancer", same_script, 1 / 1.7),
    Row("start-up", "a script that uses only fastdr.knn", knn_alone, 1),
    Row("start-up", "fastdr predict, with a saved model of cancer", predict, 1),
    Row("start-up", "the very first fastdr compare", first_run, 1 / 15, slow=True),
]
INTERFACES = {"compare": command, "predict": prediction}
