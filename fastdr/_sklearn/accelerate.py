"""Swapping the drop-ins into an existing model."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

import fastdr
from fastdr._sklearn.drop_in import log

Model = TypeVar("Model")

# Each drop-in, and the scikit-learn module that holds its original.
ORIGINALS = {
    "PCA": "sklearn.decomposition",
    "PLSRegression": "sklearn.cross_decomposition",
    "SparseRandomProjection": "sklearn.random_projection",
    "NearestNeighbors": "sklearn.neighbors",
    "KNeighborsClassifier": "sklearn.neighbors",
    "KNeighborsRegressor": "sklearn.neighbors",
    "KNeighborsTransformer": "sklearn.neighbors",
    "KNNImputer": "sklearn.impute",
    "mutual_info_classif": "sklearn.feature_selection",
    "mutual_info_regression": "sklearn.feature_selection",
}


def accelerate(estimator: Model) -> Model:
    """A copy of a model in which each stage that has a fastdr drop-in is replaced by it.

    Stages are found inside scikit-learn's pipelines, feature unions, column transformers, searches
    (their parameter grids included) and other meta-estimators. They are also found inside
    subclasses of `Pipeline`, such as imbalanced-learn's. Fitted stages stay fitted. Any other
    subclass of your own is left as it is, with whatever it holds. The "fastdr" logger says, at
    level INFO, what was and was not swapped.

    Parameters
    ----------
    estimator : estimator
        Fitted or not. It is not changed.

    Returns
    -------
    estimator
        A deep copy, with the same step names and parameters.

    Examples
    --------
    >>> import fastdr
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> model = fastdr.accelerate(make_pipeline(StandardScaler(), PCA(2)))
    >>> type(model["pca"]) is fastdr.PCA
    True
    """
    if not _is_estimator(estimator):
        raise TypeError(f"accelerate needs an estimator instance, got {estimator!r}.")
    # A search may hold its folds as a generator, which cannot be copied.
    uncopied = {id(part): part for _, part in _parts(estimator) if isinstance(part, Iterator)}
    model = deepcopy(estimator, uncopied)
    for path, part in _parts(model):
        if _is_estimator(part):
            log.info(
                "accelerate: %s (%s) %s.", path or "the model", type(part).__name__, _swap(part)
            )
    return model


def _is_estimator(value: Any) -> bool:
    return not isinstance(value, type) and hasattr(value, "fit")


def _is_sklearns(value: Any) -> bool:
    return isinstance(value, BaseEstimator) and type(value).__module__.startswith("sklearn.")


def _parts(value: Any, path: str = "", seen: set[int] | None = None) -> Iterator[tuple[str, Any]]:
    """All that containers and meta-estimators hold, once each, with the names that lead to it."""
    seen = set() if seen is None else seen
    if id(value) in seen:
        return
    seen.add(id(value))
    children = _children(value)
    if children is None:
        yield path, value
    for name, child in children or ():
        yield from _parts(child, ".".join(filter(None, (path, name))), seen)


def _children(value: Any) -> list[tuple[str, Any]] | None:
    if isinstance(value, dict):
        return [(str(key), item) for key, item in value.items()]
    if isinstance(value, tuple) and len(value) > 1 and isinstance(value[0], str):
        return [(value[0], item) for item in value[1:]]  # A named step.
    if isinstance(value, list | tuple):
        return [("", item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return [("", item) for item in np.asarray(value).flat]
    if isinstance(value, Pipeline):
        return [("steps", value.steps)]
    if _is_sklearns(value) and _was_given_estimators(value):
        return list(vars(value).items())
    return None


def _was_given_estimators(estimator: Any) -> bool:
    """Others, such as Isomap, may hold estimators too, but rely on their private state."""
    return any(_is_estimator(part) for _, part in _parts(estimator.get_params(deep=False)))


def _swap(stage: Any) -> str:
    """Turn a stage of the copy into its drop-in, in place, so that all references to it follow."""
    kind = type(stage)
    if kind.__module__.startswith("fastdr."):
        return "is fastdr's already"
    if not _is_sklearns(stage):
        return "was left alone: its class is not scikit-learn's own"
    if (score_function := _drop_in_for(vars(stage).get("score_func"))) is not None:
        stage.score_func = score_function
        return "had its score function swapped"
    if (drop_in := _drop_in_for(kind)) is None:
        return "was left alone: it has no drop-in"
    stage.__class__ = drop_in
    if "n_features_in_" in vars(stage):
        stage.backend_ = stage._adopted_backend()
    return "was swapped"


def _drop_in_for(original: Any) -> Any:
    """Our class or function in place of scikit-learn's, or None if there is none."""
    if type(original) is partial:
        function = _drop_in_for(original.func)
        return function and partial(function, *original.args, **original.keywords)
    name = getattr(original, "__name__", "")
    is_known = name in ORIGINALS and original is getattr(import_module(ORIGINALS[name]), name)
    return getattr(fastdr, name) if is_known else None
