"""Drop-ins for scikit-learn's neighbour estimators."""

from typing import Any, Self

import numpy as np
from sklearn import neighbors

from fastdr._input.validation import label_codes
from fastdr._machine.memory import Array
from fastdr._neighbors.estimators.fitted_search import (
    NeighborSearch,
    distance_dtype,
    index_and_queries,
    require_fast_search,
)
from fastdr._neighbors.estimators.votes import vote_shares, vote_winners
from fastdr._sklearn import private
from fastdr._sklearn.drop_in import HandBack, fast_path

# These are bound now, because a script may later point scikit-learn's names at the drop-ins.
_SKLEARN_CLASSIFIER = neighbors.KNeighborsClassifier
_SKLEARN_REGRESSOR = neighbors.KNeighborsRegressor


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

    @fast_path
    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the rows of `X`; `y` is ignored."""
        return self._fit_points(X, y)

    @fast_path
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
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        radii = np.asarray(self.radius if radius is None else radius, float)
        if not (radii >= 0).all():
            raise ValueError(f"radius == {radii.min()}, must be >= 0.")
        index, queries = index_and_queries(self, X)
        dtype = distance_dtype(self, index, queries)
        distances, indices = index.within(queries, radii, sort_results, dtype, return_distance)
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

    @fast_path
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
        reader = _fitted_on_targets(_SKLEARN_CLASSIFIER, y, n_rows)
        self.classes_, self.outputs_2d_ = reader.classes_, reader.outputs_2d_
        private.set_neighbor_targets(self, private.neighbor_targets(reader))

    @fast_path
    def predict_proba(self, X: Any) -> Any:
        """Each class's share of each query's votes; a list of such arrays for several outputs.

        With `X=None` each training row is a query, and is not its own neighbour.
        """
        shares = [
            vote_shares(codes, len(classes), *voters) for classes, codes, voters in _polls(self, X)
        ]
        return shares if self.outputs_2d_ else shares[0]

    @fast_path
    def predict(self, X: Any) -> Array:
        """The class with the most votes. With `X=None`, for each training row, leaving it out."""
        if not type(self).predict_proba.__module__.startswith(("sklearn.", "fastdr.")):
            raise HandBack("a subclass with its own predict_proba")  # scikit-learn may consult it.
        winners = [
            classes[vote_winners(codes, len(classes), *voters)]
            for classes, codes, voters in _polls(self, X)
        ]
        return np.stack(winners, axis=1) if self.outputs_2d_ else winners[0]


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

    @fast_path
    def fit(self, X: Any, y: Any) -> Self:
        """Remember the rows of `X` and their responses `y`, a column for each output."""
        return self._fit_points(X, y)

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        plain = type(y) is np.ndarray and y.shape == (n_rows,) and y.dtype.kind in "iuf"
        if not (plain and np.isfinite(y).all()):
            reader = _fitted_on_targets(_SKLEARN_REGRESSOR, y, n_rows)
            y = private.neighbor_targets(reader)
        private.set_neighbor_targets(self, y.copy())


class KNeighborsTransformer(NeighborSearch, neighbors.KNeighborsTransformer):
    """The neighbour graph: a drop-in for :class:`sklearn.neighbors.KNeighborsTransformer`.

    It has the same parameters, methods and attributes, and is what scanpy's `transformer=` takes.
    Equal distances are ordered by row index. Dense data with Euclidean, Manhattan, cosine or
    correlation distance takes the fast path, which picks its own algorithm and threads.

    Attributes
    ----------
    backend_ : {"fastdr", "sklearn"}
        Who does the work. The "fastdr" logger says why it was handed to scikit-learn.

    Examples
    --------
    >>> from fastdr import KNeighborsTransformer
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [3]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]])
    """

    @fast_path
    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the rows of `X`; `y` is ignored."""
        self._fit_points(X, y)
        private.set_output_count(self, self.n_samples_fit_)
        return self


def _are_plain_labels(labels: Array) -> bool:
    if labels.dtype == object:
        return set(map(type, labels)) in ({str}, {int}, {bool})
    return labels.dtype.kind in "biuUT"


def _fitted_on_targets(original: type, y: Any, n_rows: int) -> Any:
    """Have scikit-learn read an unusual y, with its own conversions, warnings and errors."""
    return original(algorithm="brute").fit(np.zeros((n_rows, 1)), y)


def _polls(model: KNeighborsClassifier, X: Any) -> list[tuple[Array, Array, tuple[Array, Any]]]:
    """For each output: its classes, each training row's class code, and who votes how much."""
    require_fast_search(model, X)
    if model.weights in ("uniform", None):
        voters = model.kneighbors(X, return_distance=False), None
    elif model.weights == "distance":
        distances, indices = model.kneighbors(X)
        voters = indices, private.inverse_distances(distances)
    else:
        raise HandBack("a function as weights")  # scikit-learn still calls our `kneighbors`.
    codes = private.neighbor_targets(model)
    if not model.outputs_2d_:
        return [(model.classes_, codes, voters)]
    return [(classes, codes[:, j], voters) for j, classes in enumerate(model.classes_)]
