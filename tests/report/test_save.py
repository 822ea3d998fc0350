import base64
import csv
import io
import json
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import fastdr
from fastdr._comparison.refit import refit
from fastdr._files.result import Table
from fastdr._report.plain import as_csv
from fastdr._report.predictions import predict
from fastdr._report.save import PREDICTION_FILES, destination, save_report
from fastdr._report.summary import Report


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def saved(result, cases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "new" / "folder"
    model, new = refit(result)[1], cases[0].iloc[:3] + 0.5
    predictions = predict(model, Table(new, pd.Series(cases[1][:3], new.index)))
    save_report(destination(folder), Report(result, predictions=predictions), model)
    return folder


def test_files_hold_the_result(saved, result):
    summary = json.loads((saved / "summary.json").read_bytes())
    assert sorted(summary["files"]) == sorted(contents(saved))
    assert (summary["format_version"], summary["seed"]) == (1, 7)
    assert summary["settings"] == result.settings
    assert summary["estimate"] == result.estimate._asdict()
    assert summary["versions"]["numpy"] == np.__version__
    assert summary["classes"] == ["<b>", "=1+1", "_$\\x$"]
    pd.testing.assert_frame_equal(pd.read_csv(saved / "scores.csv"), result.table)
    figures = pd.read_csv(saved / "performance.csv").set_index("figure")
    assert figures.loc["estimate"].tolist()[1:] == pytest.approx([*result.estimate, "corrected"])
    assert figures.loc["sensitivity", "value"].tolist() == pytest.approx(result.recall.tolist())
    assert len(pd.read_csv(saved / "held_out.csv")) == len(summary["held_out"]) == 36
    model = fastdr.ReducedKNNCV.load(saved)
    assert model.predict(result.X).tolist() == refit(result)[0].predict(result.X).tolist()


def test_page_gives_the_answer_first(saved, result):
    text = Page(saved / "report.html").text
    parts = [f"on new samples: {result.estimate.score:.3f}", "The reductions compared", "The cases"]
    parts += ["mistakes", "Leading features", "Every neighbour", "Methods, to quote"]
    assert sorted(parts, key=text.index) == parts


def test_page_is_self_contained_and_names_stay_text(saved):
    page = Page(saved / "report.html")
    assert not page.tags & {"script", "b", "link", "iframe"}
    assert "<script>alert(1)</script>" in page.text
    assert [link.split(",")[0] for link in page.links] == ["#validation"] + [
        "data:image/svg+xml;base64"
    ] * 4
    drawing = ElementTree.fromstring(base64.b64decode(page.links[-2].split(",")[1]))
    assert "<b> (12)" in drawing.itertext()


def test_no_saved_cell_is_a_formula(saved):
    for name in ("predictions.csv", "neighbors.csv", "features.csv", "held_out.csv", "roc.csv"):
        rows = list(csv.reader(io.StringIO((saved / name).read_text(encoding="utf-8"))))
        assert {"'=1+1", "'@SUM(A1)"} & {cell for row in rows for cell in row}
        assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_only_formulae_get_an_apostrophe():
    active, inert = ["=A1", " =A1", "+1+1", "-a", "@x", "\tx", "-1\n=2"], ["-", "++", "-1.5", "a=b"]
    rows = list(csv.reader(io.StringIO(as_csv(pd.DataFrame({"=h": active + inert, "n": -1})))))
    assert [row[0] for row in rows] == ["'=h", *(f"'{cell}" for cell in active), *inert]
    assert rows[1][1] == "-1"


def test_a_second_run_removes_stale_files_and_no_others(saved, result, tmp_path):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    (tmp_path / "notes.txt").write_text("mine")
    result.save(tmp_path)
    assert set(contents(tmp_path)) ^ set(contents(saved)) == {"notes.txt", *PREDICTION_FILES}
    (tmp_path / "predictions.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.warns(UserWarning, match="Left 'predictions.csv'"):
        result.save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["scores.csv", "summary.json", "report.html"])
def test_a_users_file_is_never_replaced(result, tmp_path, name):
    (tmp_path / name).write_text('{"files": ["summary.json"]}')
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=name):
        result.save(tmp_path)
    assert contents(tmp_path) == before


ROWS = np.arange(60)
NOISE = np.random.default_rng(0).normal(size=(60, 3))


@pytest.mark.parametrize(
    ("X", "y", "options", "words"),
    [
        (NOISE[:, :1], ROWS % 2 == 0, {"methods": ["raw"]}, "with 1 feature into 2 classes"),
        (NOISE, ROWS % 2, {"methods": ["raw"], "n_neighbors": [1]}, "do not show"),
        (NOISE * 1e150, ROWS % 30, {"methods": ["pca+rp"], "standardize": False}, "joined with"),
        (
            NOISE,
            (ROWS % 3).astype("datetime64[D]"),
            {"methods": ["ig"], "cv": [(ROWS[2:], ROWS[:2])], "n_permutations": 1},
            "on 1 given split",
        ),
    ],
)
def test_unusual_results_give_strict_json(tmp_path, X, y, options, words):
    fastdr.compare(X, y, **{"cv": 2, "n_repeats": 1, "rp_runs": 1} | options).save(tmp_path)
    json.loads((tmp_path / "summary.json").read_bytes(), parse_constant=pytest.fail)
    assert words in Page(tmp_path / "report.html").text
