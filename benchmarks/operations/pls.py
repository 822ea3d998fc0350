"""SIMPLS and PLSRegression against ikpls, with both its algorithms, and scikit-learn."""

from functools import partial

import numpy as np
from sklearn import cross_decomposition
from sklearn.pipeline import make_pipeline

import fastdr
from benchmarks.harness import Contest, Row, optional
from benchmarks.problems import Problem
from fastdr._pls.routes import SIDE_PER_SWEEP

# Beyond these a peer needs many seconds, and is far from being the fastest.
MOST_FEATURES_FOR_COVARIANCE = 7000
MOST_CELL_COMPONENTS_FOR_SKLEARN = 6e7


def contest(problem, name, in_pipeline=False):
    """Time `fit` on class indicators. Each class keeps its default `scale`; peers follow it."""
    X, size, is_drop_in = problem.X, problem.n_components, name == "PLSRegression"
    Y = np.eye(problem.n_classes)[problem.y]
    given = problem.frame(X) if in_pipeline else X

    def fit(model, targets=Y):
        return partial((make_pipeline(model) if in_pipeline else model).fit, given, targets)

    peers = {}
    ikpls = optional("ikpls.sklearn" if in_pipeline else "ikpls.numpy")
    if X.size * size <= MOST_CELL_COMPONENTS_FOR_SKLEARN or not ikpls:
        peers["scikit-learn"] = fit(cross_decomposition.PLSRegression(size, scale=is_drop_in))
    # PLSRegression computes in float64 whatever it is given.
    dtype = np.float64 if is_drop_in else X.dtype.type
    algorithms = (1, 2) if X.shape[1] <= MOST_FEATURES_FOR_COVARIANCE else (1,)
    for algorithm in algorithms if ikpls else ():
        make = partial(ikpls.PLS, algorithm=algorithm, scale_X=is_drop_in, scale_Y=is_drop_in)
        peers[f"ikpls {algorithm}"] = (
            fit(make(size, dtype=dtype))
            if in_pipeline
            else partial(make(dtype=dtype).fit, X, Y, size)
        )

    def check(ours, peer, theirs):
        # With several responses SIMPLS and NIPALS share only their first component, and
        # scikit-learn's power iterations stop short of that one.
        a, b = (np.asarray(model.transform(given), float)[:, 0] for model in (ours, theirs))
        if peer == "scikit-learn":  # Past the rank of X, its transform spoils even that one.
            b = (theirs[-1] if in_pipeline else theirs).x_scores_[:, 0]
        same_method = is_drop_in == (peer == "scikit-learn")
        assert abs(np.corrcoef(a, b)[0, 1]) > (1 - 1e-6 if same_method else 0.99), peer

    short = min(X.shape)
    squared = short <= SIDE_PER_SWEEP * (size - 1)
    work = {"float64": X.size * short} if squared else {"bytes": X.nbytes * (size + 2)}
    ours = fit(getattr(fastdr, name)(size), Y if is_drop_in else problem.y)
    return Contest(ours, peers, check, work)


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
    "pipeline": partial(either_class, in_pipeline=True),
}
