"""Tables as people save them give the clean file's result, or a message that names the cause."""

import bz2
import gzip
import lzma
import re

import numpy as np
import pandas as pd
import pytest

from fastdr import read_table

pytestmark = pytest.mark.usefixtures("either_route")

CLEAN = """\
sample,age,sex,crp,cells,diagnosis
S1,61,male,-0.25,5400.5,case
S2,47,female,12.5,6100.25,control
S3,55,male,?,4800.5,case
S4,70,female,3.75,7250.5,control
S5,38,male,1.5,3900.75,control
S6,66,female,0.5,5150.5,case
"""
NUMBERS = [
    [61, -0.25, 5400.5],
    [47, 12.5, 6100.25],
    [55, np.nan, 4800.5],
    [70, 3.75, 7250.5],
    [38, 1.5, 3900.75],
    [66, 0.5, 5150.5],
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SHORT_HEADER = CLEAN.removeprefix("sample,")
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands points": re.sub(r"(\d)(\d{3},)", r"\1.\2", GERMAN),
    "thousands spaces": re.sub(r"(\d)(\d{3},)", "\\1\xa0\\2", GERMAN),
    "thousands commas": re.sub(r"(\d)(\d{3}\.\d+)", r'"\1,\2"', CLEAN),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "exponent": CLEAN.replace("12.5", "1.25E+01"),
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "spaces around cells": CLEAN.replace(",", " , "),
    "title": "Trial of 2024\n\n" + CLEAN,
    "padded title": "Trial of 2024,,,,,\n,,,,,\n" + CLEAN,
    "title with commas": "Age, sex, CRP, cells, and more\n" + CLEAN,
    "comments": "# made: today, at noon\n# by: export\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "group names": "who,who,who,blood,blood,outcome\n" + CLEAN,
    "empty rows": CLEAN.replace("\nS3", "\n\n,,,,,\nS3") + ",,,,,\n\n",
    "line of spaces": CLEAN.replace("\nS3", "\n   \nS3"),
    "units": CLEAN.replace("\nS1", "\n,years,,mg/l,10^9/l,\nS1"),
    "comments among the rows": CLEAN.replace("\nS3", "\n# new batch\n#S9,1,male,2,3,case\nS3"),
    "header as a comment": "# made today\n# " + CLEAN,
    "footnotes": CLEAN + "\nSource: the ward's book\nCRP is in mg/l,,,,,\n",
    "joined files": CLEAN.replace("S4", CLEAN.partition("S1")[0] + "S4"),
    "totals": CLEAN + "Total,337,,18,32603,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": re.sub("(case|control)\n", "\\1,\n", CLEAN),
    "one trailing separator": CLEAN.replace("5400.5,case", "5400.5,case,"),
    "empty first column": re.sub("(?m)^(?=.)", ",", CLEAN),
    "R's short header": SHORT_HEADER,
    "R's short header, trailing separators": SHORT_HEADER.replace("\n", ",\n"),
    "nameless first column": "," + SHORT_HEADER,
    "label's case": CLEAN.replace("diagnosis", " DIAGNOSIS "),
    "a class's case": CLEAN.replace("4800.5,case", "4800.5,Case"),
    "a level's period": CLEAN.replace("55,male", "55,male."),
    **{
        f"missing as {word!r}": CLEAN.replace("?", word)
        for word in ("", "NA", "n/a", "NaN", ".", "#DIV/0!", "[Not Available]", "Filtered")
    },
}


def assert_clean(table):
    assert table.X.columns.tolist() == ["age", "sex", "crp", "cells"]
    assert table.X.index.tolist() == ["S1", "S2", "S3", "S4", "S5", "S6"]
    assert table.X.dtypes.astype(str).tolist() == ["float64", "category", "float64", "float64"]
    np.testing.assert_array_equal(table.X.drop(columns="sex"), NUMBERS)
    assert table.X["sex"].tolist() == ["male", "female"] * 3
    assert table.y.tolist() == ["case", "control", "case", "control", "control", "case"]
    assert table.n_missing == 1
    assert table.unlabelled.empty


