"""The random projections, against dense BLAS on the same matrix and against scikit-learn."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import random_projection
from sklearn.pipeline import make_pipeline

import fastdr
from benchmarks.harness import Contest, Row
from benchmarks.problems import Problem

# Rows, features, components, and the target for `transform`.
SHAPES = [(102, 6033, 100, 2), (1000, 20_000, 500, 2.5), (20_000, 1000, 100, 2)]
# Five pairs of features in nine cost an addition, which takes the place of a two-operation FMA.
OPERATIONS_PER_ENTRY = 2 * 5 / 18


def assert_close(ours, _, theirs):
    if sparse.issparse(theirs):
        ours, theirs = ours.toarray(), theirs.toarray()
    tolerance = 1e-4 if ours.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * abs(theirs).max())


def achlioptas_work(X, size):
    return {X.dtype.name: OPERATIONS_PER_ENTRY * X.size * size, "bytes": X.nbytes}


def original_with(matrix, X):
    """scikit-learn's projection, holding our matrix."""
    model = random_projection.SparseRandomProjection(1, dense_output=True).fit(X)
    model.components_ = sparse.csr_matrix(matrix)
    return model


def achlioptas_transform(X, size):
    model = fastdr.AchlioptasProjection(size, random_state=0).fit(X)
    matrix = model.components_
    transposed, original = np.ascontiguousarray(matrix.T), original_with(matrix, X)
    peers = {
        "dense BLAS": lambda: X @ transposed,
        "dense BLAS, transposed": lambda: (matrix @ X.T).T,
    }
    # Beyond this scikit-learn takes seconds, and is far behind.
    if X.size * size < 3e9:
        peers["scikit-learn"] = lambda: original.transform(X)
    return Contest(lambda: model.transform(X), peers, assert_close, achlioptas_work(X, size))


def achlioptas_fit_transform(X, size, wrap=lambda model: model):
    ours = fastdr.AchlioptasProjection(size, random_state=0)
    theirs = random_projection.SparseRandomProjection(
        size, density=1 / 3, dense_output=True, random_state=0
    )

    def check(result, name, other):
        """The two draw different matrices of one kind, so each is held to its own."""
        values = X if sparse.issparse(X) else np.asarray(X)
        assert result.shape == other.shape
        assert_close(result, name, values @ ours.components_.T)

    fast, slow = wrap(ours), wrap(theirs)
    peers = {"scikit-learn": lambda: slow.fit_transform(X)}
    work = achlioptas_work(X, size) if isinstance(X, np.ndarray) else {}
    return Contest(lambda: fast.fit_transform(X), peers, check, work)


def drop_in(X, size, method="fit_transform", wrap=lambda model: model, **options):
    ours, theirs = (
        getattr(wrap(module.SparseRandomProjection(size, random_state=0, **options)).fit(X), method)
        for module in (fastdr, random_projection)
    )
    return Contest(lambda: ours(X), {"scikit-learn": lambda: theirs(X)}, assert_close)


def normal(n_rows, n_features, dtype="float64"):
    return np.random.default_rng(0).standard_normal((n_rows, n_features), dtype)


def counts(n_rows, n_features):
    """5% filled, as single-cell data are."""
    return sparse.random_array((n_rows, n_features), density=0.05, format="csr", rng=0)


def row(operation, contest, table, shape, note, target=None, slow=False, **options):
    n_rows, n_features, size = shape
    case = f"{n_rows:,} x {n_features:,} to {size}, {note}"
    return Row(
        operation, case, lambda: contest(table(n_rows, n_features), size, **options), target, slow
    )


ROWS = [
    *(
        row(
            "Achlioptas transform",
            achlioptas_transform,
            partial(normal, dtype=dtype),
            shape,
            dtype,
            target,
        )
        for *shape, target in SHAPES
        for dtype in ("float32", "float64")
    ),
    row("Achlioptas transform", achlioptas_transform, normal, (1, 6033, 100), "float64"),
    *(
        row("Achlioptas fit_transform", achlioptas_fit_transform, normal, shape, "float64", 25)
        for *shape, _ in SHAPES
    ),
    row(
        "Achlioptas fit_transform", achlioptas_fit_transform, counts, (2000, 20_000, 100), "sparse"
    ),
    *(
        row(f"SparseRandomProjection {method}", drop_in, table, shape, note, method=method)
        for method in ("fit_transform", "transform")
        for table, shape, note in [
            (normal, (102, 6033, 100), "float64"),
            (counts, (2000, 20_000, 100), "sparse"),
        ]
    ),
]


def in_sweep(framed):
    """The problem's seed picks the class, its density and the method."""

    def build(problem: Problem):
        X = problem.frame(problem.X) if framed else problem.X
        options = {"wrap": make_pipeline} if framed else {}
        size, rng = problem.n_components, np.random.default_rng(problem.seed)
        if rng.random() < 0.5:
            method = ("fit_transform", "transform")[rng.integers(2)]
            density = ("auto", "auto", 1 / 3)[rng.integers(3)]
            return drop_in(X, size, method, density=density, **options)
        if framed or rng.random() < 0.5:
            return achlioptas_fit_transform(X, size, **options)
        return achlioptas_transform(X, size)

    return build


INTERFACES = {"estimator": in_sweep(framed=False), "pipeline": in_sweep(framed=True)}
