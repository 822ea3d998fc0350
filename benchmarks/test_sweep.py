"""Every operation on random problems: `pytest --benchmark-sweep=SEED`."""

import numpy as np
import pytest

import fastdr
from benchmarks.harness import operation_modules
from benchmarks.problems import draw_problem

pytestmark = pytest.mark.filterwarnings("ignore")

MOST_VALUES = 20_000_000
INTERFACES = {
    name: module.INTERFACES
    for name, module in operation_modules().items()
    if getattr(module, "INTERFACES", None)
}


def pytest_generate_tests(metafunc):
    options = metafunc.config.option
    seed = int(options.benchmark_sweep)
    cases = [
        pytest.param(name, seed, number, id=f"{name}:seed{seed}-{number:03}")
        for name, interfaces in INTERFACES.items()
        for number in range(max(options.benchmark_sweep_cases, len(interfaces)))
    ]
    metafunc.parametrize(("operation", "seed", "number"), cases)


def test_random_problem(operation, seed, number, race):
    # Each case has a stream of its own, so that `-k` can run it again by itself.
    rng, contest = np.random.default_rng([seed, number, *operation.encode()]), None
    interface = list(INTERFACES[operation])[number % len(INTERFACES[operation])]
    while contest is None:
        problem = draw_problem(rng, MOST_VALUES)
        contest = INTERFACES[operation][interface](problem)
    print(f"{interface}: {problem!r}")  # Shown if the case fails.
    case = f"{number:03} {interface}, {problem}"
    about = {"kind": "sweep", "operation": operation, "case": case, "seed": seed}
    # scikit-learn's PLS can run into NaN past the rank of X.
    try:
        race.run(contest, about, peers_may_fail=True)
    finally:
        fastdr.uninstall()  # A case may have installed it.
