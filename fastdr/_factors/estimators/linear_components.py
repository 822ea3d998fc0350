"""What the transformers share whose outputs are weighted sums of the features."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastdr._input.validation import check_count
from fastdr._input.values import check_finite
from fastdr._linalg.moments import Moments, moments_of, reciprocals
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._sklearn.base import SPARSE_FORMATS, Estimator


class LinearComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Unless a subclass says otherwise, `components_` weighs (X - mean_) / scale_."""

    components_: Array
    n_features_in_: int

    def transform(self, X: Any) -> Array:
        """The components' values for each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
        """
        check_is_fitted(self, "components_")
        X = self._validated(X, reset=False, accept_sparse=SPARSE_FORMATS, finite=False)
        mean = self._fitted_array("mean_", X.shape[1])
        scores = Centred(X, mean, None, np.float64).times(self._raw_weights().T)
        if not np.isfinite(scores).all():  # Cheaper than a pass over X, and as sure.
            check_finite(X)
        return scores.astype(X.dtype, copy=False)

    def formulae(self, max_terms: int | None = 10) -> list[str]:
        """Each component as a sum over the standardised features, heaviest first.

        Parameters
        ----------
        max_terms : int or None, default=10
            The most terms to write out; the rest are counted. None writes all.

        Returns
        -------
        list of str
            Features have the names that `fit` saw, or else x0, x1 and so on.
        """
        check_is_fitted(self, "components_")
        if max_terms is not None:
            check_count(max_terms, "max_terms")
        names = getattr(self, "feature_names_in_", None)
        if names is None:
            names = [f"x{column}" for column in range(self.n_features_in_)]
        return [_formula(row, names, max_terms) for row in self._readable_weights()]

    def _raw_weights(self) -> Array:
        """The weights of the centred features."""
        scale = self._fitted_array("scale_", self.n_features_in_).astype(np.float64)
        return self._fitted_array("components_", None, len(scale)) * reciprocals(scale)

    def _readable_weights(self) -> Array:
        return self.components_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _training_data(self, X: Any) -> tuple[Any, Moments]:
        """X, checked, and its moments, which are recorded as `mean_` and `scale_`."""
        self.__dict__.pop("components_", None)  # A failed fit must not leave the last one usable.
        X = self._validated(X, reset=True, accept_sparse="csr", finite=False, min_samples=2)
        moments = moments_of(X, 1)
        self.mean_, self.scale_ = moments.mean, moments.deviations
        if not np.isfinite(self.mean_ + self.scale_).all():
            check_finite(X)
            raise ValueError("X holds values too large to standardise.")
        if not self.scale_.any():
            raise ValueError("Every feature of X is constant, so there are no components to find.")
        return X, moments

    def _set_components(self, components: Array, wanted: int | None) -> None:
        self.components_, self.n_components_ = components, len(components)
        if wanted is not None and len(components) < wanted:
            warnings.warn(
                f"The data supports only {len(components)} of the {wanted} components asked of "
                f"{type(self).__name__}: some features or samples are constant or redundant.",
                stacklevel=3,
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def check_size(value: Any, name: str, most: int, reason: str) -> int | None:
    """None, or a count up to `most`; `reason` says what sets that limit."""
    if value is None:
        return None
    if check_count(value, name) > most:
        raise ValueError(f"{name}={value} is too many: {reason} allow at most {most}.")
    return int(value)


def check_number(value: Any, name: str, most: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise ValueError(f"{name} must be a number from 0 to {most}, got {value!r}.")
    return float(value)


def _formula(weights: Array, names: Any, max_terms: int | None) -> str:
    order = np.argsort(-abs(weights), kind="stable")[: np.count_nonzero(weights)]
    terms = []
    for column in order[:max_terms]:
        size = abs(weights[column])
        factor = f"{size:d} " if weights.dtype.kind == "i" else f"{size:.3g} "
        terms.append(
            f"{'-' if weights[column] < 0 else '+'} {factor * (factor != '1 ')}{names[column]}"
        )
    if len(terms) < len(order):
        terms.append(f"+ ({len(order) - len(terms):,} more)")
    return " ".join(terms).removeprefix("+ ")
