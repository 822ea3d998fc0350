"""Every private scikit-learn name that the drop-ins rely on.

CI runs scikit-learn's own tests on the drop-ins, in the oldest and the newest supported version.
"""

from typing import Any

_valid_settings: set[tuple[Any, ...]] = set()


def validate_parameters(estimator: Any) -> None:
    """Check a drop-in's constructor arguments exactly as the original would.

    That is much of a tiny fit, so plain settings that have passed are remembered.
    """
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
}


def set_neighbor_points(estimator: Any, X: Any) -> None:
    """Store the points as a brute-force fit would, so that inherited methods work on them."""
    estimator._fit_X, estimator._fit_method, estimator._tree = X, "brute", None


def neighbor_points(estimator: Any) -> Any:
    return estimator._fit_X


def set_neighbor_targets(estimator: Any, targets: Any) -> None:
    """A regressor's responses, or a classifier's class codes."""
    estimator._y = targets


def neighbor_targets(estimator: Any) -> Any:
    return estimator._y


def set_output_count(estimator: Any, count: int) -> None:
    """Tell the inherited `get_feature_names_out` how many names to make."""
    estimator._n_features_out = count
