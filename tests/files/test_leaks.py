"""Identifiers and the label are never features, and identifiers that repeat group the samples."""

import numpy as np
import pandas as pd
import pytest

from fastdr import read_table
from fastdr._files.table import read_features
from fastdr._input.identifiers import find_identifiers

N = 60
ADDED = {
    "No": np.arange(1, N + 1),
    "tube": np.arange(N) + np.repeat([100, 200], N // 2),
    "who": [f"s{i}" for i in range(N)],
    "patient": np.arange(N) // 3,
    "Tier": [f"T{i // 3}" for i in range(N)],
}


def noise(rng):
    frame = pd.DataFrame(rng.normal(size=(N, 5)).round(3)).add_prefix("g")
    return frame.assign(ID1=rng.poisson(90, N), Label=np.repeat([0, 1], N // 2))


@pytest.mark.parametrize("side", ["rows", "columns"])
@pytest.mark.parametrize("name", ADDED)
@pytest.mark.parametrize("seed", range(3))
def test_an_added_identifier_changes_no_feature(save, seed, name, side):
    rng = np.random.default_rng(seed)
    frame = noise(rng).set_axis([f"n{i}" for i in range(N)]).rename_axis("name")
    clean = frame.drop(columns="Label")
    frame.insert(int(rng.integers(8)), name, ADDED[name])
    path = save(frame.to_csv() if side == "rows" else frame.astype(object).T.to_csv())
    table = read_table(path, "Label")
    np.testing.assert_array_equal(table.X, clean)
    assert name in table.left_out
    assert list(frame.columns[list(find_identifiers(frame))]) == [name]
    if name in ("patient", "Tier"):
        assert pd.factorize(table.groups)[0].tolist() == ADDED["patient"].tolist()
        assert name not in table.annotations
        assert f"Groups of {name!r}: 20." in table.describe()
        assert read_table(path, "Label", drop=name).groups.nunique() == 20
    else:
        assert table.groups is None
    assert read_table(path, "Label", groups=False).groups is None
    kept = read_table(path, "Label", keep=name)
    assert name in kept.X
    assert kept.groups is None
    assert not find_identifiers(kept.X)


def test_a_sheet_groups_the_samples_and_its_label_is_no_feature(save):
    frame = noise(np.random.default_rng(0)).set_axis(ADDED["who"])
    data = save(frame.T.to_csv())
    sheet = frame[["Label"]].assign(donor=ADDED["patient"], ID1=frame["Label"])
    sheet = save(sheet[::-1].to_csv(), "sheet.csv")
    classes = save(f"{N} 2 1\n# a b\n" + " ".join(map(str, frame["Label"])), "a.cls")
    for label, samples in [("Label", sheet), ("ID1", sheet), (None, classes)]:
        table = read_table(data, label, samples)
        assert table.X.columns.tolist() == frame.columns[:-1].tolist()
    assert read_table(data, "Label", sheet).groups.tolist() == list(map(str, ADDED["patient"]))


def test_the_label_in_other_words_is_no_feature(save):
    frame = noise(np.random.default_rng(0))
    frame["illness"], frame["illness_code"] = np.where(frame["Label"], "b", "a"), frame["Label"] + 1
    table = read_table(save(frame.to_csv(index=False)), "illness")
    assert list(table.left_out) == ["Label", "illness_code"]


def test_a_copy_of_the_label_is_told_from_a_marker(save):
    frame = noise(np.random.default_rng(0))
    frame["Label"] = np.repeat(["ill", "well"], N // 2)
    frame = frame.assign(q1=frame["Label"].str.upper(), marker=np.repeat([0, 1], N // 2))
    assert list(read_table(save(frame.to_csv(index=False)), "Label").left_out) == ["q1"]
    frame = frame.assign(Label=np.repeat([*"abc"], N // 3), q1=np.repeat([3, 1, 2], N // 3))
    assert list(read_table(save(frame.to_csv(index=False)), "Label").left_out) == ["q1"]


def test_all_groups_hold(save, refused):
    rows = np.arange(N)
    frame = noise(np.random.default_rng(0))
    frame = frame.assign(patient=rows // 3, batch=rows // 2, day=rows % 2, site=rows // 15)
    path = save(frame.to_csv(index=False))
    for groups in (["patient", "batch"], "batch"):
        table = read_table(path, "Label", groups=groups)
        assert table.groups.tolist() == (rows // 6).tolist()
        assert not {"patient", "batch"} & set(table.X)
    assert read_table(path, "Label", groups="site").groups.tolist() == (rows // 15).tolist()
    refused("into one group", lambda: read_table(path, "Label", groups=["patient", "day"]))


def test_samples_without_an_identifier_stand_alone(save):
    patients = ["", "", *(f"p{i // 2}" for i in range(N - 2))]
    frame = noise(np.random.default_rng(0)).assign(patient=patients)
    groups = read_table(save(frame.to_csv(index=False)), "Label").groups
    assert groups.tolist() == [0, 1, *(2 + np.arange(N - 2) // 2)]


def test_new_samples_are_grouped_and_have_each_feature_once(save, refused):
    frame = noise(np.random.default_rng(0)).assign(patient=ADDED["patient"])
    table = read_features(save(frame.to_csv(index=False)), ["g0", "g1"])
    assert pd.factorize(table.groups)[0].tolist() == ADDED["patient"].tolist()
    twice = save("g1,g0,g1\n1.5,2,3\n2.5,1,4\n")
    refused("'g1' more than once", read_features, twice, ["g0", "g1"])
    assert read_features(twice, ["g1", "g1.1"]).X["g1.1"].tolist() == [3, 4]
