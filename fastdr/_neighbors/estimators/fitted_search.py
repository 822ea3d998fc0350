"""The search that the three neighbour drop-ins share."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import neighbors
from sklearn.base import BaseEstimator

from fastdr._input.validation import as_matrix
from fastdr._input.values import check_finite, is_sparse
from fastdr._linalg.blocks import contiguous_rows
from fastdr._machine.memory import Array, fits_in_memory
from fastdr._neighbors.search import Index
from fastdr._sklearn import private
from fastdr._sklearn.base import DropIn, unless_handed_back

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


class NeighborSearch(DropIn):
    n_samples_fit_: int

    def _fit_points(self, X: Any, y: Any) -> Self:
        private.validate_parameters(self)
        self.__dict__.pop("_packed", None)
        points = _points_of(X)
        if self._hands_back(self._lacks_fast_path(points)):
            return self._sklearn.fit(X, y)
        X = self._validated(points, reset=True, finite=False)
        if fits_in_memory(2 * X.nbytes):
            X = contiguous_rows(X)
        self._fit_targets(y, len(X))
        self.effective_metric_ = _MINKOWSKI[self.p] if self.metric == "minkowski" else self.metric
        self.effective_metric_params_: dict[str, Any] = {}
        self.n_samples_fit_ = len(X)
        self._pack(X)
        private.set_neighbor_points(self, X)
        return self

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        """Store y, if the estimator has any use for it."""

    def _lacks_fast_path(self, X: Any) -> str | None:
        if is_sparse(X):
            return "sparse input"
        if self.metric_params:
            return "metric_params"
        if self.metric == "minkowski":
            return None if self.p in _MINKOWSKI else f"p={self.p}"
        if not isinstance(self.metric, str) or self.metric not in _FAST_METRICS:
            return f"metric={self.metric!r}"
        if self.algorithm != "auto" and self.metric not in neighbors.VALID_METRICS[self.algorithm]:
            return f"metric={self.metric!r} with algorithm={self.algorithm!r}"
        return None

    def _adopt_fit(self) -> None:
        """Take over the state of scikit-learn's fit, for `accelerate`."""
        X = private.neighbor_points(self)
        if not self._hands_back(self._lacks_fast_path(X)):
            private.set_neighbor_points(self, as_matrix(X))

    def _pack(self, X: Any) -> None:
        points = as_matrix(X)
        metric = _FAST_METRICS[self.effective_metric_]
        self._packed = X, Index(points, metric, check_finite(points), lasting=True)

    def _index_and_queries(self, X: Any) -> tuple[Index, Array | None]:
        points = private.neighbor_points(self)
        if "_packed" not in vars(self) or self._packed[0] is not points:
            self._pack(points)
        index = self._packed[1]
        if X is None:
            return index, None
        queries = self._validated(X, reset=False, finite=False)
        return index.covering(queries, check_finite(queries)), queries

    def _for_sparse_queries(self) -> Any:
        if self.algorithm not in ("auto", "brute"):
            raise ValueError(f"{self.algorithm} does not work with sparse queries: use 'brute'.")
        self._log_hand_back("sparse queries")
        return self._sklearn

    def _distance_dtype(self, index: Index, queries: Array | None) -> Any:
        """scikit-learn's distances are float64, but for cosine distances between float32 rows."""
        if self.effective_metric_ != "cosine":
            return np.float64
        return np.result_type(index.X, index.X if queries is None else queries)

    @unless_handed_back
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
        if is_sparse(X):
            return self._for_sparse_queries().kneighbors(X, k, return_distance)
        index, queries = self._index_and_queries(X)
        _check_neighbor_count(k, len(index.X), queries)
        distances, indices = index.nearest(queries, int(k))
        if not return_distance:
            return indices
        return distances.astype(self._distance_dtype(index, queries), copy=False), indices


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
