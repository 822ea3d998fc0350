"""The parser against Python's own float and csv."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastdr._files.cells import Notation
from fastdr._files.delimited import parse
from fastdr._files.layout import Layout


def read(text, width, as_text=()):
    return parse(text, Layout("table", ",", ["x"] * width, 0, Notation(), set(as_text)))


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.15g}", "{:+.6E}", "{:.3g}"])
def test_numbers_are_correctly_rounded(form):
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.choice([0, 3, -7, 25, -200, 200], 20_000)
    cells = [form.format(value) for value in values.tolist()]
    cells += ["9007199254740993", "1e23", "1" * 20, ".5", "5.", "-0", "0e99", "1e999", "1e-400"]
    grid = read("\n".join(cells), 1)
    assert not grid.text
    assert grid.numbers.tobytes() == np.array([float(cell) for cell in cells]).tobytes()


@pytest.mark.parametrize(
    "cell", ["1e", "e5", "-", "1.2.3", "0.1234567:9", "0.1234567é", "0x10", "1 2", "1_0", "1d5"]
)
def test_all_else_stays_text(cell):
    grid = read(f"1,{cell}\n2,3\n", 2)
    np.testing.assert_array_equal(grid.numbers, [[1, np.nan], [2, 3]])
    assert grid.cells(1).tolist() == [cell, 3]


CELLS = st.lists(st.sampled_from([*'12.e-" x,\n', "NA", "é"]), max_size=4).map("".join)


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.tuples(CELLS, CELLS, st.floats(allow_nan=False)), min_size=1, max_size=4))
def test_what_csv_writes_is_read_back(rows):
    buffer, lines = io.StringIO(), []
    for row in rows:
        lines.append(1 + buffer.getvalue().count("\n"))
        csv.writer(buffer, lineterminator="\n").writerow(row)
    grid = read(buffer.getvalue(), 3, [0, 1])
    assert grid.lines.tolist() == lines
    assert grid.numbers[:, 2].tolist() == [row[2] for row in rows]
    for at in (0, 1):
        assert grid.spelt(at) == [row[at].strip() for row in rows]
