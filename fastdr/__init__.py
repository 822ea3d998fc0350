"""Fast, exact dimensionality reduction and nearest-neighbour classification."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # Editors and type checkers cannot follow `__getattr__`.
    from fastdr import datasets as datasets
    from fastdr import plots as plots
    from fastdr import stages as stages
    from fastdr._factors.estimators.class_conditional import (
        ClassConditionalProjection as ClassConditionalProjection,
    )
    from fastdr._factors.estimators.correlation_pca import CorrelationPCA as CorrelationPCA
    from fastdr._factors.estimators.simple_components import SimpleComponents as SimpleComponents
    from fastdr._factors.functions import kmo as kmo
    from fastdr._factors.functions import varimax as varimax
    from fastdr._files.table import read_table as read_table
    from fastdr._gain.estimators.mutual_info import mutual_info_classif as mutual_info_classif
    from fastdr._gain.estimators.mutual_info import mutual_info_regression as mutual_info_regression
    from fastdr._gain.estimators.selection import InfoGainSelector as InfoGainSelector
    from fastdr._gain.estimators.selection import MDLDiscretizer as MDLDiscretizer
    from fastdr._gain.functions import info_gain as info_gain
    from fastdr._machine.threads import thread_limit as thread_limit
    from fastdr._neighbors.estimators.drop_ins import KNeighborsClassifier as KNeighborsClassifier
    from fastdr._neighbors.estimators.drop_ins import KNeighborsRegressor as KNeighborsRegressor
    from fastdr._neighbors.estimators.drop_ins import KNeighborsTransformer as KNeighborsTransformer
    from fastdr._neighbors.estimators.drop_ins import NearestNeighbors as NearestNeighbors
    from fastdr._neighbors.estimators.imputer import KNNImputer as KNNImputer
    from fastdr._neighbors.functions import knn as knn
    from fastdr._neighbors.functions import pairwise_distances as pairwise_distances
    from fastdr._pca.estimators import PCA as PCA
    from fastdr._pls.estimators.pls_regression import PLSRegression as PLSRegression
    from fastdr._pls.estimators.simpls import SIMPLS as SIMPLS
    from fastdr._projection.estimators.achlioptas import (
        AchlioptasProjection as AchlioptasProjection,
    )
    from fastdr._projection.estimators.sparse_projection import (
        SparseRandomProjection as SparseRandomProjection,
    )
    from fastdr._sklearn.accelerate import accelerate as accelerate
    from fastdr._sklearn.install import install as install
    from fastdr._sklearn.install import uninstall as uninstall
    from fastdr._workflow.classifier import ReducedKNNCV as ReducedKNNCV
    from fastdr._workflow.compare import compare as compare
    from fastdr._workflow.comparison import Comparison as Comparison

__version__ = "0.2.0"

# Names load on first use, so that the functions never pay for importing scikit-learn.
_HOMES = {
    "knn": "_neighbors.functions",
    "pairwise_distances": "_neighbors.functions",
    "info_gain": "_gain.functions",
    "kmo": "_factors.functions",
    "varimax": "_factors.functions",
    "thread_limit": "_machine.threads",
    "PCA": "_pca.estimators",
    "PLSRegression": "_pls.estimators.pls_regression",
    "SparseRandomProjection": "_projection.estimators.sparse_projection",
    "NearestNeighbors": "_neighbors.estimators.drop_ins",
    "KNeighborsClassifier": "_neighbors.estimators.drop_ins",
    "KNeighborsRegressor": "_neighbors.estimators.drop_ins",
    "KNeighborsTransformer": "_neighbors.estimators.drop_ins",
    "KNNImputer": "_neighbors.estimators.imputer",
    "mutual_info_classif": "_gain.estimators.mutual_info",
    "mutual_info_regression": "_gain.estimators.mutual_info",
    "accelerate": "_sklearn.accelerate",
    "install": "_sklearn.install",
    "uninstall": "_sklearn.install",
    "AchlioptasProjection": "_projection.estimators.achlioptas",
    "SIMPLS": "_pls.estimators.simpls",
    "InfoGainSelector": "_gain.estimators.selection",
    "MDLDiscretizer": "_gain.estimators.selection",
    "CorrelationPCA": "_factors.estimators.correlation_pca",
    "ClassConditionalProjection": "_factors.estimators.class_conditional",
    "SimpleComponents": "_factors.estimators.simple_components",
    "compare": "_workflow.compare",
    "Comparison": "_workflow.comparison",
    "ReducedKNNCV": "_workflow.classifier",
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
    if not isinstance(value, type):
        value.__module__ = __name__  # A pickle of `SelectKBest(info_gain)` then uses this name.
    return value


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES]


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%load_ext fastdr`."""
    __getattr__("install")()


def unload_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%unload_ext fastdr`."""
    __getattr__("uninstall")()


def _blank(name: str) -> Any:
    """An instance of a public class, as yet without state. Pickles call this: never rename it."""
    return object.__new__(__getattr__(name))


# The first release pickled its functions under these module names.
for _former in ("", ".info_gain", ".neighbors", ".factors"):
    sys.modules[f"{__name__}._functions{_former}"] = sys.modules[__name__]
