"""`compare` beside careful NumPy, `GridSearchCV`, and the same sharing on faiss."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, permutation_test_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.random_projection import SparseRandomProjection

import fastdr
from benchmarks import plain_study
from benchmarks.harness import Contest, Row, optional
from benchmarks.problems import MICROARRAYS, Problem, real_set

METHODS, RP_RUNS = ("raw", "pca", "pls", "ig", "rp"), 30
# A prediction or two may hang on a tie that rounding settles.
FLIPS = 2.5


def scores_of(result):
    """{method: sizes x k}, as the peers give them."""
    n_ks = len(result.settings["n_neighbors"])
    by_method = result.table.groupby("method", sort=False)["score"]
    return {method: scores.to_numpy().reshape(-1, n_ks) for method, scores in by_method}


def check_scores(result, theirs, exact, tolerance):
    """Methods outside `exact` use other random matrices or another PLS: their best must be near."""
    for method, scores in scores_of(result).items():
        if method in exact:
            np.testing.assert_allclose(scores, theirs[method], atol=tolerance, err_msg=method)
        else:
            np.testing.assert_allclose(scores.max(), theirs[method].max(), atol=0.05)


def first_paper(X, y, splits):
    return fastdr.compare(
        X,
        y,
        n_components=plain_study.SIZES,
        n_neighbors=plain_study.NEIGHBORS,
        cv=splits,
        groups=False,  # The peers keep to the given folds, even where two samples are replicates.
        standardize=False,
        rescale=True,
    )


def whole_study():
    if real_set(MICROARRAYS[0]) is None:
        return None
    sets = [
        (X, y, plain_study.in_training_order(X, y, plain_study.folds(y)))
        for X, y in map(real_set, MICROARRAYS)
    ]
    plain_study.info_gain(*sets[0][:2])  # Compiles.

    def check(results, _, tables):
        for result, table in zip(results, tables, strict=True):
            check_scores(result, table, ("raw", "pca", "pls", "ig"), FLIPS / len(result.y))

    return Contest(
        lambda: [first_paper(*one) for one in sets],
        {"plain NumPy": lambda: [plain_study.study(*one) for one in sets]},
        check,
    )


class PLSScores(TransformerMixin, BaseEstimator):
    """The wrapper that scikit-learn's PLS needs in the middle of a pipeline."""

    def __init__(self, n_components=2):
        self.n_components = n_components

    def fit(self, X, y):
        self.pls_ = PLSRegression(self.n_components, scale=False).fit(X, np.eye(y.max() + 1)[y])
        return self

    def transform(self, X):
        return self.pls_.transform(X)


def grid_search(X, y, splits, method):
    reducer, size = {
        "raw": ("passthrough", None),
        "pca": (PCA(), "n_components"),
        "pls": (PLSScores(), "n_components"),
        "ig": (SelectKBest(plain_study.info_gain), "k"),
        "rp": (SparseRandomProjection(density=1 / 3, random_state=0), "n_components"),
    }[method]
    steps = [("reduce", reducer), ("rescale", MinMaxScaler()), ("vote", KNeighborsClassifier())]
    grid = {"vote__n_neighbors": plain_study.NEIGHBORS}
    if size:
        grid[f"reduce__{size}"] = plain_study.SIZES[method]
    search = GridSearchCV(Pipeline(steps), grid, cv=splits, refit=False, n_jobs=-1).fit(X, y)
    by_fold = [search.cv_results_[f"split{fold}_test_score"] for fold in range(len(splits))]
    pooled = np.average(by_fold, axis=0, weights=[len(test) for _, test in splits])
    return pooled.reshape(-1, len(plain_study.NEIGHBORS))


def against_grid_search():
    if (data := real_set("prostate")) is None:
        return None
    search = partial(grid_search, *data, splits := plain_study.folds(data[1]))

    return Contest(
        partial(first_paper, *data, splits),
        {"scikit-learn GridSearchCV": lambda: {method: search(method) for method in METHODS}},
        lambda result, _, table: check_scores(result, table, ("raw", "pls"), FLIPS / len(data[1])),
        also_counted=(partial(search, "rp"), RP_RUNS - 1),
    )


