"""The steps of the pipelines that `fastdr.compare` returns. The transformers output float64."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastdr._input.categories import indexable
from fastdr._input.columns import as_frame, as_numbers, binarised_names, find_levels
from fastdr._input.validation import check_count, label_codes
from fastdr._input.values import is_sparse
from fastdr._linalg.blocks import contiguous_rows
from fastdr._machine.memory import Array
from fastdr._neighbors.estimators.drop_ins import KNeighborsClassifier
from fastdr._sklearn import private
from fastdr._sklearn.base import Estimator
from fastdr._steps import counts
from fastdr._steps.encoding import binarised, logged, numeric_columns, typical_values
from fastdr._steps.neighbors import nested_neighbors, tied_nearest
from fastdr._steps.order import row_ranks, training_order
from fastdr._steps.scaling import range_scaling, scaled, z_scaling

__all__ = ["RangeScaler", "Standardizer", "TablePreparer"]


class TablePreparer(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Correct counts for depth, take logarithms, fill in missing values and binarise categories.

    A frame's categorical and text columns get a 0/1 column for each level seen in `fit`; other
    levels match none. Missing values take the training median or commonest level.

    Parameters
    ----------
    log : bool, default=False
        Take log2(x + 1) of the numeric columns.
    normalize : bool or sequence of bool, default=False
        First correct the numeric features, or those marked, for sequencing depth. Numbers of reads
        are thinned at random to a shallow training sample's depth, then divided by a size factor.
    columns : sequence of bool, optional
        Which columns are features. A table may come with or without the others.

    Attributes
    ----------
    levels_ : dict
        The levels of each categorical column, by position.
    fill_ : ndarray of shape (n_features,)
        What replaces a missing value; for a categorical column, a position in its levels.
    depth_ : float
        With `normalize`, the total to which deeper samples are thinned; infinity if none is.
    depth_weights_ : ndarray of shape (2, n_features)
        With `normalize`, each feature's weight in the size factor, and its usual part in it.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastdr.stages import TablePreparer
    >>> table = pd.DataFrame({"age": [30, None, 50], "sex": ["f", "m", "f"]})
    >>> TablePreparer().fit_transform(table)
    array([[30.,  1.,  0.],
           [40.,  0.,  1.],
           [50.,  1.,  0.]])
    """

    # Models that were stored before these parameters existed lack them.
    normalize: Any = False
    columns: Any = None

    def __init__(self, log: bool = False, normalize: Any = False, columns: Any = None) -> None:
        self.log = log
        self.normalize = normalize
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's levels and typical value, and the common depth."""
        X = _features(X, self.columns)
        self.levels_ = find_levels(as_frame(X))
        values = self._numbers(X, reset=True)
        if np.any(self.normalize):
            genes = numeric_columns(values.shape[1], self.levels_) & self.normalize
            rows, depths = np.arange(len(values)), counts.totals(values, genes)
            self.depth_ = counts.common_depth(values, rows, genes, depths)
            values = counts.thinned(values, genes, self.depth_)
            self.depth_weights_ = counts.size_weights(values, genes)
            values = counts.divide_by_size(values, self.depth_weights_)
        self.fill_ = typical_values(self._logged(values), self.levels_)
        return self

    def transform(self, X: Any) -> Array:
        """The table as numbers, without gaps."""
        check_is_fitted(self, "fill_")
        values = self._numbers(_features(X, self.columns), reset=False)
        if np.any(self.normalize):
            weights = self._fitted_array("depth_weights_", 2, values.shape[1])
            values = counts.corrected(values, self.depth_, weights)
        values = self._logged(values)
        values = np.where(np.isnan(values), self._fitted_array("fill_", values.shape[1]), values)
        return binarised(values, {j: np.arange(len(known)) for j, known in self.levels_.items()})

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The columns' names, with "name=level" for each level of a categorical one."""
        if input_features is not None:
            input_features = _features(np.array([input_features], object), self.columns)[0]
        return binarised_names(super().get_feature_names_out(input_features), self.levels_)

    def _numbers(self, X: Any, *, reset: bool) -> Array:
        table = as_frame(X)
        if table is None and not self.levels_:
            table = self._validated(X, reset=reset, finite=False)
        else:
            validate_data(self, X, reset=reset, skip_check_array=True)
        return as_numbers(X if table is None else table, self.levels_)

    def _logged(self, values: Array) -> Array:
        return logged(values, self.levels_) if self.log else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _features(X: Any, columns: Any) -> Any:
    """X without the columns that are no features, if it still has them."""
    if columns is None:
        return X
    table = indexable(X) if (frame := as_frame(X)) is None else frame
    if table.shape[1] != len(columns):
        return X
    return getattr(table, "iloc", table)[:, np.flatnonzero(columns)]


