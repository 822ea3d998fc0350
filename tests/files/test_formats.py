import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastdr import read_table
from tests.files.new_samples import read_new

ARFF = r"""% A comment
@RELATION 'a study'
@attribute 'body weight' NUMERIC
@attribute grade {1, 2, NA}
@attribute site {'Zürich, CH', 'O\'Hare'}
@attribute class {yes,no}

@DATA
% Another
70.5, 1, 'Zürich, CH', yes
?,NA,'O\'Hare',no
% And between rows
61,?,'O\'Hare',?
"""
GCT = "#1.2\n2\t3\nName\tDescription\ta\tb\tc\n7\tna\t1\t2\t3\n8\t44\t4\t\t6\n"
GCT_1_3 = "#1.3\n2\t3\t1\t1\nid\tchr\ta\tb\tc\ntype\tna\tT\tB\tT\n7\t1\t1\t2\t3\n8\t2\t4\t\t6\n"
GEO = """\
!Series_title\t"A study"
!Sample_title\t"one"\t"two"\t"three"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"
!Sample_characteristics_ch1\t"line: n/a"\t"time: 2:30"\t"line: B"
!Sample_characteristics_ch1\t"time: 1:00"\t"line: B"\t""
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
7\t1\t2\t3
8\t4\tnull\t6
!series_matrix_table_end
"""


def assert_two_genes(table, labels):
    assert table.X.columns.tolist() == ["7", "8"]
    np.testing.assert_array_equal(table.X.T, [[1, 2, 3], [4, np.nan, 6]])
    assert table.y.tolist() == labels


@pytest.mark.usefixtures("either_route")
def test_arff(save):
    table = read_table(save(ARFF, "study.arff"))
    np.testing.assert_array_equal(table.X["body weight"], [70.5, np.nan])
    assert table.X["grade"].tolist() == ["1", "NA"]
    assert table.X["site"].tolist() == ["Zürich, CH", "O'Hare"]
    assert table.y.tolist() == ["yes", "no"]
    assert table.unlabelled["body weight"].tolist() == [61]


def test_arff_words_are_split_as_weka_splits_them(save):
    text = """@relation r
@attribute a real % grams
@attribute b{x y 'p q' "it's" '?' '5%'}
@attribute c {no,yes}
@data
1,x,no % a comment, with a comma
2 'p q' yes
3,"it's",no
4,'?',yes
?,?,no
{}
{0 7, 1 '5%', 2 yes}
"""
    table = read_table(save(text, "a.arff"))
    np.testing.assert_array_equal(table.X["a"], [1, 2, 3, 4, np.nan, 0, 7])
    assert table.X["b"].tolist() == ["x", "p q", "it's", "?", np.nan, "x", "5%"]
    assert table.y.tolist() == ["no", "yes", "no", "yes", "no", "no", "yes"]
    loose = "@relation r\n@attribute a real\n@attribute c {very low, high}\n@data\n"
    assert read_table(save(loose + "1, very low\n, high\n")).y.tolist() == ["very low", "high"]


@pytest.mark.parametrize(
    ("lines", "labels", "is_noted"),
    [
        ("#\tB cell\tT cell\nT cell\tB cell\tT cell", ["T cell", "B cell", "T cell"], False),
        ("# B cell\tT cell\n0 1 1", ["B cell", "T cell", "T cell"], False),
        ("# Tumor Normal\nnormal normal tumor", ["Normal", "Normal", "Tumor"], False),
        ("# 1 0\n0 0 1", [1, 1, 0], True),
        ("# 1 2\n2 1 1", [2, 1, 1], False),
    ],
)
def test_cls_names(save, lines, labels, is_noted):
    table = read_table(save(GCT, "a.gct"), samples=save("3 2 1\n" + lines, "a.cls"))
    assert_two_genes(table, labels)
    assert bool(table.notes) == is_noted


def test_gct_names_descriptions_and_missing_annotations(save):
    text = GCT.replace("7\tna", 'nan\t"quoted').replace("8\t44", 'na\t5" end')
    table = read_table(save(text, "a.gct"))
    assert table.X.to_dict("list")["nan"] == [1, 2, 3]
    assert table.descriptions == {"nan": '"quoted', "na": '5" end'}
    table = read_table(save(GCT_1_3.replace("\tB\t", "\t-666\t"), "a.gct"), "type")
    assert table.y.to_dict() == {"a": "T", "c": "T"}


