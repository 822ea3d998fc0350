"""Which columns are categorical, in arrays and frames."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import fastdr
from fastdr._input.categories import numbered

# As a number, the stage is not worth a cut; as a category it gives the class away.
Y = np.arange(12) % 2
STAGE, AGE = np.arange(12) % 6, 40.0 + 10 * Y
LETTERS = ["abcdef"[stage] for stage in STAGE]


@pytest.mark.parametrize(
    "categorical",
    [
        [1],
        [-1],
        1,
        np.array([1]),
        [False, True],
        np.array([False, True]),
        ["stage"],
        "stage",
        {"stage"},
    ],
)
def test_columns_are_chosen_by_position_flag_or_name(categorical):
    frame = pd.DataFrame({"age": AGE, "stage": STAGE})
    assert fastdr.info_gain(frame, Y, categorical=[]) == pytest.approx([1, 0])
    assert fastdr.info_gain(frame, Y, categorical=categorical) == pytest.approx([1, 1])


@pytest.mark.parametrize("categorical", [[2], [-3], ["grade"], [True], [0.5], [True, 1]])
def test_unknown_columns_are_refused(categorical):
    with pytest.raises(ValueError, match="categorical"):
        fastdr.info_gain(pd.DataFrame({"age": AGE, "stage": STAGE}), Y, categorical=categorical)


@pytest.mark.parametrize(
    ("library", "column"),
    [
        (pd, pd.Series([None, *LETTERS[1:]], dtype=object)),
        (pd, pd.Series([None, *LETTERS[1:]], dtype="string")),
        (pd, pd.Categorical([None, *LETTERS[1:]])),
        (pd, pd.Categorical([None, *STAGE[1:]])),
        (pl, pl.Series([None, *LETTERS[1:]])),
        (pl, pl.Series([None, *LETTERS[1:]], dtype=pl.Categorical)),
        (pl, pl.Series([None, *LETTERS[1:]], dtype=pl.Enum(list("abcdef")))),
    ],
)
def test_categories_and_text_in_a_frame_need_no_naming(library, column):
    frame = library.DataFrame({"noise": STAGE, "stage": column, "age": AGE})
    coded = np.column_stack([STAGE, [np.nan, *STAGE[1:]], AGE])
    assert_array_equal(fastdr.info_gain(frame, Y), fastdr.info_gain(coded, Y, categorical=[1]))
    selector = fastdr.InfoGainSelector(2).fit(frame, Y)
    assert selector.get_feature_names_out().tolist() == ["stage", "age"]
    assert selector.transform(frame)[1].tolist() == [column[1], 50]
    expected = np.column_stack([0 * Y, coded[:, 1], Y])
    assert_array_equal(fastdr.MDLDiscretizer().fit_transform(frame, Y), expected)


@pytest.mark.parametrize("dtype", ["Int64", "Float64", object, str])
def test_numbers_of_any_type_stay_numbers(dtype):
    frame = pd.DataFrame({"stage": STAGE, "age": AGE}).astype(dtype)
    assert fastdr.info_gain(frame, Y) == pytest.approx([0, 1])
    assert fastdr.InfoGainSelector(1).fit(frame, Y).scores_ == pytest.approx([0, 1])


def test_numbers_with_stray_text_are_not_taken_for_categories():
    frame = pd.DataFrame({"stage": ["?", *map(str, STAGE[1:])]})
    with pytest.raises(ValueError, match=r"'stage' mixes numbers with text such as '\?'"):
        fastdr.info_gain(frame, Y)
    assert fastdr.info_gain(frame, Y, categorical=["stage"]) == pytest.approx([1])


def test_text_in_a_list_is_taken_when_named():
    rows = [[letter, stage] for letter, stage in zip(LETTERS, STAGE, strict=True)]
    assert fastdr.info_gain(rows, Y, categorical=[0]) == pytest.approx([1, 0])
    assert fastdr.InfoGainSelector(1, categorical=[0]).fit(rows, Y).ranking_.tolist() == [0, 1]


def test_an_unseen_level_is_missing():
    discretizer = fastdr.MDLDiscretizer().fit(pd.DataFrame({"stage": LETTERS}), Y)
    assert discretizer.categories_ == {0: list("abcdef")}
    assert_array_equal(discretizer.transform(pd.DataFrame({"stage": ["c", "z"]})), [[2], [np.nan]])


def test_the_numbering_of_levels_does_not_settle_ties():
    X = np.column_stack([STAGE, Y])
    assert fastdr.InfoGainSelector(1, categorical=[0, 1]).fit(X, Y).ranking_.tolist() == [0, 1]


@pytest.mark.parametrize("stage", [STAGE + 0.5 * Y, pd.Categorical(LETTERS)])
def test_selecting_into_a_frame_keeps_names_types_and_index(stage):
    frame = pd.DataFrame({"stage": stage, "noise": 1.0, "age": AGE}, index=range(100, 112))
    selector = fastdr.InfoGainSelector(2).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(frame, Y), frame[["stage", "age"]])
    with pytest.raises(ValueError, match="feature names should match"):
        selector.transform(frame[["age", "noise", "stage"]])


def test_numbering_tells_an_unknown_level_from_a_missing_one():
    frame = pd.DataFrame({"stage": ["b", "z", None, np.nan, pd.NA, "a"]}, dtype=object)
    numbers = numbered(frame, {0: ["a", "b"]}, unknown=-1)
    assert_array_equal(numbers[:, 0], [1, -1, np.nan, np.nan, np.nan, 0])
