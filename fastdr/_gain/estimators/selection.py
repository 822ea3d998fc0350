"""Selecting columns by information gain, and the discretisation behind it."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fastdr._gain.scores import Scores, bin_numbers, column_scores, ranking
from fastdr._gain.sorted_blocks import is_integer_matrix
from fastdr._input.categories import Levels, find_categories, numbered
from fastdr._input.identifiers import find_identifiers
from fastdr._input.validation import FLOATS, check_count, class_codes, unmasked
from fastdr._input.values import check_finite
from fastdr._machine.memory import Array
from fastdr._sklearn.base import Estimator


class _ColumnScorer(TransformerMixin, Estimator):
    categorical: Any

    def _table(self, X: Any, levels: Levels, *, reset: bool) -> Any:
        """X as numbers, dense or sparse, not yet checked for infinity."""
        if levels or (reset and is_integer_matrix(X)):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return numbered(X, levels) if levels else np.asarray(X)
        return self._validated(X, reset=reset, accept_sparse=("csc", "csr"), finite=False)

    def _score(self, X: Any, y: Any, **wanted: bool) -> tuple[Scores, Levels]:
        mask, levels = find_categories(X, self.categorical)
        X = self._table(X, levels, reset=True)
        classes, codes = class_codes(y, X.shape[0])
        scores = column_scores(X, codes, len(classes), mask, **wanted)
        self.is_categorical_ = np.zeros(X.shape[1], bool) if mask is None else mask
        return scores, levels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class InfoGainSelector(SelectorMixin, _ColumnScorer):
    """Keep the columns with the highest information gain, in their input order.

    Gains that are equal to 12 decimals, as thousands of zeros often are, are ordered by the
    F statistic and only then by position, so that the order of a file does not pick the genes.
    Identifiers and serial numbers are never kept, however much they seem to tell.

    Parameters
    ----------
    n_components : int, default=10
        How many columns to keep.
    categorical : sequence of positions, names or flags, optional
        As for `info_gain`.
    keep : sequence of positions, names or flags, or True, optional
        Columns that count as features even if they look like identifiers. True means all.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each column's gain in bits.
    ranking_ : ndarray of shape (n_features,)
        The positions of all columns, best first. Identifiers come last.
    identifiers_ : dict
        Why each identifier was left out, by the column's position.
    is_categorical_ : ndarray of shape (n_features,)
        Which columns were taken as categorical.

    Examples
    --------
    >>> import fastdr
    >>> X = [[5.0, 0.1, 1.0], [6.0, 0.2, 3.0], [5.0, 0.8, 2.0], [6.0, 0.9, 4.0]]
    >>> selector = fastdr.InfoGainSelector(2).fit(X, ["a", "a", "b", "b"])
    >>> selector.ranking_
    array([1, 2, 0])
    >>> selector.get_support()
    array([False,  True,  True])
    """

    def __init__(
        self, n_components: int = 10, *, categorical: Any = None, keep: Any = None
    ) -> None:
        self.n_components = n_components
        self.categorical = categorical
        self.keep = keep

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 may lack these. Such a selector took no column for an identifier.
        added: dict[str, Any] = {"identifiers_": {}} if "ranking_" in state else {}
        super().__setstate__({"keep": None} | added | state)

    def fit(self, X: Any, y: Any) -> Self:
        """Score and rank the columns of X by the class labels y."""
        wanted = check_count(self.n_components, "n_components")
        scores, _ = self._score(X, y, with_separations=True)
        found = {} if self.keep is True else find_identifiers(X, self.keep)
        self.identifiers_ = {j: identifier.reason for j, identifier in found.items()}
        self.scores_, self.ranking_ = scores.gains, ranking(scores)
        if found:
            last = np.isin(self.ranking_, list(found))
            self.ranking_ = self.ranking_[last.argsort(kind="stable")]
        if wanted > (n_features := self.n_features_in_ - len(found)):
            columns = "columns besides its identifiers" if found else "columns"
            message = f"n_components={wanted}, but X has {n_features} {columns}: all are kept."
            warnings.warn(message, stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns of X."""
        if hasattr(X, "iloc") and X.ndim == 2:
            # scikit-learn would inspect every column of the frame, which takes longer than `fit`.
            kept = self.get_support(indices=True)
            validate_data(self, X, reset=False, skip_check_array=True)
            part = X.iloc[:, kept]
            if set(part.dtypes) in [{dtype} for dtype in FLOATS]:
                return part.to_numpy(copy=True)
        return super().transform(unmasked(X))

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "ranking_")
        best_first = self._fitted_array("ranking_", self.n_features_in_)
        mask = np.zeros(self.n_features_in_, bool)
        mask[best_first[: check_count(self.n_components, "n_components")]] = True
        mask[list(self.identifiers_)] = False
        return mask


class MDLDiscretizer(OneToOneFeatureMixin, _ColumnScorer):
    """Cut each column into the bins that best tell the classes apart, as WEKA does.

    This is Fayyad and Irani's method, with the cuts that `info_gain` scores.

    Parameters
    ----------
    categorical : sequence of positions, names or flags, optional
        As for `info_gain`. These columns are not cut: numbers pass through, and other levels
        become their positions in `categories_`.

    Attributes
    ----------
    cut_points_ : list of n_features ndarrays
        Each column's rising cuts, often none. A value equal to a cut falls in the lower bin.
    categories_ : dict
        The sorted levels of each column of categories or text, by the column's position.
    is_categorical_ : ndarray of shape (n_features,)
        Which columns were taken as categorical.

    Examples
    --------
    >>> import fastdr
    >>> discretizer = fastdr.MDLDiscretizer().fit([[1.0], [2.0], [8.0], [9.0]], [0, 0, 1, 1])
    >>> discretizer.cut_points_
    [array([5.])]
    >>> discretizer.transform([[5.0], [5.1], [float("nan")]]).ravel()
    array([ 0.,  1., nan])
    """

    def __init__(self, *, categorical: Any = None) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        """Find the cuts in the columns of X from the class labels y."""
        scores, self.categories_ = self._score(X, y, with_cuts=True)
        cuts = scores.cuts[np.argsort(scores.cut_columns, kind="stable")]
        ends = np.bincount(scores.cut_columns, minlength=self.n_features_in_).cumsum().tolist()
        self.cut_points_ = [cuts[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return self

    def transform(self, X: Any) -> Any:
        """Bin numbers from 0, as floats, since missing values and unseen levels are NaN.

        Sparse input stays sparse, so it is refused if a cut is below zero.
        """
        check_is_fitted(self, "cut_points_")
        X = self._table(X, self.categories_, reset=False)
        check_finite(X, allow_nan=True)
        if len(self.cut_points_) != X.shape[1]:
            raise ValueError(
                f"cut_points_ has {len(self.cut_points_)} items for {X.shape[1]} columns. "
                "Was it changed after fit?"
            )
        return bin_numbers(X, self.cut_points_, self._fitted_array("is_categorical_", X.shape[1]))
