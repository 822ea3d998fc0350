"""PCA of the correlation matrix, with the usual rules for choosing and reading components."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags

from fastdr._factors.class_means import class_means
from fastdr._factors.estimators.linear_components import LinearComponents, check_size
from fastdr._factors.varimax import varimax_rotation
from fastdr._input.validation import check_choice, class_codes
from fastdr._linalg.cholesky import RowSpan
from fastdr._linalg.products import Centred
from fastdr._linalg.signs import leading_signs
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._pca.components import principal_components

RULES = ("kaiser", "saporta")
# An eigenvalue below this share of the first is rounding, by the data's bytes per value.
NEGLIGIBLE = {8: 1e-20, 4: 1e-11}


class _Components(NamedTuple):
    """A column per component.

    `between` has a row per class when ranking by class, and otherwise none: the class's mean of
    the component at variance 1, weighted so that the squares sum to the between-class variance.
    """

    weights: Array
    loadings: Array
    between: Array

    @property
    def variances(self) -> Array:
        return np.einsum("ij,ij->j", self.loadings, self.loadings)

    @property
    def class_correlations(self) -> Array:
        """The correlation ratio; for two classes, |r|."""
        return np.linalg.norm(self.between, axis=0)

    def ranked(self, count: int | None = None) -> "_Components":
        merits = self.class_correlations if len(self.between) else self.variances
        kept = np.argsort(-merits, kind="stable")[:count]
        return _Components(*(matrix[:, kept] for matrix in self))

    def rotated(self) -> "_Components":
        turn = varimax_rotation(self.loadings)
        with blas_threads(1):
            turn *= leading_signs((self.loadings @ turn).T)
            unit = turn / np.sqrt(self.variances)[:, None]
            return _Components(self.weights @ unit, self.loadings @ turn, self.between @ turn)


class CorrelationPCA(LinearComponents):
    """Principal components of standardised features.

    Features are divided by their standard deviation with divisor n - 1, as in R's ``prcomp``, so
    a component's variance is its eigenvalue of the correlation matrix. (After `StandardScaler`,
    which divides by n, scores are larger by sqrt(n / (n - 1)).) Constant features get no weight
    and are not counted.

    Parameters
    ----------
    n_components : int, float, "kaiser" or "saporta", default=0.95
        A count; a share of the variance to exceed; or every component whose eigenvalue is above
        1 (Kaiser) or above 1 + 2 sqrt((features - 1) / (samples - 1)) (Saporta). At least one is
        kept.
    rank_by : {"variance", "class"}, default="variance"
        "class" needs `y` and orders by correlation with it. A count then takes the best of all
        the components; a share or a rule keeps its usual ones, in the new order.
    rotation : {None, "varimax"}, default=None
        Varimax rotates the loadings, with Kaiser's normalisation. The outputs are then
        uncorrelated with variance 1, and are ranked afresh.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        `transform` is ``(X - mean_) / scale_ @ components_.T``. Unrotated, rows have length 1.
    loadings_ : ndarray of shape (n_features, n_components_)
        The correlation of each feature with each component.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components_,)
        Each component's sum of squared loadings (unrotated, its eigenvalue), and that as a share.
    class_correlation_ : ndarray of shape (n_components_,) or None
        With ``rank_by="class"``: the correlation ratio, which for two classes is Pearson's |r|.
    mean_, scale_ : ndarray of shape (n_features,)
    n_components_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fastdr import CorrelationPCA
    >>> X = load_wine(as_frame=True).data
    >>> pca = CorrelationPCA("kaiser").fit(X)
    >>> pca.explained_variance_.round(2)
    array([4.71, 2.5 , 1.45])
    >>> pca.formulae(max_terms=2)[0]
    '0.423 flavanoids + 0.395 total_phenols + (11 more)'
    """

    def __init__(
        self,
        n_components: int | float | str = 0.95,
        rank_by: str = "variance",
        rotation: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.rank_by = rank_by
        self.rotation = rotation

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find, choose and rotate the components.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), optional
            Class labels, used only with ``rank_by="class"``.

        Returns
        -------
        self
        """
        check_choice(self.rank_by, "rank_by", ("variance", "class"))
        check_choice(self.rotation, "rotation", (None, "varimax"))
        X, moments = self._training_data(X)
        count = self._count(*X.shape)
        codes = class_codes(y, X.shape[0])[1] if self.rank_by == "class" else None
        Z = moments.standardised(X)
        if codes is not None and count and X.shape[1] > X.shape[0]:
            found = self._chosen_in_span(Z, codes, count)
        else:
            found = self._chosen(Z, codes, count)
        found.weights[self.scale_ == 0] = found.loadings[self.scale_ == 0] = 0
        if self.rotation:
            found = found.rotated().ranked()
        self.loadings_, self.explained_variance_ = found.loadings, found.variances
        self.explained_variance_ratio_ = found.variances / np.count_nonzero(self.scale_)
        self.class_correlation_ = None if codes is None else found.class_correlations
        self._set_components(np.ascontiguousarray(found.weights.T), count)
        return self

    def _count(self, n_rows: int, n_features: int) -> int | None:
        """The number of components if it was given; None for a share or a rule."""
        wanted = self.n_components
        if isinstance(wanted, Integral):
            reason = f"{n_rows} samples and {n_features} feature(s)"
            return check_size(wanted, "n_components", min(n_rows, n_features), reason)
        if not (0 < float(wanted) <= 1 if isinstance(wanted, Real) else wanted in RULES):
            raise ValueError(
                'n_components must be a count, a share above 0 and up to 1, "kaiser" or "saporta", '
                f"got {wanted!r}."
            )
        return None

    def _chosen(self, Z: Centred, codes: Array | None, count: int | None) -> _Components:
        """The components to keep, in order."""
        asked, dof = self.n_components, Z.shape[0] - 1
        n_varying = int(np.count_nonzero(Z.weights))
        wanted: int | float = min(dof, n_varying)
        if count and codes is None:
            wanted = min(count, wanted)
        elif not isinstance(asked, str) and asked < 1:
            wanted = float(asked)
        found = principal_components(Z.X, wanted, weights=Z.weights)
        variances = found.singular_values**2 / dof
        least = NEGLIGIBLE[Z.X.dtype.itemsize] * variances[0]
        if asked in RULES:
            least = 1 + 2 * math.sqrt((n_varying - 1) / dof) * (asked == "saporta")
        size = max(1, int(np.count_nonzero(variances > least)))
        axes = found.axes[:size].T.astype(np.float64, copy=False)
        deviations = np.sqrt(variances[:size])
        if codes is None:
            return _Components(axes, axes * deviations, np.empty((0, size)))
        counts = np.bincount(codes)
        with blas_threads(1):
            between = np.sqrt(counts / dof)[:, None] * class_means(Z, codes, counts) @ axes
        return _Components(axes, axes * deviations, between / deviations).ranked(count)

    def _chosen_in_span(self, Z: Centred, codes: Array, count: int) -> _Components:
        """All of wide data's components would be as large as X, so choose before forming any."""
        with blas_threads(1):
            span = RowSpan(Z)
            found = self._chosen(span.centred(), codes, count)
            axes = span.over_features(found.weights.T).T
        axes *= (signs := leading_signs(axes.T))
        return _Components(axes, axes * np.sqrt(found.variances), found.between * signs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.rank_by == "class"
        return tags
