"""Drop-ins for scikit-learn's neighbour estimators."""

from typing import Any, Self

import numpy as np
from sklearn import neighbors

from fastdr._input.validation import label_codes
from fastdr._input.values import is_sparse
from fastdr._machine.memory import Array
from fastdr._neighbors.estimators.fitted_search import NeighborSearch
from fastdr._sklearn import private
from fastdr._sklearn.base import unless_handed_back


class NearestNeighbors(NeighborSearch, neighbors.NearestNeighbors):
    """Exact neighbour search: a drop-in for :class:`sklearn.neighbors.NearestNeighbors`.

    It has the same parameters, methods and attributes. Equal distances are ordered by row index.
    Dense data with Euclidean, Manhattan, cosine or correlation distance takes the fast path, which
    picks its own algorithm, leaf size and threads.

    Attributes
    ----------
    backend_ : {"fastdr", "sklearn"}
        Who does the work. The "fastdr" logger says why it was handed to scikit-learn.

    Examples
    --------
    >>> from fastdr import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0.0], [1.0], [3.0]])
    >>> search.kneighbors([[2.5]])
    (array([[0.5, 1.5]]), array([[2, 1]]))
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the rows of `X`; `y` is ignored."""
        return self._fit_points(X, y)

    @unless_handed_back
    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows within `radius` of each query, the boundary included.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), optional
            By default each training row is a query, and is not its own neighbour.
        radius : float, optional
            By default the constructor's.
        return_distance : bool, default=True
        sort_results : bool, default=False
            Order by distance and then row index, not by row index alone.

        Returns
        -------
        distances : ndarray of shape (n_queries,) of arrays
            Only with `return_distance`.
        indices : ndarray of shape (n_queries,) of arrays
        """
        if is_sparse(X):
            return self._for_sparse_queries().radius_neighbors(
                X, radius, return_distance, sort_results
            )
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        radii = np.asarray(self.radius if radius is None else radius, float)
        if not (radii >= 0).all():
            raise ValueError(f"radius == {radii.min()}, must be >= 0.")
        index, queries = self._index_and_queries(X)
        dtype = self._distance_dtype(index, queries)
        distances, indices = index.within(queries, radii, sort_results, dtype)
        return (distances, indices) if return_distance else indices


class KNeighborsClassifier(NeighborSearch, neighbors.KNeighborsClassifier):
    """Classify by the nearest rows: a drop-in for :class:`sklearn.neighbors.KNeighborsClassifier`.

    It has the same parameters, methods and attributes. Equal distances are ordered by row index,
    and a tied vote goes to the class that sorts first. Dense data with Euclidean, Manhattan, cosine
    or correlation distance takes the fast path, which picks its own algorithm and threads.

    Attributes
    ----------
    backend_ : {"fastdr", "sklearn"}
        Who does the work. The "fastdr" logger says why it was handed to scikit-learn.

    Examples
    --------
    >>> from fastdr import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0.5], [8]]).tolist()
    ['low', 'high']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the rows of `X` and their classes `y`, a column for each output."""
        return self._fit_points(X, y)

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        labels = np.asarray(y) if hasattr(y, "__array__") else np.empty(0)
        if labels.shape == (n_rows,) and _are_plain_labels(labels):
            self.classes_, codes = label_codes(labels, n_rows)
            self.outputs_2d_ = False
            if 2 * len(self.classes_) <= n_rows:  # With more, scikit-learn may want to warn.
                return private.set_neighbor_targets(self, codes)
        reader = _fitted_on_targets(neighbors.KNeighborsClassifier, y, n_rows)
        self.classes_, self.outputs_2d_ = reader.classes_, reader.outputs_2d_
        private.set_neighbor_targets(self, private.neighbor_targets(reader))

    @unless_handed_back
    def predict_proba(self, X: Any) -> Any:
        """Each class's share of each query's votes; a list of such arrays for several outputs.

        With `X=None` each training row is a query, and is not its own neighbour.
        """
        if self.weights not in ("uniform", None):
            return self._sklearn.predict_proba(X)  # It weighs what our `kneighbors` finds.
        voters = private.neighbor_targets(self)[self.kneighbors(X, return_distance=False)]
        if not self.outputs_2d_:
            return _vote_shares(voters, len(self.classes_))
        return [_vote_shares(voters[..., j], len(known)) for j, known in enumerate(self.classes_)]

    @unless_handed_back
    def predict(self, X: Any) -> Array:
        """The class with the most votes. With `X=None`, for each training row, leaving it out."""
        shares = self.predict_proba(X)
        if not self.outputs_2d_:
            return self.classes_[shares.argmax(axis=1)]
        outputs = zip(self.classes_, shares, strict=True)
        return np.stack([known[share.argmax(axis=1)] for known, share in outputs], axis=1)


class KNeighborsRegressor(NeighborSearch, neighbors.KNeighborsRegressor):
    """Average the nearest rows: a drop-in for :class:`sklearn.neighbors.KNeighborsRegressor`.

    It has the same parameters, methods and attributes. Equal distances are ordered by row index.
    Dense data with Euclidean, Manhattan, cosine or correlation distance takes the fast path, which
    picks its own algorithm, leaf size and threads.

    Attributes
    ----------
    backend_ : {"fastdr", "sklearn"}
        Who does the work. The "fastdr" logger says why it was handed to scikit-learn.

    Examples
    --------
    >>> from fastdr import KNeighborsRegressor
    >>> KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 60]).predict([[0.4]])
    array([15.])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Remember the rows of `X` and their responses `y`, a column for each output."""
        return self._fit_points(X, y)

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        plain = type(y) is np.ndarray and y.shape == (n_rows,) and y.dtype.kind in "iuf"
        if not (plain and np.isfinite(y).all()):
            reader = _fitted_on_targets(neighbors.KNeighborsRegressor, y, n_rows)
            y = private.neighbor_targets(reader)
        private.set_neighbor_targets(self, y)


def _are_plain_labels(labels: Array) -> bool:
    if labels.dtype == object:
        return set(map(type, labels)) in ({str}, {int}, {bool})
    return labels.dtype.kind in "biuUT"


def _fitted_on_targets(original: type, y: Any, n_rows: int) -> Any:
    """Have scikit-learn read an unusual y, with its own conversions, warnings and errors."""
    return original(algorithm="brute").fit(np.zeros((n_rows, 1)), y)


def _vote_shares(voters: Array, n_classes: int) -> Array:
    cells = voters + np.arange(0, len(voters) * n_classes, n_classes)[:, None]
    votes = np.bincount(cells.ravel(), minlength=len(voters) * n_classes)
    return votes.reshape(-1, n_classes) / voters.shape[1]
