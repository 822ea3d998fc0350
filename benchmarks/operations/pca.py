"""Exact PCA beside scikit-learn's default solver, which on large data is approximate."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastdr
from benchmarks.harness import Contest, Row


def check(ours, name, theirs):
    """Compares the variances of the scores, which unlike the scores are stable under near ties."""
    found, expected = (np.var(np.asarray(scores, float), axis=0) for scores in (ours, theirs))
    slack = 1e3 * np.finfo(np.asarray(ours).dtype).eps * expected[0]
    if "approximate" in name:  # No subspace holds more variance than the exact one.
        assert (found.cumsum() >= expected.cumsum() - slack * len(found)).all()
    else:
        np.testing.assert_allclose(found, expected, atol=slack)


def is_approximate(shape, count):
    """The rule for svd_solver="auto" in scikit-learn's documentation."""
    tall = shape[1] <= 1000 and shape[0] >= 10 * shape[1]
    return not tall and max(shape) > 500 and count < 0.8 * min(shape)


def contest(X, count, wrap=lambda step: step):
    approximate = not sparse.issparse(X) and is_approximate(X.shape, count)
    return Contest(
        lambda: wrap(fastdr.PCA(count)).fit_transform(X),
        {
            "scikit-learn" + " (approximate)" * approximate: (
                lambda: wrap(decomposition.PCA(count, random_state=0)).fit_transform(X)
            )
        },
        check,
    )


def of_correlations(problem):
    X, count = problem.X, problem.n_components
    if np.ptp(X, axis=0).astype(bool).sum() < count:
        return None
    theirs = make_pipeline(StandardScaler(), decomposition.PCA(count, random_state=0))
    name = "scikit-learn" + " (approximate)" * is_approximate(X.shape, count)
    # The two standardise with n - 1 and with n.
    factor = (1 - 1 / len(X)) ** 0.5
    return Contest(
        partial(fastdr.CorrelationPCA(count).fit_transform, X),
        {name: partial(theirs.fit_transform, X)},
        lambda ours, name, scores: check(ours, name, scores * factor),
    )


def table(n_rows, n_features, spectrum):
    """Gaussian noise; "decaying" adds 100 factors whose strength falls as 1 / rank."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_features))
    if spectrum == "decaying":
        factors = rng.standard_normal((n_rows, 100)) * 10 / np.arange(1, 101)
        X += factors @ rng.standard_normal((100, n_features))
    return X


def dense_row(n_rows, n_features, count, spectrum):
    race = contest(table(n_rows, n_features, spectrum), count)
    race.work = {"float64": n_rows * n_features * (min(n_rows, n_features) + 2 * count)}
    return race


def transform_row():
    X = table(100_000, 200, "flat")
    ours, theirs = fastdr.PCA(20).fit(X), decomposition.PCA(20).fit(X)
    work = {"float64": 2 * 20 * X.size, "bytes": X.nbytes}
    return Contest(
        partial(ours.transform, X), {"scikit-learn": partial(theirs.transform, X)}, check, work
    )


def sparse_row():
    return contest(
        sparse.random_array((20_000, 5_000), density=0.02, format="csr", random_state=0), 20
    )


ROWS = [
    *(
        Row(
            "PCA fit_transform",
            f"{n_rows:,} x {n_features:,}, {count} components, {spectrum} spectrum",
            partial(dense_row, n_rows, n_features, count, spectrum),
            target,
        )
        for n_rows, n_features, count, spectrum, target in [
            (102, 6033, 20, "flat", 12),
            (1000, 20_000, 30, "flat", 4),
            (1000, 20_000, 30, "decaying", 4),
            (100_000, 200, 20, "flat", 2),
            (10_000, 2000, 20, "flat", 2),
            (10_000, 2000, 20, "decaying", 2),
        ]
    ),
    Row("PCA fit_transform", "20,000 x 5,000, 2% filled, 20 components", sparse_row, slow=True),
    Row("PCA transform", "100,000 x 200, 20 components", transform_row),
]

INTERFACES = {
    "estimator": lambda problem: contest(problem.X, problem.n_components),
    "pipeline": lambda problem: contest(
        problem.frame(problem.X), problem.n_components, make_pipeline
    ),
    "CorrelationPCA": of_correlations,
}
