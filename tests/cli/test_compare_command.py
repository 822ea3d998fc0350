import gzip
import inspect
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastdr
from fastdr._cli.compare_options import FILE_OPTIONS, SEARCH_OPTIONS

QUICK = ("--methods", "raw,pls", "--n-components", "1,2", "--cv", 3, "--n-repeats", 1)
TRIAL = ("compare", "trial.csv", "--label", "outcome", *QUICK)


def test_every_option_of_the_library_is_offered():
    reader, search = (
        set(inspect.signature(f).parameters) for f in (fastdr.read_table, fastdr.compare)
    )
    assert set(FILE_OPTIONS) == reader - {"path"}
    assert set(SEARCH_OPTIONS) == search - {"X", "y", "groups", "keep"}


def test_the_estimate_heads_the_ranking(command, trial):
    trial.iloc[0, 1] = trial.iloc[1, -1] = np.nan
    trial.to_csv("trial.csv")
    run = command(*TRIAL)
    assert (run.code, run.errors) == (0, [])
    parts = ["29 samples, 4 features", "'id'", "Missing values: 1", "1 unlabelled", "--log"]
    parts += ["Expected accuracy", "Each method", "recall", "Leading features"]
    assert sorted(parts, key=run.out.index) == parts
    assert "--log" not in command(*TRIAL, "--log").out