@pytest.mark.parametrize("line", ["source_name_ch2", "description"])
def test_any_line_of_a_geo_series_can_be_the_label(save, line):
    text = GEO.replace("!series_m", f'!Sample_{line}\t"T"\t"B"\t"T"\n!series_m', 1)
    assert_two_genes(read_table(save(text, "series.txt"), line), ["T", "B", "T"])


@pytest.mark.parametrize(
    "classes", ["# T B\n0 1 0", "#T B\nT B T", "# B T\n1 0 1", "# B T\n2 1 2", "# T B\nx z x"]
)
def test_gct_with_cls(save, classes):
    table = read_table(save(GCT, "a.gct"), samples=save("3 2 1\n" + classes, "a.CLS"))
    assert_two_genes(table, ["T", "B", "T"])


def test_other_sources_of_labels(save):
    assert_two_genes(read_table(save(GCT_1_3, "a.gct"), "type"), ["T", "B", "T"])
    sheet = save("sample,type\nc,T\nb,B\na,T\n")
    assert_two_genes(read_table(save(GCT, "a.gct"), samples=sheet), ["T", "B", "T"])
    genes, classes = save("gene,a,b,c\n7,1,2,3\n8,4,,6\n"), save("3 2 1\n# T B\n0 1 0", "a.cls")
    assert_two_genes(read_table(genes, samples=classes), ["T", "B", "T"])


@pytest.mark.usefixtures("either_route")
def test_a_geo_series_that_a_spreadsheet_saved_keeps_its_samples(save):
    text = GEO.replace("!series_m", '!Sample_kind\t"T"\t"B"\t"N"\n!series_m', 1)
    clean = read_table(save(text), "kind")
    for saved in (text.replace("\n", "\t\n"), text.replace("\t", ","), f"```\n{text}```\n"):
        table = read_table(save(saved), "kind")
        pd.testing.assert_frame_equal(table.X, clean.X)
        assert table.y.to_dict() == {"GSM1": "T", "GSM2": "B", "GSM3": "N"}
    top, begin, rows = text.partition("table_begin\n")
    rows = "\n".join("\t".join(row.split("\t")[:3]) for row in rows.split("\n"))
    assert read_table(save(top + begin + rows), "kind").y.to_dict() == {"GSM1": "T", "GSM2": "B"}


def test_geo(save):
    series = save(GEO, "series.txt")
    assert_two_genes(read_table(series, "line"), ["n/a", "B", "B"])
    assert read_table(series, "time").y.to_dict() == {"GSM1": "1:00", "GSM2": "2:30"}
    counts = save("gene,three,one,two\n7,1,2,3\n8,4,,6\n")
    assert_two_genes(read_table(counts, "line", series), ["B", "n/a", "B"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF.replace("yes\n", "maybe\n"), "line 10, column 'class': 'maybe' is not one of"),
        (ARFF.replace("70.5", "heavy"), "line 10, column 'body weight': 'heavy'"),
        (ARFF.partition("70.5")[0], "no rows of data"),
        (ARFF.partition("70.5")[0] + "{4 1}", "line 10: a sparse row must hold pairs"),
        (ARFF.replace("yes\n", "yes, {0.5}\n"), "line 10: the row ends in a weight"),
        (ARFF.replace("NUMERIC", "relational"), "'body weight' is a relational attribute"),
        (GCT.replace("2\t3\nName", "5\t3\nName"), "should hold 5 genes and 3 samples"),
        (GEO.partition("8\t4")[0], "ends before its table does"),
        (GEO.replace("7\t1\t2\t3\n8\t4\tnull\t6\n", ""), "expression table is empty"),
    ],
)
def test_damaged_text_formats(save, refused, text, message):
    refused(message, read_table, save(text, "file.txt"))


def test_cls_that_does_not_fit(save, refused):
    genes = save(GCT, "a.gct")
    refused("labels 2 samples, but", read_table, genes, None, save("2 2 1\n# T B\n0 1", "a.cls"))
    for lines, message in [
        ("# wild type mutant\n0 1 0", "announces 2 classes, but line 2 has 3 names"),
        ("# Tumor Normal\nnormal tumour normal", "'tumour' is not among the names"),
    ]:
        refused(message, read_table, genes, None, save("3 2 1\n" + lines, "a.cls"))
    refused("announces 3 samples", read_table, genes, None, save("3 2 1\n# T B\n0 1", "a.cls"))


