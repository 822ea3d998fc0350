"""The drop-in for scikit-learn's SparseRandomProjection."""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn import get_config, random_projection
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement
from sklearn.utils.validation import check_is_fitted

from fastdr._input.validation import FLOATS
from fastdr._input.values import check_finite, check_structure, is_sparse
from fastdr._linalg.products import Centred
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array, require_memory
from fastdr._machine.threads import thread_count
from fastdr._projection.estimators.size import projection_size
from fastdr._projection.legacy_sampling import sampler
from fastdr._projection.sparse_projection import project_dense, project_sparse
from fastdr._sklearn.base import SPARSE_FORMATS, validated
from fastdr._sklearn.drop_in import DropIn, fast_path
from fastdr._sklearn.private import set_output_count, validate_parameters


class SparseRandomProjection(DropIn, random_projection.SparseRandomProjection):
    """Random projection by a sparse matrix: scikit-learn's class, faster.

    Arguments, methods and attributes are those of
    :class:`sklearn.random_projection.SparseRandomProjection`, and the same `random_state` gives
    the same matrix.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of outputs. "auto" takes the Johnson-Lindenstrauss bound for `eps`.
    density : float or "auto", default="auto"
        The share of entries that are not zero. "auto" is ``1 / sqrt(n_features)``.
    eps : float, default=0.1
        For "auto": the share by which a squared distance may change.
    dense_output : bool, default=False
        Whether sparse input gives a dense result.
    compute_inverse_components : bool, default=False
        Whether `fit` stores the matrix's pseudo-inverse for `inverse_transform`.
    random_state : int, RandomState or None, default=None
        Fixes the matrix.

    Attributes
    ----------
    components_ : sparse matrix of shape (n_components_, n_features_in_)
        The matrix, in CSR format. At density 1 it is a dense array.
    backend_ : str
        Always "fastdr": every option has a fast path.

    Examples
    --------
    >>> import numpy as np
    >>> import fastdr
    >>> X = np.random.default_rng(0).normal(size=(25, 3000))
    >>> fastdr.SparseRandomProjection(40, random_state=0).fit_transform(X).shape
    (25, 40)
    """

    @fast_path
    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the matrix for the shape of `X`. `y` is ignored."""
        validate_parameters(self)
        X = validated(self, X, reset=True, accept_sparse=SPARSE_FORMATS)
        n_features = X.shape[1]
        size = projection_size(self.n_components, self.eps, *X.shape)
        density = 1 / np.sqrt(n_features) if self.density == "auto" else self.density
        generator = check_random_state(self.random_state)
        self.components_ = _draw(int(size), n_features, density, generator, X.dtype)
        self.n_components_, self.density_ = size, density
        if self.compute_inverse_components:
            matrix = self.components_
            dense = matrix.toarray() if is_sparse(matrix) else matrix
            with blas_threads(thread_count()):
                self.inverse_components_ = linalg.pinv(dense, check_finite=False)
        set_output_count(self, size)
        return self

    @fast_path
    def transform(self, X: Any) -> Any:
        """``X @ components_.T``: sparse if `X` is, unless `dense_output`."""
        if "components_" not in vars(self):
            check_is_fitted(self, "components_")
        X = validated(self, X, reset=False, accept_sparse=SPARSE_FORMATS, finite=False)
        matrix = self.components_
        if np.ndim(matrix) != 2 or np.shape(matrix)[1] != X.shape[1]:
            raise ValueError(
                f"components_ should have {X.shape[1]} columns, but has shape {np.shape(matrix)}. "
                "Was it changed after fit?"
            )
        if not is_sparse(matrix):
            check_finite(X)
            return _times_dense(X, np.asarray(matrix))
        if matrix.format != "csr" or matrix.dtype not in FLOATS:
            matrix = matrix.tocsr().astype(np.result_type(matrix.dtype, X.dtype), casting="safe")
        check_structure(matrix, "components_")
        if not is_sparse(X):
            return project_dense(X, matrix, check_finite)
        check_finite(X)
        return _as_configured(project_sparse(X, matrix, self.dense_output))

    def inverse_transform(self, X: Any) -> Any:
        """X projected back to the original features, by the pseudo-inverse of the matrix."""
        return self._hand_back("inverse_transform", X)


def _times_dense(X: Any, matrix: Array) -> Array:
    """At density 1 there are no zeros to skip."""
    if is_sparse(X):
        return Centred(X, dtype=np.result_type(X.dtype, matrix.dtype)).times(matrix.T)
    if X.shape[1] == 1:
        return (matrix * X.T).T  # NumPy's matmul is slow at outer products.
    with blas_threads(thread_count()):
        return X @ matrix.T


def _draw(n_components: int, n_features: int, density: float, generator: Any, dtype: Any) -> Any:
    """scikit-learn's matrix: the same draws in the same order, and the same rounding."""
    require_memory(n_components * n_features * density * 3 * 8, "The random matrix")
    if density == 1:
        size = 1 / np.sqrt(n_components)
        return _coin_flips((n_components, n_features), generator, size, dtype)
    sample = sampler(
        generator,
        n_features,
        lambda count: sample_without_replacement(n_features, count, random_state=generator),
    )
    rows = [sample(generator.binomial(n_features, density)) for _ in range(n_components)]
    starts = np.cumsum([0, *map(len, rows)])
    size = np.sqrt(1 / density) / np.sqrt(n_components)
    values = _coin_flips(starts[-1], generator, size, dtype)
    matrix = sparse.csr_matrix((values, np.concatenate(rows), starts), (n_components, n_features))
    return _as_configured(matrix)


def _coin_flips(shape: Any, generator: Any, size: float, dtype: Any) -> Any:
    return np.array([-size, size], dtype)[generator.binomial(1, 0.5, shape)]


def _as_configured(result: Any) -> Any:
    """Newer scikit-learn has a setting that picks between SciPy's sparse arrays and matrices."""
    interface = get_config().get("sparse_interface")
    if interface is None or not is_sparse(result):
        return result
    wanted = getattr(sparse, f"{result.format}_{'array' if interface == 'sparray' else 'matrix'}")
    return result if isinstance(result, wanted) else wanted(result)
