"""Drop-ins for scikit-learn's estimates of mutual information."""

from typing import Any

import numpy as np
from sklearn.preprocessing import scale
from sklearn.utils import check_array, check_random_state, check_X_y
from sklearn.utils.multiclass import check_classification_targets

from fastdr._gain.mutual_information import with_classes, with_values
from fastdr._gain.noise import add_noise, standard_normal
from fastdr._input.validation import FLOATS, as_matrix, check_count, label_codes, unmasked
from fastdr._input.values import is_sparse
from fastdr._linalg.sparse_products import checked_sparse
from fastdr._machine.memory import Array


def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """Estimate the mutual information between each column and the class, in nats.

    The values are those of scikit-learn's function of this name, for the same `random_state`.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The features, without missing values.
    y : array-like of shape (n_samples,)
        Class labels.
    discrete_features : "auto", bool, or a sequence of positions or flags, default="auto"
        The columns whose every value is a level of its own. "auto" means all the columns of a
        sparse matrix, and none of a dense one.
    n_neighbors : int, default=3
        The neighbours that estimate the density around a sample of a continuous variable.
    copy : bool, default=True
        Has no effect: X is never changed.
    random_state : int or RandomState, optional
        Seeds the trace of noise that parts equal values of a continuous variable.
    n_jobs : int, optional
        Has no effect: `thread_limit` sets the number of threads.

    Returns
    -------
    ndarray of shape (n_features,)
        The estimates. One that would be negative is 0.

    Examples
    --------
    >>> import fastdr
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> fastdr.mutual_info_classif(X, ["a", "a", "b", "b"], discrete_features=True).round(3)
    array([0.693, 0.   ])
    """
    check_classification_targets(y)
    return estimate_mi(
        X,
        y,
        discrete_features=discrete_features,
        discrete_target=True,
        n_neighbors=n_neighbors,
        random_state=random_state,
    )


def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """Estimate the mutual information between each column and a continuous target, in nats.

    The values are those of scikit-learn's function of this name, for the same `random_state`.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The features, without missing values.
    y : array-like of shape (n_samples,)
        The target's values.
    discrete_features, n_neighbors, copy, random_state, n_jobs
        As for `mutual_info_classif`.

    Returns
    -------
    ndarray of shape (n_features,)
        The estimates. One that would be negative is 0.

    Examples
    --------
    >>> import fastdr, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> int(fastdr.mutual_info_regression(X, X[:, 1] ** 2, random_state=0).argmax())
    1
    """
    return estimate_mi(
        X,
        y,
        discrete_features=discrete_features,
        n_neighbors=n_neighbors,
        random_state=random_state,
    )


def estimate_mi(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    discrete_target: bool = False,
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """What `install` puts in place of the function behind both of scikit-learn's."""
    k, random = check_count(n_neighbors, "n_neighbors"), check_random_state(random_state)
    X, y = _checked(unmasked(X), unmasked(y, "y"), discrete_target)
    discrete = _discrete_mask(discrete_features, X)
    (n_rows, n_columns), n_continuous = X.shape, np.count_nonzero(~discrete)
    if n_continuous and is_sparse(X):
        raise ValueError("Sparse matrix `X` can't have continuous features.")

    # The draws are scikit-learn's, in its order.
    noise = standard_normal(random, n_rows * n_continuous).reshape(n_rows, n_continuous)
    if discrete_target:
        estimate, target = with_classes, label_codes(y, n_rows)[1]
    else:
        estimate, target = with_values, scale(y, with_mean=False)
        add_noise(target, standard_normal(random, n_rows))
    estimates = np.empty(n_columns)
    for chosen, own_noise in ((~discrete, noise), (discrete, None)):
        if chosen.any():
            estimates[chosen] = estimate(X if chosen.all() else X[:, chosen], target, own_noise, k)
    return estimates


def _checked(X: Any, y: Any, discrete_target: bool) -> tuple[Any, Array]:
    # As an array, a wide frame of floats is spared scikit-learn's look at every column.
    if hasattr(X, "iloc") and X.ndim == 2 and set(X.dtypes) <= set(FLOATS):
        X = X.to_numpy()
    X, y = check_X_y(X, y, accept_sparse=("csc", "csr"), y_numeric=not discrete_target)
    if is_sparse(X):
        return checked_sparse(X), y
    # Only the widest types can fail to convert, which must be known before any number is drawn.
    return as_matrix(X) if X.itemsize >= 8 else X, y


def _discrete_mask(discrete_features: Any, X: Any) -> Array:
    mask = np.zeros(X.shape[1], bool)
    if isinstance(discrete_features, str):
        if discrete_features != "auto":
            raise ValueError(f"Invalid string value for discrete_features: {discrete_features!r}.")
        mask[:] = is_sparse(X)
    elif isinstance(discrete_features, bool | np.bool_):
        mask[:] = discrete_features
    else:
        mask[check_array(discrete_features, ensure_2d=False)] = True
    return mask
