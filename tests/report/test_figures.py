"""The figures for a paper, against scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, recall_score, roc_auc_score, roc_curve
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastdr
from fastdr._comparison import yardstick
from fastdr._files.result import Table
from fastdr._report.paragraph import annotation_notes, yardstick_note
from fastdr._report.summary import Report


def made(n_rows, n_features, n_classes):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % (n_classes + 1) % n_classes
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_rows, 1))
    X[:, :4] += 1.2 * np.eye(n_classes, 4)[y]
    return X, y


def test_held_out_figures_are_those_of_refitting():
    X, y = made(80, 6, 3)
    result = fastdr.compare(X, y, ["pls"], [2], [5], cv=4, n_repeats=1)
    report = Report(result)
    shares = cross_val_predict(result.pipeline(), X, y, cv=result.folds[0], method="predict_proba")
    table, predicted = report.held_out.table, shares.argmax(axis=1)
    np.testing.assert_allclose(table.filter(like="share_"), shares)
    assert table["prediction"].tolist() == predicted.tolist()
    assert table["correct"].mean() == pytest.approx(result.best["score"])
    for code in range(3):
        for name, side in (("sensitivity", True), ("specificity", False)):
            found, n = report.summary[name][code], np.sum((y == code) == side)
            expected = recall_score(y == code, predicted == code, pos_label=side)
            interval = binomtest(round(expected * n), n).proportion_ci(method="wilson")
            assert list(found.values()) == pytest.approx([expected, *interval])
        curve = report.full_summary["roc"][code]
        false, true, _ = roc_curve(y == code, shares[:, code], drop_intermediate=False)
        assert curve["false_positive_rate"] == pytest.approx(false)
        assert curve["true_positive_rate"] == pytest.approx(true)
        assert curve["auc"] == pytest.approx(roc_auc_score(y == code, shares[:, code]))


@pytest.mark.parametrize("shape", [(60, 200, 2), (60, 200, 4), (300, 8, 2), (300, 8, 3)])
def test_logistic_probabilities_are_scikit_learns(shape):
    X, y = made(*shape)
    X, weights = StandardScaler().fit(X[:-20]).transform(X), 1.0 + y[:-20]
    expected = LogisticRegression(tol=1e-10, max_iter=1000).fit(X[:-20], y[:-20], weights)
    found = yardstick.logistic_probabilities(X, y[:-20], weights)
    np.testing.assert_allclose(found, expected.predict_proba(X[-20:]), atol=0.01)


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "roc_auc"])
def test_the_yardstick_is_scored_on_the_same_folds(scoring):
    X, y = made(90, 6, 2)
    options = {"cv": 3, "n_repeats": 2, "scoring": scoring, "standardize": "unclipped"}
    result = fastdr.compare(X, y, ["raw"], **options)
    weights = "balanced" if scoring == "balanced_accuracy" else None
    peer = make_pipeline(StandardScaler(), LogisticRegression(class_weight=weights))
    folds = [pair for repeat in result.folds for pair in repeat]
    expected = cross_val_score(peer, X, y, cv=folds, scoring=get_scorer(scoring)).mean()
    assert yardstick.yardstick(result._study)["score"] == pytest.approx(expected, abs=1e-3)


def test_a_large_table_limits_the_yardsticks_rows_and_says_so(monkeypatch):
    result = fastdr.compare(*made(600, 6, 3), ["raw"], cv=2)
    whole = Report(result).summary["yardstick"]
    monkeypatch.setattr(yardstick, "YARDSTICK_MOST_ROWS", 200)
    limited = Report(result).summary
    assert whole["n_training_rows"] is None and "200 training" in limited["methods_paragraph"]
    assert limited["yardstick"]["score"] == pytest.approx(whole["score"], abs=0.03)


@pytest.mark.parametrize(("best", "is_advised"), [(0.9, True), (1.0, False)])
def test_a_linear_model_is_advised_only_if_it_beats_the_winner(best, is_advised):
    scores = {"yardstick": 1.0, "estimate": 0.85, "best": best}
    note = yardstick_note({name: {"score": score} for name, score in scores.items()})
    assert bool(note) == is_advised


def test_many_annotations_take_one_short_line():
    found = [{"name": f"column {j}", "warning": None, "is_linked": False} for j in range(60)]
    (note,) = annotation_notes({"annotations": found})
    assert len(note) < 110 and note.endswith("and 55 more.")


def test_the_yardstick_on_brain(dataset):
    result = fastdr.compare(*dataset("brain"), ["raw"])
    assert yardstick.yardstick(result._study)["score"] == pytest.approx(0.885, abs=0.02)


@pytest.mark.parametrize(("method", "n_used"), [("ig", 3), ("pls", 42), ("raw+ig", 42)])
def test_every_used_feature_is_described(method, n_used):
    X, y = made(90, 40, 3)
    X = pd.DataFrame(X).add_prefix("g").assign(sex=pd.Categorical(np.where(y == 2, "m", "f")))
    result = fastdr.compare(X, y, [method], [3], [3], cv=3, n_repeats=1)
    table = Table(X, pd.Series(y), descriptions={"g1": "a kinase", "sex": "at birth"})
    found = Report(result, table).features.set_index("feature")
    assert len(found) == n_used and found["importance"].is_monotonic_decreasing
    assert found.loc["sex=m", ["highest_in", "description"]].tolist() == [2, "at birth"]
    genes = found.filter(like="g", axis=0)
    assert genes["highest_in"].tolist() == X[genes.index].groupby(y).mean().idxmax().tolist()
    assert set(genes["description"]) <= {"", "a kinase"}
