"""The fixed cases. One fails if a peer's result differs from ours, and never because of a time."""

import re

import pytest

from benchmarks.harness import operation_modules
from fastdr._machine import cpu

pytestmark = pytest.mark.filterwarnings("ignore")


def case_id(module, row):
    """A name that `-k` can match, such as "knn:knn-700x8-float32-70-queries-k5"."""
    words = f"{row.operation} {row.case}".lower().replace(" x ", "x").replace(" = ", "")
    return f"{module}:" + "-".join(re.findall(r"[\w.]+", words.replace(",", ""), re.ASCII))


ROWS = [
    (case_id(name, row), row) for name, module in operation_modules().items() for row in module.ROWS
]
BY_ID = dict(ROWS)
assert len(BY_ID) == len(ROWS), "Two rows have the same operation and case."


def marked(name, row):
    marks = [getattr(pytest.mark, mark) for mark in ("slow", "whole_job") if getattr(row, mark)]
    return pytest.param(name, marks=marks)


@pytest.mark.parametrize("name", [marked(*pair) for pair in ROWS])
def test_row(name, race, pytestconfig):
    row = BY_ID[name]
    if row.slow and not pytestconfig.option.benchmark_slow:
        pytest.skip("this case is slow; --benchmark-slow runs it")
    if (contest := row.build()) is None:
        pytest.skip("this case needs the extra 'bench', or data such as that in FASTDR_SHARED")
    about = {key: getattr(row, key) for key in ("operation", "case", "target", "growth")}
    if row.target and cpu.PATH == "AVX2":
        about["target"] = min(row.target, row.avx2_target)
    race.run(contest, about | {"kind": "whole job" if row.whole_job else "call"})
