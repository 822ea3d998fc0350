"""`knn` and `pairwise_distances`."""

from typing import Any

import numpy as np

from fastdr._input.validation import as_matrix, check_choice, check_count
from fastdr._input.values import check_finite
from fastdr._linalg.blocks import BLOCK_BYTES, contiguous_rows
from fastdr._machine.memory import Array
from fastdr._neighbors.distances import METRICS
from fastdr._neighbors.pairwise import pairwise
from fastdr._neighbors.search import Index


def knn(
    X: Any, queries: Any = None, n_neighbors: int = 5, *, metric: str = "euclidean"
) -> tuple[Array, Array]:
    """Find each query's exact nearest neighbours among the rows of `X`.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points to search.
    queries : array-like of shape (n_queries, n_features), optional
        By default each row of `X` is a query, and is itself left out by index.
    n_neighbors : int, default=5
        How many neighbours to return for each query.
    metric : {"euclidean", "manhattan", "cosine", "correlation"}, default="euclidean"
        A row with no direction (all zero for cosine, constant for correlation) is at distance 1
        from every row.

    Returns
    -------
    distances : ndarray of shape (n_queries, n_neighbors)
        Measured in float64, and returned as float32 if all input is.
    indices : ndarray of shape (n_queries, n_neighbors)
        Rows of `X`, ordered by distance and then by row index.

    Examples
    --------
    >>> import fastdr
    >>> fastdr.knn([[139, 0], [3, 4], [0, 0]], [[0, 0]], n_neighbors=2)
    (array([[0., 5.]]), array([[2, 1]]))
    """
    k = check_count(n_neighbors, "n_neighbors")
    X, Q, _ = _checked(X, queries, "queries", metric)
    if k > len(X) - (Q is None):
        besides = f", which leaves {len(X) - 1} besides each row itself" if Q is None else ""
        raise ValueError(f"n_neighbors is {k}, but X has only {len(X)} rows{besides}.")
    distances, indices = Index(X, metric).nearest(Q, k)
    single = X.itemsize == 4 and (Q is None or Q.itemsize == 4)
    return distances.astype(np.float32) if single else distances, indices


def pairwise_distances(X: Any, Y: Any = None, *, metric: str = "euclidean") -> Array:
    """Compute the distance from each row of `X` to each row of `Y`.

    Distances come from direct differences in float64, so they are exactly 0 for equal rows and
    right at any offset.

    Parameters
    ----------
    X : array-like of shape (n_samples_X, n_features)
    Y : array-like of shape (n_samples_Y, n_features), optional
        By default `X` itself.
    metric : {"euclidean", "manhattan", "cosine", "correlation"}, default="euclidean"
        A row with no direction (all zero for cosine, constant for correlation) is at distance 1
        from every other row.

    Returns
    -------
    ndarray of shape (n_samples_X, n_samples_Y)
        float32 if all input is, else float64.

    Examples
    --------
    >>> import fastdr
    >>> fastdr.pairwise_distances([[0, 0], [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    """
    itself = Y is None or Y is X
    X, Y, largest = _checked(X, None if itself else Y, "Y", metric)
    distances = pairwise(X, X if itself else Y, metric, largest)
    if itself:
        np.fill_diagonal(distances, 0)
    return distances


def _checked(X: Any, other: Any, name: str, metric: str) -> tuple[Array, Any, float]:
    """Both matrices, and the largest magnitude in them."""
    check_choice(metric, "metric", METRICS)
    _check_column_order(X, other, name)
    X = _gathered(as_matrix(X))
    if other is None:
        return X, None, check_finite(X)
    other = _gathered(as_matrix(other, name))
    if other.shape[1] != X.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features but {name} has {other.shape[1]}.")
    return X, other, max(check_finite(X), check_finite(other, name))


def _gathered(X: Array) -> Array:
    """Scattered values are copied to be checked, so a copy that fits a block is kept."""
    return X if X.flags.forc or X.nbytes > BLOCK_BYTES else contiguous_rows(X)


def _check_column_order(X: Any, other: Any, name: str) -> None:
    if hasattr(X, "columns") and hasattr(other, "columns") and X.columns is not other.columns:
        ours, theirs = list(X.columns), list(other.columns)
        if ours != theirs and set(ours) == set(theirs):
            raise ValueError(f"{name} has X's columns in another order: use {name}[X.columns].")
