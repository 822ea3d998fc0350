"""Options as they come out of an array of settings."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastdr


def test_a_numpy_string_names_the_same_choice():
    X = np.random.default_rng(0).normal(size=(20, 3))
    for metric in np.array(["cosine", "manhattan"]):
        assert_array_equal(fastdr.knn(X, metric=metric)[1], fastdr.knn(X, metric=str(metric))[1])
    with pytest.raises(ValueError, match="metric must be one of"):
        fastdr.knn(X, metric=np.str_("hamming"))