def tall_features(X, y, train, sizes):
    """Each method's features in one fold, fitted once for all sizes."""
    fit = X[train]
    Z = (X.clip(fit.min(axis=0), fit.max(axis=0)) - fit.mean(axis=0)) / fit.std(axis=0)
    yield "raw", Z
    yield "pca", Z @ np.linalg.eigh(Z[train].T @ Z[train])[1][:, ::-1]
    unit_scores = plain_study.pls(np.vstack([Z, np.eye(Z.shape[1])]), y, train, sizes["pls"][-1])
    yield "pls", unit_scores[: len(Z)] / np.linalg.norm(unit_scores[len(Z) :], axis=0)
    yield "ig", plain_study.ig(Z, y, train, sizes["ig"][-1])
    for seed in range(RP_RUNS):
        signs = np.random.default_rng(seed).choice([1.0, -1, 0, 0, 0, 0], (Z.shape[1],) * 2)
        yield "rp", Z @ signs[:, : sizes["rp"][-1]]


def study_on_faiss(faiss, X, y, splits, sizes):
    hits, ks = dict.fromkeys(sizes, 0), np.array(plain_study.NEIGHBORS)
    for train, test in splits:
        onehot = np.eye(y.max() + 1, dtype=np.int8)[y[train]]
        for method, Z in tall_features(X, y, train, sizes):
            fit, queries, right = Z[train].astype(np.float32), Z[test].astype(np.float32), []
            for size in sizes[method]:
                nearest = faiss.knn(queries[:, :size], fit[:, :size], int(ks[-1]))[1]
                votes = onehot[nearest].cumsum(axis=1)[:, ks - 1]
                right.append((votes.argmax(axis=2) == y[test, None]).sum(axis=0))
            hits[method] += np.array(right) / (RP_RUNS if method == "rp" else 1)
    return {method: count / sum(len(test) for _, test in splits) for method, count in hits.items()}


def tall(n_folds):
    """The default grid and folds, or the first few of those folds."""
    if (faiss := optional("faiss")) is None:
        return None
    problem = Problem(20_000, 50)
    X, y, splits = problem.X, problem.y, plain_study.folds(problem.y)[:n_folds]
    grid = fastdr.compare(X, y, cv=splits, rp_runs=1).table.groupby("method")["n_components"]
    sizes = grid.unique().to_dict()  # The peer too is spared sizes at which PLS has converged.
    return Contest(
        partial(fastdr.compare, X, y, cv=splits),
        {"faiss": partial(study_on_faiss, faiss, X, y, splits, sizes)},
        # In float32, faiss misorders close neighbours, above all in one dimension.
        lambda result, _, table: check_scores(result, table, ("raw", "pca", "pls", "ig"), 0.02),
    )


def widest_table():
    problem = Problem(150, 20_000, n_classes=2)
    return problem.X, problem.y


