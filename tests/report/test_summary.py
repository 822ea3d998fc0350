import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal
from scipy.stats.contingency import association

import fastdr
from fastdr._comparison.refit import refit
from fastdr._files.result import Table
from fastdr._report.annotations import against_label
from fastdr._report.predictions import predict
from fastdr._report.summary import Report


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


def test_numeric_annotations_are_checked_too(result):
    rng, codes = np.random.default_rng(0), pd.factorize(result.y)[0]
    columns = {
        "age": rng.normal(50, 8, 36).round() + 12 * codes,
        "run day": rng.random(36) + codes,
        "rin": np.append(rng.normal(8, 1, 35), np.nan),
    }
    table = Table(result.X, annotations=pd.DataFrame(columns))
    summary = Report(result, table).summary
    day, age, rin = summary["annotations"]
    assert "'run day' settles the label" in day["warning"] and rin["warning"] is None
    assert age["p_value"] == pytest.approx(kruskal(*columns["age"].reshape(-1, 3).T).pvalue)
    assert np.sum(rin["counts"]) == 36 and rin["levels"][-1] == "(missing)"
    for words in ("'age' goes with the label", "--groups age", "--groups 'run day'"):
        assert words in summary["methods_paragraph"]
    assert "'rin'" not in summary["methods_paragraph"]


def test_predictions_are_the_refitted_winners(result, cases):
    X, y = cases
    new = X + np.random.default_rng(0).normal(0, 0.5, X.shape)
    winner, found = result.pipeline().fit(X, y), predict(refit(result)[1], Table(new))
    samples, neighbors = found.samples, found.neighbors
    assert samples["prediction"].tolist() == winner.predict(new).tolist()
    np.testing.assert_allclose(samples.filter(like="share_"), winner.predict_proba(new))
    nearest = winner[-1].kneighbors(winner[:-1].transform(new))[1]
    assert neighbors["case"].tolist() == X.index[winner.order_[nearest.ravel()]].tolist()


def test_the_paragraph_states_what_was_run_and_nothing_else(result, cases):
    X, y = cases
    X = abs(X).assign(sex=["f", None, "m"] * 12)
    options = {"log": True, "standardize": False, "rescale": True, "scoring": "roc_auc"}
    groups = np.arange(36) // 3
    other = fastdr.compare(X, y, ["rp"], [2], [1], 2, 1, groups, n_permutations=1, **options)
    usual, unusual = (Report(one).summary["methods_paragraph"] for one in (result, other))
    for words in ("seed 7", "3-fold", "repeated 2 times", "clipped", "14 configurations", "1 to 4"):
        assert words in usual and words not in unusual
    for words in ("log2", "12 missing", "binarised", "AUC", "12 groups", "30 matrices", "p = "):
        assert words in unusual and words not in usual
