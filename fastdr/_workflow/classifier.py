"""The comparison as a classifier."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from fastdr._comparison.explanation import explanation
from fastdr._comparison.model import Model, Votes
from fastdr._comparison.model_file import as_state, from_state, read_model, write_model
from fastdr._comparison.refit import model_of, refit
from fastdr._input.columns import as_frame
from fastdr._input.validation import check_count
from fastdr._machine.memory import Array
from fastdr._sklearn.base import Estimator
from fastdr._workflow.compare import DEFAULT_METHODS, compare
from fastdr._workflow.comparison import Comparison


class ReducedKNNCV(ClassifierMixin, Estimator):
    """kNN after the reduction, size and k that win `fastdr.compare` on the training data.

    Parameters
    ----------
    methods, n_components, n_neighbors, cv, n_repeats, scoring, log, standardize, rescale, \
rp_runs, n_permutations, random_state, n_jobs, progress, normalize, keep
        As in `fastdr.compare`.

    Attributes
    ----------
    result_ : Comparison
        The comparison, whose `estimate` says how well this classifier should do.
    best_params_ : dict
        The winner's `method`, `n_components` and `n_neighbors`.
    best_estimator_ : Pipeline
        The winner, fitted to all the training data. It does not check new samples.
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = fastdr.ReducedKNNCV(methods=("pca", "pls"), n_neighbors=[3]).fit(X[1:], y[1:])
    >>> model.predict(X[:1])
    array([0])
    >>> model.explain(X[:1])["label"].tolist()
    [0, 0, 0]
    """

    # Release 0.1.0 had neither parameter, and its pickles lack them.
    normalize: bool | str = False
    keep: Any = ()

    def __init__(
        self,
        methods: Sequence[str] = DEFAULT_METHODS,
        n_components: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
        n_neighbors: Sequence[int] | None = None,
        cv: Any = None,
        n_repeats: int | None = None,
        scoring: str = "accuracy",
        log: bool = False,
        standardize: bool | str = True,
        rescale: bool = False,
        rp_runs: int | None = None,
        n_permutations: int = 0,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | str = "auto",
        normalize: bool | str = "auto",
        keep: Any = (),
    ) -> None:
        self.methods = methods
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.cv = cv
        self.n_repeats = n_repeats
        self.scoring = scoring
        self.log = log
        self.standardize = standardize
        self.rescale = rescale
        self.rp_runs = rp_runs
        self.n_permutations = n_permutations
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress
        self.normalize = normalize
        self.keep = keep

    @classmethod
    def from_result(cls, result: Comparison) -> Self:
        """The fitted classifier of a comparison that has already been run."""
        folds = [pair for pairs in result.folds for pair in pairs]
        return cls(**_parameters(result.settings, folds))._refit(result)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The classifier in a file that `save` wrote, or in a folder that ``--out`` wrote.

        It predicts and explains as the original did, but has no `result_` or `best_estimator_`.
        """
        model = read_model(Path(path).expanduser())
        return cls(**_parameters(model.about["settings"], None))._adopt(model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted winner as an ``.npz`` file of plain arrays and text, with no pickle.

        The file holds the training cases' names, labels and values, so guard it as you do them.
        """
        check_is_fitted(self)
        write_model(Path(path).expanduser(), self._model)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Run the comparison, keeping each of `groups` in one fold, and refit its winner."""
        for name in ("_model", "result_"):  # A failed fit must not leave the last one usable.
            self.__dict__.pop(name, None)
        if as_frame(X) is None:
            X = self._validated(X, reset=True, finite="allow-nan", min_samples=2)
        if getattr(y, "ndim", 1) == 2:
            y = column_or_1d(y, warn=True)
        self._refit(compare(X, y, groups=groups, **self.get_params(deep=False)))
        validate_data(self, X, reset=True, skip_check_array=True)  # With any identifiers in it.
        return self

    def _refit(self, result: Comparison) -> Self:
        self.result_, (self.best_estimator_, model) = result, refit(result)
        return self._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self.best_params_, self.classes_ = dict(model.about["winner"]), model.classes
        self.n_features_in_ = len(model.is_feature)
        if model.about["has_names"]:
            validate_data(self, pd.DataFrame(columns=model.feature_names), skip_check_array=True)
        self._model = model
        return self

    def predict(self, X: Any) -> Array:
        """The class of each sample.

        A frame's features are matched by name, and only those that the winner uses are needed.
        Samples on another scale than the training data are refused. A sample that lacks most of
        what the winner uses gets None, or NaN if the classes are numbers, and a warning.
        """
        votes = self._vote(X)
        return self._model.labels(votes.codes)

    def predict_proba(self, X: Any) -> Array:
        """The share of each sample's neighbours in each of `classes_`; NaN without a prediction."""
        return self._vote(X).shares

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. A sample that gets no prediction counts as wrong."""
        predicted, y = self.predict(X), column_or_1d(y)
        check_consistent_length(predicted, y)
        return float(np.average(predicted == y, weights=sample_weight))

    def explain(self, X: Any, n_features: int = 5) -> pd.DataFrame:
        """Each prediction's most similar training cases, and the features that bring them close.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
        n_features : int, default=5
            The most original features to name for each case.

        Returns
        -------
        DataFrame
            A row per `sample` and neighbour, with the `prediction`, and the training `case`'s
            `rank`, `label` and `distance`. Its squared distance is less than that of the average
            training case by an amount that splits exactly among the original features; `features`
            names the largest positive parts, and `contributions` gives them.
        """
        votes, count = self._vote(X), check_count(n_features, "n_features")
        names = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(votes.codes))
        return explanation(self._model, votes, names.to_numpy(), count)

    def _vote(self, X: Any) -> Votes:
        check_is_fitted(self)
        if as_frame(X) is None and not self._model.levels:
            X = self._validated(X, reset=False, finite=False)
        return self._model.vote(self._model.numbers(X))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | ({"_model": as_state(self._model)} if "_model" in state else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            self._model = from_state(state["_model"])
        elif "result_" in state:  # Release 0.1.0 kept only the pipeline.
            self._model = model_of(self.best_estimator_, self.result_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _parameters(settings: dict[str, Any], given_folds: Any) -> dict[str, Any]:
    """Those that would run the same comparison again."""
    options = {
        name: settings[name] for name in ReducedKNNCV().get_params().keys() & settings.keys()
    }
    sizes = {method: sizes for method, sizes in settings["n_components"].items() if sizes}
    options |= {"methods": list(sizes), "n_components": sizes, "cv": settings["n_folds"]}
    return options | ({"cv": given_folds, "n_repeats": None} if settings["cv"] == "given" else {})
