"""Exact neighbour search, fitting included unless a row says otherwise."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import cKDTree
from sklearn import neighbors
from sklearn.pipeline import make_pipeline

import fastdr
from benchmarks.harness import Contest, Row, optional
from benchmarks.problems import Problem

faiss = optional("faiss")
intelex = optional("sklearnex.neighbors")

# Trees only compete in few dimensions, and take minutes in many.
TREE_WIDTH = 10


def same_distances(X, ours, name, theirs):
    """Peers that expand the square lose digits in proportion to the rows' norms."""
    ours, theirs = ours[0], np.reshape(theirs[0], ours[0].shape)
    single = name == "faiss" or X.dtype == np.float32
    noise = np.linalg.norm(X, axis=1).max() * (3e-3 if single else 1e-6)
    if name == "intelex tree":  # It can miss neighbours among equal values.
        theirs = np.minimum(ours, theirs)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=noise, err_msg=name)


def faiss_search(X, Q, k, metric):
    if metric == "manhattan":
        return faiss.knn(Q, X, k, faiss.METRIC_L1)
    if metric == "euclidean":
        squares, indices = faiss.knn(Q, X, k)
        return np.sqrt(np.maximum(squares, 0)), indices
    if metric == "correlation":
        X, Q = (rows - rows.mean(axis=1, keepdims=True) for rows in (X, Q))
    X, Q = X.copy(), Q.copy()
    faiss.normalize_L2(X), faiss.normalize_L2(Q)
    similarities, indices = faiss.knn(Q, X, k, faiss.METRIC_INNER_PRODUCT)
    return 1 - similarities, indices


def estimators(problem, metric="euclidean"):
    """Each peer's module with each setting that might be its quickest."""
    found = {"scikit-learn brute": (neighbors, {"algorithm": "brute"})}
    if intelex and metric != "correlation":
        found["intelex brute"] = (intelex, {"algorithm": "brute"})
    if problem.n_features <= TREE_WIDTH and metric == "euclidean":
        n_jobs = -1 if problem.n_queries * problem.n_neighbors > 20_000 else None
        found["scikit-learn tree"] = (neighbors, {"algorithm": "kd_tree", "n_jobs": n_jobs})
        if intelex:
            found["intelex tree"] = (intelex, {"algorithm": "kd_tree"})
    return found


def search(problem, metric="euclidean", interface="function"):
    X, Q, k = problem.X, problem.queries, problem.n_neighbors

    def fitted_search(module, settings):
        model = module.NearestNeighbors(n_neighbors=k, metric=metric, **settings)
        return model.fit(X).kneighbors(Q)

    def tree_search():
        tree = cKDTree(X, balanced_tree=False, compact_nodes=False)
        return tree.query(Q, k, workers=-1 if len(Q) * k > 2000 else 1)

    peers = {
        name: partial(fitted_search, *peer) for name, peer in estimators(problem, metric).items()
    }
    if faiss and X.dtype == np.float32:  # It has no float64 search.
        peers["faiss"] = partial(faiss_search, X, Q, k, metric)
    if X.shape[1] <= TREE_WIDTH and metric == "euclidean":
        peers["SciPy cKDTree"] = tree_search
    ours = partial(fastdr.knn, X, Q, k, metric=metric)
    if interface == "estimator":
        ours = partial(fitted_search, fastdr, {})
    work = {"bytes": X.nbytes + Q.nbytes}
    if X.shape[1] > TREE_WIDTH:
        screened = len(X) > 1000
        work["int8" if screened else X.dtype.name] = 2 * X.size * len(Q)
    scale = X if metric in ("euclidean", "manhattan") else np.ones((1, 1), X.dtype)
    return Contest(ours, peers, partial(same_distances, scale), work)


def one_query():
    problem = Problem(100_000, 64, "float32", n_queries=1)
    X, Q, k = problem.X, problem.queries, 10
    peers = {
        name: partial(module.NearestNeighbors(n_neighbors=k, **settings).fit(X).kneighbors, Q)
        for name, (module, settings) in estimators(problem).items()
    }
    if faiss:
        peers["faiss"] = partial(faiss_search, X, Q, k, "euclidean")
    ours = partial(fastdr.NearestNeighbors(n_neighbors=k).fit(X).kneighbors, Q)
    return Contest(ours, peers, partial(same_distances, X), {"bytes": X.size})


def classify(problem):
    X, Q = problem.frame(problem.X), problem.frame(problem.queries)

    def predict(module, settings):
        model = module.KNeighborsClassifier(problem.n_neighbors, **settings)
        return make_pipeline(model).fit(X, problem.y).predict(Q)

    def check(ours, name, theirs):
        # Peers break ties in their own ways, and lose digits to an outlier in float32.
        if problem.kind in ("gaussian", "sorted") and name.startswith("scikit-learn"):
            assert np.mean(ours == theirs) > 0.98, name

    peers = {name: partial(predict, *peer) for name, peer in estimators(problem).items()}
    return Contest(partial(predict, fastdr, {}), peers, check)


def row(n_rows, width, n_queries, k, target, dtype="float32", kind="gaussian", metric="euclidean"):
    def build():
        return search(
            Problem(n_rows, width, dtype, kind, n_neighbors=k, n_queries=n_queries), metric
        )

    extras = "".join(
        f", {word}" for word in (kind, metric) if word not in ("gaussian", "euclidean")
    )
    case = f"{n_rows:,} x {width:,} {dtype}, {n_queries:,} queries, k = {k}{extras}"
    return Row(
        "kNN",
        case,
        build,
        target,
        slow=metric in ("manhattan", "correlation") or width <= 8 < n_rows / 1000,
    )


MAIN = [
    (50_000, 16, 5000, 10),
    (50_000, 50, 5000, 10),
    (50_000, 128, 2000, 10),
    (20_000, 784, 2000, 5),
]
AWKWARD = ("heavy-tailed", "outlier", "unequal scales", "counts", "sorted")
ROWS = [
    *(
        replace(row(*shape, target), avx2_target=3)
        for shape, target in zip(MAIN, (6, 6, 5, 5), strict=True)
    ),
    *(row(*shape, 10, "float64") for shape in MAIN),
    *(row(100_000, width, 10_000, 10, 2, "float64") for width in (3, 8)),
    row(700, 8, 70, 5, 2),
    row(100, 6000, 20, 5, 2),
    Row("kNN", "100,000 x 64 float32, fitted, one query, k = 10", one_query, 2),
    *(row(30_000, 40, 2000, 10, 2, kind=kind) for kind in AWKWARD),
    row(30_000, 40, 2000, 100, 2),
    *(row(30_000, 40, 1000, 10, 2, metric=name) for name in ("manhattan", "cosine", "correlation")),
]
INTERFACES = {
    "function": search,
    "estimator": partial(search, interface="estimator"),
    "pipeline": classify,
}
