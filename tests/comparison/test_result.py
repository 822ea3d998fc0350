"""The estimate, and all else that a result tells."""

import json
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, recall_score

import fastdr

QUICK = {"cv": 5, "n_repeats": 1, "rp_runs": 1}


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy", "roc_auc"])
def test_on_noise_the_best_configuration_flatters_and_the_estimate_does_not(scoring):
    y, rng = np.arange(60) % 2, np.random.default_rng(0)
    results = [
        fastdr.compare(rng.normal(size=(60, 200)), y, scoring=scoring, **QUICK) for _ in range(12)
    ]
    assert np.mean([result.best["score"] for result in results]) > 0.62
    assert np.mean([result.estimate.score for result in results]) == pytest.approx(0.5, abs=0.05)
    assert sum("do not show" in str(result) for result in results) >= 11


def test_the_top_20_of_5000_noise_columns_score_at_chance():
    X, y = np.random.default_rng(0).normal(size=(200, 5000)), np.arange(200) % 2
    assert fastdr.compare(X, y, ["ig"], [20], [5], cv=5).best["score"] == pytest.approx(
        0.5, abs=0.1
    )


def test_the_estimate_tracks_a_large_fresh_sample(made):
    errors = []
    for seed in range(8):
        X, y = made(2100, 60, 2, effect=0.7, seed=seed)
        result = fastdr.compare(X[:100], y[:100], **QUICK)
        fresh = result.pipeline().fit(X[:100], y[:100]).score(X[100:], y[100:])
        assert result.estimate.low < fresh < result.estimate.high
        errors.append(result.estimate.score - fresh)
    assert abs(np.mean(errors)) < 0.04


@pytest.mark.parametrize("copies", [1, 5])
def test_twelve_of_twelve_is_no_surer_than_wilson(made, copies):
    X, y = (np.repeat(part, copies, axis=0) for part in made(12, 5, 2, effect=9))
    result = fastdr.compare(X, y, ["raw"], log=True, groups=np.arange(12).repeat(copies))
    wilson = binomtest(12, 12).proportion_ci(method="wilson")
    assert result.estimate == pytest.approx((1, wilson.low, 1))
    assert result.caveat is None


def test_the_p_value_is_of_the_whole_search(made):
    options = QUICK | {"methods": ("pca", "ig"), "n_permutations": 19}
    signal, noise = (fastdr.compare(*made(40, 30, 2, effect), **options) for effect in (2, 0))
    assert signal.p_value == 1 / 20
    as_good = np.sum(noise.permutation_scores >= noise.unshuffled_score)
    assert noise.p_value == (1 + as_good) / 20 > 0.05
    assert noise.permutation_scores.mean() > 0.6
    assert "p = 0.05, from 19 permutations" in str(signal)


def test_the_winners_confusion_and_the_baselines(clinic):
    X, y = (part[:55] for part in clinic)
    result = fastdr.compare(X, y, ["pls"], **QUICK)
    np.testing.assert_array_equal(result.confusion, confusion_matrix(y, result.predictions()))
    np.testing.assert_allclose(result.recall, recall_score(y, result.predictions(), average=None))
    assert result.majority_share == result.chance == max(np.mean(y == "ill"), np.mean(y == "well"))
    assert result.raw_score == fastdr.compare(X, y, ["raw"], **QUICK).best["score"]
    assert result.p_value is None
    assert result.n_missing == X.isna().sum().sum()
    assert str(result).startswith(f"Expected accuracy on new samples: {result.estimate.score:.3f}")
    assert json.loads(json.dumps(result.settings)) == result.settings


@pytest.mark.parametrize("method", ["ig", "raw+pls", "pca", "parametric", "raw"])
def test_leading_features_match_the_refitted_pipelines(clinic, method):
    X, y = clinic
    result = fastdr.compare(X, y, [method], [1 if method == "parametric" else 3], [3], **QUICK)
    leaders = result.leading_features

    def importance(rows):
        pipeline = result.pipeline().fit(X.iloc[rows], y[rows])
        table, reducer = pipeline[:2].transform(X.iloc[rows]), pipeline[2]
        if method in ("ig", "raw"):
            selector = fastdr.InfoGainSelector(1).fit(table, y[rows])
            return pd.Series(selector.scores_, pipeline[0].get_feature_names_out()).iloc[
                selector.ranking_
            ]
        if method == "pca":
            shares = reducer.explained_variance_ / reducer.explained_variance_.sum()
            values = np.sqrt(shares @ reducer.components_**2)
        else:
            values = reducer["pls"].vip_ if method == "raw+pls" else abs(reducer.components_[0])
        return pd.Series(values, pipeline[0].get_feature_names_out()).sort_values(ascending=False)

    count = 3 if method == "ig" else 7
    expected = importance(np.arange(60))[:count]
    assert leaders.table["feature"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(leaders.table["importance"], expected, atol=1e-9)
    led = [expected.index.isin(importance(train).index[:count]) for train, _ in result.folds[0]]
    np.testing.assert_allclose(leaders.table["fold_share"], np.mean(led, axis=0))
    assert leaders.used == (method != "raw")


def test_ties_at_the_cut_are_counted(made):
    X, y = made(20, 30, 2, effect=0)
    X[:, :5] += 999 * y[:, None]
    assert fastdr.compare(X, y, ["ig"], [2], **QUICK).leading_features.n_tied == 5
    assert fastdr.compare(X, y, ["ig"], [5], **QUICK).leading_features.n_tied == 0


def test_a_result_is_independent_of_later_changes(made):
    X, y = made()
    result = fastdr.compare(X, y, ["pca"], **QUICK)
    original, winner = X.copy(), result.best["n_components"]
    X[:] = 0
    result.table.loc[:, "n_components"] = 99
    np.testing.assert_array_equal(result.X, original)
    assert result.pipeline()["reduce"].n_components == winner
    with pytest.raises(
        ValueError, match=r"No configuration has method='pls': choose from \['pca'\]"
    ):
        result.pipeline("pls")


def test_results_and_pipelines_pickle_under_public_names(clinic):
    result = fastdr.compare(*clinic, rescale=True, n_permutations=1, **QUICK)
    model = fastdr.ReducedKNNCV.from_result(result)
    stored = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(stored) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("fastdr")} == {"fastdr", "fastdr.stages"}
    loaded = pickle.loads(stored)
    assert str(loaded.result_) == str(result)
    pd.testing.assert_frame_equal(loaded.explain(clinic[0]), model.explain(clinic[0]))
    with pytest.raises(ValueError, match="newer fastdr"):
        result.__setstate__(result.__getstate__() | {"format": 99})
