"""Sampling without replacement, draw for draw as NumPy's RandomState would.

`state` is the Mersenne Twister's own: 624 words and the position of the next. NumPy draws an
integer up to a limit by masking words until one is small enough.
"""

from typing import Any

import numpy as np

from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

# MT19937's parameters (Matsumoto and Nishimura, 1998).
N_WORDS, _MIDDLE = 624, 397


@inline
def _twisted(word: int, following: int, distant: int) -> np.int64:
    mixed = np.int64(word) & 0x80000000 | np.int64(following) & 0x7FFFFFFF
    return np.int64(distant) ^ mixed >> 1 ^ -(mixed & 1) & 0x9908B0DF


@inline
def _next_word(state: Array, position: Any) -> tuple[Any, Any]:
    if position >= N_WORDS:
        for i in range(N_WORDS - _MIDDLE):
            state[i] = _twisted(state[i], state[i + 1], state[i + _MIDDLE])
        for i in range(N_WORDS - _MIDDLE, N_WORDS - 1):
            state[i] = _twisted(state[i], state[i + 1], state[i + _MIDDLE - N_WORDS])
        state[N_WORDS - 1] = _twisted(state[N_WORDS - 1], state[0], state[_MIDDLE - 1])
        position = 0
    word = np.int64(state[np.uint64(position)])
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18, position + 1


@inline
def _mask(limit: int) -> int:
    mask = 0
    while mask < limit:
        mask = 2 * mask + 1
    return mask


@kernel
def permute(state: Array, order: Array) -> None:
    """`order[:] = generator.permutation(len(order))`"""
    for item in range(len(order)):
        order[item] = item
    position, last = np.int64(state[N_WORDS]), len(order) - 1
    while last > 0:
        mask = _mask(last)
        while last > mask >> 1:
            word, position = _next_word(state, position)
            # A rejected draw swaps an item with itself: a branch could not be predicted.
            accepted = (word & mask) <= last
            i, j = np.uint64(last), np.uint64(last + ((word & mask) - last) * accepted)
            order[i], order[j] = order[j], order[i]
            last -= accepted
    state[N_WORDS] = position


@kernel
def draw_distinct(state: Array, taken: Array, chosen: Array) -> None:
    """Fill `chosen` by `generator.randint(len(taken))`, skipping repeats. `taken` stays False."""
    position, mask, count = np.int64(state[N_WORDS]), _mask(len(taken) - 1), 0
    while count < len(chosen):
        word, position = _next_word(state, position)
        if word & mask < len(taken) and not taken[word & mask]:
            taken[word & mask], chosen[count] = True, word & mask
            count += 1
    for i in range(count):
        taken[chosen[i]] = False
    state[N_WORDS] = position
