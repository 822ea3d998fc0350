"""Information gain beside a textbook compiled loop and scikit-learn's mutual information."""

import numpy as np
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.pipeline import make_pipeline

import fastdr
from benchmarks import plain_study
from benchmarks.harness import Contest, Row
from benchmarks.problems import Problem, real_set

TARGET = 12
# scikit-learn searches for neighbours in each column: about 1 ms a column and 3 µs a value.
MOST_SKLEARN_SECONDS = 1.5


def contest(problem, ours, scores_by, with_sklearn=True):
    """`scores_by(score_function)` does the same job as `ours` with a peer's score function."""
    peers = {"plain_study.py": lambda: scores_by(plain_study.info_gain)}
    scores_by(plain_study.info_gain)  # Compiles it for this very input.
    X = problem.X
    if with_sklearn and X.shape[1] * (1e-3 + 3e-6 * len(X)) < MOST_SKLEARN_SECONDS:
        peers["scikit-learn"] = lambda: scores_by(mutual_info_classif)

    def check(gains, name, theirs):
        assert gains.shape == theirs.shape
        if name != "scikit-learn":  # It estimates another quantity, so only its time counts.
            np.testing.assert_allclose(gains, theirs, rtol=0, atol=1e-10)

    return Contest(ours, peers, check, {"bytes": X.nbytes})


def function(problem, with_sklearn=True):
    X, y = problem.X, problem.y
    return contest(problem, lambda: fastdr.info_gain(X, y), lambda score: score(X, y), with_sklearn)


def selection(problem, X, wrap):
    def scores(selector):
        wrap(selector).fit_transform(X, problem.y)
        return selector.scores_

    return contest(
        problem,
        lambda: scores(fastdr.InfoGainSelector(problem.n_components)),
        lambda score: scores(SelectKBest(score, k=problem.n_components)),
    )


def row(case, **problem):
    return Row("info_gain", case, lambda: function(Problem(**problem), False), TARGET)


def real_row(name):
    X, y = real_set(name)
    case = f"{name}, {len(X)} x {X.shape[1]:,}, {y.max() + 1} classes"
    return row(case, n_rows=len(X), n_features=X.shape[1], kind=name)


WIDE = {"n_rows": 100, "n_features": 20_000}
TALL = {"n_rows": 20_000, "n_features": 200, "n_classes": 5}
ROWS = [
    row("100 x 20,000, 2 classes", **WIDE),
    row("20,000 x 200, 5 classes", **TALL),
    row("27,000 x 140, 3 classes", n_rows=27_000, n_features=140, n_classes=3),
    row("100 x 20,000 counts, 2 classes", **WIDE, kind="counts"),
    row("20,000 x 200 counts, 5 classes", **TALL, kind="counts"),
    *(real_row(name) for name in ("prostate", "lymphoma") if real_set(name)),
]
INTERFACES = {
    "function": function,
    "estimator": lambda problem: selection(problem, problem.X, lambda selector: selector),
    "pipeline": lambda problem: selection(problem, problem.frame(problem.X), make_pipeline),
}
