"""SIMPLS and PLSRegression against ikpls, with both its algorithms, and scikit-learn."""

from functools import partial

import numpy as np
from sklearn import cross_decomposition
from sklearn.pipeline import make_pipeline

import fastdr
from benchmarks.harness import Contest, Row, optional
from benchmarks.problems import Problem

# Beyond these a peer needs many seconds, and is far from being the fastest.
MOST_FEATURES_FOR_COVARIANCE = 7000
MOST_CELL_COMPONENTS_FOR_SKLEARN = 6e7


def scores_of(model, X):
    if hasattr(model, "steps"):
        model = model[-1]
    if hasattr(model, "feature_names_in_"):
        X = Problem(*X.shape).frame(X)
    return np.asarray(model.transform(X), float)


def contest(problem, name, wrap=lambda model: model, as_frame=False):
    """Time `fit` on class indicators. Each class keeps its default `scale`; peers follow it."""
    X, size, scale = problem.X, problem.n_components, name == "PLSRegression"
    Y = np.eye(problem.n_classes)[problem.y]
    given = problem.frame(X) if as_frame else X
    ours = getattr(fastdr, name)(size)

    peers = {}
    if X.size * size <= MOST_CELL_COMPONENTS_FOR_SKLEARN or not optional("ikpls.numpy"):
        theirs = cross_decomposition.PLSRegression(size, scale=scale)
        peers["scikit-learn"] = lambda: wrap(theirs).fit(given, Y)
    if ikpls := optional("ikpls.numpy"):
        # PLSRegression computes in float64 whatever it is given.
        dtype = np.float64 if scale else X.dtype.type
        for algorithm in (1, 2) if X.shape[1] <= MOST_FEATURES_FOR_COVARIANCE else (1,):
            model = ikpls.PLS(algorithm, scale_X=scale, scale_Y=scale, ddof=1, dtype=dtype)
            peers[f"ikpls {algorithm}"] = partial(model.fit, given, Y, size)

    def check(our_model, peer, their_model):
        # With several responses SIMPLS and NIPALS share only their first component, and
        # scikit-learn's power iterations stop short of that one.
        a, b = (scores_of(model, X)[:, 0] for model in (our_model, their_model))
        same_method = scale == (peer == "scikit-learn")
        assert abs(np.corrcoef(a, b)[0, 1]) > (1 - 1e-6 if same_method else 0.99), peer

    short = min(X.shape)
    squared = short <= 30 * size
    work = {"float64": X.size * short} if squared else {"bytes": X.nbytes * (size + 2)}
    return Contest(lambda: wrap(ours).fit(given, Y if scale else problem.y), peers, check, work)


def build_row(name, n_rows, n_features, size):
    return contest(Problem(n_rows, n_features, n_classes=4, n_components=size), name)


ROWS = [
    Row(
        f"{name} fit",
        f"{n:,} x {p:,}, {size} components",
        partial(build_row, name, n, p, size),
        target,
    )
    for name in ("SIMPLS", "PLSRegression")
    for n, p, size, target in [
        (102, 6033, 20, 4),
        (1000, 20_000, 30, 2),
        (100_000, 200, 20, 2.5),
        (10_000, 2000, 20, 2),
    ]
]


def either_class(problem, **options):
    return contest(problem, "SIMPLS" if problem.seed % 2 else "PLSRegression", **options)


INTERFACES = {
    "estimator": either_class,
    "pipeline": partial(either_class, wrap=make_pipeline, as_frame=True),
}
