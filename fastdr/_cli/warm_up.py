"""Small public calls that between them reach every kernel, so that the cache fills."""

import warnings
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

import fastdr
from fastdr._machine.memory import Array

_DTYPES = (np.float64, np.float32)


def reach_every_kernel() -> None:
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        for dtype in _DTYPES:
            _neighbors(rng.normal(size=(20_000, 32)).astype(dtype))
            for shape in ((30, 400), (600, 20), (600, 4), (300, 300)):
                for X in _forms(rng.normal(size=shape).astype(dtype)):
                    _reductions(X)
            _features_and_gaps(rng.normal(size=(100, 90)).astype(dtype))
        _comparisons(rng.normal(size=(40, 3000)))


def _neighbors(X: Array) -> None:
    # Small distances between far clusters are too fine for bytes, which give way to shorts.
    clusters = X + 1000 * np.sign(X[:, :1])
    wide = np.tile(X, 8)
    # Few rows are measured directly, few columns go into a tree, and the rest is screened.
    for points, dtype in product((X[:100], wide[:100], X[:, :2], X, clusters), _DTYPES):
        queries = points[:2000].astype(dtype)
        fastdr.knn(np.asfortranarray(points), queries)
        for k, metric in product((5, 50), ("euclidean", "manhattan")):  # Many are ranked first.
            fastdr.knn(points, queries[:500], k, metric=metric)
        for metric in ("euclidean", "cosine"):
            fastdr.knn(points, queries[:1], metric=metric)
            fastdr.pairwise_distances(queries[:1], points[:100], metric=metric)
    fastdr.knn(X, X[:1], 100)
    fastdr.knn(np.tile(X[:, :3], 4))  # The graph goes through cells.
    fastdr.pairwise_distances(X.T)
    fastdr.pairwise_distances(X[:2].astype(float) * 1e-200)
    fitted = fastdr.NearestNeighbors().fit(wide)
    for count in (500, 40):  # Once the points are packed, threads share them for few queries.
        fitted.kneighbors(wide[:count])
    for points in (X[:100], wide[:200]):  # The wide rows are mirrored.
        fastdr.NearestNeighbors().fit(points).radius_neighbors()


def _forms(X: Array) -> list[Any]:
    forms = [X, np.asfortranarray(X), X[:, ::2]]
    for layout, index_type in product((sparse.csr_array, sparse.csc_array), (np.int32, np.int64)):
        forms.append(thin := layout(X * (X > 1)))
        thin.indices, thin.indptr = thin.indices.astype(index_type), thin.indptr.astype(index_type)
    return forms


def _reductions(X: Any) -> None:
    y = np.arange(X.shape[0]) % 3
    for reducer in (
        fastdr.PCA(2),
        fastdr.SIMPLS(1),
        fastdr.SIMPLS(10),
        fastdr.InfoGainSelector(2),
        fastdr.SparseRandomProjection(8),
        fastdr.SparseRandomProjection(8, density=0.005, dense_output=True),
        fastdr.AchlioptasProjection(1),
        projection := fastdr.AchlioptasProjection(8),
    ):
        reducer.fit(X, y).transform(X)
    projection.transform(X[:1])
    _ = projection.components_  # Drawn on demand.
    if not sparse.issparse(X):
        fastdr.PLSRegression().fit(X, X[:, :2]).predict(X)


def _features_and_gaps(X: Array) -> None:
    y, rows = np.arange(len(X)) % 2, np.arange(3000, dtype=X.dtype)
    fastdr.info_gain(rows[:, None] + 0.5, rows // 20 % 2)  # Long, and with many cuts.
    fastdr.mutual_info_classif(X, y)
    fastdr.mutual_info_regression(X, X[:, 0])
    fastdr.KNNImputer().fit_transform(np.where(X > 2, np.nan, X))


def _comparisons(X: Array) -> None:
    y = np.arange(len(X)) % 2
    for scoring in ("accuracy", "roc_auc"):
        fastdr.compare(X, y, cv=2, n_repeats=1, scoring=scoring, n_permutations=2, progress=False)
    fastdr.ReducedKNNCV(["pca+rp+ig"], [2], cv=2, n_repeats=1).fit(X, y).explain(X)
