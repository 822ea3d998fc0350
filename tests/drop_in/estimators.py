"""Small instances of the public estimators."""

import fastdr

# Those whose defaults need more data, or more time, than a check has.
SETTINGS = {
    "AchlioptasProjection": {"n_components": 2, "random_state": 0},
    "SparseRandomProjection": {"n_components": 2, "random_state": 0},
    "InfoGainSelector": {"n_components": 1},
    "ReducedKNNCV": {
        "methods": ("raw", "pca"),
        "n_components": (1, 2),
        "n_neighbors": (1, 3),
        "n_repeats": 1,
    },
}
NAMES = [name for name in fastdr.__all__ if hasattr(getattr(fastdr, name), "get_params")]


def make(name, **settings):
    return getattr(fastdr, name)(**SETTINGS.get(name, {}) | settings)