@pytest.fixture
def workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    pytest.importorskip("python_calamine")

    def write(sheets, merge=None, hidden=None):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if hidden:
            book[hidden].sheet_state = "veryHidden"
        if merge:
            sheet.merge_cells(merge)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_excel(workbook):
    rows = [["id", "crp", "y"], [11, 1.234, "a"], [12, "2.5", None], [], [13, None, "b"]]
    sheets = {"notes": [["Read me"]], "data": [["Trial"], [], *([None, *row] for row in rows)]}
    table = read_table(workbook(sheets, merge="D4:D5"), "y")
    np.testing.assert_array_equal(table.X["crp"], [1.234, 2.5, np.nan])
    assert table.y.to_dict() == {"11": "a", "12": "a", "13": "b"}


def test_excel_with_two_tables(workbook, refused):
    genes = [["gene", "a", "b", "c"], [7, 1, 2, 3], [8, 4, None, 6]]
    path = workbook({"genes": genes, "design": [["id", "y"], *zip("cba", "TBB", strict=True)]})
    refused("worksheets 'genes', 'design'. Use the worksheet option", read_table, path, "y")
    refused("Did you mean 'genes'", read_table, path, "y", worksheet="gens")
    assert_two_genes(read_table(path, "y", path, worksheet="Genes"), ["B", "B", "T"])


def test_hidden_worksheets_are_read_only_by_name(workbook):
    rows = [["x", "y"], [1.5, "a"], [2.5, "b"]]
    path = workbook({"macro": [["u", "y"], *rows[1:]], "data": rows}, hidden="macro")
    assert read_table(path, "y").X.columns.tolist() == ["x"]
    assert read_table(path, "y", worksheet="macro").X.columns.tolist() == ["u"]


def test_parquet(tmp_path, refused):
    pytest.importorskip("pyarrow")
    columns = {
        "n": pd.array([1, None, 3], "Int64"),
        "ward": pd.Categorical(["3", "5", "3"]),
        "smokes": [True, False, True],
        "y": ["a", "b", None],
    }
    frame = pd.DataFrame(columns, index=pd.Index([2**60 + 1, 2**60 + 2, 5], name="mouse"))
    frame.to_parquet(path := tmp_path / "table.parquet")
    table = read_table(path, "y")
    assert table.X.dtypes.astype(str).tolist() == ["float64", "category", "category"]
    np.testing.assert_array_equal(table.X["n"], [1, np.nan])
    assert table.y.to_dict() == {str(2**60 + 1): "a", str(2**60 + 2): "b"}
    assert read_new(path, table)["smokes"].tolist() == ["True", "False", "True"]


@pytest.mark.parametrize("storage", ["csr_matrix", "array"])
def test_h5ad(save, storage):
    """The file was written by anndata 0.12."""
    h5py = pytest.importorskip("h5py")
    X = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 3], [4, 0, 5], [6, 7, 0]], np.float32)
    packed = Path(__file__).with_name("cells.h5ad.gz").read_bytes()
    path = save(gzip.decompress(packed), "cells.h5ad")
    if storage == "array":
        with h5py.File(path, "r+") as file:
            del file["X"]
            file.create_dataset("X", data=X).attrs["encoding-type"] = storage
    table = read_table(path, "type", groups="donor")
    np.testing.assert_array_equal(table.X.to_numpy(), X[[0, 1, 2, 4]], strict=True)
    assert table.X.columns.tolist() == ["CD4", "CD19", "Müller"]
    assert table.y.to_dict() == {"cell0": "T", "cell1": "B", "cell2": "T", "cell4": "B"}
    assert table.groups.tolist() == [1, 1, 2, 3]
    assert table.annotations.to_dict("list") == {"lane": [*"aabb"], "depth": [0.1, 0.2, 0.3, 0.5]}
    np.testing.assert_array_equal(read_new(path, table), X)


@pytest.mark.parametrize(
    ("name", "library"),
    [("a.xlsx", "python_calamine"), ("a.parquet", "pyarrow"), ("a.h5ad", "h5py")],
)
def test_damaged_file_and_missing_library(save, refused, monkeypatch, name, library):
    pytest.importorskip(library)
    path = save("x,y\n1,2\n", name)
    refused(f"{name} cannot be read as", read_table, path)
    if library != "pyarrow":  # Which is always installed.
        monkeypatch.setitem(sys.modules, library, None)
        refused("its 'formats' extra", read_table, path)
