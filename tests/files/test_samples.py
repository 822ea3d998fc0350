"""Sample sheets, and new samples, are matched by name."""

import numpy as np
import pandas as pd
import pytest

from fastdr import read_table
from fastdr._files.table import read_features
from tests.files.new_samples import read_new

GENES = "gene,symbol,m-1,m-2,m-3,m-4\ng1,A,1,2,3,4\ng2,B,5,6,7,8\ng1,C,9,10,11,12\n"
SHEET = "mouse,genotype,batch\nm-3,ko,1\nm-1,wt,1\nm-4,ko,2\nm-2,wt,2\n"


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.removeprefix("mouse,"),
        SHEET.replace("m-", " M."),
        SHEET.replace(",", ";") + "m-9;wt;3\n",
        "Design\nExported,2024\n\n" + SHEET,
        ",batch,genotype,mouse\n1,1,ko,m-3\n2,1,wt,m-1\n3,2,ko,m-4\n4,2,wt,m-2\n",
    ],
)
def test_samples_in_columns(save, sheet):
    table = read_table(save(GENES), "genotype", save(sheet, "sheet.csv"))
    assert table.X.to_dict("list") == {
        "g1": [1, 2, 3, 4],
        "g2": [5, 6, 7, 8],
        "g1.1": [9, 10, 11, 12],
    }
    assert table.y.to_dict() == {"m-1": "wt", "m-2": "wt", "m-3": "ko", "m-4": "ko"}
    assert table.annotations.to_dict("list") == {"batch": ["1", "2", "1", "2"]}
    assert list(table.left_out) == ["symbol"]


def test_sheet_of_one_column_from_r(save):
    sheet = save("genotype\nm-2,wt\nm-3,ko\nm-1,wt\nm-4,ko\n", "sheet.csv")
    assert read_table(save(GENES), "genotype", sheet).y.tolist() == ["wt", "wt", "ko", "ko"]


@pytest.mark.parametrize("sheet", ["name,y\nb,q\na,p\n", "y,name\nq,b\np,a\n"])
def test_only_annotation_is_the_label(save, sheet):
    table = read_table(save("Entrez,a,b\n3,1,2\n9,3,4\n7,5,6\n"), samples=save(sheet, "sheet.csv"))
    assert table.y.to_dict() == {"a": "p", "b": "q"}
    assert table.X.columns.tolist() == ["3", "9", "7"]


def test_samples_in_rows(save):
    sheet = save("tag,y\n17,a\n4,b\n250,a\n", "sheet.csv")
    table = read_table(save("tag,u,v\n4,1.5,2\n250,3.5,4\n17,5.5,6\n"), samples=sheet)
    assert table.y.to_dict() == {"4": "b", "250": "a", "17": "a"}
    assert table.X.columns.tolist() == ["u", "v"]


def test_label_in_both_files_is_no_feature(save):
    table = read_table(
        save("id,u,Y\na,1.5,p\nb,2.5,q\n"), "y", save("id,y\nb,q\na,p\n", "sheet.csv")
    )
    assert table.X.columns.tolist() == ["u"]
    assert table.left_out["Y"] == "also in the sample sheet"


def test_numbered_genes_and_samples(save):
    genes = save("ID,1,2,3\n" + "".join(f"{i},{i}.1,{i}.2,{i}.3\n" for i in range(1, 9)))
    table = read_table(genes, "y", save(",id,y\n1,3,c\n2,1,a\n3,2,b\n", "sheet.csv"))
    assert table.y.tolist() == ["a", "b", "c"]
    assert table.X["8"].tolist() == [8.1, 8.2, 8.3]


def test_row_numbers_never_match(save, refused):
    data = save(",id,u\n1,a,0.5\n2,b,1.5\n3,c,2.5\n")
    refused(
        "no row for 1 of.*'c'", read_table, data, "y", save(",id,y\n1,b,x\n2,a,z\n3,d,z\n", "s")
    )
    refused("no row for", read_table, data, "y", save(",y,w\n1,x,p\n2,z,p\n3,z,q\n", "s"))


@pytest.mark.parametrize(
    ("genes", "sheet", "message"),
    [
        (GENES, SHEET.replace("m-4", "m-5"), "no row for 1 of the 4 samples in table.csv: 'm-4'"),
        (GENES, SHEET + "m-1,ko,1\n", "several rows for 'm-1'"),
        (GENES.replace("m-4", "m-1"), SHEET, "several columns named 'm-1'"),
        (GENES.replace(",7,", ",seven,"), SHEET, "line 3, column 'm-3': 'seven'"),
        (GENES, SHEET.replace("genotype", "genotipe"), "Did you mean 'genotipe'"),
    ],
)
def test_mismatches(save, refused, genes, sheet, message):
    refused(message, read_table, save(genes), "genotype", save(sheet, "sheet.csv"))


