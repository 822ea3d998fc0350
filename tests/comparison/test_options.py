"""Defaults, folds and bad input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut

import fastdr
from fastdr._comparison.permutations import labellings, shuffled_labels, unstratified_folds


def sized(*sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(y), 6)) + y[:, None], y


@pytest.mark.parametrize(
    ("sizes", "n_folds", "n_repeats", "ks"),
    [
        ((6, 6), 6, 10, [1, 3, 5, 7, 9]),
        ((30, 4, 3), 4, 10, [1, 3, 5]),
        ((9, 2), 2, 10, [1]),
        ((150, 50), 10, 1, [1, 3, 5, 7, 9]),
    ],
)
def test_defaults_follow_the_second_largest_class(sizes, n_folds, n_repeats, ks):
    settings = fastdr.compare(*sized(*sizes), ["raw"]).settings
    assert [settings[key] for key in ("n_folds", "n_repeats", "n_neighbors")] == [
        n_folds,
        n_repeats,
        ks,
    ]


def test_ten_folds_work_when_every_class_is_smaller():
    X, y = sized(9, 5, 7, 8)
    result = fastdr.compare(X, y, ["raw"], cv=10, n_repeats=2)
    for repeat in result.folds:
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(29))
        assert all(np.bincount(y[test]).max() == 1 and len(test) > 1 for _, test in repeat)
    assert result.folds[0][0][1].tolist() != result.folds[1][0][1].tolist()


def test_a_class_of_one_runs_and_is_named():
    X, y = sized(10, 10, 1)
    methods = ("raw", "pca", "pls", "ig", "rp", "parametric", "nonparametric")
    with pytest.warns(UserWarning, match="only one sample.*'rare'"):
        result = fastdr.compare(
            X,
            np.array(["a", "b", "rare"])[y],
            methods,
            n_repeats=1,
            rp_runs=1,
            scoring="balanced_accuracy",
        )
    assert result.recall["rare"] == 0
    assert result.estimate.score <= 2 / 3


def test_sizes_that_a_fold_cannot_support_are_left_out(made):
    X, y = made(12, 40)
    sizes = {"pca": [7, 8], "pls": [7, 8], "ig": [40, 41], "parametric": [2, 3], "raw+pca": [3]}
    result = fastdr.compare(X, y, ("pca", "pls", "ig", "parametric"), sizes, [1], cv=3, n_repeats=1)
    assert result.table["n_components"].tolist() == [7, 7, 40, 2]
    low_rank = X[:, :2] @ np.ones((2, 5)).cumsum(axis=0).cumprod(axis=1)
    with pytest.warns(UserWarning, match="Left out.*: pls"):
        result = fastdr.compare(low_rank, y, ("pca", "pls"), {"pls": [3]}, [1], cv=3, rescale=True)
    assert result.table["n_components"].tolist() == [1, 2]


def test_ties_go_to_fewer_components_then_the_earlier_method_then_the_larger_k():
    X, y = sized(10, 10)
    result = fastdr.compare(X + 99 * y[:, None], y, ("raw", "pls", "pca"), [1, 2], [1, 3], cv=2)
    assert result.best.tolist() == ["pls", 1, 3, 1.0, 0.0]
    assert result.n_tied == 10


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_groups_keep_a_patients_samples_together(cv):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), 4)
    X, y = rng.normal(size=(30, 20))[patient] + rng.normal(size=(120, 20)) / 99, patient % 2
    options = {"methods": ["raw"], "n_neighbors": [1], "cv": cv}
    result = fastdr.compare(X, y, groups=[f"p{number}" for number in patient], **options)
    for train, test in (split for repeat in result.folds for split in repeat):
        assert not set(patient[train]) & set(patient[test])
    assert result.best["score"] < 0.7
    assert result.estimate.high - result.estimate.low > 0.33
    assert fastdr.compare(X, y, groups=False, **options | {"cv": None}).best["score"] == 1


def test_shuffling_respects_groups():
    units, codes = np.repeat(np.arange(8), 2), np.array([0, 0] * 3 + [1, 1] * 3 + [0, 2, 1, 2])
    draws = np.array([shuffled_labels(codes, units, np.random.default_rng(s)) for s in range(30)])
    assert (draws[:, :12:2] == draws[:, 1:12:2]).all()
    assert (draws[:, :12].sum(axis=1) == 6).all()
    assert (np.sort(draws[:, 12:].reshape(-1, 2, 2)) == [[0, 2], [1, 2]]).all()
    assert np.ptp(draws, axis=0).all()


def test_shuffled_groups_may_leave_a_fold_one_class_or_fewer_rows_than_k():
    groups = np.repeat(np.arange(4), [9, 9, 1, 1])
    X, y = sized(10, 10)[0], np.array([0, 0, 1, 1])[groups]
    pairs = [(groups % 2 == side, groups % 2 != side) for side in (0, 1)]
    options = {"n_neighbors": [9], "groups": groups, "rp_runs": 1}
    for cv in (pairs * 10, 2):
        result = fastdr.compare(X, y, cv=cv, n_permutations=12, **options)
        assert ((result.permutation_scores >= 0) & (result.permutation_scores <= 1)).all()
        trains = [train for repeat in unstratified_folds(result._study) for train, _ in repeat]
        labels = labellings(result._study, range(13))
        assert min(map(len, trains)) < 9
        assert not all(np.ptp(labels[:, train], axis=1).all() for train in trains)


@pytest.mark.parametrize("library", [pd, pl])
def test_measurements_with_stray_text_are_not_binarised(library):
    y, cells = np.arange(40) % 2, ["?", *(str(row % 10) for row in range(39))]
    with pytest.raises(ValueError, match=r"'nuclei' mixes numbers with text such as '\?'"):
        fastdr.compare(library.DataFrame({"nuclei": cells}), y)
    declared = pd.Categorical(cells) if library is pd else pl.Series(cells, dtype=pl.Categorical)
    frame = library.DataFrame({"nuclei": declared, "stage": ["1", "2", "3a", "3b"] * 10})
    assert fastdr.compare(frame, y, ["raw"], n_repeats=1).best["n_components"] == 11 + 4


def test_clipping_stops_one_gene_from_swamping_a_new_sample():
    X, y = sized(6, 6)
    X = np.hstack([X + 9 * y[:, None], np.eye(12) + np.arange(12)[::-1, None] * 1e-12])
    options = {"methods": ["raw"], "n_neighbors": [1], "n_repeats": 1}
    assert fastdr.compare(X, y, **options).best["score"] == 1
    assert fastdr.compare(X, y, standardize="unclipped", **options).best["score"] < 0.7


def test_seeds(made):
    def table(seed):
        return fastdr.compare(
            *made(), ["rp"], cv=3, n_repeats=1, rp_runs=2, random_state=seed
        ).table

    assert table(1).equals(table(1))
    assert not table(1).equals(table(2))
    assert table(np.random.RandomState(0)).equals(table(np.random.RandomState(0)))
    assert not table(None).equals(table(None))


def test_progress_goes_to_stderr_only_when_wanted(capsys):
    fastdr.compare(*sized(9, 9), ["raw"])
    assert capsys.readouterr() == ("", "")
    fastdr.compare(*sized(9, 9), ["raw"], n_permutations=1, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "100%" in err


def test_comparing_imports_neither_scikit_learn_nor_matplotlib():
    script = (
        "import sys, fastdr; fastdr.compare;"
        "assert not {'sklearn', 'matplotlib', 'tqdm', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


X, y = sized(6, 6)
rows = np.arange(12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": X[:0], "y": y[:0]}, "empty"),
        ({"X": X[:, 0]}, "2-D"),
        ({"X": np.where(X > 1, np.inf, X)}, "infinity"),
        ({"X": np.full(X.shape, "a")}, "real numbers"),
        ({"X": scipy.sparse.csr_array(X)}, "sparse"),
        ({"X": pd.DataFrame({"seen": pd.to_datetime(["2020", "2021"] * 6)})}, "'seen' holds times"),
        ({"X": X * np.nan}, "X has no values"),
        ({"X": X * 0}, "Every feature of X is constant"),
        ({"X": X - 9, "log": True}, "above -1"),
        ({"y": y[1:]}, "12 rows but y has 11"),
        ({"y": y * 0}, "only one class"),
        ({"y": np.where(rows, y, np.nan)}, "NaN"),
        ({"y": rows == 0}, "only one class.*True: 1"),
        ({"y": X[:, 0]}, "continuous"),
        ({"methods": ["lda"]}, "Unknown method 'lda'"),
        ({"methods": ["pca+pca"]}, "Unknown method"),
        ({"methods": []}, "methods is empty"),
        ({"n_components": {"pcs": [1]}}, "Unknown method 'pcs'"),
        ({"n_components": [0]}, "n_components must be an integer"),
        ({"n_components": [0.9]}, "n_components must be an integer"),
        ({"n_components": [7], "methods": ["pca"]}, "No configuration is left"),
        ({"n_neighbors": []}, "n_neighbors is empty"),
        ({"n_neighbors": [11]}, "n_neighbors=11 exceeds the 10 training rows"),
        ({"cv": 1}, "cv must be an integer of at least 2"),
        ({"cv": 13}, "more folds than there are samples"),
        ({"cv": "loo"}, "cv must be a count"),
        ({"cv": iter([])}, "no folds"),
        ({"cv": [(rows, rows[:2])]}, "also trains on"),
        ({"cv": [(rows[2:], [0, 0])]}, "twice"),
        ({"cv": [(rows[2:], [99])]}, "out of bounds"),
        ({"cv": [(rows, [])]}, "not a .train, test. pair"),
        ({"cv": KFold(2)}, "only one class"),
        ({"cv": KFold(3), "n_repeats": 2}, "same folds"),
        ({"cv": LeaveOneOut(), "scoring": "roc_auc"}, "AUC needs two classes"),
        ({"cv": [(rows[1:], [0])], "groups": rows // 2}, "splits a group"),
        ({"groups": y}, "only one class"),
        ({"groups": rows[1:]}, "groups has 11"),
        ({"groups": rows // 3, "cv": 5}, "more folds than there are groups"),
        ({"scoring": "f1"}, "scoring must be one of"),
        ({"standardize": "no"}, "standardize must be one of"),
        ({"rp_runs": 0}, "rp_runs"),
        ({"n_permutations": -1}, "n_permutations"),
        ({"random_state": "x"}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastdr.compare(**{"X": X, "y": y, "methods": ["raw"]} | options)
