"""Which columns become features, labels, groups and names."""

import numpy as np
import pandas as pd
import pytest

from fastdr import read_table
from fastdr._files.names import unique

ROWS = 40


@pytest.fixture
def table_with(save):
    """Read a table that has these columns before a measurement and a label."""

    def read(columns, header=True, **options):
        rest = {"weight": np.arange(ROWS) % 9 + 0.5, "y": ["a", "b"] * (ROWS // 2)}
        path = save(pd.DataFrame(columns | rest).to_csv(index=False, header=header))
        return read_table(path, options.pop("label", -1), **options)

    return read


def draws(low, high):
    return np.random.default_rng(0).choice(np.arange(low, high), ROWS, replace=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PatientID", draws(100, 999)),
        ("subject_no", np.arange(ROWS) // 4),
        ("Unnamed: 0", np.arange(ROWS)),
        ("mouse", [f"m{i // 2}" for i in range(ROWS)]),
        ("order", draws(1, ROWS + 1)),
        ("tube", [f"{value:05}" for value in draws(1, 999)]),
    ],
)
def test_identifiers_name_the_samples(table_with, name, values):
    table = table_with({name: values})
    assert table.X.columns.tolist() == ["weight"]
    assert table.X.index.tolist() == [str(value) for value in values]
    assert list(table.left_out) == [name]
    assert table_with({name: values}, keep=name).X.columns.tolist() == [name, "weight"]


@pytest.mark.parametrize("name", ["platelets", "ID2", "BID", "lipid"])
def test_measurements_that_never_repeat_are_features(table_with, name):
    assert table_with({name: draws(150_000, 400_000)}).X.columns.tolist() == [name, "weight"]


def test_headerless_identifier_and_counts(table_with):
    serial = draws(1_000_000, 1_100_000)
    serial[5:8] = serial[0]
    table = table_with({"a": serial}, header=False)
    assert list(table.left_out) == ["x0"]
    assert table.groups.tolist() == [str(number) for number in serial]
    counts = {name: draws(2_000, 90_000) for name in "abcdef"}
    assert table_with(counts, header=False).X.shape == (ROWS, 7)
    assert table_with({"age": draws(18, 90)}, header=False).X.shape == (ROWS, 2)


def test_drop_and_empty_columns(table_with, refused):
    table = table_with({"batch": ["x", "z"] * 20, "gap": ["?"] * ROWS}, drop=["Batch"])
    assert table.left_out == {"batch": "dropped", "gap": "no values"}
    assert table.annotations["batch"].tolist() == ["x", "z"] * 20
    refused("no features after leaving out 'weight'", table_with, {}, drop=0)
    refused("'wieght'.*drop option. Did you mean 'weight'", table_with, {}, drop="wieght")


def test_unlabelled_samples_are_set_aside(save):
    path = save("id,x,site,y\na,1,p,1\nb,2,p,?\nc,3,q,2\nd,4,,\ne,5,q,2.0\n")
    table = read_table(path, "y", groups="site")
    assert table.y.to_dict() == {"a": 1, "c": 2, "e": 2}
    assert table.y.dtype.kind == "i"
    assert table.groups.to_dict() == {"a": "p", "c": "q", "e": "q"}
    assert table.unlabelled["x"].to_dict() == {"b": 2, "d": 4}
    assert table.describe() == [
        "table.csv: 3 samples, 1 feature.",
        "Classes of 'y': 1 (1), 2 (2).",
        "Groups of 'site': 2.",
        "Left out 'id' (an identifier, by its name).",
        "Set aside 2 unlabelled sample(s): 'b', 'd'.",
    ]


def test_labels_and_groups_keep_their_spelling(table_with):
    codes = ["1.1", "1.10", "007", "7"] * 10
    assert table_with({"site": codes}, groups="site").groups.tolist() == codes
    assert table_with({"icd": codes}, label="icd").y.tolist() == codes
    assert table_with({"drug": ["None", "-"] * 20}, label="drug").y.tolist() == ["None", "-"] * 20


def test_categories(table_with, refused):
    genotypes = ["AA", "Aa", "aa", "AA"] * 10
    assert table_with({"snp": genotypes}).X["snp"].tolist() == genotypes
    alleles, stages = {"allele": ["A", "a"] * 20}, {"stage": ["1", "2", "3", "3b"] * 10}
    refused("both 'a' and 'A'", table_with, alleles)
    refused("'3b' is not a number.*categorical option", table_with, stages)
    table = table_with(alleles | stages | {"ward": [3, 5] * 20}, categorical=[0, "stage", "ward"])
    levels = [table.X[name].cat.categories.tolist() for name in ("allele", "stage", "ward")]
    assert levels == [["A", "a"], ["1", "2", "3", "3b"], ["3", "5"]]


@pytest.mark.parametrize(
    "values",
    [
        ["0", "1"] * 19 + ["1", "x"],
        [f"{i % 15} mg" for i in range(ROWS)],
        ["<0.5"] * 25 + [f"{i}.5" for i in range(15)],
    ],
)
def test_numbers_never_turn_into_categories(table_with, refused, values):
    refused("column 'dose'.*is not a number", table_with, {"dose": values})


def test_repeated_names(save, refused):
    table = read_table(save("g,g,g.1,y\n1,2,3,a\n4,5,6,b\n"), "y")
    assert table.X.iloc[0].to_dict() == {"g": 1, "g.2": 2, "g.1": 3}
    assert unique(["a", "", "a", "a"]) == ["a", "x1", "a.1", "a.2"]
    refused("2 columns named 'y'", read_table, save("y,g,y\na,1,a\nb,2,b\n"), "y")


def test_mistakes_get_one_line(table_with, refused, tmp_path):
    refused("no column 'wieght'.*Did you mean 'weight'", table_with, {}, label="wieght")
    refused("Choose from 'weight', 'y'", table_with, {}, label="outcome")
    refused("position from 0 to 1", table_with, {}, label=2)
    refused("has no header", table_with, {}, header=False, label="y")
    refused("differs for every sample", table_with, {"z": draws(0, 99) / 7}, label="z")
    refused("empty for every sample", table_with, {"z": ["?"] * ROWS}, label="z")
    refused("line 3, column 'z': the group", table_with, {"z": ["p", ""] * 20}, groups="z")
    refused("is a folder", read_table, tmp_path)
    with pytest.raises(FileNotFoundError, match=r"no file .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("shape", [(8, 300), (300, 8)])
def test_skew(save, shape):
    values = np.random.default_rng(0).normal(8, 1.5, shape)

    def skewed(values):
        return read_table(save(pd.DataFrame(values).add_prefix("g").to_csv(index=False))).skewed

    assert skewed(2**values)
    assert not skewed(values)
    assert not skewed(2**values - 100)


def test_a_table_sorted_by_age_keeps_it(table_with):
    gaps = 2 * np.arange(ROWS)
    assert not table_with({"age": 18 + gaps}).left_out
    assert list(table_with({"pt": 1 + gaps}).left_out) == ["pt"]
    assert list(table_with({"pt": 101 + gaps}).left_out) == ["pt"]


@pytest.mark.parametrize("name", ["No.", "Nr", "#", "Subject #", "PATID"])
def test_headings_of_numbering(table_with, name):
    assert list(table_with({name: draws(100, 900)}).left_out) == [name]
