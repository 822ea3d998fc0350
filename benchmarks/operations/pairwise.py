"""The full matrix of distances."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import pairwise_distances

import fastdr
from benchmarks.harness import Contest, Row
from benchmarks.problems import Problem


def contest(X, Y=None):
    n_others = len(X if Y is None else Y)

    def check(ours, name, theirs):
        # scikit-learn expands the square, which loses digits in proportion to the rows' norms.
        noise = np.linalg.norm(X, axis=1).max() * 1e-6
        np.testing.assert_allclose(ours[:200], theirs[:200], rtol=1e-5, atol=noise, err_msg=name)

    peers = {
        "scikit-learn": partial(pairwise_distances, X, Y),
        "SciPy": (lambda: squareform(pdist(X))) if Y is None else partial(cdist, X, Y),
    }
    measured = n_others / 2 if Y is None else n_others  # The rest is mirrored.
    work = {"float64": 2 * X.size * measured, "bytes": len(X) * n_others * X.itemsize}
    return Contest(partial(fastdr.pairwise_distances, X, Y), peers, check, work)


def function(problem):
    n_others = problem.n_rows if problem.seed % 2 else problem.n_queries
    if problem.n_rows * n_others * max(problem.n_features, 100) > 3e9:
        return None
    return contest(problem.X, None if problem.seed % 2 else problem.queries)


ROWS = [
    Row("pairwise_distances", "100 x 6,000 float64", lambda: contest(Problem(100, 6000).X), 2),
    Row("pairwise_distances", "5,000 x 50 float64", lambda: contest(Problem(5000, 50).X), 2),
]
INTERFACES = {"function": function}
