"""The samples that scikit-learn's `sample_without_replacement` draws, several times sooner."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from fastdr._machine.memory import Array
from fastdr._projection.kernels.legacy_sampling import N_WORDS, draw_distinct, permute

# scikit-learn skips repeats up to the first share of the population, and permutes to the second.
SMALL_SHARE, LARGE_SHARE = 0.01, 0.99


def sampler(
    generator: np.random.RandomState, population: int, original: Callable[[int], Array]
) -> Callable[[int], Array]:
    """A function with the results of `original(count)`, and the same effect on `generator`."""
    bits = getattr(generator, "_bit_generator", None)
    if type(bits) is not np.random.MT19937 or population >= 2**31:
        return original
    if (state := _live_state(bits)) is None:
        return original
    taken, order = np.zeros(population, bool), np.empty(population, np.int32)

    def sample(count: int) -> Array:
        if count / population >= LARGE_SHARE:
            return original(count)
        with bits.lock:
            if count / population > SMALL_SHARE:
                permute(state, order)
            else:
                draw_distinct(state, taken, order[:count])
        return order[:count].copy()

    return sample


def _live_state(bits: Any) -> Array | None:
    """The generator's own memory. NumPy publishes its address but not its layout, so check."""
    words = (ctypes.c_uint32 * (N_WORDS + 1)).from_address(bits.ctypes.state_address)
    state, stated = np.asarray(words), bits.state["state"]
    agrees = np.array_equal(state[:N_WORDS], stated["key"]) and state[N_WORDS] == stated["pos"]
    return state if agrees else None
