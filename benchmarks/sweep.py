"""Time every operation on random problems beside its peers, and list the worst gaps first.

python -m benchmarks.sweep --seed 1 --cases 30 [OPERATION ...]
"""

from dataclasses import asdict

import numpy as np

from benchmarks.harness import command_line, describe, operation_modules, race, save
from benchmarks.problems import draw_problem


def sweep(module, rng, n_cases, max_cells):
    while n_cases:
        problem = draw_problem(rng, max_cells)
        interface = str(rng.choice(list(module.INTERFACES)))
        if contest := module.INTERFACES[interface](problem):
            n_cases -= 1
            try:
                timing = race(contest, budget=0.03)
            except AssertionError as error:
                error.add_note(f"{interface}: {problem!r}")
                raise
            yield f"{interface}: {problem}", timing


def main():
    parser = command_line(__doc__)
    parser.add_argument("operations", nargs="*", help="modules of benchmarks.operations")
    parser.add_argument("--seed", type=int, required=True, help="use a fresh one each round")
    parser.add_argument("--cases", type=int, default=30, help="per operation")
    parser.add_argument("--max-cells", type=int, default=20_000_000, help="rows times features")
    options = parser.parse_args()
    rng, results = np.random.default_rng(options.seed), {}
    for name, module in operation_modules(options.operations).items():
        if not getattr(module, "INTERFACES", None):
            continue
        timings = dict(sweep(module, rng, options.cases, options.max_cells))
        for case, timing in sorted(timings.items(), key=lambda item: item[1].ratio):
            print(f"{case}\n    {describe(timing)}")
        median = np.median([timing.ratio for timing in timings.values()])
        under = sum(timing.floor_ratio < 1 for timing in timings.values())
        print(f"{name}: median {median:.2f}x, {under} slower than scikit-learn\n", flush=True)
        results[name] = {case: asdict(timing) for case, timing in timings.items()}
    save({"seed": options.seed, "operations": results}, options)


if __name__ == "__main__":
    main()
