"""The one rule for identifiers, on frames and arrays."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fastdr._input.groups import joined_groups
from fastdr._input.identifiers import find_identifiers


def visits(n, rng):
    """A number from 0 for each patient, who has two to four rows."""
    return np.repeat(np.arange(n), rng.integers(2, 5, n))[:n]


def dates(n, rng):
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, n), "D")
    return days.strftime("%Y%m%d").astype(int)


# For each kind: its heading, its values for n rows, and whether it groups them.
IDENTIFIERS = {
    "from one": ("No", lambda n, rng: np.arange(1, n + 1), False),
    "falling": ("k", lambda n, rng: np.arange(n, 0, -1) + 500.0, False),
    "shuffled": ("order", lambda n, rng: rng.permutation(n), False),
    "by class": ("tube", lambda n, rng: np.arange(n) + np.repeat([1000, 5000], n // 2), False),
    "with dropouts": ("chart", lambda n, rng: 1000 + rng.integers(1, 6, n).cumsum(), False),
    "named": ("PatientID", lambda n, rng: rng.choice(10**6, n, replace=False), False),
    "text": ("who", lambda n, rng: [f"s{i}" for i in rng.permutation(n)], False),
    "numbers as text": ("k", lambda n, rng: [str(i) for i in range(n)], False),
    "patients": ("patient", lambda n, rng: rng.integers(0, 5, n), True),
    "codes": ("Tier", lambda n, rng: [f"T-{i // 3}" for i in rng.permutation(n)], True),
    "triplicates": ("pt", lambda n, rng: rng.permutation(n) // 3, True),
    "steps of ten": ("k", lambda n, rng: 10 * np.arange(n), False),
    "falling with gaps": ("k", lambda n, rng: 9000 - rng.integers(1, 6, n).cumsum(), False),
    "dates as numbers": ("day", dates, False),
    "starting again": ("k", lambda n, rng: np.r_[1 : n // 3 + 1, 1 : n - n // 3 + 1], True),
    "one retested": ("k", lambda n, rng: np.r_[0, : n - 1] * 3 // 2 + 200, True),
    "uneven visits": ("k", lambda n, rng: 1 + visits(n, rng), True),
    "uneven, shuffled": ("k", lambda n, rng: 1001 + rng.permutation(visits(n, rng)), True),
    "uneven, with gaps": ("k", lambda n, rng: 4000 + visits(n, rng) * 7 // 2, True),
    "hospital numbers": ("k", lambda n, rng: rng.integers(10**6, 10**7, n)[visits(n, rng)], True),
}


def measurements(n, rng):
    columns = {
        "age": np.sort(rng.integers(18, 90, n)),
        "dose": np.arange(n),
        "drug": 5 * (np.arange(n) % 12),
        "child": rng.integers(1, 18, n),
        "marker": 2 * np.arange(n) // n,
        "entry": rng.integers(1995, 2015, n),
        "chol": rng.integers(120, 300, n)[visits(n, rng)],
        "titre": np.repeat([1, 2, 4, 8, 16, 32], n // 6),
        "ID1": rng.poisson(300, n),
        "BID": rng.poisson(4, n),
        "NO": rng.integers(5, 80, n),
        "plt": rng.integers(150_000, 400_000, n),
        "LVID": rng.normal(5, 1, n),
        "crp": np.sort(rng.lognormal(size=n)),
        "patient sex": rng.choice(["f", "m"], n),
        "band": [f"{5 * i}-{5 * i + 4}" for i in rng.integers(0, 12, n)],
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("kind", IDENTIFIERS)
@pytest.mark.parametrize("seed", range(6))
def test_an_added_identifier_is_found_in_any_position(kind, seed):
    rng, (name, make, groups) = np.random.default_rng(seed), IDENTIFIERS[kind]
    n = 6 * int(rng.integers(8, 200))
    frame = measurements(n, rng)
    assert not find_identifiers(frame)
    frame.insert(at := int(rng.integers(frame.shape[1] + 1)), name, make(n, rng))
    for X in (frame, pl.DataFrame(frame.to_dict("list"))):
        assert {j: found.groups for j, found in find_identifiers(X).items()} == {at: groups}
        assert not find_identifiers(X, keep=name)
    frame.attrs["keep"] = [name]
    assert not find_identifiers(frame)


@pytest.mark.parametrize("shape", [(12, 20_000), (60, 5_000), (5_000, 40)])
def test_counts_are_no_identifiers_and_do_not_hide_one(shape):
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.gamma(5, rng.lognormal(2, 2, shape[1]) / 5, shape))
    X = X[X[:, X.sum(axis=0).argmax()].argsort()]
    assert not find_identifiers(X)
    X[:, 17] = np.arange(len(X))
    assert list(find_identifiers(X)) == [17]


def test_ranks_sparse_and_masked_tables():
    noise = np.random.default_rng(0).normal(size=(40, 6))
    assert not find_identifiers(noise.argsort(axis=0))
    assert not find_identifiers(np.arange(36).reshape(12, 3))
    assert not find_identifiers(sparse.csr_array(noise))
    noise[:, 2] = np.arange(40)
    assert list(find_identifiers(np.ma.masked_greater(noise, 37))) == [2]
    assert list(find_identifiers(noise.tolist())) == [2]


def test_kinds_of_sample_do_not_group():
    frame = pd.DataFrame({"tissue_id": [1, 2, 3] * 9, "sample": ["blood", "urine", "skin"] * 9})
    frame["day"] = [f"2024-03-{i // 2 + 1:02}" for i in range(27)]
    assert [found.groups for found in find_identifiers(frame).values()] == [False] * 3


def test_groups_join_through_any_column():
    patients, batches = ["a", "a", "b", "c", None, None], [1, 2, 2, np.nan, np.nan, 3]
    assert joined_groups([patients, np.array(batches)]).tolist() == [0, 0, 0, 1, 2, 3]


def test_the_rule_needs_neither_pandas_nor_scikit_learn():
    code = (
        "import sys, fastdr._input.identifiers, fastdr._input.groups;"
        "assert not {'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
