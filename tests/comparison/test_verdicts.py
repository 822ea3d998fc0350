"""Ordinary input must not get a false verdict: file order, copies, identifiers, extreme values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import fastdr
from benchmarks.problems import MICROARRAYS
from fastdr._steps import neighbors

seeds = st.integers(0, 2**32)
few = settings(max_examples=10)
QUICK = {"n_repeats": 1, "rp_runs": 1, "cv": 5}
RAW = {"methods": ["raw"], "n_repeats": 1}


def at_chance(result):
    return result.estimate.low <= result.chance


def share_folds(result, labels):
    splits = [split for repeat in result.folds for split in repeat]
    return not any(set(labels[train]) & set(labels[test]) for train, test in splits)


def markers(rng, n_rows=1000, n_markers=2, right=0.85):
    y = np.arange(n_rows) * 2 // n_rows
    return (y[:, None] == (rng.random((n_rows, n_markers)) < right)).astype(float), y


def test_two_markers_in_a_table_sorted_by_class():
    X, y = markers(np.random.default_rng(0))
    result = fastdr.compare(X, y, rp_runs=2)
    assert result.estimate.score == pytest.approx(0.85, abs=0.03)
    assert result.groups is None
    for model in (result.pipeline().fit(X, y), fastdr.ReducedKNNCV(rp_runs=2).fit(X, y)):
        assert model.predict([[0, 0], [1, 1]]).tolist() == [0, 1]


def test_one_gain_feature_of_heart_in_any_order(dataset):
    X, y = dataset("heart")
    orders = np.arange(len(y)), np.argsort(y), np.argsort(y)[::-1]
    scores = {fastdr.compare(X[rows], y[rows], ["ig"], [1]).estimate for rows in orders}
    assert len(scores) == 1
    assert scores.pop().score > 0.68


@given(seeds, st.sampled_from([0, 1, 9]), st.sampled_from([2, 9, 90]), st.booleans())
@few
def test_shuffled_rows_give_the_same_result_and_model(seed, decimals, width, grouped):
    rng = np.random.default_rng(seed)
    y, order = np.arange(40) // 14, rng.permutation(40)
    X, new = (rng.normal(size=(2, 40, width)) + y[:, None] / 2).round(decimals)
    X[rng.random(X.shape) < 0.03 * grouped] = np.nan
    groups = rng.integers(25, size=40) if grouped else None
    options = QUICK | {"n_permutations": 3, "n_components": [1, 2, 5]}
    first = fastdr.compare(X, y, groups=groups, **options)
    second = fastdr.compare(
        X[order], y[order], groups=groups[order] if grouped else None, **options
    )
    pd.testing.assert_frame_equal(first.table, second.table, check_exact=True)
    assert (first.estimate, first.p_value) == (second.estimate, second.p_value)
    np.testing.assert_array_equal(first.permutation_scores, second.permutation_scores)
    np.testing.assert_array_equal(
        first.pipeline().fit(X, y).predict_proba(new),
        second.pipeline().fit(X[order], y[order]).predict_proba(new),
    )


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.parametrize(
    ("scale", "options"),
    [
        (1, {}),
        (0.2, {"standardize": False}),
        (0.05, {"standardize": False, "rescale": True}),
    ],
)
def test_pipelines_reproduce_predictions_on_tied_data(monkeypatch, scale, options, searched):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    X = ((rng.normal(size=(300, 9)) + y[:, None] / 3) * scale).round(1) + 7
    with monkeypatch.context() as patch:
        patch.setattr(neighbors, "SEARCH_START_SECONDS", -1 if searched else 1)
        methods = ("raw", "pca", "pls", "ig", "rp", "ig+rp")
        result = fastdr.compare(X, y, methods, [1, 2, 9], [4], 3, 1, rp_runs=1, **options)
    for row in result.table.iloc[:, :3].itertuples(index=False):
        refitted = cross_val_predict(result.pipeline(*row), X, y, cv=result.folds[0])
        np.testing.assert_array_equal(result.predictions(*row), refitted, str(row))


def test_each_row_twice_is_at_chance_unless_overruled():
    X, y = np.random.default_rng(0).normal(size=(30, 100)).repeat(2, axis=0), np.arange(60) // 30
    result = fastdr.compare(X, y, n_permutations=19, **QUICK)
    assert at_chance(result) and result.p_value > 0.05
    assert result.grouped_by == ["copies of a row"]
    assert "60 rows form 30 groups" in str(result)
    assert fastdr.compare(X, y, groups=False, **RAW).best["score"] > 0.9


@given(
    seeds,
    st.sampled_from([(4, 0), (5, 0.01), (30, 0.2), (2000, 0), (2000, 0.4)]),
    st.sampled_from([None, StratifiedKFold(4, shuffle=True, random_state=0)]),
)
@few
def test_copies_and_near_copies_share_a_fold(seed, kind, cv):
    rng, (width, jitter) = np.random.default_rng(seed), kind
    source = rng.permutation(np.arange(60).repeat(rng.integers(1, 5, size=60)))
    X = rng.normal(size=(60, width))[source] + jitter * rng.normal(size=(len(source), width))
    assert share_folds(fastdr.compare(X, source % 2, cv=cv, **RAW), source)


@pytest.mark.parametrize(("n_levels", "width"), [(2, 14), (3, 500), (10, 6)])
def test_copies_of_discrete_rows_share_a_fold(n_levels, width):
    source = np.arange(120) // 2
    X = np.random.default_rng(0).integers(n_levels, size=(60, width))[source]
    assert share_folds(fastdr.compare(X, source % 2, **RAW), source)


def test_near_copies_are_found_in_a_table_too_tall_to_look_at_whole():
    rng, source = np.random.default_rng(0), np.arange(3000) % 2700
    X = rng.normal(size=(2700, 20))[source] + rng.normal(size=(3000, 20)) / 20
    assert share_folds(fastdr.compare(X, source % 2, **RAW), source)


@given(seeds, st.integers(1, 40), st.sampled_from([0.5, 0.85, 0.97, 1]), st.sampled_from([60, 600]))
@settings(max_examples=40)
def test_rows_equal_by_coincidence_are_not_copies(seed, n_markers, right, n_rows):
    X, y = markers(np.random.default_rng(seed), n_rows, n_markers, right)
    groups = fastdr.compare(X, y, **RAW).groups
    # A lone pair in a table of many markers cannot be told from a copy, and does no harm.
    assert groups is None or len(set(groups)) >= n_rows - 2


@pytest.mark.parametrize("name", [*MICROARRAYS, "diabetes", "heart", "liver", "thyroid", "cancer"])
def test_real_tables_keep_their_columns_and_nearly_all_rows_apart(dataset, name):
    X, y = dataset(name)
    result = fastdr.compare(X, y, **RAW)
    assert not result.left_out and not result.settings["normalize"]
    n_groups = result.settings["n_groups"] or len(y)
    assert len(y) - n_groups in ({4} if name == "liver" else {0, 1})


def patients(rng):
    """Three samples each, too unlike to pass for copies."""
    patient = np.arange(90) // 3
    X = rng.normal(size=(30, 60))[patient] + rng.normal(size=(90, 60))
    return pd.DataFrame(X).add_prefix("g"), patient // 15, patient


@pytest.mark.parametrize("where", ["text", "numbers", "index"])
def test_a_repeated_identifier_groups_the_rows(where):
    X, y, patient = patients(np.random.default_rng(0))
    X.insert(7, "patient", patient + 500 if where == "numbers" else [f"P{p}" for p in patient])
    X = X.set_index("patient") if where == "index" else X
    result = fastdr.compare(X, y, **QUICK)
    assert at_chance(result) and share_folds(result, patient)
    assert result.grouped_by == ["the row names" if where == "index" else "column 'patient'"]
    assert fastdr.compare(X, y, groups=False, **RAW).best["score"] > 0.9


def test_the_row_numbers_of_joined_frames_group_nothing():
    X, y, _ = patients(np.random.default_rng(0))
    assert fastdr.compare(X.set_axis(np.arange(90) % 45), y, **RAW).groups is None


@pytest.mark.parametrize(
    "form", [pd.DataFrame, lambda d: np.c_[*d.values()], lambda d: [*d.values()]]
)
def test_several_groupings_all_hold(form):
    X, y, patient = patients(np.random.default_rng(0))
    batch = (np.arange(90) + 1) // 2 + np.arange(90) // 6
    result = fastdr.compare(X, y, groups=form({"patient": patient, "batch": batch}), **RAW)
    assert share_folds(result, patient) and share_folds(result, batch)


@given(seeds, st.integers(0, 20), st.sampled_from(["id", "No", "name", "label", "array"]))
@settings(max_examples=15)
def test_an_added_identifier_or_label_changes_nothing(seed, position, kind):
    rng, y = np.random.default_rng(seed), np.arange(60) // 30
    X = pd.DataFrame(rng.normal(size=(60, 20))).add_prefix("g")
    expected, more = fastdr.compare(X, y, ["ig"], [1, 5], **QUICK), X.copy()
    column = {"name": [f"s{row}" for row in range(60)], "label": y}.get(kind, np.arange(1, 61))
    more.insert(position, kind, column)
    X, more, name = (X.values, more.values, position) if kind == "array" else (X, more, kind)
    result = fastdr.compare(more, y, ["ig"], [1, 5], **QUICK)
    pd.testing.assert_frame_equal(result.table, expected.table)
    assert list(result.left_out) == [name] and f"Left out column {name!r}" in str(result)
    model, predicted = result.pipeline().fit(more, y), expected.pipeline().fit(X, y).predict(X)
    assert model.predict(more).tolist() == model.predict(X).tolist() == predicted.tolist()
    kept = fastdr.compare(more, y, ["ig"], [1, 5], keep=[name], **QUICK)
    assert not kept.left_out and (kind == "name" or kept.best["score"] > 0.9)


def test_a_recoded_label_is_left_out_but_a_perfect_marker_is_not():
    y = np.array(["ill", "well"]).repeat(20)
    X = pd.DataFrame({"noise": np.random.default_rng(0).normal(size=40), "HER2": y == "ill"})
    assert fastdr.compare(X, y, **RAW).best["score"] > 0.9
    assert list(fastdr.compare(X.assign(target=X["HER2"] + 1), y, **RAW).left_out) == ["target"]
    with pytest.raises(ValueError, match=r"No feature is left.*keep"):
        fastdr.compare(pd.DataFrame({"id": range(40)}), y)


@given(seeds, st.sampled_from([1e9, -1e30, 1e160, 1e300, -1.7e308]), st.booleans())
@few
def test_one_extreme_value_spoils_only_its_own_row(seed, extreme, standardize):
    rng, y = np.random.default_rng(seed), np.arange(80) % 2
    X = rng.normal(size=(80, 4))
    X[:, 2] += 8 * y
    X[rng.integers(80), 2] = extreme
    methods = ("raw", "ig", "pls", "pca") if standardize else ("raw", "ig")
    result = fastdr.compare(X, y, methods, [4], [3], standardize=standardize, **QUICK)
    assert result.table["score"].min() > 0.9
    for method in methods:
        refitted = cross_val_predict(result.pipeline(method), X, y, cv=result.folds[0])
        np.testing.assert_array_equal(result.predictions(method), refitted)
