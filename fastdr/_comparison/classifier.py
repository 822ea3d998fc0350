"""The comparison as a classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fastdr._comparison.compare import DEFAULT_METHODS, compare
from fastdr._comparison.explanation import explanation
from fastdr._comparison.result import Comparison
from fastdr._input.columns import as_frame
from fastdr._input.validation import check_count
from fastdr._machine.memory import Array
from fastdr._sklearn.base import Estimator


class ReducedKNNCV(ClassifierMixin, Estimator):
    """kNN after the reduction, size and k that win `fastdr.compare` on the training data.

    Parameters
    ----------
    methods, n_components, n_neighbors, cv, n_repeats, scoring, log, standardize, rescale, \
rp_runs, n_permutations, random_state, n_jobs, progress
        As in `fastdr.compare`.

    Attributes
    ----------
    result_ : Comparison
        The comparison, whose `estimate` says how well this classifier should do.
    best_params_ : dict
        The winner's `method`, `n_components` and `n_neighbors`.
    best_estimator_ : Pipeline
        The winner, fitted to all the training data.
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
        rp_runs: int = 30,
        n_permutations: int = 0,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | str = "auto",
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

    @classmethod
    def from_result(cls, result: Comparison) -> Self:
        """The fitted classifier of a comparison that has already been run."""
        settings = result.settings
        options = {name: settings[name] for name in cls().get_params().keys() & settings.keys()}
        sizes = {method: sizes for method, sizes in settings["n_components"].items() if sizes}
        options |= {"methods": list(sizes), "n_components": sizes}
        if settings["cv"] == "given":
            options |= {"cv": [pair for pairs in result.folds for pair in pairs], "n_repeats": None}
        else:
            options["cv"] = settings["n_folds"]
        return cls(**options)._refit(result)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Run the comparison, keeping each of `groups` in one fold, and refit its winner."""
        self.__dict__.pop("result_", None)  # A fit that fails must not leave the last one usable.
        if as_frame(X) is None:
            X = self._validated(X, reset=True, finite="allow-nan", min_samples=2)
        if getattr(y, "ndim", 1) == 2:
            y = column_or_1d(y, warn=True)
        return self._refit(compare(X, y, groups=groups, **self.get_params(deep=False)))

    def _refit(self, result: Comparison) -> Self:
        X = result._as_given()
        validate_data(self, X, reset=True, skip_check_array=True)
        self.best_estimator_ = result.pipeline().fit(X, result.y)
        self.best_params_ = result.best.iloc[:3].to_dict()
        self.classes_, self.result_ = self.best_estimator_.classes_, result
        return self

    def predict(self, X: Any) -> Array:
        """The class of each sample."""
        X = self._checked(X)
        return self.best_estimator_.predict(X)

    def predict_proba(self, X: Any) -> Array:
        """The share of each sample's neighbours in each of `classes_`."""
        X = self._checked(X)
        return self.best_estimator_.predict_proba(X)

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
        X = self._checked(X)
        count = check_count(n_features, "n_features")
        return explanation(self.best_estimator_, self.result_, X, count)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        if as_frame(X) is None and not self.best_estimator_[0].levels_:
            self._validated(X, reset=False, finite=False)
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
