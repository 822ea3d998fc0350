"""The Achlioptas matrix, drawn wherever it is needed. Stored models depend on every bit of it.

SplitMix64 (Steele, Lea and Flood, 2014) gives any output of a stream without the earlier ones.
The seed's first output starts a stream of keys, one per component. Each key starts a stream of
words, and each word holds four 16-bit dice for four features, the lowest bits first.
"""

from typing import Any

import numpy as np

from fastdr._machine import vectors as vec
from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array
from fastdr._machine.tuning import HASHED_COMPONENTS
from fastdr._projection.kernels.sparse_projection import Rows

# A die under PLUS_BELOW means +1, one from MINUS_FROM up -1: each a sixth of 2^16, rounded.
PLUS_BELOW = 10923
MINUS_FROM = 2**16 - PLUS_BELOW

WORDS = 16
DICE = 4 * WORDS

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)


@inline
def _splitmix(seed: Any, position: Any) -> Any:
    """The output at `position`, counted from 0. Either may be a vector of uint64."""
    z = seed + _STEP + position * _STEP
    z = (z ^ z >> np.uint64(30)) * _FIRST_MIXER
    z = (z ^ z >> np.uint64(27)) * _SECOND_MIXER
    return z ^ z >> np.uint64(31)


@inline
def component_key(seed: np.uint64, component: Any) -> Any:
    return _splitmix(_splitmix(seed, np.uint64(0)), component)


@inline
def dice(key: np.uint64, first: int) -> Any:
    """One component's dice for DICE features from `first`, a multiple of four, on."""
    words = _splitmix(key, vec.iota(np.uint64, WORDS) + (first >> 2))
    return vec.reinterpret(words, np.uint16)


@kernel
def fill_signs(seed: np.uint64, start: int, stop: int, signs: Array) -> None:
    width = signs.shape[1]
    for component in range(start, stop):
        key = component_key(seed, np.uint64(component))
        for j in range(0, width, DICE):
            thrown = dice(key, j)
            row = vec.cast(thrown < PLUS_BELOW, signs) - vec.cast(thrown >= MINUS_FROM, signs)
            vec.store_first(signs, component * width + j, row, width - j)


@kernel
def project_sparse_rows(
    matrix: Rows,
    seed: np.uint64,
    factor: float,
    start: int,
    stop: int,
    out: Array,
) -> None:
    """Project CSR rows, with components across lanes. Only the entries that count are drawn."""
    values, columns, starts = matrix
    width = out.shape[1]
    zero = vec.zeros(out, HASHED_COMPONENTS, 1)
    for first in range(0, width, HASHED_COMPONENTS):
        keys = component_key(seed, vec.iota(np.uint64, HASHED_COMPONENTS) + first)
        for row in range(start, stop):
            sums = zero
            for at in range(starts[row], starts[row + 1]):
                column, value = np.uint64(columns[np.uint64(at)]), values[np.uint64(at)]
                words = _splitmix(keys, column >> np.uint64(2))
                thrown = words >> 16 * (np.int64(column) & 3) & 0xFFFF
                sums = vec.where(thrown < PLUS_BELOW, sums + value, sums)
                sums = vec.where(thrown >= MINUS_FROM, sums - value, sums)
            vec.store_first(out, row * width + first, sums * factor, width - first)
