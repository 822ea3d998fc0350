"""The search that the neighbour drop-ins share, and that `install` lends to scikit-learn."""

import weakref
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import neighbors
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastdr._input.validation import as_matrix, unmasked
from fastdr._input.values import check_finite, is_sparse
from fastdr._linalg.blocks import contiguous_rows, copied
from fastdr._machine.memory import Array, fits_in_memory, require_memory
from fastdr._neighbors.search import Index
from fastdr._sklearn import private
from fastdr._sklearn.base import validated
from fastdr._sklearn.drop_in import DropIn, HandBack, fast_path
from fastdr._sklearn.ownership import is_own, is_read_only_map

_FAST_METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "cosine": "cosine",
    "correlation": "correlation",
}
_MINKOWSKI = {1: "manhattan", 2: "euclidean"}

# Each estimator's points and their index, by the estimator's id. They are kept outside it so that
# a pickle of scikit-learn's own estimator holds nothing of ours.
_indexes: dict[int, tuple[Array, Index]] = {}


class NeighborSearch(DropIn):
    n_samples_fit_: int

    def _fit_points(self, X: Any, y: Any) -> Self:
        private.validate_parameters(self)
        X = _points_of(X)
        if obstacle := _obstacle(self, X):
            raise HandBack(obstacle)
        X = _own_rows(validated(self, X, reset=True, finite=False))
        self._fit_targets(unmasked(y, "y"), len(X))
        self.effective_metric_ = _chosen_metric(self)
        self.effective_metric_params_: dict[str, Any] = {}
        self.n_samples_fit_ = len(X)
        _build_index(self, X)
        private.set_neighbor_points(self, X)
        return self

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        """Store y, if the estimator has any use for it."""

    def _hand_back(self, name: str, *arguments: Any, **options: Any) -> Any:
        result = super()._hand_back(name, *arguments, **options)
        if name == "fit":
            private.set_own_neighbor_data(self)
        return result

    def _adopted_backend(self) -> str:
        return "sklearn" if _fitted_obstacle(self) else "fastdr"

    @fast_path
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest training rows, ordered by distance and then row index.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), optional
            By default each training row is a query, and is not its own neighbour.
        n_neighbors : int, optional
            By default the constructor's.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
        """
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        index, queries = index_and_queries(self, X)
        _check_neighbor_count(k, len(index.X), queries)
        distances, indices = index.nearest(queries, int(k))
        if not return_distance:
            return indices
        return distances.astype(distance_dtype(self, index, queries), copy=False), indices


def require_fast_search(search: Any, queries: Any) -> None:
    """Hand back unless fastdr can answer these queries for this fitted estimator."""
    if "n_samples_fit_" not in vars(search):
        check_is_fitted(search)
    if not isinstance(search, DropIn) and (obstacle := _fitted_obstacle(search)):
        raise HandBack(obstacle)
    if is_sparse(queries):
        if search.algorithm not in ("auto", "brute"):
            raise ValueError(f"{search.algorithm} does not work with sparse queries: use 'brute'.")
        raise HandBack("sparse queries")


def index_and_queries(search: Any, X: Any) -> tuple[Index, Array | None]:
    """The index of the fitted points, and the checked queries."""
    require_fast_search(search, X)
    indexed, index = _indexes.get(id(search), (None, None))
    points = private.neighbor_points(search)
    if index is None or indexed is not points:
        # Points that were fitted without fastdr may still be the caller's array.
        if not is_own(points):
            private.set_own_neighbor_data(search)
        index = _build_index(search, private.neighbor_points(search))
    return index, None if X is None else validated(search, X, reset=False)


def distance_dtype(search: Any, index: Index, queries: Array | None) -> Any:
    """scikit-learn's distances are float64, but for cosine distances between float32 rows."""
    if search.effective_metric_ != "cosine":
        return np.float64
    return np.result_type(index.X, index.X if queries is None else queries)


def _build_index(search: Any, X: Array) -> Index:
    points = as_matrix(X)
    check_finite(points)
    index = Index(points, _FAST_METRICS[search.effective_metric_], lasting=True)
    if id(search) not in _indexes:
        weakref.finalize(search, _indexes.pop, id(search), None)
    _indexes[id(search)] = X, index
    return index


def _own_rows(X: Array) -> Array:
    """X in rows that the caller cannot change after `fit`."""
    if is_read_only_map(X):
        return contiguous_rows(X) if fits_in_memory(2 * X.nbytes) else X
    require_memory(2 * X.nbytes, "Copying X (a read-only memory map would not be copied)")
    rows = copied(X, X.dtype) if X.flags.c_contiguous else contiguous_rows(X)
    rows.setflags(write=False)
    return rows


def _chosen_metric(search: Any) -> Any:
    """What scikit-learn calls the effective metric, for the parameters as they are now."""
    return _MINKOWSKI.get(search.p, "minkowski") if search.metric == "minkowski" else search.metric


def _obstacle(search: Any, points: Any) -> str | None:
    """What has no fast path in these parameters and points, if anything."""
    metric, algorithm = _chosen_metric(search), search.algorithm
    if is_sparse(points):
        return "sparse input"
    if search.metric_params:
        return "metric_params"
    if metric == "minkowski":
        return f"p={search.p}"
    if not isinstance(metric, str) or metric not in _FAST_METRICS:
        return f"metric={metric!r}"
    if algorithm != "auto" and metric not in neighbors.VALID_METRICS[algorithm]:
        return f"metric={metric!r} with algorithm={algorithm!r}"
    return None


def _fitted_obstacle(search: Any) -> str | None:
    """The same for a fit by scikit-learn, whose methods disagree once the metric is changed."""
    obstacle = _obstacle(search, private.neighbor_points(search))
    changed = search.effective_metric_ != _chosen_metric(search) or search.effective_metric_params_
    return obstacle or ("a metric that was changed after fit" if changed else None)


def _points_of(X: Any) -> Any:
    """scikit-learn also fits on a tree or on another fitted search."""
    if isinstance(X, neighbors.KDTree | neighbors.BallTree):
        return np.asarray(X.data)
    return private.neighbor_points(X) if isinstance(X, BaseEstimator) else X


def _check_neighbor_count(k: Any, n_points: int, queries: Array | None) -> None:
    """Scripts may catch these errors, so they read as scikit-learn's do."""
    if k <= 0:
        raise ValueError(f"Expected n_neighbors > 0. Got {k}")
    if not isinstance(k, Integral):
        raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
    if int(k) > n_points - (queries is None):
        relation, n_queries = ("<", n_points) if queries is None else ("<=", len(queries))
        raise ValueError(
            f"Expected n_neighbors {relation} n_samples_fit, but n_neighbors = {k}, "
            f"n_samples_fit = {n_points}, n_samples = {n_queries}"
        )
