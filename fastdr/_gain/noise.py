"""The trace of noise that parts equal values before mutual information is estimated."""

from typing import Any

import numpy as np

from fastdr._gain.kernels.polar import keep_in_disc, make_normal
from fastdr._machine.memory import Array
from fastdr._machine.threads import spread
from fastdr._machine.tuning import NOISE_PAIRS_PER_DRAW, NOISE_SECONDS_PER_PAIR


def standard_normal(random: Any, size: int) -> Array:
    """`random.standard_normal(size)` for a `RandomState`, which is left in the same state.

    Only the uniform numbers must be drawn in turn. The logarithms are spread over the threads.
    """
    if size < 2 * NOISE_PAIRS_PER_DRAW:
        return random.standard_normal(size)
    noise, first = np.empty(size), random.get_state(legacy=False)["has_gauss"]
    noise[:first] = random.standard_normal(
        first
    )  # Half of a pair may be left from an earlier call.
    points, n_kept = noise[first : size - (size - first) % 2].reshape(-1, 2), 0
    while n_wanted := min(len(points) - n_kept, NOISE_PAIRS_PER_DRAW):
        n_kept += keep_in_disc(random.random_sample((n_wanted, 2)), points[n_kept:])
    spread(
        lambda start, stop: make_normal(points[start:stop]), n_kept, n_kept * NOISE_SECONDS_PER_PAIR
    )
    noise[first + points.size :] = random.standard_normal((size - first) % 2)
    return noise


def add_noise(scaled: Array, noise: Array) -> None:
    """Add to each row a trace of the noise, to part equal values.

    Those then differ in their last few digits only, so this and the scaling before it must round
    just as they do in scikit-learn.
    """
    sizes = 1e-10 * np.maximum(1, abs(scaled).mean(axis=-1, keepdims=True))
    if not np.isfinite(sizes).all():
        raise ValueError("Some values are too large to scale: their squares overflow.")
    scaled += np.multiply(sizes, noise, order="C")
