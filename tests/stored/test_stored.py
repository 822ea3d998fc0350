"""What earlier releases stored opens whole, on whichever CPU path this run uses.

The files were made on AVX-512 code.
"""

import gzip
import json
import pickle
import pickletools
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastdr
from fastdr._sklearn import base
from tests.stored.make import answer, estimator_classes

FOLDERS = sorted(Path(__file__).parent.glob("format*"))
PICKLES = [file for folder in FOLDERS for file in sorted(folder.glob("*.pickle.gz"))]


def opened(file):
    return pickle.loads(gzip.decompress(file.read_bytes()))


def label(file):
    return f"{file.parent.name}-{file.name.split('.')[0]}"


@pytest.mark.parametrize("file", [f for f in PICKLES if "Comparison" not in f.name], ids=label)
def test_a_stored_model_answers_as_it_did(file):
    model, expected = opened(file), np.load(file.parent / "expected.npz")
    assert_allclose(answer(model, expected["queries"]), expected[type(model).__name__], atol=1e-12)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_result_matches_its_saved_files_and_can_replace_them(folder, tmp_path):
    result, saved = opened(folder / "Comparison.pickle.gz"), folder / "saved"
    summary = json.loads((saved / "summary.json").read_text())
    assert_allclose(result.table["score"], pd.read_csv(saved / "scores.csv")["score"], atol=1e-12)
    assert result.estimate.score == pytest.approx(summary["estimate"]["score"])
    assert result.p_value == summary["p_value"]
    result.save(shutil.copytree(saved, tmp_path / "saved"))
    assert "Expected accuracy" in (tmp_path / "saved" / "report.html").read_text("utf-8")


def test_the_pipeline_of_a_format_1_result_still_settles_ties_by_the_order_of_its_rows():
    pipeline = opened(FOLDERS[0] / "Comparison.pickle.gz").pipeline("raw")
    X, y = np.arange(20)[:, None] % 2, np.arange(20) // 10
    assert pipeline.fit(X, y).predict([[0], [1]]).tolist() == [0, 0]
    assert pipeline.fit(X, 1 - y).predict([[0], [1]]).tolist() == [1, 1]


def test_every_estimator_is_stored():
    assert {file.name.split(".")[0] for file in PICKLES} >= set(estimator_classes())


@pytest.mark.parametrize("file", PICKLES, ids=label)
def test_pickles_name_no_private_module(file):
    names = [argument for _, argument, _ in pickletools.genops(pickle.dumps(opened(file)))]
    assert not [name for name in names if isinstance(name, str) and name.startswith("fastdr._")]


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base, "PICKLE_FORMAT", base.PICKLE_FORMAT + 1)
        stored = pickle.dumps(fastdr.PCA())
    with pytest.raises(ValueError, match="newer fastdr"):
        pickle.loads(stored)
