"""The stages that `install` speeds up, and how long scikit-learn would take over a call.

This module imports neither scikit-learn nor Numba.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fastdr._sklearn.tuning import (
    EXACT_PCA_CUBE_SECONDS,
    EXACT_PCA_GRAM_SECONDS,
    SKLEARN_DEFLATION_SECONDS,
    SKLEARN_DIFFERENCE_SECONDS,
    SKLEARN_FRAME_COLUMN_SECONDS,
    SKLEARN_IMPUTED_COLUMN_SECONDS,
    SKLEARN_IMPUTED_PAIR_SECONDS,
    SKLEARN_IMPUTED_VALUE_SECONDS,
    SKLEARN_INFORMATION_FEATURE_SECONDS,
    SKLEARN_INFORMATION_VALUE_SECONDS,
    SKLEARN_PAIR_SECONDS,
    SKLEARN_PRODUCT_SECONDS,
    SKLEARN_RANDOM_ROW_SECONDS,
    SKLEARN_RANDOMIZED_VALUE_SECONDS,
    SKLEARN_SPARSE_PRODUCT_SECONDS,
    SKLEARN_SVD_SECONDS,
    SKLEARN_VALUE_SECONDS,
)


@dataclass(frozen=True, eq=False)
class Stage:
    """Some methods of one scikit-learn class, or functions of one module, and our twins of them."""

    # Where scikit-learn defines them, and where we do, as "module:Class" or "module".
    theirs: str
    ours: str
    # For each name: a function of the call's arguments that guesses scikit-learn's seconds, or
    # else says why the call has nothing to gain.
    costs: dict[str, Callable[..., float | str]]
    # The public class on which the two are compared, the parameters that we know it to have, and
    # the settings for that comparison.
    example: str = ""
    parameters: str = ""
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def module(self) -> str:
        return self.theirs.partition(":")[0]

    @property
    def owner(self) -> str:
        """The name of the class; empty for functions."""
        return self.theirs.partition(":")[2]


def _shape(X: Any) -> tuple[int, int]:
    return X.shape if hasattr(X, "shape") else (len(X), len(X[0]))


def _reading(X: Any) -> float:
    n_rows, n_columns = _shape(X)
    per_column = SKLEARN_FRAME_COLUMN_SECONDS if hasattr(X, "columns") else 0
    return n_columns * (per_column + n_rows * SKLEARN_VALUE_SECONDS)


def _pca_fit(pca: Any, X: Any, *_: Any, **__: Any) -> float | str:
    n_rows, n_columns = _shape(X)
    side = min(n_rows, n_columns)
    approximates = pca.svd_solver == "auto" and pca.n_components in range(1, int(0.8 * side))
    exact = side**2 * (
        max(n_rows, n_columns) * EXACT_PCA_GRAM_SECONDS + side * EXACT_PCA_CUBE_SECONDS
    )
    is_sparse = hasattr(X, "nnz")
    if (
        approximates
        and not is_sparse
        and exact > n_rows * n_columns * SKLEARN_RANDOMIZED_VALUE_SECONDS
    ):
        return "at this size the exact answer may take longer than scikit-learn's approximation"
    if n_rows < 10 * n_columns:
        return _reading(X) + n_rows * n_columns * side * SKLEARN_SVD_SECONDS
    return _reading(X) + side**2 * (n_rows * SKLEARN_PRODUCT_SECONDS + side * SKLEARN_SVD_SECONDS)


def _projection(model: Any, X: Any, *_: Any, **__: Any) -> float:
    """Centring X and multiplying it by a thin matrix costs about twice as much as reading it."""
    return 2 * _reading(X)


def _pls_fit(pls: Any, X: Any, *_: Any, **__: Any) -> float:
    n_rows, n_columns = _shape(X)
    return _reading(X) + n_rows * n_columns * pls.n_components * SKLEARN_DEFLATION_SECONDS


def _random_matrix(projection: Any, X: Any, *_: Any, **__: Any) -> float:
    # The Johnson-Lindenstrauss bound is in the hundreds at least.
    n_rows = 500 if projection.n_components == "auto" else projection.n_components
    return _reading(X) + n_rows * SKLEARN_RANDOM_ROW_SECONDS


def _random_projection(projection: Any, X: Any) -> float:
    products = _shape(X)[0] * projection.components_.size
    return _reading(X) + products * SKLEARN_SPARSE_PRODUCT_SECONDS


def _pairs(n_points: int, queries: Any) -> int:
    """Few queries count as many, so that a large model breaks ties alike in every batch."""
    return n_points * max(n_points, 0 if queries is None else _shape(queries)[0])


def search_seconds(search: Any, X: Any = None, *_: Any, **__: Any) -> float | str:
    if search.metric == "precomputed":
        return "the distances are precomputed"
    by_products = search._fit_method == "brute" and search.effective_metric_ == "euclidean"
    per_column = SKLEARN_PRODUCT_SECONDS if by_products else SKLEARN_DIFFERENCE_SECONDS
    per_pair = SKLEARN_PAIR_SECONDS + search._fit_X.shape[1] * per_column
    return _pairs(search.n_samples_fit_, X) * per_pair


def _imputation(imputer: Any, X: Any) -> float:
    n_points, n_columns = imputer._fit_X.shape
    per_pair = SKLEARN_IMPUTED_PAIR_SECONDS + n_columns * SKLEARN_IMPUTED_VALUE_SECONDS
    looping = n_columns * SKLEARN_IMPUTED_COLUMN_SECONDS
    return _reading(X) + looping + _pairs(n_points, X) * per_pair


def _information(X: Any, *_: Any, **__: Any) -> float:
    n_rows, n_columns = _shape(X)
    per_column = SKLEARN_INFORMATION_FEATURE_SECONDS + n_rows * SKLEARN_INFORMATION_VALUE_SECONDS
    return n_columns * per_column


_SEARCH_PARAMETERS = "n_neighbors algorithm leaf_size metric p metric_params n_jobs"

STAGES = [
    Stage(
        "sklearn.decomposition._pca:PCA",
        "fastdr:PCA",
        {"fit": _pca_fit, "fit_transform": _pca_fit, "transform": _projection},
        "sklearn.decomposition:PCA",
        "n_components copy whiten svd_solver tol iterated_power n_oversamples "
        "power_iteration_normalizer random_state",
        {"n_components": 2, "whiten": True},
    ),
    Stage(
        "sklearn.cross_decomposition._pls:PLSRegression",
        "fastdr:PLSRegression",
        {"fit": _pls_fit, "transform": _projection, "predict": _projection},
        "sklearn.cross_decomposition:PLSRegression",
        "n_components scale max_iter tol copy",
    ),
    Stage(
        "sklearn.random_projection:SparseRandomProjection",
        "fastdr:SparseRandomProjection",
        {"fit": _random_matrix, "transform": _random_projection},
        "sklearn.random_projection:SparseRandomProjection",
        "n_components density eps dense_output compute_inverse_components random_state",
        {"n_components": 3, "random_state": 0},
    ),
    # Every class that searches for neighbours inherits one of these two methods.
    *(
        Stage(
            f"sklearn.neighbors._base:{mixin}",
            "fastdr:NearestNeighbors",
            {method: search_seconds},
            "sklearn.neighbors:NearestNeighbors",
            f"{_SEARCH_PARAMETERS} radius",
            {"algorithm": "brute", "radius": 3},
        )
        for mixin, method in [
            ("KNeighborsMixin", "kneighbors"),
            ("RadiusNeighborsMixin", "radius_neighbors"),
        ]
    ),
    Stage(
        "sklearn.neighbors._classification:KNeighborsClassifier",
        "fastdr:KNeighborsClassifier",
        {"predict": search_seconds, "predict_proba": search_seconds},
        "sklearn.neighbors:KNeighborsClassifier",
        f"{_SEARCH_PARAMETERS} weights",
        {"algorithm": "brute", "n_neighbors": 4},
    ),
    Stage(
        "sklearn.impute._knn:KNNImputer",
        "fastdr:KNNImputer",
        {"transform": _imputation},
        "sklearn.impute:KNNImputer",
        "missing_values n_neighbors weights metric copy add_indicator keep_empty_features",
    ),
    # Both public functions look this one up at each call, whenever they were imported.
    Stage(
        "sklearn.feature_selection._mutual_info",
        "fastdr._gain.estimators.mutual_info",
        {"_estimate_mi": _information},
    ),
]
