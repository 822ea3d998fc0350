"""`read_table`, which also decodes, checks and labels, beside a bare `pandas.read_csv`."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import fastdr
from benchmarks.harness import Contest, Row

# Writing out every number would take longer than the race. This many defeat the branch predictor.
DISTINCT_NUMBERS = 1_000_000
# "No longer than pandas, give or take a fifth."
TARGET = 1 / 1.2


@cache
def scratch():
    return tempfile.TemporaryDirectory()


def write(name, header, n_rows, width, digits, ending):
    """Rows of `width` numbers, each between a name and `ending(row)`."""
    values = np.random.default_rng(0).lognormal(3, 1, (DISTINCT_NUMBERS // width, width))
    values = values if digits is None else values.round(digits)
    lines = [",".join(map(str, row)) for row in values.tolist()]
    path = Path(scratch().name, name)
    with path.open("w") as file:
        file.write(",".join(header) + "\n")
        file.writelines(f"r{i},{lines[i % len(lines)]}{ending(i)}\n" for i in range(n_rows))
    return path


def contest(path, numbers, **options):
    def check(ours, name, theirs):
        np.testing.assert_allclose(ours.X.to_numpy(), numbers(theirs), rtol=1e-12)

    return Contest(
        partial(fastdr.read_table, path, "label", **options),
        {"pandas": partial(pd.read_csv, path)},
        check,
    )


def samples_in_rows(n_samples, n_features, digits):
    header = ["sample", *(f"g{j}" for j in range(n_features)), "label"]
    path = write("table.csv", header, n_samples, n_features, digits, lambda i: f",{'ab'[i % 2]}")
    return contest(path, lambda frame: frame.iloc[:, 1:-1].to_numpy())


def genes_in_rows(n_samples, n_features, digits):
    samples = [f"s{i}" for i in range(n_samples)]
    path = write("table.csv", ["gene", *samples], n_features, n_samples, digits, lambda _: "")
    sheet = path.with_name("sheet.csv")
    pd.DataFrame({"label": np.arange(n_samples) % 2}, index=samples).to_csv(sheet)
    return contest(path, lambda frame: frame.iloc[:, 1:].to_numpy().T, samples=sheet)


def row(build, n_samples, n_features, digits=3, **options):
    precision = "full precision" if digits is None else f"{digits} decimals"
    case = f"{n_samples:,} x {n_features:,}, {build.__name__.replace('_', ' ')}, {precision}"
    return Row("read_table", case, partial(build, n_samples, n_features, digits), **options)


ROWS = [
    row(samples_in_rows, 100, 6_000),
    row(genes_in_rows, 100, 6_000),
    row(samples_in_rows, 500_000, 50, slow=True),
    row(samples_in_rows, 500, 50_000, target=TARGET, slow=True),
    row(genes_in_rows, 500, 50_000, target=TARGET),
    row(samples_in_rows, 500, 50_000, None, target=TARGET, slow=True),
    row(genes_in_rows, 500, 50_000, None, target=TARGET, slow=True),
]


def in_sweep(build, problem):
    fits = problem.n_rows * problem.n_features <= 3e6 and problem.n_features > 1
    if not fits or (build is genes_in_rows and problem.n_rows > 20_000):
        return None
    return build(problem.n_rows, problem.n_features, 3 if problem.seed % 2 else None)


INTERFACES = {
    build.__name__.replace("_", " "): partial(in_sweep, build)
    for build in (samples_in_rows, genes_in_rows)
}
