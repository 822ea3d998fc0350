"""Unedited scripts as whole processes: `fastdr run` beside `python` and `python -m sklearnex`."""

from functools import partial
from pathlib import Path

from benchmarks.harness import Contest, Row, optional
from benchmarks.operations.command import python

FOLDER = Path(__file__).parents[1] / "scripts"
SCRIPTS = {
    "grid_search": "grid search of PCA and kNN, in two workers",
    "outliers_and_clusters": "local outlier factor, then DBSCAN",
    "resampling": "SMOTE and edited neighbours, from imbalanced-learn",
    "gene_selection": "selecting genes by mutual information",
    "imputation": "KNNImputer",
    "spectra": "choosing the number of PLS components",
}


def same_output(ours, peer, theirs):
    """scikit-learn-intelex promises less, so it is timed whatever it prints."""
    if peer == "scikit-learn":
        assert ours.stdout == theirs.stdout, (ours.stdout, theirs.stdout)
    return None if ours.stdout == theirs.stdout else "its output differs"


def contest(name):
    if name == "resampling" and not optional("imblearn"):
        return None
    script = FOLDER / f"{name}.py"
    peers = {"scikit-learn": partial(python, script)}
    if optional("sklearnex"):
        peers["scikit-learn-intelex"] = partial(python, "-m", "sklearnex", script)
    return Contest(partial(python, "-m", "fastdr", "run", script), peers, same_output)


def without_any_stage():
    script = FOLDER / "no_stage.py"
    ours = partial(python, "-m", "fastdr", "run", script)
    return Contest(ours, {"scikit-learn": partial(python, script)}, same_output)


OPERATION = "An unedited script under `fastdr run`"
ROWS = [
    *(
        Row(OPERATION, case, partial(contest, name), target=4, slow=True, whole_job=True)
        for name, case in SCRIPTS.items()
    ),
    Row(OPERATION, "one that uses none of the stages", without_any_stage, whole_job=True),
]