def test_json_is_the_librarys_result(command, trial):
    trial.assign(ward=np.arange(30) // 2).to_csv("trial.csv")
    run = command(
        *("compare", "trial.csv", "--label", "outcome", "--groups", -1, "--drop", "ldh", "--json"),
        *("--methods", "pca", "rp,ig", "--n-components", "pca=1", 2, "rp=3", "-k", 1, 3, "--cv", 3),
        *("--n-repeats", 2, "--scoring", "balanced_accuracy", "--log", "--no-clip", "--rescale"),
        *("--rp-runs", 2, "--n-permutations", 2, "--seed", 5, "--n-jobs", 1, "--progress"),
    )
    X, y, sizes = trial.iloc[:, :3], trial["outcome"], {"pca": [1, 2], "rp": [3]}
    search = (("pca", "rp", "ig"), sizes, [1, 3], 3, 2, np.arange(30) // 2, "balanced_accuracy")
    result = fastdr.compare(X, y, *search, True, "unclipped", True, 2, 2, 5)
    assert run.json()["settings"] == result.settings
    assert run.json()["scores"] == result.table.to_dict("records")
    assert run.json()["estimate"] == result.estimate._asdict()
    assert run.json()["p_value"] == result.p_value
    assert "100%" in run.errors[-1]


def test_new_samples_are_matched_by_name(command, trial):
    new = trial.iloc[[3, 4], ::-1].rename(index=str.lower).assign(extra=1)
    new.drop(columns="outcome").to_csv("new.csv")
    options = ("--predict", "new.csv", "--methods", "pca", "-k", 3)
    found = command(*TRIAL, *options, "--out", "out", "--json").json()
    ill, well = found.pop("predictions")
    assert (ill["sample"], ill["prediction"], well["prediction"]) == ("p3", "ill", "well")
    assert ill["shares"] == {"ill": 1, "well": 0}
    assert [near["case"] for near in ill["neighbors"]][:1] == ["P3"]
    assert pd.read_csv("out/predictions.csv")["prediction"].tolist() == ["ill", "well"]
    assert json.loads(Path("out/summary.json").read_bytes()).items() > found.items()
    assert "p3 ill ill 100% P3 (ill)," in " ".join(command(*TRIAL, *options).out.split())


def test_every_column_given_to_groups_holds(command, trial):
    trial.assign(ward=np.arange(30) // 2, day=np.arange(30) // 4 % 4).to_csv("trial.csv")
    found = command(*TRIAL, "--groups", "day", "--groups", "ward", "--json").json()
    assert found["settings"]["n_groups"] == 4 and found["data"]["n_features"] == 4
    assert re.search("formed by .*day.*ward", found["methods_paragraph"])


def test_what_was_grouped_or_left_out_is_said_and_can_be_overruled(command, trial):
    table = pd.concat([trial, trial]).reset_index(drop=True).assign(No=np.arange(1, 61))
    table.to_csv("trial.csv", index=False)
    text, found = command(*TRIAL).out, command(*TRIAL, "--json").json()
    assert (found["settings"]["n_groups"], list(found["data"]["left_out"])) == (30, ["No"])
    assert "--no-groups" in text and "Left out 'No'" in text
    assert "copies" in found["methods_paragraph"] and "left out 'No'" in found["methods_paragraph"]
    found = command(*TRIAL, "--json", "--keep", "No", "--no-groups").json()
    assert (found["settings"]["n_groups"], found["data"]["left_out"]) == (None, {})


def test_counts_are_said_to_be_corrected(command, trial):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(rng.lognormal(3, 1.5, 600) * rng.uniform(1, 2, (30, 1))))
    counts.add_prefix("g").assign(outcome=trial["outcome"].tolist()).to_csv(
        "trial.csv", index=False
    )
    assert "--no-normalize" in command(*TRIAL).out
    for options, is_done in (([], True), (["--no-normalize"], False)):
        found = command(*TRIAL, *options, "--json").json()
        assert found["settings"]["normalize"] == ("depth" in found["methods_paragraph"]) == is_done


def test_a_warning_is_one_line_and_is_kept(command, trial):
    trial.iloc[0, -1] = "rare"
    trial.to_csv("trial.csv")
    run = command(*TRIAL, "--json")
    [line] = run.errors
    assert line.startswith("fastdr: warning: ") and "'rare'" in line
    assert run.json()["warnings"] == [line.removeprefix("fastdr: warning: ")]


def test_names_cannot_steer_the_terminal(command, trial):
    trial.rename(columns={"crp": "c\x1b[2Jrp"}).to_csv("trial.csv")
    assert "c [2Jrp" in command(*TRIAL).out


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("absent.csv --label outcome", 1, "absent.csv"),
        ("trial.csv --label outcom", 1, "for the --label option. Did you mean 'outcome'?"),
        ("trial.csv", 1, "--label (perhaps one of 'outcome')"),
        ("trial.csv --samples sheet.csv", 1, "no row for 1 of the 30 samples"),
        ("trial.csv --label outcome --predict absent.csv", 1, "absent.csv"),
        ("trial.csv --label outcome --predict sheet.csv", 1, "sheet.csv"),
        ("trial.csv --groups id --no-groups", 2, "either --groups or --no-groups"),
        ("trial.csv --predict-samples sheet.csv", 2, "needs --predict"),
        ("trial.csv --label outcome --out trial.csv", 1, "Cannot write to trial.csv"),
        ("trial.csv --label outcome --out trial.csv/inner", 1, "Cannot write"),
        (f"trial.csv --label outcome --out a/{'b' * 300}", 1, "Cannot write"),
        ("trial.csv --label outcome --out .", 1, "holds 'scores.csv'"),
        ("scores.csv --label outcome --out .", 1, "is an input"),
        ("trial.csv --label outcome --label crp", 2, "either --label outcome or --label crp"),
        ("trial.csv --seed 0 --random-state 1", 2, "either --seed 0 or --random-state 1"),
        ("trial.csv --no-standardize --no-clip", 2, "either --no-standardize or --no-clip"),
        ("trial.csv --header --no-header", 2, "either --header or --no-header"),
        ("broken.csv.gz --label outcome", 1, "broken.csv.gz"),
        ("--dataset cancr", 1, "Did you mean 'cancer'?"),
        ("", 2, "either a FILE"),
        ("trial.csv --dataset cancer", 2, "either a FILE"),
        ("--dataset cancer --drop 0", 2, "--drop is for a FILE"),
        ("trial.csv --data .", 2, "--data is for --dataset"),
        ("trial.csv --cv 1", 2, "at least 2"),
        ("trial.csv --out=", 2, "empty"),
        ("trial.csv --n-components 2 pca=3", 2, "name a method"),
        ("trial.csv --lable outcome", 2, "--lable"),
    ],
)
def test_a_mistake_gets_one_line_before_the_search(
    command, trial, monkeypatch, arguments, code, words
):
    trial.to_csv("scores.csv")
    trial.iloc[1:, -1].rename("state").to_csv("sheet.csv")
    Path("broken.csv.gz").write_bytes(gzip.compress(Path("trial.csv").read_bytes())[:50])
    before = set(Path().iterdir())
    monkeypatch.setattr(fastdr, "compare", lambda *_, **__: pytest.fail("the search began"))
    run = command("compare", *arguments.split())
    assert (run.code, run.out, len(run.errors)) == (code, "", 1)
    assert words in run.errors[0]
    assert set(Path().iterdir()) == before


