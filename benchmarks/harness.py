"""Timing fastdr beside its peers, fairly.

Each module in `benchmarks.operations` has:

- `ROWS`, a list of `Row`: the fixed cases of `pytest --benchmark` and the performance page;
- `INTERFACES`, for the sweep: {"function" | "estimator" | "pipeline" | "command": build}, where
  `build(problem)` returns a `Contest`, or None for a problem that the operation does not take.
"""

import argparse
import importlib
import json
import math
import pkgutil
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import operations

# Idle BLAS and OpenMP threads spin for about 0.1 s after a call.
PAUSE_SECONDS = 0.12
MISSING_PEERS = set()


@dataclass
class Contest:
    """Calls without arguments. Names of scikit-learn's own calls start with "scikit-learn"."""

    ours: Callable
    peers: dict[str, Callable]
    # check(our result, peer's name, peer's result) raises unless the two agree.
    check: Callable
    # The least that our route must do: {"float32" | "float64" | "int8": operations, "bytes": n}.
    work: dict[str, float] = field(default_factory=dict)
    # (call, n): what the peers would have to do n times more. It is timed once.
    also_counted: tuple[Callable, int] | None = None


@dataclass
class Row:
    operation: str
    case: str
    build: Callable[[], Contest]
    target: float | None = None
    # Too slow for `pytest --benchmark`; timed for the performance page only.
    slow: bool = False


@dataclass
class Timing:
    ours: float
    peers: dict[str, float]
    work: dict[str, float]

    @property
    def fastest(self):
        return min(self.peers, key=self.peers.get)

    @property
    def ratio(self):
        return self.peers[self.fastest] / self.ours

    @property
    def floor_ratio(self):
        """Against scikit-learn alone."""
        times = [t for name, t in self.peers.items() if name.split()[0] == "scikit-learn"]
        return min(times, default=math.inf) / self.ours


def optional(module):
    """An optional peer's module, or None (and a mention under the table) if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        MISSING_PEERS.add(module.split(".")[0])
        return None


def operation_modules(names=()):
    names = names or [module.name for module in pkgutil.iter_modules(operations.__path__)]
    return {name: importlib.import_module(f"{operations.__name__}.{name}") for name in names}


def best_time(call, budget):
    """The least time of a call, and its result. Repeats for `budget` seconds after the first."""
    time.sleep(PAUSE_SECONDS)
    times = []
    while len(times) < 2 or sum(times[1:]) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if times[0] > 5 * budget:  # Warming up matters little to a call this long.
            break
    return min(times), result


def race(contest, budget=0.2):
    contest.ours()  # Compiling or loading kernels is start-up time, which has rows of its own.
    ours, result = best_time(contest.ours, budget)
    peers = {}
    for name, call in contest.peers.items():
        try:
            peers[name], theirs = best_time(call, budget)
        except ValueError as error:  # scikit-learn's PLS can run into NaN past the rank of X.
            print(f"{name} failed, and is left out of this case: {error}", file=sys.stderr)
            continue
        contest.check(result, name, theirs)
    if contest.also_counted:
        call, count = contest.also_counted
        more = count * best_time(call, budget)[0]
        peers = {name: seconds + more for name, seconds in peers.items()}
    return Timing(ours, peers, contest.work)


def milliseconds(seconds):
    """To three digits, without an exponent."""
    return f"{seconds * 1e3:,.{max(0, -1 - math.floor(math.log10(seconds)))}f}"


def describe(timing):
    peers = ", ".join(f"{name} {milliseconds(t)}" for name, t in timing.peers.items())
    return f"{milliseconds(timing.ours):>9} ms {timing.ratio:7.2f}x   {peers}"


def command_line(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", type=Path, help="where to save the measurements")
    warnings.simplefilter("ignore")
    return parser


def save(measurements, options):
    if options.json:
        options.json.write_text(json.dumps(measurements))
