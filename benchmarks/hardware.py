"""What this machine is, and which libraries it runs."""

import os
import platform
from importlib.metadata import distributions

from threadpoolctl import threadpool_info

from fastdr._machine import cpu
from fastdr._machine.threads import thread_count

LIBRARIES = (
    "numpy",
    "numba",
    "scipy",
    "pandas",
    "scikit-learn",
    "faiss-cpu",
    "scikit-learn-intelex",
    "ikpls",
    "pynndescent",
    "hnswlib",
)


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
