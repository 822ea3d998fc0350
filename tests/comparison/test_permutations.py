"""The permutation test shares and batches its work, and must equal a plain loop of searches."""

import _thread
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

import fastdr
from fastdr._comparison import features, permutations
from fastdr._comparison.batched_gain import GainRankings
from fastdr._comparison.batched_pls import PLSScores
from fastdr._comparison.scoring import run_scores
from fastdr._comparison.search import search
from fastdr._comparison.study import tested_rows as rows_tested

seeds = st.integers(0, 2**32)
QUICK = {"cv": 3, "n_repeats": 3, "rp_runs": 3}


def plain_loop(result):
    """The best score of an ordinary search on each labelling, the true one first."""
    study = result._study
    repeats = permutations.unstratified_folds(study)
    study = replace(study, repeats=repeats, tested=rows_tested(repeats))
    for codes in permutations.labellings(study, range(1 + len(result.permutation_scores))):
        own = replace(study, codes=codes.astype(np.intp))
        scores = run_scores(own, search(own, range(len(repeats)))).values()
        yield max(runs.mean(axis=0).max() for runs in scores if runs.size)


def assert_equals_a_plain_loop(X, y, methods, n_permutations=4, **options):
    result = fastdr.compare(X, y, methods, n_permutations=n_permutations, **QUICK | options)
    found = [result.unshuffled_score, *result.permutation_scores]
    np.testing.assert_allclose(found, list(plain_loop(result)), atol=1e-12)


@pytest.mark.parametrize("method", ["raw", "pca", "pls", "ig", "rp", "nonparametric", "pca+ig"])
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {"scoring": "roc_auc"}),
        (3, {"standardize": False, "rescale": True}),
        (4, {"scoring": "balanced_accuracy", "groups": np.arange(45) // 2}),
    ],
)
def test_each_method_equals_a_plain_loop(made, method, n_classes, options):
    assert_equals_a_plain_loop(*made(n_classes=n_classes), [method], **options)


@pytest.mark.parametrize("method", ["pls", "ig", "rp"])
def test_gaps_categories_ties_and_counts_equal_a_plain_loop(clinic, method):
    assert_equals_a_plain_loop(*clinic, [method])
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=60)
    assert_equals_a_plain_loop(rng.integers(3, size=(60, 3)), y, [method], scoring="roc_auc")
    assert_equals_a_plain_loop(rng.poisson(9, (60, 70)), y, [method], normalize=True, log=True)


def test_large_tables_and_small_batches_change_nothing(made, monkeypatch, threads):
    options = QUICK | {"n_permutations": 40}
    expected = fastdr.compare(*made(), n_jobs=1, **options).permutation_scores
    threads(3)
    monkeypatch.setattr(features, "SMALL_TABLE_BYTES", 0)
    monkeypatch.setattr(permutations, "BATCH_PERMUTATIONS", 17)
    np.testing.assert_array_equal(fastdr.compare(*made(), **options).permutation_scores, expected)


def test_tall_tables_are_refitted_and_equal_a_plain_loop(made):
    X, y = made(3000, 6, 2)
    assert_equals_a_plain_loop(X, y, ["ig", "pls"], 2, n_components=[2], cv=2, n_repeats=1)


@given(seeds, st.integers(6, 70), st.integers(2, 6), st.sampled_from([0, 1, 9]))
@settings(max_examples=40)
def test_batched_rankings_are_the_selectors(seed, n_rows, n_classes, decimals):
    rng = np.random.default_rng(seed)
    codes = rng.choice(n_classes, (3, n_rows), p=rng.dirichlet(np.full(n_classes, 3)))
    codes[:, :2] = 0, 1
    X = rng.normal(size=(n_rows, 300)) + codes[0, :, None] * rng.exponential(0.4, 300)
    X = X.round(decimals)
    found = GainRankings(X, n_classes).leading(codes.astype(np.int32), 200)
    for labels, columns in zip(codes, found, strict=True):
        np.testing.assert_array_equal(
            columns, fastdr.InfoGainSelector().fit(X, labels).ranking_[:200]
        )


