"""One job of a scikit-learn script, done in each way that hands it to fastdr."""

import pickle
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn import neighbors
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.impute import KNNImputer
from sklearn.random_projection import SparseRandomProjection

import fastdr
from benchmarks.harness import Contest
from benchmarks.operations.command import python

# Beyond this many steps of a job, scikit-learn takes more than a few seconds.
MOST_STEPS = 3e9
SCRIPT = """
import pickle, sys
from pathlib import Path
from sklearn.base import clone
model, method, X, y, queries = pickle.loads(Path(sys.argv[1]).read_bytes())
Path(sys.argv[2]).write_bytes(pickle.dumps(getattr(clone(model).fit(X, y), method)(queries)))
"""


class Job:
    """Fit `model`, then call `method`. `summary` reduces the result to what ties cannot change."""

    def __init__(self, model, method, X, y, queries, steps, summary=np.shape):
        self.model, self.method, self.data = model, method, (X, y, queries)
        self.steps, self.summary = steps, summary

    def run(self, model):
        X, y, queries = self.data
        return getattr(model.fit(X, y), self.method)(queries)

    def check(self, ours, _, theirs):
        assert type(ours) is type(theirs)
        # In float32, scikit-learn's expanded squares and sums are far rougher than ours.
        tolerance = 1e-4 if self.data[0].dtype == np.float64 else 5e-2
        found, expected = self.summary(ours), self.summary(theirs)
        np.testing.assert_allclose(found, expected, atol=tolerance * np.max(np.abs(expected)))


def search_job(problem, make, method, summary=np.shape, graph=False):
    X, rng = problem.X, np.random.default_rng(problem.seed)
    queries = X if graph else problem.queries
    metrics = ["euclidean"] * 3 + ["manhattan", "cosine"] * (problem.n_features > 2)
    model = make(n_neighbors=problem.n_neighbors, metric=str(rng.choice(metrics)))
    per_pair = (X.shape[1] + 50) / (20 if model.metric == "euclidean" else 1)
    return Job(model, method, X, problem.y, queries, len(X) * len(queries) * per_pair, summary)


def total(result):
    return abs(result).sum() if sparse.issparse(result) else np.abs(result).sum()


def radius_job(problem):
    X, k = problem.X, problem.n_neighbors
    # A radius that holds about k rows, and lies a little beyond any that are tied there.
    radius = np.median(fastdr.knn(X, X[:50], k + 1)[0][:, -1]) * 1.001 + 1e-9
    model, steps = neighbors.NearestNeighbors(radius=radius), len(X) ** 2 * (X.shape[1] + 50) / 5
    return Job(model, "radius_neighbors_graph", X, None, X, steps)


def reduction_job(problem, model, y=None, per_value=0, summary=np.shape):
    X = problem.X
    return Job(model, "transform", X, y, X, X.size * per_value, summary)


def imputation_job(problem):
    X = np.where(np.random.default_rng(0).random(problem.X.shape) < 0.05, np.nan, problem.X)
    steps = len(X) ** 2 * (X.shape[1] + 25) + X.shape[1] * 1e5
    return Job(KNNImputer(n_neighbors=problem.n_neighbors), "transform", X, None, X, steps)


def selection_job(problem):
    model = SelectKBest(mutual_info_classif, k=problem.n_components)
    return reduction_job(problem, model, problem.y, 3000 + 1e6 / problem.n_rows)


JOBS = {
    "KNeighborsTransformer": lambda problem: search_job(
        problem, neighbors.KNeighborsTransformer, "transform", total, graph=True
    ),
    "KNeighborsClassifier": lambda problem: search_job(
        problem, neighbors.KNeighborsClassifier, "predict_proba"
    ),
    "KNeighborsRegressor": lambda problem: search_job(
        problem, neighbors.KNeighborsRegressor, "predict"
    ),
    "radius graph": radius_job,
    "PCA": lambda problem: reduction_job(problem, PCA(problem.n_components), per_value=50),
    "PLSRegression": lambda problem: reduction_job(
        problem, PLSRegression(problem.n_components), problem.y, 10 * problem.n_components
    ),
    "SparseRandomProjection": lambda problem: reduction_job(
        problem, SparseRandomProjection(problem.n_components, random_state=0), summary=total
    ),
    "KNNImputer": imputation_job,
    "mutual information": selection_job,
}


def accelerated(job):
    model = fastdr.accelerate(job.model)
    return partial(job.run, model), partial(job.run, job.model)


def installed(job):
    """The switches go on once, as in a script. Any peer is called only after our last call."""
    fastdr.install()

    def theirs():
        fastdr.uninstall()
        return job.run(job.model)

    return partial(job.run, job.model), theirs


def as_a_script(job):
    folder = TemporaryDirectory()  # Lasts as long as the calls below.
    Path(folder.name, "job.py").write_text(SCRIPT)
    Path(folder.name, "job").write_bytes(pickle.dumps((job.model, job.method, *job.data)))

    def run(*runner):
        script, given, result = (Path(folder.name, name) for name in ("job.py", "job", "result"))
        python(*runner, script, given, result)
        return pickle.loads(result.read_bytes())

    return partial(run, "-m", "fastdr", "run"), run


def contest(way, make_job, problem):
    if (job := make_job(problem)).steps > MOST_STEPS:
        return None
    ours, theirs = way(job)
    return Contest(ours, {"scikit-learn": theirs}, job.check)


ROWS = []
INTERFACES = {
    f"{name}, {how}": partial(contest, way, make_job)
    for name, make_job in JOBS.items()
    for how, way in [("accelerate", accelerated), ("install", installed), ("run", as_a_script)]
}
