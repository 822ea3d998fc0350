"""`KNNImputer` against scikit-learn's, and against a plain loop where ties or rounding decide."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute

import fastdr
from fastdr._neighbors import imputation


def holed(n_rows, n_columns, share=0.2, seed=0):
    rng = np.random.default_rng([n_rows, n_columns, seed])
    return np.where(
        rng.random((n_rows, n_columns)) < share, np.nan, rng.normal(size=(n_rows, n_columns))
    )


def agree(X, Q, **options):
    ours, theirs = fastdr.KNNImputer(**options).fit(X), impute.KNNImputer(**options).fit(X)
    result, expected = ours.transform(Q), theirs.transform(Q)
    assert result.dtype == expected.dtype
    assert_allclose(result, expected, rtol=0, atol=1e-9 if result.dtype == float else 1e-6)
    return ours


def plainly_imputed(X, k):
    filled = X.copy()
    for row, column in np.argwhere(np.isnan(X)):
        distances = np.ma.masked_invalid((X - X[row]) ** 2).mean(axis=1).filled(np.nan)
        donors = np.flatnonzero(~np.isnan(distances + X[:, column]))
        nearest = donors[distances[donors].argsort(kind="stable")[:k]]
        filled[row, column] = X[nearest, column].mean() if len(donors) else np.nanmean(X[:, column])
    return filled


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("k", [1, 5, 9, 70])
@pytest.mark.parametrize(
    ("n_rows", "n_columns"), [(1, 4), (3, 9), (31, 2), (32, 7), (33, 40), (201, 5)]
)
def test_equals_scikit_learn(n_rows, n_columns, k, weights):
    X = holed(n_rows, n_columns)
    Q = np.vstack([X, holed(7, n_columns, seed=1)])
    assert agree(X, Q, n_neighbors=k, weights=weights).backend_ == "fastdr"


@pytest.mark.parametrize("options", [{}, {"keep_empty_features": True}, {"add_indicator": True}])
@pytest.mark.parametrize("missing_values", [np.nan, -999, 0])
def test_empty_rows_and_columns(missing_values, options):
    X = holed(60, 6, share=0.6)
    X[0], X[:, 2], X[3:, 4] = np.nan, np.nan, np.nan
    X, Q = (np.nan_to_num(part, nan=missing_values) for part in (X, holed(30, 6, share=0.6)))
    for queries in (X, Q, np.ones((2, 6))):
        agree(X, queries, missing_values=missing_values, **options)


@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize("queried", [np.float32, np.float64])
def test_the_result_has_the_type_of_the_query(fitted, queried):
    X = np.asfortranarray(holed(50, 6).astype(np.float32), fitted)
    imputer, Q = fastdr.KNNImputer().fit(X), X.astype(queried)
    assert imputer.transform(Q).dtype == queried
    assert_allclose(imputer.transform(Q), plainly_imputed(X.astype(float), 5), atol=1e-6)


@pytest.mark.parametrize("k", [3, 70])
@pytest.mark.parametrize("offset", [0, 1e12])
def test_ties_go_to_the_earlier_row_at_any_offset(offset, k):
    X = holed(200, 4).round() + offset
    assert_allclose(
        fastdr.KNNImputer(n_neighbors=k).fit_transform(X), plainly_imputed(X, k), rtol=1e-14
    )


def test_copies_take_all_the_weight():
    X = [[1, 5], [1, 7], [2, 100], [1, np.nan]]
    assert fastdr.KNNImputer(weights="distance").fit_transform(X)[3, 1] == 6


def test_one_huge_value_leaves_the_other_rows_alone():
    X, imputer = holed(100, 6), fastdr.KNNImputer()
    huge = np.vstack([X, np.full(6, 1e300)])
    assert_array_equal(imputer.fit_transform(huge)[:100], imputer.fit_transform(X))


def test_same_bits_in_any_batch_and_the_input_is_unchanged(threads, monkeypatch):
    X = holed(300, 11)
    imputer = fastdr.KNNImputer(weights="distance", copy=False).fit(X)
    expected = imputer.transform(X)
    threads(3)
    monkeypatch.setattr(imputation, "IMPUTE_BLOCK_DONORS", 100)
    assert_array_equal(imputer.transform(X), expected)
    assert_array_equal(imputer.transform(X[7:8]), expected[7:8])
    assert_array_equal(X, holed(300, 11))


def test_masked_values_are_missing():
    X = holed(40, 5)
    masked = np.ma.masked_equal(np.nan_to_num(X, nan=-9999), -9999)
    assert_allclose(fastdr.KNNImputer().fit_transform(masked), plainly_imputed(X, 5))


def test_frames_keep_their_names_and_index():
    frame = pd.DataFrame(holed(40, 3), range(5, 45), list("abc")).astype({"b": "Float64"})
    results = [
        library.KNNImputer(add_indicator=True).set_output(transform="pandas").fit_transform(frame)
        for library in (fastdr, impute)
    ]
    pd.testing.assert_frame_equal(*results)


@pytest.mark.parametrize(
    "options",
    [{"weights": lambda d: np.exp(-d)}, {"metric": lambda x, y, **_: np.nansum(abs(x - y))}],
)
def test_callables_are_handed_back(options):
    assert agree(holed(20, 4), holed(5, 4), **options).backend_ == "sklearn"


@pytest.mark.parametrize(
    ("Q", "missing_values", "message"),
    [([[1, np.inf]], np.nan, "infinity"), ([[1, np.nan]], -1, "NaN"), ([[1]], -1, "1 features")],
)
def test_bad_input_is_named(Q, missing_values, message):
    with pytest.raises(ValueError, match=message):
        fastdr.KNNImputer(missing_values=missing_values).fit([[1, 2]]).transform(Q)
