"""`KNNImputer` beside scikit-learn's."""

import numpy as np
from sklearn import impute

import fastdr
from benchmarks.harness import Contest, Row
from benchmarks.problems import KINDS, Problem

TARGET = 10
# scikit-learn takes about 1 ns for each pair of rows and column, and 0.1 ms a column.
MOST_SKLEARN_SECONDS = 3


def contest(problem, n_parts=1):
    """scikit-learn fills in one of `n_parts` equal parts of the rows, which counts for them all."""
    X, k = problem.X, problem.n_neighbors
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    part = X[: len(X) // n_parts]

    def ours(X=X):
        return fastdr.KNNImputer(n_neighbors=k).fit_transform(X)

    def theirs():
        return impute.KNNImputer(n_neighbors=k).fit(X).transform(part)

    def check(filled, _, expected):
        if X.dtype == np.float32:  # scikit-learn's own rounding would then pick other donors.
            expected = (
                impute.KNNImputer(n_neighbors=k)
                .fit(X.astype(float))
                .transform(X[:99].astype(float))
            )
        np.testing.assert_allclose(filled[: len(expected)], expected, rtol=1e-6, atol=1e-9)

    rest = (theirs, n_parts - 1) if n_parts > 1 else None
    return Contest(
        ours, {"scikit-learn": theirs}, check, also_counted=rest, warm_up=lambda: ours(X[:99])
    )


def estimator(problem):
    seconds = problem.n_rows**2 * (problem.n_features + 25) * 1e-9 + problem.n_features * 1e-4
    has_ties = problem.kind == "counts" or problem.kind not in KINDS  # Either donor would do.
    return None if has_ties or seconds > MOST_SKLEARN_SECONDS else contest(problem)


def row(case, n_rows, n_features, n_parts=1):
    def build():
        return contest(Problem(n_rows, n_features), n_parts)

    return Row("KNNImputer", case, build, TARGET, slow=True, whole_job=True)


ROWS = [
    row("5,000 x 300, 5% missing", 5000, 300),
    row("20,000 x 100, 5% missing (the peer timed on a tenth of the rows)", 20_000, 100, 10),
]
INTERFACES = {"estimator": estimator}
