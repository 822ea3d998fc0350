import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastdr._input.validation import as_matrix, check_integers, label_codes, unmasked

CONTAINERS = {
    "int64": lambda big: np.array([big, [0, 1, 2]]).T,
    "negative": lambda big: -np.array([big]).T,
    "uint64": lambda big: np.array([big], np.uint64).T,
    "objects": lambda big: np.array([big, [0.5, None, 2]], object).T,
    "lists": lambda big: [[0.5, value] for value in big],
    "masked": lambda big: np.ma.masked_equal(np.array([big, [0, 1, 2]]).T, 1),
    "pandas": lambda big: pd.DataFrame({"a": [0.5, np.nan, 1e300], "b": big}),
    "nullable": lambda big: pd.DataFrame({"a": pd.array([*big, None], "Int64")}),
    "polars": lambda big: pl.DataFrame({"a": [0.5, 1.0, 2.0], "b": big}),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_integers_are_exact_or_refused(kind):
    for big in [2**60, 2**60 + 100, 2**60 + 1], [0, 5, 2**53 + 1], [0, 1, 2**63 - 1]:
        with pytest.raises(ValueError, match="cannot hold exactly"):
            as_matrix(CONTAINERS[kind](big))
    assert 2**60 + 256 in abs(as_matrix(CONTAINERS[kind]([2**53, 2**60, 2**60 + 256])))


@pytest.mark.parametrize("container", [np.array, sparse.lil_array, sparse.csr_array, pd.Series])
def test_integers_in_vectors_and_sparse_matrices(container):
    values = np.array([0, 2**60 + 1])
    values = values if container in (np.array, pd.Series) else values[None]
    with pytest.raises(ValueError, match=str(2**60 + 1)):
        check_integers(container(values), values.astype(float))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_masked_is_missing(dtype):
    X = np.ma.masked_equal(np.array([[1, -9999], [3, 4]], dtype), -9999)
    for given in X, list(X):
        assert_array_equal(as_matrix(given), [[1, np.nan], [3, 4]])
        assert as_matrix(given).dtype == (dtype if dtype == np.float32 else float)
    assert X.data[0, 1] == -9999
    assert type(unmasked(X[1:])) is np.ndarray


@pytest.mark.parametrize("labels", [[0, 1, 1], ["a", "b", "b"], [True, False, True]])
def test_a_masked_label_is_missing(labels):
    with pytest.raises(ValueError, match="every sample needs a label"):
        label_codes(np.ma.array(labels, mask=[0, 0, 1]), 3)