def test_batched_rankings_count_classes_of_more_than_a_byte():
    rng = np.random.default_rng(0)
    codes = (rng.random((70, 400)) < 0.2).astype(np.int32)
    X = rng.normal(size=(400, 45)) + codes[[0, 69]].sum(axis=0)[:, None] * rng.random(45)
    found = GainRankings(X, 2).leading(codes, 45)
    for at in (0, 1, 69):
        np.testing.assert_array_equal(
            found[at], fastdr.InfoGainSelector().fit(X, codes[at]).ranking_
        )


def test_a_labellings_scores_do_not_depend_on_the_others(made):
    X, y = made(45, 90, 5)
    codes = np.random.default_rng(0).permuted(np.tile(y[:35], (11, 1)), axis=1)
    codes[3] = 0  # This one has no components.
    pls = PLSScores(X, 35, 5)
    scores, counts = pls.scores(codes, 40)
    assert counts.tolist() == [34, 34, 34, 0, *[34] * 7]
    for at in (0, 4, 10):
        np.testing.assert_allclose(pls.scores(codes[[at]], 40)[0][:, 0], scores[:, at], atol=1e-13)


@pytest.mark.parametrize(("width", "n_classes"), [(6, 2), (90, 2), (90, 4), (7, 3), (90, 11)])
def test_batched_scores_are_those_of_simpls(made, width, n_classes):
    X, y = made(45, width, n_classes)
    codes = np.array([y[:35], y[10:]])
    scores, counts = PLSScores(X, 35, n_classes).scores(codes, 6)
    assert counts.tolist() == [6, 6]
    for labels, found in zip(codes, scores.swapaxes(0, 1), strict=True):
        expected = fastdr.SIMPLS(6).fit(X[:35], labels).transform(X)
        found = found.T * np.sign(found[:, 0] * expected[0])
        np.testing.assert_allclose(found / found[0, 0], expected / expected[0, 0], atol=1e-7)


@pytest.mark.parametrize("cv", [4, StratifiedKFold(4)])
def test_p_is_not_too_small_on_noise_with_stratified_folds(cv):
    """With 4 + 4 samples and a large k, stratified folds lift the true labels' score the most."""
    y, rng = np.arange(8) % 2, np.random.default_rng(0)
    options = {"cv": cv, "n_repeats": 1, "n_permutations": 19}
    p_values = [
        fastdr.compare(rng.normal(size=(8, 9)), y, ["raw"], None, [5], **options).p_value
        for _ in range(100)
    ]
    assert np.mean(np.less_equal(p_values, 0.25)) < 0.25 + 0.09


@pytest.mark.parametrize(
    ("cv", "method", "n_repeats"),
    [
        (5, "pls", 3),
        (StratifiedKFold(5), "pls", 10),
        (StratifiedKFold(20), "pca", 5),
        (StratifiedKFold(5), "parametric", 3),
    ],
)
def test_few_samples_are_permuted_on_several_sets_of_folds(made, cv, method, n_repeats):
    result = fastdr.compare(*made(n_classes=2), [method], [1], cv=cv, n_repeats=1)
    assert len(permutations.unstratified_folds(result._study)) == n_repeats


def test_given_folds_that_keep_hidden_groups_apart_are_not_outdone():
    rng, site = np.random.default_rng(0), np.arange(180) // 15
    X, y = rng.normal(size=(12, 30))[site] + rng.normal(size=(180, 30)), site % 2
    pairs = [(site // 2 != pair, site // 2 == pair) for pair in range(6)]
    result = fastdr.compare(X, y, ["raw"], cv=pairs, n_permutations=19)
    assert result.unshuffled_score == result.best["score"] < 0.7


def test_memory_does_not_grow_with_the_permutations(made, monkeypatch):
    monkeypatch.setattr(permutations, "BATCH_PERMUTATIONS", 50)
    peaks = []
    for count in (49, 49, 499):
        tracemalloc.start()
        fastdr.compare(*made(), ["pca"], cv=2, n_repeats=1, n_permutations=count, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_an_interrupt_stops_the_permutations(made, monkeypatch, threads):
    threads(2)
    calls, original = [], features.Fold.relabelled

    def interrupting(fold, codes):
        calls.append(threading.get_ident())
        if len(calls) == 5:
            _thread.interrupt_main()
        return original(fold, codes)

    monkeypatch.setattr(features.Fold, "relabelled", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fastdr.compare(*made(), ["nonparametric"], n_permutations=999)
    assert len(calls) < 200
