"""New samples, through `fastdr predict` and through `fastdr compare --predict`."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

from fastdr._cli.main import main
from fastdr._comparison.estimate import wilson

SEARCH = ("--methods", "ig", "--n-components", "8", "-k", "3", "--cv", "3", "--n-repeats", "1")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with train.csv and its results, and a second cohort."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    is_ill = np.arange(60) % 2
    logs = rng.normal(rng.normal(8, 2, 100), 0.6, (60, 100))
    logs[:, :8] += np.outer(is_ill, np.tile([0.6, -0.6], 4))
    table = pd.DataFrame(2**logs, pd.Index([f"S{row}" for row in range(60)], name="id"))
    table = table.add_prefix("g").assign(state=np.where(is_ill, "ill", "well"))
    table[:36].to_csv(folder / "train.csv")
    train = ["compare", str(folder / "train.csv"), "--label", "state", *SEARCH]
    assert main([*train, "--out", str(folder / "results")]) == 0
    return folder / "results", train, table[:36], table[36:]


@pytest.fixture(autouse=True)
def scratch_folder(study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()


def test_both_commands_give_the_same_predictions_and_validation(command, study):
    model, train, _, new = study
    new.to_csv("new.csv")
    found = command("predict", model, "new.csv", "--json", "--out", "out").json()
    direct = command(*train, "--predict", "new.csv", "--json").json()
    assert (found["predictions"], found["validation"]) == (
        direct["predictions"],
        direct["validation"],
    )
    predicted, validation = pd.read_csv("out/predictions.csv")["prediction"], found["validation"]
    expected = confusion_matrix(new["state"], predicted)
    interval = binomtest(np.trace(expected), 24).proportion_ci(method="wilson")
    assert 12 < np.trace(expected) < 24 and validation["confusion"] == expected.tolist()
    assert validation["score"] == np.trace(expected) / 24
    assert [validation["low"], validation["high"]] == pytest.approx(interval)
    assert validation["recall"] == pytest.approx(np.diag(expected) / 12)
    assert json.loads(Path("out/validation.json").read_bytes()) == validation
    assert "on 24 new samples" in direct["methods_paragraph"]
    assert "Validation on 24 new samples" in command("predict", model, "new.csv").out


def test_the_used_features_suffice_in_columns_with_a_sheet(command, study):
    model, train, _, new = study
    new.to_csv("new.csv")
    new[pd.read_csv(model / "features.csv")["feature"]].T.to_csv("few.tsv", sep="\t")
    new[["state"]].assign(site="a").iloc[::-1].replace("ill", "Ill").to_csv("sheet.csv")
    expected = command("predict", model, "new.csv", "--json").json()
    found = command("predict", model / "model.npz", "few.tsv", "--samples", "sheet.csv", "--json")
    assert found.json() == expected
    direct = command(*train, "--predict", "few.tsv", "--predict-samples", "sheet.csv", "--json")
    assert direct.json()["validation"] == expected["validation"]
    assert "validation" not in command("predict", model, "few.tsv", "--json").json()


def test_what_cannot_be_counted_is_named(command, study):
    model, _, old, new = study
    new = new.rename(index={"S59": "S5"})  # Only the name is that of a training sample.
    new.iloc[0, :-1], new.iloc[1, -1], new.iloc[2, -1] = np.nan, np.nan, "other"
    pd.concat([old[:2].rename(index={"S1": "renamed"}).round(2), new]).to_csv("new.csv")
    run = command("predict", model, "new.csv", "--json")
    validation, blank = run.json()["validation"], run.json()["predictions"][2]
    assert (validation["in_training"], validation["n_samples"]) == (["S0", "renamed"], 21)
    assert np.sum(validation["confusion"]) == 21
    assert (blank["sample"], blank["prediction"], blank["neighbors"]) == ("S36", None, [])
    assert "1 of 26 new samples got no prediction" in run.errors[0]
    text = command("predict", model, "new.csv").out
    for words in ("data: 'S0', 'renamed'", "label: 'S37'", "('other'): 'S38'", "names: 'S5'"):
        assert words in text


def test_the_training_file_validates_nothing(command, study):
    model, train, *_ = study
    assert command("predict", model, train[1], "--json").json()["validation"]["score"] is None
    assert "no validation" in command(*train, "--predict", train[1], "--out", "out").out


@pytest.mark.parametrize("named", [False, True])
def test_equal_values_of_a_few_coarse_features_are_no_copies(command, named):
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    table = pd.DataFrame((rng.random((120, 2)) < 0.15) != y[:, None], columns=["a", "b"]) * 1
    for name, part in (("train.csv", table.assign(y=y)[:80]), ("new.csv", table.assign(y=y)[80:])):
        part.reset_index(drop=True).rename_axis("id").to_csv(name, index=named)
    train = ("compare", "train.csv", "--label", "y", "--methods", "raw", "--n-repeats", 1, "--json")
    for name, count in (("new.csv", 40), ("train.csv", 0)):
        assert command(*train, "--predict", name).json()["validation"]["n_samples"] == count


def test_replicates_neither_count_as_new_nor_narrow_the_interval(command, study):
    model, _, old, new = study
    again = pd.concat([old[:3], new]).add_prefix("again ", axis=0)
    again.iloc[:, :-1] *= np.random.default_rng(0).lognormal(0, 0.05, (27, 100))
    new.to_csv("once.csv")
    pd.concat([new, again]).to_csv("twice.csv")
    once, twice = (
        command("predict", model, name, "--json").json()["validation"]
        for name in ("once.csv", "twice.csv")
    )
    assert twice["in_training"] == ["again S0", "again S1", "again S2"]
    assert twice["high"] - twice["low"] == pytest.approx(once["high"] - once["low"], abs=0.03)
    assert "on 48 of 51 new samples" in command("predict", model, "twice.csv").out


def test_a_patients_samples_count_once_in_the_interval(command, study):
    model, _, _, new = study
    new.assign(patient=[f"P{row // 4}{row % 2}" for row in range(24)]).to_csv("new.csv")
    found = command("predict", model, "new.csv", "--json").json()["validation"]
    assert found["n_samples"] == 24
    assert [found["low"], found["high"]] == pytest.approx(wilson(found["score"], 12))


def test_a_misspelt_class_leaves_no_score_on_the_other_alone(command, study):
    model, _, _, new = study
    new.replace("ill", "sick").to_csv("new.csv")
    validation = command("predict", model, "new.csv", "--json").json()["validation"]
    assert validation["score"] is None and "No sample is labelled 'ill'" in validation["notes"][1]


def test_a_sheet_loses_no_new_sample_unnoticed(command, study):
    model, _, old, new = study
    pd.concat([old, new]).iloc[:, :-1].T.to_csv("all.csv")
    old["state"].to_csv("sheet.csv")
    files = ("all.csv", "--samples", "sheet.csv")
    found = command("compare", *files, *SEARCH, "--predict", "all.csv", "--json").json()
    assert [one["sample"] for one in found["predictions"]] == [*old.index, *new.index]
    assert "sheet lacks them: 'S36'" in command("predict", model, *files, "--json").errors[0]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda X: X / 2, "another scale than the training samples: their values are typically"),
        (np.log2, "another scale"),
        (lambda X: X.iloc[:, 4:], "features that the model needs: 'g"),
    ],
)
def test_unusable_samples_are_refused_by_both_commands(command, study, change, words):
    model, train, _, new = study
    change(new.iloc[:, :-1]).to_csv("new.csv")
    for arguments in (["predict", model], [*train, "--n-permutations", 10**6, "--predict"]):
        run = command(*arguments, "new.csv", "--out", "out", "--json")
        assert (run.code, run.out, len(run.errors)) == (1, "", 1)
        assert "new.csv" in run.errors[0] and words in run.errors[0] and not Path("out").exists()


def test_predictions_may_join_the_results_and_go_with_them(command, study):
    _, train, _, new = study
    new.to_csv("new.csv")
    command(*train, "--out", "out")
    before = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    for _ in range(2):
        assert command("predict", "out", "new.csv", "--out", "out").code == 0
    changed = {
        path.name for path in Path("out").iterdir() if path.read_bytes() != before.get(path.name)
    }
    assert changed == {
        "predictions.csv",
        "neighbors.csv",
        "validation.json",
        "fastdr-checksums.txt",
    }
    Path("out/predictions.csv").write_text("edited")
    assert "'predictions.csv'" in command(*train, "--out", "out").errors[0]
    assert {path.name for path in Path("out").iterdir()} == {*before, "predictions.csv"}


def test_predicting_imports_neither_scikit_learn_nor_matplotlib(study):
    model, train, *_ = study
    arguments = [sys.executable, "-Ximporttime", "-m", "fastdr", "predict", model, train[1]]
    run = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "New samples:" in run.stdout and not re.search(r" (sklearn|matplotlib)\b", run.stderr)


def test_a_file_that_is_no_model_gets_one_line(command, study):
    model, train, *_ = study
    for path, words in ((".", "no model model.npz"), (model / "scores.csv", "not a fastdr model")):
        run = command("predict", path, train[1])
        assert (run.code, len(run.errors)) == (1, 1) and words in run.errors[0]


def test_the_training_sheet_may_label_the_new_samples_too(command, study):
    _, _, old, new = study
    for name, table in (("old.csv", old), ("new.csv", new)):
        table.iloc[:, :-1].T.to_csv(name)
    train = (
        "compare",
        "old.csv",
        "--samples",
        "sheet.csv",
        *SEARCH,
        "--predict",
        "new.csv",
        "--json",
    )
    pd.concat([old, new])["state"].to_csv("sheet.csv")
    assert command(*train).json()["validation"]["n_samples"] == 24
    old["state"].to_csv("sheet.csv")
    assert "validation" not in command(*train).json()


def test_golubs_second_cohort(command, dataset):
    for name in ("leukemia", "leukemia_test"):
        X, y = dataset(name)
        pd.DataFrame(X).add_prefix("g").assign(type=y).to_csv(f"{name}.csv", index=False)
    options = ("--label", "type", "--methods", "ig,pls", "--n-repeats", 2, "--json")
    run = command("compare", "leukemia.csv", *options, "--predict", "leukemia_test.csv")
    validation = run.json()["validation"]
    assert run.errors == [] and np.sum(validation["confusion"], axis=1).tolist() == [20, 14]
    assert validation["low"] > 20 / 34


def test_the_tutorial(command):
    page = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text("utf-8")
    outputs = []
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", page, re.M | re.S):
        if language == "python":
            exec(block, {})
            continue
        for program, *arguments in map(shlex.split, block.splitlines()):
            if program == "rm":
                for name in arguments:
                    Path(name).unlink()
            else:
                run = command(*arguments)
                assert (program, run.code) == ("fastdr", 0), run.errors
                outputs.append(run.out)
    compared, validated, predicted = outputs
    assert len(compared.splitlines()) <= 40 and "'age' goes with the label" in compared
    assert "p = 0.01" in Path("results/report.html").read_text("utf-8")
    assert "Validation on 30 new samples" in validated
    assert re.search(r"patient_71 +tumour", predicted) and not Path("expression.tsv").exists()