def permutations(name, n_permutations=999, n_timed=99):
    """The whole default search against a single pipeline, of whose fits a sample is timed."""
    if (data := real_set(name) if name in MICROARRAYS else widest_table()) is None:
        return None
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=50), KNeighborsClassifier())
    # scikit-learn refuses to stratify when every class is smaller than the number of folds.
    cv = 10 if np.bincount(data[1]).max() >= 10 else KFold(10, shuffle=True, random_state=0)
    test = partial(permutation_test_score, pipeline, *data, cv=cv, n_jobs=-1)
    test(n_permutations=4)  # Starts its worker processes.
    theirs = partial(test, n_permutations=n_timed)

    def check(result, _, found):
        assert len(result.permutation_scores) == n_permutations
        if found[0] > 0.8:  # A clear signal, which both must find.
            assert (result.p_value, found[2]) == (1 / (n_permutations + 1), 1 / (n_timed + 1))

    return Contest(
        partial(fastdr.compare, *data, n_permutations=n_permutations),
        {"scikit-learn, one pipeline": theirs},
        check,
        also_counted=(theirs, (n_permutations + 1) // (n_timed + 1) - 1),
        warm_up=partial(fastdr.compare, data[0][:, :99], data[1], rp_runs=1, n_permutations=1),
    )


def against_one_knn(n_rows, n_theirs=100_000):
    """The whole default search against one kNN in ten folds, which has the first rows alone."""
    problem = Problem(n_rows, 50)
    X, y = problem.X, problem.y

    def check(result, _, scores):
        assert result.estimate.score > scores.mean() - 0.02
        return f"on {n_theirs:,} rows"

    theirs = partial(cross_val_score, KNeighborsClassifier(), X[:n_theirs], y[:n_theirs], cv=10)
    return Contest(
        partial(fastdr.compare, X, y),
        {"scikit-learn, one kNN": theirs},
        check,
        warm_up=partial(fastdr.compare, X[:25_000], y[:25_000]),
    )


def small_grid(problem, as_frame=False, as_classifier=False):
    """Two sizes of PCA by two k in three folds, which is all that the peer has time for."""
    n, p = problem.n_rows, problem.n_features
    if n * p * min(n, p) > 2e8 or n * n * p > 2e10 or np.bincount(problem.y).min() < 3:
        return None
    X, y = problem.frame(problem.X) if as_frame else problem.X, problem.y
    if np.unique(problem.X, axis=0).shape[0] < n:  # The peer orders equal distances at will.
        return None
    splits = plain_study.folds(y, 3)
    sizes = sorted({1, min(problem.n_components, n // 2 - 1)})
    ks = sorted({1, problem.n_neighbors})
    pipeline = Pipeline([("pca", PCA(svd_solver="full")), ("vote", KNeighborsClassifier())])
    grid = {"pca__n_components": sizes, "vote__n_neighbors": ks}
    search = GridSearchCV(pipeline, grid, cv=splits, refit=as_classifier)
    options = {"standardize": False, "normalize": False}  # The peer does neither.

    def check(result):
        # Beside an outlier, the peer's float32 loses the later components. A column of counts may
        # happen to equal the label, and result.X is without it.
        expected = search.fit(np.asarray(result.X, float), y).cv_results_["mean_test_score"]
        np.testing.assert_allclose(result.table["score"], expected, atol=0.02 + FLIPS / n)

    if as_classifier:
        model = fastdr.ReducedKNNCV(["pca"], sizes, ks, splits, **options)
        return Contest(
            lambda: model.fit(X, y).predict(problem.queries),
            {"scikit-learn GridSearchCV": lambda: search.fit(X, y).predict(problem.queries)},
            lambda *_: check(model.result_),
        )
    return Contest(
        partial(fastdr.compare, X, y, ["pca"], sizes, ks, splits, **options),
        {"scikit-learn GridSearchCV": partial(search.fit, X, y)},
        lambda result, *_: check(result),
    )


INTERFACES = {
    "function": small_grid,
    "frame": partial(small_grid, as_frame=True),
    "ReducedKNNCV": partial(small_grid, as_classifier=True),
}

ROWS = [
    Row("compare", "the first paper, all eight microarrays", whole_study, 8),
    Row(
        "compare", "prostate; one projection counted 30 times", against_grid_search, 1000, slow=True
    ),
    Row("compare", "defaults, 20,000 x 50, one of the ten folds", partial(tall, 1), 3),
    Row("compare", "defaults, 20,000 x 50", partial(tall, 10), 3, slow=True),
    *(
        Row("compare", f"999 permutations, {name}", partial(permutations, name), 3, slow, True)
        for name in [*MICROARRAYS, "150 x 20,000"]
        for slow in [name != "colon"]
    ),
    *(
        Row(
            "compare",
            f"defaults, {n_rows:,} x 50, beside one kNN on 100,000 rows",
            partial(against_one_knn, n_rows),
            target,
            slow=True,
            whole_job=True,
            growth=("compare, with its defaults", n_rows),
        )
        for n_rows, target in [(100_000, 1 / 2), (1_000_000, 1 / 8)]
    ),
]
