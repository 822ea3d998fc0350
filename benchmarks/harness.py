"""The terms in which an operation describes its benchmarks.

Every module in `benchmarks.operations` is found by itself. It has:

- `ROWS`, a list of `Row`: the fixed cases of `pytest --benchmark` and the performance page;
- optionally `INTERFACES`, for the sweep over random problems. It maps the name of an interface,
  such as "function" or "pipeline", to a function that takes a `Problem` and returns a `Contest`,
  or None if the operation does not take that problem.
"""

import importlib
import os
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks import operations

MISSING_PEERS = set()


@dataclass
class Contest:
    """Calls without arguments. Names of scikit-learn's own calls start with "scikit-learn".

    A long call is timed only once, so a peer that compiles itself must be called beforehand.
    """

    ours: Callable
    peers: dict[str, Callable]
    # check(our result, peer's name, peer's result) raises unless the two agree. It may return a
    # few words to show beside the peer's time, such as "recall 0.97".
    check: Callable
    # The least that our route must do: {"float32" | "float64" | "int8": operations, "bytes": n}.
    work: dict[str, float] = field(default_factory=dict)
    # (call, n): what the peers would have to do n times more. It is timed, and counted n times.
    also_counted: tuple[Callable, int] | None = None
    # An untimed call that loads our kernels. By default it is `ours`; a long job gives a short one.
    warm_up: Callable | None = None


@dataclass
class Row:
    operation: str
    case: str
    # Returns None if the case needs data or a peer that is not at hand.
    build: Callable[[], Contest | None]
    # The ratio aimed at: the fastest peer's time over ours.
    target: float | None = None
    # Runs only under `--benchmark-slow`. That is for rows of more than about ten seconds.
    slow: bool = False
    # Whole jobs lead the performance page, which shows every one of their peers.
    whole_job: bool = False
    # (name of a series, number of rows): the page shows how time grows within each series.
    growth: tuple[str, int] | None = None
    # The ratio aimed at with AVX2 alone, if `target` is not lower.
    avx2_target: float = 1.5


def optional(module):
    """An optional peer's module, or None (and a mention under the table) if it is not installed."""
    # When fastdr is held to older instructions, so must its peers be, and this one cannot be.
    if module.startswith("sklearnex") and "NUMBA_CPU_NAME" in os.environ:
        return None
    try:
        return importlib.import_module(module)
    except ImportError:
        MISSING_PEERS.add(module.split(".")[0])
        return None


def operation_modules():
    names = [module.name for module in pkgutil.iter_modules(operations.__path__)]
    return {name: importlib.import_module(f"{operations.__name__}.{name}") for name in names}