@pytest.mark.parametrize("kind", SAME)
def test_same_result(save, kind):
    assert_clean(read_table(save(SAME[kind]), "diagnosis"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["féminin", "µg/l", "T °C", "Größe"])
def test_encodings(save, encoding, word):
    path = save("#!\n" + CLEAN.replace("female", word), encoding=encoding)
    assert read_table(path, "diagnosis").X["sex"].tolist() == ["male", word] * 3


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "болен"), ("shift-jis", "患者")])
def test_other_code_pages(save, encoding, word):
    path = save(CLEAN.replace("case", word), encoding=encoding)
    assert set(read_table(path, "diagnosis", encoding=encoding).y) == {word, "control"}
    assert not read_table(path, "diagnosis", encoding=encoding).notes
    assert "as cp1252" in read_table(path, "diagnosis").notes[0]


def test_zero_bytes_are_named(save, refused):
    refused("zero bytes", read_table, save(CLEAN, encoding="utf-16-le"), "diagnosis")


@pytest.mark.parametrize("mark", ["\u200b", "\ufeff", "\u200e"])
def test_invisible_marks_make_no_new_name_or_class(save, mark):
    text = CLEAN.replace("case", f"case{mark}", 1).replace("diagnosis", f"{mark}diagnosis")
    assert_clean(read_table(save(text), "diagnosis"))


