import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.preprocessing import MinMaxScaler

import fastdr

CASES = ["diabetes", "heart", "liver", "thyroid", "cancer", "colon", "made_range"]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("variant", ["trainrange", "raw"])
@pytest.mark.parametrize("k", [1, 3, 5])
def test_predictions_match_weka_where_no_distances_tie(name, variant, k, dataset, reference):
    weka = reference("knn_weka", name)
    X, y = (weka["X"], weka["y"]) if name.startswith("made_") else dataset(name)
    train, test, codes = weka["train"], weka["test"], np.unique(y, return_inverse=True)[1]
    if variant == "trainrange":
        # WEKA leaves out a feature that is constant on the training rows.
        X = MinMaxScaler().fit(X[train]).transform(X) * (np.ptp(X[train], axis=0) > 0)
    # WEKA lets every row that ties with the k-th vote.
    distances = np.sort(cdist(X[test], X[train]))
    clear = distances[:, k] > distances[:, k - 1] * (1 + 1e-12)
    assert clear.mean() > 0.9
    predicted = fastdr.KNeighborsClassifier(k).fit(X[train], codes[train]).predict(X[test])
    assert_array_equal(predicted[clear], weka[f"ibk{k}_{variant}_pred"][clear])