def test_drop_takes_columns_and_genes(save):
    genes = save("Geneid,Length,m-1,m-2\ng1,900,1,2\ng2,700,3,4\nspike,50,5,6\n")
    table = read_table(genes, "batch", save(SHEET, "sheet.csv"), drop=["Length", "spike"])
    assert table.X.to_dict("list") == {"g1": [1, 2], "g2": [3, 4]}
    assert table.left_out == {"Length": "dropped", "spike": "dropped"}


def test_label_in_a_row(save, refused):
    path = save("gene,a,b\nclass,0,1\ng1,1.5,2.5\n")
    table = read_table(path, "class")
    assert table.y.to_dict() == {"a": 0, "b": 1}
    assert table.X.to_dict("list") == {"g1": [1.5, 2.5]}
    refused("no column or row 'kind'.*sample sheet", read_table, path, "kind")


def test_samples_in(save, refused):
    path = save("name,a,b\na,1.5,2\nb,3,4.5\n")
    assert read_table(path, samples_in="columns").X["a"].tolist() == [1.5, 2]
    sheet = save("name,y\na,p\nb,q\n", "sheet.csv")
    refused("fits both.*samples_in option", read_table, path, "y", sheet)
    assert read_table(path, "y", sheet, samples_in="rows").X["a"].tolist() == [1.5, 3]
    assert read_table(path, "y", sheet, samples_in="columns").X["a"].tolist() == [1.5, 2]
    refused("must be 'rows' or 'columns'", read_table, path, samples_in="cols")


def test_new_samples_with_labels(save):
    path = save("gene,n1,n2,n3\nKind,p,,q\ng2,4,5,6\ng9,x,y,z\ng1,1,2,3\n")
    new = read_features(path, ["g1", "g2", "g3"], usual_label="kind")
    assert new.X.to_dict("list") == {"g1": [1, 2, 3], "g2": [4, 5, 6]}
    assert new.y.tolist() == ["p", np.nan, "q"]
    assert read_features(path, ["g1", "g2"], usual_label="class").y is None


@pytest.fixture
def trained(save):
    return read_table(save("id,CD4,Cd4,sex,y\na,1,2,male,p\nb,3,4,female,q\nc,5,6,male,q\n"), "y")


def test_new_samples_in_rows(save, trained):
    text = "y;SEX;Cd4;extra;CD4;id\n?;Female;0,5;junk;7;n1\n;other;?;3;8;n2\n"
    new = read_new(save(text, "new.csv"), trained)
    assert new.columns.tolist() == ["CD4", "Cd4", "sex"]
    assert new.index.tolist() == ["n1", "n2"]
    np.testing.assert_array_equal(new.iloc[:, :2], [[7, 0.5], [8, np.nan]])
    assert new["sex"].tolist() == ["female", "other"]
    assert new["sex"].cat.categories.tolist() == ["female", "male", "other"]


@pytest.mark.parametrize(
    "text",
    [
        "gene,n1\ng0,0\ng2,20\ng1,10\ng1.1,30\n",
        "n1\ng1,10\ng2,20\ng1,30\n",
        "symbol,gene,n1\nB,G2,20\nA,g1,10\nC,g1,30\n",
        "id,g2,g1,g1\nn1,20,10,30\n",
    ],
)
def test_one_new_sample_either_way(save, text):
    table = read_table(save(GENES), "genotype", save(SHEET, "sheet.csv"))
    new = read_new(save(text, "new.csv"), table)
    assert new.to_dict("index") == {"n1": {"g1": 10, "g2": 20, "g1.1": 30}}


def test_new_samples_without_a_header(save):
    table = read_table(save("1.5,2,a\n3.5,4,b\n5.5,6,a\n"), -1)
    expected = pd.DataFrame({"x0": [7.5], "x1": [8.0]})
    pd.testing.assert_frame_equal(read_new(save("7.5,8\n", "new.csv"), table), expected)


def test_new_samples_that_do_not_fit(save, refused, trained):
    new = save("CD4,sex\n1,male\n2,male\n", "new.csv")
    assert read_new(new, trained).columns.tolist() == ["CD4", "sex"]
    refused(
        "new.csv has none of the features of the training data",
        read_new,
        save("a,b\n1,2\n", "new.csv"),
        trained,
    )
    new = save("CD4,Cd4,sex\n1,low,male\n2,high,male\n", "new.csv")
    refused("line 2, column 'Cd4': 'low' is not a number", read_new, new, trained)


def test_genes_are_named_by_their_names_and_not_by_row_numbers(save):
    matrix = save(",gene,m1,m2,m3\n0,Cd4,1.5,2,3\n1,Cd8,4,5.5,6\n")
    sheet = save("mouse,genotype\nm1,KO\nm2,WT\nm3,KO\n", "sheet.csv")
    assert read_table(matrix, "genotype", sheet).X.columns.tolist() == ["Cd4", "Cd8"]


def test_a_sheet_without_a_header_is_told_so(save, refused):
    matrix = save("gene,m1,m2,m3\nCd4,1.5,2,3\nCd8,4,5.5,6\n")
    sheet = save("m2,WT\nm1,KO\nm3,KO\n", "sheet.csv")
    refused("starts with the sample 'm2'. Add a header", read_table, matrix, None, sheet)
