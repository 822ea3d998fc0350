"""Fast, exact dimensionality reduction and nearest-neighbour classification."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that the functions never pay for importing scikit-learn.
_HOMES = {
    "knn": "_functions.neighbors",
    "pairwise_distances": "_functions.neighbors",
    "info_gain": "_functions.info_gain",
    "kmo": "_functions.factors",
    "varimax": "_functions.factors",
    "thread_limit": "_machine.threads",
    "PCA": "_estimators.pca",
    "PLSRegression": "_estimators.pls_regression",
    "SparseRandomProjection": "_estimators.sparse_projection",
    "NearestNeighbors": "_estimators.neighbors",
    "KNeighborsClassifier": "_estimators.neighbors",
    "KNeighborsRegressor": "_estimators.neighbors",
    "accelerate": "_estimators.accelerate",
    "AchlioptasProjection": "_estimators.achlioptas",
    "SIMPLS": "_estimators.simpls",
    "InfoGainSelector": "_estimators.info_gain",
    "MDLDiscretizer": "_estimators.info_gain",
    "CorrelationPCA": "_estimators.correlation_pca",
    "ClassConditionalProjection": "_estimators.class_conditional",
    "SimpleComponents": "_estimators.simple_components",
    "compare": "_comparison.compare",
    "Comparison": "_comparison.result",
    "ReducedKNNCV": "_comparison.classifier",
    "read_table": "_files.table",
}
_SUBMODULES = ("datasets", "plots", "stages")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES]
