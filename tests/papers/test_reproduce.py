import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

import fastdr
from fastdr._cli.main import main
from fastdr._papers import clinical, microarrays


def verdict(report, claim):
    return report.split(f"- {claim}")[1].splitlines()[1].strip()


@pytest.mark.parametrize("name", ["heart", "cancer"])
def test_table_1_is_what_scikit_learn_gives(name, dataset):
    X, y = dataset(name)
    row = clinical.study(X, y, 1)
    folds = fastdr.compare(X, y, ["raw"], cv=10, n_repeats=1, groups=False).folds[0]
    raw, lda = FunctionTransformer(), LinearDiscriminantAnalysis()
    joined = [make_union(raw, PCA(row.widths[3] - X.shape[1])), make_union(raw, lda)]
    for accuracy, space in zip(
        row.accuracies, [raw, PCA(row.widths[1]), lda, *joined], strict=True
    ):
        knn = KNeighborsClassifier(3, algorithm="kd_tree")
        model = make_pipeline(StandardScaler(), space, MinMaxScaler(), knn)
        assert accuracy == pytest.approx((cross_val_predict(model, X, y, cv=folds) == y).mean())


def test_table_1_comes_near_the_printed_one(dataset):
    ours = np.array([clinical.study(*dataset(name), 10).accuracies for name in clinical.SETS])
    gaps = abs(ours - [row.accuracies for row in clinical.PRINTED.values()])
    assert np.argwhere(gaps > 0.045).tolist() == [[1, 1]]  # Heart with PCA.
    assert np.median(gaps) < 0.015


def test_second_papers_verdicts_follow_the_numbers():
    assert clinical.report(clinical.PRINTED).count("    Holds.") == 7
    row = clinical.Row(0.9, (0.7, 0.9, 0.8, 0.7, 0.7), (1, 1, 1, 1, 1))
    report = clinical.report(clinical.PRINTED | {"liver": row})
    assert verdict(report, "Original + parametric is best") == "Does not hold."
    assert verdict(report, "PCA never helps") == "Holds in part (4 of 5): not for liver."


def made_tables(score):
    rows = itertools.product(["raw", *microarrays.METHODS], [2, 10, 30], microarrays.NEIGHBORS)
    table = pd.DataFrame(rows, columns=["method", "n_components", "n_neighbors"])
    table["score"] = [score(*row) for row in table.itertuples(index=False)]
    return dict.fromkeys(microarrays.SETS, table)


def test_first_papers_verdicts_follow_the_numbers():
    peaks = {"raw": 0, "pca": 2, "pls": 2, "ig": 10, "rp": 30}
    report = microarrays.report(
        made_tables(lambda m, size, k: 0.6 + 0.1 * (size == peaks[m]) * (1 + (m == "pls")) - k / 99)
    )
    for claim in ("All four", "PLS is best", "PCA and PLS peak", "k = 1"):
        assert verdict(report, claim) == "Holds."
    for claim in ("No method wins", "PCA worsens", "A larger k"):
        assert verdict(report, claim) == "Does not hold."
    assert "agrees in 9 of 24 entries, and the whole order in 8" in report

    report = microarrays.report(
        made_tables(lambda m, size, k: 0.6 - size / 999 + k / 99 - 0.1 * (m in ("pls", "rp")))
    )
    for claim in ("All four", "PLS is best", "PCA and PLS peak", "k = 1"):
        assert verdict(report, claim) == "Does not hold."
    for claim in ("PCA worsens", "A larger k"):
        assert verdict(report, claim) == "Holds."


def test_command_prints_both_papers_and_draws_three_figures(tmp_path, capsys):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    for name in microarrays.SETS + clinical.SETS:
        X = rng.normal(size=(40, 35 if name in microarrays.SETS else 4)) + y[:, None]
        np.savez(tmp_path / name, X=X, y=y.astype(str), feature_names=X[0].astype(str))
    out = tmp_path / "new" / "folder"
    assert main(["reproduce", "--data", str(tmp_path), "--out", str(out), "--repeats", "1"]) == 0
    printed = capsys.readouterr().out
    assert (out / "fastdr-results.txt").read_text("utf-8") == printed
    assert all(part in printed for part in ("Table 2", "7 5 9 3 1", "Table 1", ".659 (12)"))
    for number in "123":
        assert (out / f"fastdr-figure{number}.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_set_stops_the_command_before_it_writes(tmp_path, capsys):
    assert main(["reproduce", "--data", str(tmp_path), "--out", str(tmp_path / "out")]) != 0
    assert "does not hold colon" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
