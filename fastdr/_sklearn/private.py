"""Private names of scikit-learn that the drop-ins rely on.

CI runs scikit-learn's own tests on fastdr, in the oldest and the newest supported version.
"""

from copy import deepcopy
from typing import Any

from sklearn import get_config

from fastdr._sklearn.ownership import own_copy

_valid_settings: set[tuple[Any, ...]] = set()


def validate_parameters(estimator: Any) -> None:
    """Check a drop-in's constructor arguments exactly as the original would.

    That is much of a tiny fit, so plain settings that have passed are remembered.
    """
    if get_config()["skip_parameter_validation"]:
        return
    values = [getattr(estimator, name) for name in estimator._parameter_constraints]
    kinds = list(map(type, values))
    plain = set(kinds) <= {bool, int, float, str, type(None)}
    settings = (type(estimator), *kinds, *values) if plain else ()
    if settings not in _valid_settings:
        estimator._validate_params()
        if plain and len(_valid_settings) < 1000:
            _valid_settings.add(settings)


# Where PLSRegression keeps what its transform, inverse_transform and predict read.
PLS_STATE = {
    "x_mean": "_x_mean",
    "x_scale": "_x_std",
    "x_scores": "_x_scores",
    "y_mean": "_y_mean",
    "y_scale": "_y_std",
    "y_scores": "_y_scores",
    "one_dimensional": "_predict_1d",
    "n_outputs": "_n_features_out",
    "unit_y_weights": "_norm_y_weights",
}


def set_pca_solver(estimator: Any, solver: str) -> None:
    """Record which solver "auto" stands for on this data. The inherited tags read it."""
    estimator._fit_svd_solver = solver


def set_neighbor_points(estimator: Any, X: Any) -> None:
    """Store the points as a brute-force fit would, so that inherited methods work on them."""
    estimator._fit_X, estimator._fit_method, estimator._tree = X, "brute", None


def neighbor_points(estimator: Any) -> Any:
    return estimator._fit_X


def set_own_neighbor_data(estimator: Any) -> None:
    """Give a search that scikit-learn has fitted its own copy of the points and targets."""
    points = own_copy(estimator._fit_X)
    # A tree refers to the points too, and to a user's metric, which may be impossible to copy.
    ready = {id(estimator._fit_X): points, id(estimator.metric): estimator.metric}
    estimator._fit_X, estimator._tree = points, deepcopy(estimator._tree, ready)
    if hasattr(estimator, "_y"):
        estimator._y = estimator._y.copy()


def set_neighbor_targets(estimator: Any, targets: Any) -> None:
    """A regressor's responses, or a classifier's class codes."""
    estimator._y = targets


def neighbor_targets(estimator: Any) -> Any:
    return estimator._y


def inverse_distances(distances: Any) -> Any:
    """The votes' weights for `weights="distance"`. Neighbours at distance 0 take all the weight."""
    from sklearn.neighbors._base import _get_weights

    return _get_weights(distances, "distance")


def set_output_count(estimator: Any, count: int) -> None:
    """Tell the inherited `get_feature_names_out` how many names to make."""
    estimator._n_features_out = count