def test_a_missing_extra_is_named_before_the_search(command, trial, monkeypatch):
    monkeypatch.setattr("fastdr._report.save.find_spec", lambda name: None)
    run = command(*TRIAL, "--out", "out")
    assert (run.code, run.out, len(run.errors)) == (3, "", 1)
    assert "its 'plot' extra" in run.errors[0]


@pytest.mark.parametrize(
    ("error", "code", "last_line"),
    [
        (KeyboardInterrupt(), 130, "fastdr: interrupted"),
        (MemoryError(), 3, "fastdr: error: Out of memory."),
        (OSError("The disk\nis full."), 1, "fastdr: error: The disk is full."),
        (KeyError("oops"), 70, "KeyError: 'oops'"),
    ],
)
def test_a_failure_to_save_still_gives_the_answer(
    command, trial, monkeypatch, error, code, last_line
):
    def fail(*_):
        raise error

    monkeypatch.setattr("fastdr._report.page.page", fail)
    run = command(*TRIAL, "--out", "out")
    assert (run.code, run.errors[-1]) == (code, last_line)
    assert "Expected accuracy" in run.out and not Path("out").exists()


REAL_FILES = {
    "hepatitis.arff": (19, {"DIE": 32, "LIVE": 123}),
    "08_braintumor.arff": (
        7129,
        {"glioma": 10, "medulloblastoma": 10, "Normal": 4, "PNET": 6, "RhabdoidTu": 10},
    ),
    "all_aml_train.gct|--samples|all_aml_train.cls": (5857, {"ALL": 27, "AML": 11}),
    "GSE285754_series_matrix.txt.gz|--label|ev treatment": (757, {"No": 8, "Yes": 10}),
    "GSE19536_mirna.csv|--samples|pheno_data.csv|--label|ER": (463, {"case": 62, "control": 36}),
    "ordered_counts_rpkm.csv|--samples|mouse_exp_design.csv|--label|genotype": (
        38828,
        {"KO": 6, "Wt": 6},
    ),
    "breast-cancer-wisconsin.data|--label|-1": (9, {2: 458, 4: 241}),
}


@pytest.fixture
def real_files(shared, monkeypatch):
    monkeypatch.chdir(shared / "data" / "files")


@pytest.mark.parametrize("arguments", REAL_FILES)
def test_real_files(command, real_files, arguments):
    file, *options = arguments.split("|")
    found = command("compare", file, *options, *QUICK, "-k", 1, "--predict", file, "--json").json()
    counts = dict(zip(found["classes"], found["data"]["class_counts"], strict=True))
    assert (found["data"]["n_features"], counts) == REAL_FILES[arguments]
    answered = [row for row in found["predictions"] if row["neighbors"]]
    assert len(found["predictions"]) == sum(counts.values())
    assert len(answered) == len(found["predictions"]) or found["data"]["n_missing"]
    assert max(row["neighbors"][0]["distance"] for row in answered) < 1e-9


def test_every_treated_mouse_is_of_one_strain(command, real_files):
    run = command("compare", "GSE285754_series_matrix.txt.gz", "--label", "ev treatment", *QUICK)
    assert "confounder: 'strain' goes with the label (every 'Yes' sample is '5xFAD')" in run.out


def test_an_empty_geo_table_is_said_to_be(command, real_files):
    run = command("compare", "gse201926_series_matrix.txt.gz", "--label", "phenotype")
    assert (run.code, len(run.errors)) == (1, 1)
    assert "empty" in run.errors[0]
