"""The estimates of mutual information beside scikit-learn's."""

import numpy as np
from scipy import sparse
from sklearn import feature_selection

import fastdr
from benchmarks.harness import Contest, Row
from benchmarks.problems import Problem

TARGET = 50
# scikit-learn takes about 1 ms a column and 3 µs a value.
MOST_SKLEARN_SECONDS = 3


def contest(name, X, y):
    def call(library, X=X, **more):
        return getattr(library, name)(X, y, random_state=0, **more)

    def check(ours, _, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10)

    peers = {"scikit-learn": lambda: call(feature_selection)}
    if X.shape[0] * X.shape[1] >= 500_000:
        call(feature_selection, X[:, :8], n_jobs=-1)  # Starts the worker processes.
        peers["scikit-learn, n_jobs=-1"] = lambda: call(feature_selection, n_jobs=-1)
    return Contest(lambda: call(fastdr), peers, check)


def classes(problem):
    return contest("mutual_info_classif", problem.X, problem.y)


def values(problem):
    y = problem.y + np.random.default_rng(0).normal(size=problem.n_rows)
    return contest("mutual_info_regression", problem.X, y)


def word_counts(problem):
    X = sparse.csr_array(np.where(problem.X > 4, problem.X, 0))
    return contest("mutual_info_classif", X, problem.y)


def if_small(build):
    def interface(problem):
        seconds = problem.n_features * (1e-3 + 3e-6 * problem.n_rows)
        return build(problem) if seconds < MOST_SKLEARN_SECONDS else None

    return interface


def row(operation, case, build, problem, **options):
    return Row(
        operation, case, lambda: build(Problem(**problem)), TARGET, whole_job=True, **options
    )


WIDE, TALL = {"n_rows": 100, "n_features": 5000}, {"n_rows": 20_000, "n_features": 50}
COUNTS = {"n_rows": 5000, "n_features": 1000, "kind": "counts"}
ROWS = [
    row("mutual_info_classif", "100 x 5,000", classes, WIDE, slow=True),
    row("mutual_info_classif", "20,000 x 50", classes, TALL),
    row("mutual_info_classif", "5,000 x 1,000 sparse counts", word_counts, COUNTS, slow=True),
    row("mutual_info_regression", "20,000 x 50", values, TALL, slow=True),
]
INTERFACES = {"classes": if_small(classes), "values": if_small(values)}
