"""Achlioptas's random projection."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastdr._input.validation import check_count
from fastdr._input.values import check_finite, is_sparse
from fastdr._machine.memory import Array, frozen, require_memory
from fastdr._projection.achlioptas import project_quickly, project_sparse, scale, signs
from fastdr._projection.estimators.size import projection_size
from fastdr._sklearn.base import SPARSE_FORMATS, Estimator


class AchlioptasProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Random projection by a matrix of +1, 0 and -1, with odds 1/6, 2/3 and 1/6.

    The entries are scaled by ``sqrt(3 / n_components)``, so that squared distances are kept on
    average. A seed gives the same matrix on any machine, and the first m outputs are those of a
    projection to m components, up to that factor. The output is dense, also for sparse input.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of outputs. "auto" takes the Johnson-Lindenstrauss bound for `eps` and the
        number of samples.
    random_state : int, RandomState, Generator or None, default=None
        The seed of the matrix, below 2**64, or a generator from which `fit` draws one.
    eps : float, default=0.1
        For "auto": the share, between 0 and 1, by which a squared distance may change.

    Attributes
    ----------
    n_components_ : int
        The number of outputs.
    seed_ : int
        The seed of the matrix.
    components_ : ndarray of shape (n_components_, n_features_in_)
        The matrix, read-only. It is built only when asked for: `transform` does not need it.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they were all strings.

    Examples
    --------
    >>> import fastdr
    >>> projection = fastdr.AchlioptasProjection(3, random_state=0)
    >>> projection.fit_transform([[1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 0, 0]])
    array([[ 4., -1.,  4.],
           [ 1.,  0.,  1.]])
    >>> projection.components_[1]
    array([-1.,  1.,  1.,  0., -1.,  0.])
    """

    seed_: int
    n_components_: int
    _dtype: str

    def __init__(
        self, n_components: int | str = "auto", random_state: Any = None, *, eps: float = 0.1
    ) -> None:
        self.n_components = n_components
        self.random_state = random_state
        self.eps = eps

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the matrix for the shape of `X`. `y` is ignored."""
        self._fit(self._validated(X, reset=True, accept_sparse=SPARSE_FORMATS))
        return self

    def transform(self, X: Any) -> Array:
        """``X @ components_.T``, of shape (n_samples, n_components_)."""
        X = self._validated(X, reset=False, accept_sparse=SPARSE_FORMATS, finite=False)
        return self._project(X)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit` and `transform`, in one pass over `X`."""
        X = self._validated(X, reset=True, accept_sparse=SPARSE_FORMATS, finite=False)
        self._fit(X)
        return self._project(X)

    @property
    def components_(self) -> Array:
        seed, size = self._seed_and_size()
        key = seed, size, self.n_features_in_, self._dtype
        if getattr(self, "_packed_key", None) != key:
            n_bytes = size * self.n_features_in_ * (1 + np.dtype(self._dtype).itemsize)
            require_memory(n_bytes, "components_")
            matrix = np.multiply(signs(*key[:3]), scale(size), dtype=self._dtype)
            self._packed_components, self._packed_key = frozen(matrix), key
        return self._packed_components

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _fit(self, X: Any) -> None:
        if not (isinstance(self.n_components, str) and self.n_components == "auto"):
            check_count(self.n_components, 'n_components, unless "auto",')
        if not (isinstance(self.eps, Real) and 0 < self.eps < 1):
            raise ValueError(f"eps must be a number between 0 and 1, got {self.eps!r}.")
        size = int(projection_size(self.n_components, self.eps, *X.shape))
        self.seed_, self.n_components_, self._dtype = _seed(self.random_state), size, X.dtype.name

    def _seed_and_size(self) -> tuple[int, int]:
        if "seed_" not in vars(self):
            check_is_fitted(self, "seed_")
        return _checked_seed(self.seed_, "seed_"), check_count(self.n_components_, "n_components_")

    def _project(self, X: Any) -> Array:
        seed, size = self._seed_and_size()
        if is_sparse(X):
            check_finite(X)
            return project_sparse(X.tocsr(), seed, size, scale(size))
        projected = project_quickly(X, seed, size, scale(size))
        if not np.isfinite(projected[:, 0]).all():
            check_finite(X)
        return projected

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _seed(random_state: Any) -> int:
    if random_state is None:
        random_state = check_random_state(None)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    return _checked_seed(random_state, "random_state, unless None or a NumPy generator,")


def _checked_seed(value: Any, name: str) -> int:
    if check_count(value, name, 0) >= 2**64:
        raise ValueError(f"{name} must be below 2**64, got {value}.")
    return int(value)
