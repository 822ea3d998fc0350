import pandas as pd
import pytest

from fastdr import read_table
from tests.files.new_samples import read_new

BRAIN = {"glioma": 10, "medulloblastoma": 10, "Normal": 4, "PNET": 6, "RhabdoidTu": 10}
GEO = "GSE285754_series_matrix.txt.gz"
RPKM, DESIGN = "ordered_counts_rpkm.csv", "mouse_exp_design.csv"
# File, label, sheet, features, classes, missing values, and the first sample, feature and value.
ANSWERS = [
    ("hepatitis.arff", None, None, 19, {"DIE": 32, "LIVE": 123}, 167, (0, "AGE", 30)),
    ("08_braintumor.arff", "a7130_class", None, 7129, BRAIN, 0, (0, "a1_AFFX-BioB-5_at", -156)),
    (
        "all_aml_train.gct",
        None,
        "all_aml_train.cls",
        5857,
        {"ALL": 27, "AML": 11},
        0,
        ("ALL_19769_B-cell", "AFFX-BioB-3_at", 20),
    ),
    (GEO, "ev treatment", None, 757, {"No": 8, "Yes": 10}, 0, ("GSM8708195", "1", 25.99)),
    (
        "GSE19536_mirna.csv",
        "ER",
        "pheno_data.csv",
        463,
        {"case": 62, "control": 36},
        0,
        ("BC.M.002", "hsa-let-7a-5p", 13.265629),
    ),
    (
        RPKM,
        "genotype",
        DESIGN,
        38828,
        {"KO": 6, "Wt": 6},
        0,
        ("sample1", "ENSMUSG00000000001", 19.7848),
    ),
    ("breast-cancer-wisconsin.data", -1, None, 9, {2: 458, 4: 241}, 16, ("1000025", "x1", 5)),
]


@pytest.fixture
def files(shared):
    return shared / "data" / "files"


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer[0])
def test_known_answer(files, answer):
    name, label, sheet, n_features, classes, n_missing, first = answer
    table = read_table(files / name, label, sheet and files / sheet)
    assert table.X.shape == (sum(classes.values()), n_features)
    assert table.y.value_counts().to_dict() == classes
    assert table.n_missing == n_missing
    assert (table.X.index[0], table.X.columns[0], table.X.iloc[0, 0]) == first
    pd.testing.assert_frame_equal(read_new(files / name, table), table.X)


def test_geo_annotations(files):
    annotations = read_table(files / GEO, "ev treatment").annotations
    assert {name: column.value_counts().to_dict() for name, column in annotations.items()} == {
        "strain": {"5xFAD": 14, "C57BL/6J": 4},
        "ev cell line": {"n/a": 8, "EnStem-A": 5, "iMGL": 5},
    }


def test_empty_geo_table(files, refused):
    path = files / "gse201926_series_matrix.txt.gz"
    refused("12 samples, but its expression table is empty", read_table, path, "phenotype")


def test_sheet_in_another_order(files):
    table = read_table(files / RPKM, "replicate", files / DESIGN)
    assert list(table.y.items())[9:11] == [("sample11", 2), ("sample10", 1)]
    assert table.X.loc["sample10"].iloc[0] == 24.1981
    assert table.skewed