class _Scaler(OneToOneFeatureMixin, TransformerMixin, Estimator):
    scaling_: Array

    def transform(self, X: Any) -> Array:
        """The scaled table."""
        values, rows = self._table(X, reset=False)
        scaling = self._fitted_array("scaling_", 4, values.shape[1])
        return scaled(values, rows, np.ascontiguousarray(scaling, np.float64))

    def _table(self, X: Any, *, reset: bool) -> tuple[Array, Array]:
        values = contiguous_rows(self._validated(X, reset=reset)).astype(np.float64, copy=False)
        return values, np.arange(len(values))


class Standardizer(_Scaler):
    """Clip each feature to its training range and z-score it. Constant features become 0.

    Parameters
    ----------
    clip : bool, default=True
        Without clipping, one nearly constant feature can swamp the rest in a new sample. The range
        leaves out wild values, which lie a million times farther out than most values spread.

    Attributes
    ----------
    scaling_ : ndarray of shape (4, n_features)
        The lower bound, upper bound, mean and reciprocal standard deviation.

    Examples
    --------
    >>> from fastdr.stages import Standardizer
    >>> Standardizer().fit([[0], [4]]).transform([[3], [1000]])
    array([[0.5],
           [1. ]])
    """

    def __init__(self, clip: bool = True) -> None:
        self.clip = clip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each feature's range, mean and standard deviation."""
        self.scaling_ = z_scaling(*self._table(X, reset=True), self.clip)
        return self


class RangeScaler(_Scaler):
    """Map each feature's training range onto 0..1. Constant features become 0.

    Attributes
    ----------
    scaling_ : ndarray of shape (4, n_features)
        Two far bounds that keep distances finite, the minimum and the reciprocal range.

    Examples
    --------
    >>> from fastdr.stages import RangeScaler
    >>> RangeScaler().fit([[0], [4]]).transform([[3], [8]])
    array([[0.75],
           [2.  ]])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each feature's range."""
        self.scaling_ = range_scaling(*self._table(X, reset=True))
        return self


class NeighborVote(KNeighborsClassifier):
    """A `KNeighborsClassifier` to which Euclidean distances that differ only by rounding are equal.

    The earlier training row wins such a tie, however the features happened to be rounded.
    """

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest training rows, as `KNeighborsClassifier.kneighbors` does."""
        check_is_fitted(self)
        k = check_count(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        is_plain = self.backend_ == "fastdr" and self.effective_metric_ == "euclidean"
        if not is_plain or X is None or is_sparse(X) or k > self.n_samples_fit_:
            return super().kneighbors(X, n_neighbors, return_distance)
        tables = private.neighbor_points(self), self._validated(X, reset=False)
        points, queries = (contiguous_rows(one).astype(np.float64, copy=False) for one in tables)
        if return_distance:
            return tied_nearest(points, queries, k)
        return nested_neighbors(points, queries, [points.shape[1]], k)[:, 0]


class OrderedPipeline(Pipeline):
    """A Pipeline that puts the training rows in an order of its own before it fits its steps.

    That order depends only on what the rows hold, so the order of a file cannot settle a tie.

    Attributes
    ----------
    order_ : ndarray of shape (n_samples,)
        For each row that the steps were fitted to, its position among the rows given to `fit`.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Order the rows of X and y, and fit each step in turn."""
        table = X if (frame := as_frame(X)) is None else frame
        features = _features(table, getattr(self.steps[0][1], "columns", None))
        ranks = row_ranks(as_numbers(features, find_levels(as_frame(features))))
        codes = np.zeros_like(ranks) if y is None else label_codes(y, len(ranks))[1]
        order = training_order(ranks, codes)
        rows = np.asanyarray(X)[order] if frame is None else frame.iloc[order]
        super().fit(rows, None if y is None else np.asarray(y)[order], **params)
        self.order_ = order
        return self
