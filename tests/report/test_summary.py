import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association

import fastdr
from fastdr._files.result import Table
from fastdr._report.annotations import against_label
from fastdr._report.predictions import predict
from fastdr._report.summary import summarise


def test_a_confounder_shows_and_a_balanced_annotation_does_not():
    y = np.repeat(["no", "yes"], [8, 10])
    columns = {"sex": ["f", "m", None] * 6, "strain": ["wild"] * 4 + ["mutant"] * 14, "run": y}
    annotations = pd.DataFrame(columns | {"tissue": "brain"}, dtype="category")
    table = Table(annotations[["run"]], annotations=annotations)
    run, strain, sex = against_label(table, np.unique(y), y)
    assert "'run' settles the label, and is a feature" in run["warning"]
    assert "every 'yes' sample is 'mutant'" in strain["warning"]
    assert strain["counts"] == [[4, 4], [10, 0]]
    assert strain["cramers_v"] == pytest.approx(association(strain["counts"]))
    assert (sex["levels"], sex["warning"]) == (["f", "m", "(missing)"], None)
    table.X = annotations
    strain = against_label(table, np.unique(y), y)[1]
    assert strain["is_linked"] and not strain["warning"]


def test_predictions_are_the_refitted_winners(result, cases):
    X, y = cases
    new = X * 0.3
    new.iloc[0, :2] = np.nan
    winner, (samples, neighbors) = result.pipeline().fit(X, y), predict(result, new)
    assert samples["prediction"].tolist() == winner.predict(new).tolist()
    np.testing.assert_allclose(samples.filter(like="share_"), winner.predict_proba(new))
    assert samples["n_imputed"].tolist() == [2] + [0] * 35
    nearest = winner[-1].kneighbors(winner[:-1].transform(new))[1]
    assert neighbors["case"].tolist() == X.index[winner.order_[nearest.ravel()]].tolist()


def test_the_paragraph_states_what_was_run_and_nothing_else(result, cases):
    X, y = cases
    X = abs(X).assign(sex=["f", None, "m"] * 12)
    options = {"log": True, "standardize": False, "rescale": True, "scoring": "roc_auc"}
    groups = np.arange(36) // 3
    other = fastdr.compare(X, y, ["rp"], [2], [1], 2, 1, groups, n_permutations=1, **options)
    usual, unusual = (summarise(one)["methods_paragraph"] for one in (result, other))
    for words in ("seed 7", "3-fold", "repeated 2 times", "clipped", "14 configurations", "1 to 4"):
        assert words in usual and words not in unusual
    for words in ("log2", "12 missing", "binarised", "AUC", "12 groups", "30 matrices", "p = "):
        assert words in unusual and words not in usual
