"""Gains and cuts against WEKA's, on all 41,447 stored columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastdr

MICROARRAYS = ["colon", "leukemia", "cns", "prostate", "srbct", "lymphoma", "brain", "nci60"]
UCI_SETS = ["diabetes", "heart", "liver", "thyroid", "cancer"]
MADE = ["ties", "constant", "missing", "many_classes", "fifty_classes", "nominal", "two_rows"]
CASES = [*MICROARRAYS, *UCI_SETS, *(f"made_{name}" for name in [*MADE, "small", "close_values"])]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("case", CASES)
def test_gains_and_cuts_equal_wekas(case, form, reference, dataset):
    weka = reference("infogain_weka", case)
    X, y = (weka["X"], weka["y"]) if "X" in weka else dataset(case)
    categorical = weka["levels"] > 0 if "levels" in weka else None

    gains = fastdr.info_gain(form(X), y, categorical=categorical)
    cuts = fastdr.MDLDiscretizer(categorical=categorical).fit(form(X), y).cut_points_

    assert_allclose(gains, weka["gain"], rtol=0, atol=1e-12)
    assert_array_equal([len(column) for column in cuts], np.diff(weka["cuts_ptr"]))
    assert_array_equal(np.concatenate(cuts), weka["cuts"])


def test_every_stored_column_is_covered(shared):
    with np.load(shared / "reference" / "infogain_weka.npz") as stored:
        assert sum(len(stored[f"{case}_gain"]) for case in CASES) == 41_447
