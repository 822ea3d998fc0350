"""What this machine is, and the most that it can do."""

import os
import platform
from importlib.metadata import distributions

import numpy as np
from numba import njit
from threadpoolctl import threadpool_info

from benchmarks.harness import best_time, command_line, save
from fastdr._linalg.blocks import largest_magnitude
from fastdr._machine import cpu
from fastdr._machine import vectors as vec
from fastdr._machine.threads import map_tasks, thread_count

LIBRARIES = (
    "numpy",
    "numba",
    "scipy",
    "scikit-learn",
    "faiss-cpu",
    "scikit-learn-intelex",
    "ikpls",
)
CHAINS = cpu.REGISTERS * 3 // 4
STEPS = 5_000_000


def describe():
    blas = {
        f"{pool['internal_api']} {pool.get('architecture', '')} on {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    installed = {package.name: package.version for package in distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in LIBRARIES if name in installed)
    text = (
        f"{cpu.NAME}, {cpu.PATH}{' with VNNI' * cpu.HAS_VNNI}, {thread_count()} threads. "
        f"BLAS: {'; '.join(sorted(blas))}. Python {platform.python_version()}, {versions}."
    )
    if cpu.PATH == "AVX-512" and os.environ.get("OPENBLAS_CORETYPE") == "Haswell":
        text += (
            "\nOPENBLAS_CORETYPE=Haswell holds the peers to half speed. For fair ratios, run under"
            " `env -u OPENBLAS_L2_SIZE OPENBLAS_CORETYPE=SkylakeX`."
        )
    return text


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
        sums = vec.dot_add(sums, factor, factor)
    return vec.total(sums)


def limits():
    """Operations a second with all operands in registers, and bytes a second from main memory."""
    n_threads, found = thread_count(), {}

    def rate(loop, x, *more):
        loop(x, *more)
        seconds, _ = best_time(lambda: map_tasks(lambda _: loop(x, *more), range(n_threads)), 0.3)
        return 2 * n_threads * STEPS * CHAINS * cpu.VECTOR_BYTES / x.itemsize / seconds

    for dtype in ("float32", "float64"):
        found[dtype] = rate(_multiply_floats, np.ones(256, dtype))
    if cpu.HAS_VNNI:
        found["int8"] = rate(_multiply_integers, np.ones(256, np.int8), np.ones(256, np.int32))
    large = np.ones(1 << 26)
    found["bytes"] = large.nbytes / best_time(lambda: largest_magnitude(large), 0.3)[0]
    return found


def in_words(found):
    return ", ".join(
        f"{rate / 1e9:,.0f} "
        + ("GB/s from memory" if unit == "bytes" else f"billion {unit} operations/s")
        for unit, rate in found.items()
    )


if __name__ == "__main__":
    options = command_line(__doc__).parse_args()
    machine = {"description": describe(), "limits": limits()}
    print(machine["description"], in_words(machine["limits"]))
    save(machine, options)