@pytest.mark.parametrize(("suffix", "module"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression(save, refused, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert_clean(read_table(save(packed, f"table.csv.{suffix}"), "diagnosis"))
    refused("cannot be unpacked", read_table, save(packed[:-20], f"cut.csv.{suffix}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("3.75", "about 4"), "line 5, column 'crp': 'about 4' is not a number"),
        (CLEAN.replace("3.75", "<0.1"), "line 5, column 'crp': '<0.1' is not a number"),
        (CLEAN.replace("\nS4,70", "\n\nS4,n.d."), "line 6, column 'age': 'n.d.'.*missing option"),
        (CLEAN.replace("3.75", "-Inf"), "line 5, column 'crp': the value is infinite"),
        (CLEAN.replace("3.75", '"3,75"'), "line 5, column 'crp'.*decimal option"),
        (GERMAN.replace("3,75", "3.750"), "line 5, column 'crp'.*decimal option"),
        (re.sub(r"\.\d+,c", "%,c", CLEAN), "column 'cells': '5400%' is not a number"),
        (CLEAN.replace("61,male,-0.25,5400.5", "old,male,low,few"), "line 2, column 'age'"),
        (CLEAN.replace("3.75", "3,75"), "line 5: expected 6 cells but found 7"),
        (CLEAN.replace("61,male", "61,5,male"), "line 2: expected 6 cells but found 7"),
        (CLEAN.replace("3.75,", ""), "line 5: expected 6 cells but found 5"),
        (CLEAN[:-12], "line 7: expected 6 cells"),
        (CLEAN.replace("4800.5,case", '4800.5,"case'), "line 4.*quote"),
        (SHORT_HEADER.replace("diagnosis", "diagnosis,"), "one column too far left"),
        (CLEAN.replace("age", "age, years"), "line 1: the header has 7 cells"),
        ("a;b;diagnosis\n1.234;5;x\n12.345;7;y\n", "may be a fraction or over a thousand"),
        ("1,x,3,4\n" + "5,6,7,4\n" * 4, "may be a header or data"),
        (CLEAN.partition("\n")[0], "no rows of data"),
        ("", "no rows of data"),
        (bytes(range(256)) * 9, "is not text"),
    ],
)
def test_message_names_the_cause(save, refused, text, message):
    refused(message, read_table, save(text), "diagnosis")


def test_options_settle_doubts(save):
    path = save("a;b;y\n1.234;5;x\n12.345;7;z\n")
    assert read_table(path, "y", decimal=",").X["a"].tolist() == [1234, 12345]
    assert read_table(path, "y", decimal=".").X["a"].tolist() == [1.234, 12.345]
    path = save("7,3,5\n1,2,0\n4,4,1\n")
    assert read_table(path, -1).X.to_numpy().tolist() == [[7, 3], [1, 2], [4, 4]]
    assert read_table(path, -1, header=True).X.columns.tolist() == ["7", "3"]


def test_thousands_marks_are_settled_by_another_column(save, refused):
    for text in ('a,b,y\n"191,024",3.17,x\n950,2.5,z\n', "a;b;y\n191.024;3,17;x\n950;2,5;z\n"):
        assert read_table(save(text), "y").X.to_numpy().tolist() == [[191024, 3.17], [950, 2.5]]
    refused("decimal option", read_table, save('a,b,y\n"191,024",3,x\n950,2,z\n'), "y")


def test_further_missing_values_never_apply_to_names(save):
    path = save("id,a,b,y\n-999,-999.0,n.d.,p\nNA,2.5,3,-999\nc,-999,4,q\nd,1,5,q\ne,1,5,?\n")
    table = read_table(path, "y", missing=[-999, "n.d."])
    assert table.y.to_dict() == {"-999": "p", "c": "q", "d": "q"}
    assert table.unlabelled.index.tolist() == ["NA", "e"]
    np.testing.assert_array_equal(table.X, [[np.nan, np.nan], [np.nan, 4], [1, 5]])


@pytest.mark.parametrize("corner", ["class", "", "0"])
@pytest.mark.parametrize("classes", ["ab", "01"])
@pytest.mark.parametrize("is_smooth", [False, True])
def test_a_falling_axis_is_the_header(save, corner, classes, is_smooth):
    spectra = np.random.default_rng(0).random((12, 100)).round(4)
    spectra = spectra.cumsum(axis=1) / 100 if is_smooth else spectra
    lines = [[corner, *np.linspace(9000, 4000, 100).round(2)]]
    lines += [[classes[at % 2], *row] for at, row in enumerate(spectra)]
    table = read_table(save("\n".join(",".join(map(str, line)) for line in lines)), 0)
    np.testing.assert_array_equal(table.X, spectra)
    assert table.X.columns[0] == "9000.0"


def test_numbers_as_headings(save):
    rows = [f"0.{i}1,0.{i}7,0.{i}2,0.{i}5,0.{i}9,0.{i}3,{'ab'[i % 2]}\n" for i in range(9)]
    table = read_table(save("400,402,404,406,408,410,oil\n" + "".join(rows)), -1)
    assert table.X.shape == (9, 6)
    assert table.X.columns[0] == "400"


@pytest.mark.parametrize(
    "rows",
    [
        [f"5.{i},3.{i % 7},{'abc'[i // 50]}" for i in range(150)],
        ["5.1,3.5,rare", *["4.9,3.2,common"] * 9],
        [",".join(str(j + i / 100) for j in range(8)) + ",9" for i in range(20)],
        ["x,y,z", "y,y,x", "x,x,z", "x,y,z"] * 3,
    ],
    ids=["sorted by class", "rare class first", "rising rows", "all text"],
)
def test_first_row_is_data(save, rows):
    assert len(read_table(save("\n".join(rows)), -1).X) == len(rows)


def test_numbered_columns_from_pandas(save):
    frame = pd.DataFrame(np.random.default_rng(0).integers(9, size=(12, 9)))
    np.testing.assert_array_equal(read_table(save(frame.to_csv(index=False))).X, frame)


def test_other_separators_inside_cells(save):
    table = read_table(save("x,terms,y\n" + "1.5,a;b;c,p\n2.5,d;e;f,q\n" * 3), "y")
    assert table.X["terms"].tolist() == ["a;b;c", "d;e;f"] * 3


def test_first_row_with_gaps_is_data(save):
    table = read_table(save(",2,2,a\n" + "1,5,3,a\n2,6,4,b\n" * 4), -1)
    np.testing.assert_array_equal(table.X.iloc[0], [np.nan, 2, 2])


def test_quoted_text_stays_whole(save):
    rows = ['1,"a, ""b""",x', '2,"two\nlines",y', '3,5" disk,x', "4,=1+1,<b>"] * 2
    table = read_table(save("\n".join(["n,note,y", *rows])), "y")
    assert table.X["note"].tolist() == ['a, "b"', "two\nlines", '5" disk', "=1+1"] * 2
    assert table.y.iloc[3] == "<b>"


def test_stray_text_far_below_the_head(save, refused):
    rows = [f"{i}.5,{i % 7}.25,{i % 2}" for i in range(400)]
    rows[350] = "1.5,oops,1"
    refused("line 352, column 'b': 'oops'", read_table, save("\n".join(["a,b,y", *rows])), "y")


def test_wide_table_with_text_in_the_middle(save):
    values = np.random.default_rng(0).normal(size=(6, 200)).round(4)
    rows = [[f"g{j}" for j in range(200)], *values.astype(str).tolist()]
    for row, label, sex in zip(rows, ["y", *"aabbab"], ["sex", *"mfmfmf"], strict=True):
        row[100:100] = [label, sex]
    table = read_table(save("\n".join(map(",".join, rows))), "y")
    np.testing.assert_array_equal(table.X.drop(columns="sex"), values)
    assert table.X.iloc[:, 100].tolist() == [*"mfmfmf"]
    assert table.y.tolist() == [*"aabbab"]
