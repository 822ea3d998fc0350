"""The public information gain function."""

from typing import Any

import numpy as np

from fastdr._gain.scores import column_scores
from fastdr._gain.sorted_blocks import is_integer_matrix
from fastdr._input.categories import find_categories, numbered
from fastdr._input.validation import FLOATS, as_matrix, class_codes
from fastdr._input.values import is_sparse
from fastdr._machine.memory import Array


def info_gain(X: Any, y: Any, *, categorical: Any = None) -> Array:
    """The bits that each column tells about the class, after MDL discretisation.

    The gains equal those of WEKA's ``InfoGainAttributeEval``. A numeric column in which no cut
    pays for itself scores 0. Works as the score function of scikit-learn's ``SelectKBest``.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        NaN is a missing value; its row is shared among the column's bins.
    y : array-like of shape (n_samples,)
        Class labels of any type.
    categorical : sequence of positions, names or flags, optional
        Columns whose every value is a bin of its own. A DataFrame's columns of categories or
        text always are; numbers, even integers, only when named here.

    Returns
    -------
    ndarray of shape (n_features,)
        The gains, as float64.

    Examples
    --------
    >>> import fastdr
    >>> X = [[0.1, 5.0], [0.2, 6.0], [0.8, 5.0], [0.9, 6.0]]
    >>> fastdr.info_gain(X, ["a", "a", "b", "b"]).round(6)
    array([1., 0.])
    """
    mask, levels = find_categories(X, categorical)
    X = numbered(X, levels) if levels else _table(X)
    classes, codes = class_codes(y, X.shape[0])
    return column_scores(X, codes, len(classes), mask).gains


def _table(X: Any) -> Any:
    if not is_sparse(X):
        return np.asarray(X) if is_integer_matrix(X) else as_matrix(X)
    if X.ndim != 2 or 0 in X.shape or not (X.dtype in FLOATS or X.dtype.kind in "biu"):
        raise ValueError(
            f"X must be a non-empty 2-D table of real numbers, but is {X.dtype} of shape {X.shape}."
        )
    return X
