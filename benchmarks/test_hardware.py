"""The most that this machine can do. The performance page gives each case's share of it."""

import numpy as np
import pytest
from numba import njit

from fastdr._linalg.blocks import largest_magnitude
from fastdr._machine import cpu
from fastdr._machine import vectors as vec
from fastdr._machine.threads import map_tasks, thread_count

pytestmark = pytest.mark.benchmark(group="hardware limits")

CHAINS = cpu.REGISTERS * 3 // 4
STEPS = 5_000_000


@njit(nogil=True)
def _multiply_floats(x):
    lanes = vec.lanes(x, 1)
    sums, factor = vec.load(x, vec.strided(0, 1, CHAINS), lanes), vec.load(x, 0, lanes)
    for _ in range(STEPS):
        sums = vec.fma(factor, factor, sums)
    return vec.total(sums)


@njit(nogil=True)
def _multiply_integers(x, words):
    sums = vec.load(words, vec.strided(0, 1, CHAINS), vec.lanes(words, 1))
    for step in range(STEPS):
        factor = vec.load(x, step & 64, vec.lanes(x, 1))
        sums = vec.dot_add(sums, factor, factor, None)
    return vec.total(sums)


@njit(nogil=True)
def _multiply_byte_pairs(x, halves):
    sums = vec.load(halves, vec.strided(0, 1, CHAINS), vec.lanes(halves, 1))
    factor = vec.load(x, 0, vec.lanes(x, 1))
    for _ in range(STEPS):  # Each chain multiplies its own sums, or one product would serve all.
        sums = vec.pair_add(sums, vec.reinterpret(sums, x), factor, None)
    return vec.total(sums)


@pytest.mark.parametrize("dtype", ["float32", "float64", *["int8"] * (cpu.VECTOR_BYTES >= 32)])
def test_arithmetic(dtype, race):
    """All operands stay in registers."""
    x, n_threads = np.ones(256, dtype), thread_count()

    def loop(_):
        if dtype == "int8" and cpu.HAS_BYTE_PAIRS:
            return _multiply_byte_pairs(x, np.ones(256, np.int16))
        if dtype == "int8":
            return _multiply_integers(x, np.ones(256, np.int32))
        return _multiply_floats(x)

    loop(0)
    _, info = race.time(dtype, lambda: map_tasks(loop, range(n_threads)))
    info["amount"] = 2 * n_threads * STEPS * CHAINS * cpu.VECTOR_BYTES / x.itemsize


def test_memory(race):
    large = np.ones(1 << 26)
    largest_magnitude(large)
    _, info = race.time("bytes", lambda: largest_magnitude(large))
    info["amount"] = large.nbytes
