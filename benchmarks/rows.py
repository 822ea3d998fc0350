"""Time the fixed rows of some operations, the slow ones included.

python -m benchmarks.rows [OPERATION ...]
"""

from dataclasses import asdict

from benchmarks.harness import command_line, describe, operation_modules, race, save


def main():
    parser = command_line(__doc__)
    parser.add_argument("operations", nargs="*", help="modules of benchmarks.operations")
    parser.add_argument("--first", type=int, help="only this many rows of each")
    options = parser.parse_args()
    results = []
    for module in operation_modules(options.operations).values():
        for row in module.ROWS[: options.first]:
            if contest := row.build():
                timing = race(contest, budget=0.3)
                print(f"{row.operation}: {row.case}\n    {describe(timing)}", flush=True)
                labels = {"operation": row.operation, "case": row.case, "target": row.target}
                results.append(labels | {"timing": asdict(timing)})
    save(results, options)


if __name__ == "__main__":
    main()
