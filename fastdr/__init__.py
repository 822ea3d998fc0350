"""Fast, exact dimensionality reduction and nearest-neighbour classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # Editors and type checkers cannot follow `__getattr__`.
    from fastdr import datasets as datasets
    from fastdr import plots as plots
    from fastdr import stages as stages
    from fastdr._comparison.classifier import ReducedKNNCV as ReducedKNNCV
    from fastdr._comparison.compare import compare as compare
    from fastdr._comparison.result import Comparison as Comparison
    from fastdr._estimators.accelerate import accelerate as accelerate
    from fastdr._estimators.achlioptas import AchlioptasProjection as AchlioptasProjection
    from fastdr._estimators.class_conditional import (
        ClassConditionalProjection as ClassConditionalProjection,
    )
    from fastdr._estimators.correlation_pca import CorrelationPCA as CorrelationPCA
    from fastdr._estimators.info_gain import InfoGainSelector as InfoGainSelector
    from fastdr._estimators.info_gain import MDLDiscretizer as MDLDiscretizer
    from fastdr._estimators.neighbors import KNeighborsClassifier as KNeighborsClassifier
    from fastdr._estimators.neighbors import KNeighborsRegressor as KNeighborsRegressor
    from fastdr._estimators.neighbors import NearestNeighbors as NearestNeighbors
    from fastdr._estimators.pca import PCA as PCA
    from fastdr._estimators.pls_regression import PLSRegression as PLSRegression
    from fastdr._estimators.simple_components import SimpleComponents as SimpleComponents
    from fastdr._estimators.simpls import SIMPLS as SIMPLS
    from fastdr._estimators.sparse_projection import (
        SparseRandomProjection as SparseRandomProjection,
    )
    from fastdr._files.table import read_table as read_table
    from fastdr._functions.factors import kmo as kmo
    from fastdr._functions.factors import varimax as varimax
    from fastdr._functions.info_gain import info_gain as info_gain
    from fastdr._functions.neighbors import knn as knn
    from fastdr._functions.neighbors import pairwise_distances as pairwise_distances
    from fastdr._machine.threads import thread_limit as thread_limit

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
