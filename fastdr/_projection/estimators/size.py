"""How many components a random projection gets."""

import warnings
from typing import Any

from sklearn.exceptions import DataDimensionalityWarning
from sklearn.random_projection import johnson_lindenstrauss_min_dim


def projection_size(n_components: Any, eps: float, n_samples: int, n_features: int) -> int:
    """`n_components`, or for "auto" the Johnson-Lindenstrauss bound. Errors are scikit-learn's."""
    if n_components != "auto":
        if n_components > n_features:
            warnings.warn(
                f"The number of components is higher than the number of features ({n_components} "
                f"against {n_features}), so the projection reduces nothing.",
                DataDimensionalityWarning,
                stacklevel=3,
            )
        return n_components
    bound = johnson_lindenstrauss_min_dim(n_samples, eps=eps)
    if not 0 < bound <= n_features:
        fault = f"larger than the original space with {n_features=}" if bound else "invalid"
        raise ValueError(
            f"{eps=:f} and {n_samples=} lead to a target dimension of {bound} which is {fault}"
        )
    return bound
