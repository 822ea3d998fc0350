"""The preprocessing steps of the pipelines that `fastdr.compare` returns. All output float64."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastdr._comparison.encoding import binarised, logged, typical_values
from fastdr._comparison.scaling import range_scaling, scaled, z_scaling
from fastdr._input.columns import as_frame, as_numbers, binarised_names, find_levels
from fastdr._linalg.blocks import contiguous_rows
from fastdr._machine.memory import Array
from fastdr._sklearn.base import Estimator

__all__ = ["RangeScaler", "Standardizer", "TablePreparer"]


class TablePreparer(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Take logarithms, fill in missing values and binarise categorical columns.

    A frame's categorical and text columns get a 0/1 column for each level seen in `fit`; other
    levels match none. Missing values take the training median or commonest level.

    Parameters
    ----------
    log : bool, default=False
        Take log2(x + 1) of the numeric columns first.

    Attributes
    ----------
    levels_ : dict
        The levels of each categorical column, by position.
    fill_ : ndarray of shape (n_features,)
        What replaces a missing value; for a categorical column, a position in its levels.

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

    def __init__(self, log: bool = False) -> None:
        self.log = log

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's levels and typical value."""
        self.levels_ = find_levels(as_frame(X))
        self.fill_ = typical_values(self._numbers(X, reset=True), self.levels_)
        return self

    def transform(self, X: Any) -> Array:
        """The table as numbers, without gaps."""
        check_is_fitted(self, "fill_")
        values = self._numbers(X, reset=False)
        values = np.where(np.isnan(values), self._fitted_array("fill_", values.shape[1]), values)
        return binarised(values, {j: np.arange(len(known)) for j, known in self.levels_.items()})

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The columns' names, with "name=level" for each level of a categorical one."""
        return binarised_names(super().get_feature_names_out(input_features), self.levels_)

    def _numbers(self, X: Any, *, reset: bool) -> Array:
        table = as_frame(X)
        if table is None and not self.levels_:
            table = self._validated(X, reset=reset, finite=False)
        else:
            validate_data(self, X, reset=reset, skip_check_array=True)
        values = as_numbers(X if table is None else table, self.levels_)
        return logged(values, self.levels_) if self.log else values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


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
        Without clipping, one nearly constant feature can swamp the rest in a new sample.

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
