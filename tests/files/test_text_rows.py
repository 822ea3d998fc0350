"""The kernel against Python's own float and csv."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastdr._files.kernels.text_rows import read_rows
from fastdr._machine.memory import frozen

MISSING = ["", "NA"]


def read(text, width):
    """(numbers, columns set aside, their rows), or None if the kernel declines."""
    data = np.frombuffer(text.encode(), np.uint8)
    out, aside = np.empty((text.count("\n"), width)), np.zeros(width, bool)
    rest = np.empty(len(data) + out.size + len(out), np.uint8)
    missing = frozen(np.array([int.from_bytes(word.encode()) for word in MISSING]))
    for _ in range(2):
        if (used := read_rows(data, tuple(b',."'), missing, aside, out, rest)) < 0:
            return None
    return out, aside, rest[:used].tobytes().decode()


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.15g}", "{:+.6E}", "{:.3g}"])
def test_numbers_are_correctly_rounded(form):
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.choice([0, 3, -7, 25, -200, 200], 20_000)
    cells = [form.format(value) for value in values.tolist()]
    cells += ["9007199254740993", "1e23", "9999999999999999999", ".5", "5.", "-0", "0e99"]
    numbers, aside, _ = read("\n".join(cells) + "\n", 1)
    assert not aside.any()
    assert numbers.tobytes() == np.array([float(cell) for cell in cells]).tobytes()


@pytest.mark.parametrize(
    "cell",
    [
        "1e",
        "e5",
        "-",
        "1.2.3",
        "1e999",
        "1e-400",
        "1" * 20,
        "0." + "7" * 20,
        "0.1234567:9",
        "0.1234567é",
        "0x10",
        "1 2",
        "NAN",
        "inf",
    ],
)
def test_all_else_is_set_aside(cell):
    numbers, aside, rest = read(f"1,{cell}\n2,3\n", 2)
    assert aside.tolist() == [False, True]
    assert numbers[:, 0].tolist() == [1, 2]
    assert rest == f"{cell},\n3,\n"


CELLS = st.lists(st.sampled_from([*'12.e-" x,\r', "NA", '"1"', "é"]), max_size=4).map("".join)


@settings(max_examples=600)
@given(st.lists(st.tuples(CELLS, CELLS).map(",".join) | st.just(""), min_size=1, max_size=3))
def test_what_it_accepts_it_reads_as_csv_does(lines):
    if (result := read("\n".join(lines) + "\n", 2)) is None:
        return
    numbers, aside, rest = result
    rows = [row or ["", ""] for row in csv.reader(lines, skipinitialspace=True)]
    rests = list(csv.reader(rest.split("\n")[:-1], skipinitialspace=True))
    for row, found, kept in zip(rows, numbers, rests, strict=True):
        cells = np.array(row, object)
        assert kept[:-1] == cells[aside].tolist()
        expected = [np.nan if cell.strip() in MISSING else float(cell) for cell in cells[~aside]]
        np.testing.assert_array_equal(found[~aside], expected)
