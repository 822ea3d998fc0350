"""The parametric projection beside scikit-learn's LDA."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

import fastdr
from benchmarks.harness import Contest, Row
from benchmarks.problems import Problem


def parametric(problem, as_frame=False):
    """`fit_transform`. On wide data the peer drops the within-class null space, which we keep."""
    n_rows, n_features = problem.n_rows, problem.n_features
    if n_rows * n_features * min(n_rows, n_features) > 5e9 or n_rows <= problem.n_classes:
        return None
    X, y = problem.frame(problem.X) if as_frame else problem.X, problem.y
    ours = fastdr.ClassConditionalProjection()

    def fitted(step):
        return lambda: (make_pipeline(step) if as_frame else step).fit_transform(X, y)

    def check(scores, name, theirs):
        assert np.isfinite(scores).all()
        if ours.shrinkage_ == 0:  # The solvers differ in sign and scale.
            assert abs(np.corrcoef(scores[:, 0], theirs[:, 0])[0, 1]) > 0.999

    peers = {"scikit-learn svd": fitted(LinearDiscriminantAnalysis())}
    # The quicker solver on tall data, which fails on a singular scatter matrix.
    if n_rows > 2 * n_features and problem.kind == "gaussian":
        peers["scikit-learn eigen"] = fitted(LinearDiscriminantAnalysis(solver="eigen"))
    work = {"float64": n_rows * n_features * min(n_rows, n_features), "bytes": problem.X.nbytes}
    return Contest(fitted(ours), peers, check, work)


def row(n_rows, n_features):
    def build():
        return parametric(Problem(n_rows, n_features, n_classes=4))

    return Row("Parametric projection", f"{n_rows:,} x {n_features:,}, 4 classes", build, 10)


ROWS = [row(102, 6033), row(100_000, 200)]
INTERFACES = {"estimator": parametric, "pipeline": lambda problem: parametric(problem, True)}
