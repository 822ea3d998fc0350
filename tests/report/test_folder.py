"""No run loses a file that fastdr cannot prove to be its own."""

import json
import os
from itertools import count

import pytest

from fastdr._report import folder
from fastdr._report.folder import CHECKSUMS, Destination


def contents(root):
    return {
        path.relative_to(root).as_posix(): path.is_file() and path.read_bytes()
        for path in root.rglob("*")
    }


def results(root):
    return {name: content for name, content in contents(root).items() if name != CHECKSUMS}


@pytest.fixture
def out(tmp_path):
    Destination(tmp_path).write({"a": b"old", "stale": b"old"})
    return tmp_path


def test_untouched_files_are_replaced_or_removed(out):
    Destination(out).write({"other": b"another command's"})
    assert Destination(out).write({"a": b"new"}, ["stale"]) == []
    assert results(out) == {"a": b"new", "other": b"another command's"}


@pytest.mark.parametrize("name", ["a", CHECKSUMS])
def test_an_edited_file_is_never_replaced(out, name):
    (out / name).write_bytes((out / name).read_bytes() + b"mine\n")
    before = contents(out)
    for attempt in (Destination(out).check, Destination(out).write):
        with pytest.raises(FileExistsError, match=f"'{name}', which .* has been changed"):
            attempt({"a": b"new"})
    assert contents(out) == before


def test_an_edited_file_is_never_removed(out):
    (out / "stale").write_bytes(b"odd")
    for _ in range(2):
        [note] = Destination(out).write({"a": b"new"}, ["stale"])
        assert "'stale'" in note and results(out) == {"a": b"new", "stale": b"odd"}


def test_an_input_stays_under_any_name(out):
    Destination(out, [out / ".." / out.name / "stale"]).write({"a": b"new"}, ["stale"])
    with pytest.raises(FileExistsError, match="is an input"):
        Destination(out, [out / "a"]).write({"a": b"newer"})
    assert results(out) == {"a": b"new", "stale": b"old"}


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_is_the_users(out):
    (out / "a").unlink()
    (out / "a").symlink_to("stale")
    with pytest.raises(FileExistsError, match="'a'"):
        Destination(out).write({"a": b"new"})


def test_a_folder_without_checksums_loses_nothing(result, tmp_path):
    names = ["summary.json", "scores.csv", "predictions.csv"]
    summary = json.dumps({"versions": {"fastdr": "0.1.0"}, "files": names}).encode()
    for name, content in zip(names, [summary, b"edited", b"edited too"], strict=True):
        (tmp_path / name).write_bytes(content)
    with pytest.warns(UserWarning, match="Moved .* to .*earlier-results-1|Left"):
        result.save(tmp_path)
    assert (tmp_path / "predictions.csv").read_bytes() == b"edited too"
    Destination(tmp_path).write({"predictions.csv": b"new", "scores.csv": b"new"})
    found = contents(tmp_path)
    assert found["earlier-results-1/summary.json"] == summary
    assert found["earlier-results-1/scores.csv"] == b"edited"
    assert found["earlier-results-2/predictions.csv"] == b"edited too"


def failing_at(step, real, error, takes_effect=False):
    calls = count()

    def call(*arguments):
        fails = next(calls) == step
        if takes_effect or not fails:
            real(*arguments)
        if fails:
            raise error

    return call


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("takes_effect", [False, True])
@pytest.mark.parametrize(("call", "n_calls"), [("fsync", 3), ("replace", 7)])
def test_failure_at_any_step_restores_all(out, monkeypatch, error, takes_effect, call, n_calls):
    (out / "b").write_bytes(b"unverified")
    before, real = contents(out), getattr(os, call)
    for step in range(n_calls):
        monkeypatch.setattr(os, call, failing_at(step, real, error, takes_effect))
        with pytest.raises(error):
            Destination(out, unverified=["b"]).write({"a": b"new", "b": b"new"}, ["stale"])
        assert contents(out) == before


@pytest.mark.parametrize("step", range(5))
def test_the_next_run_clears_up_after_a_kill_at_any_step(out, monkeypatch, step):
    Destination(out).write({"other": b"another command's"})
    (out / ".fastdr-mine").mkdir()
    (out / ".fastdr-mine" / "old-notes").write_bytes(b"mine")
    calls, real = count(), os.replace

    def dying(*move):  # From then on nothing happens, not even the clearing up.
        if next(calls) >= step:
            raise SystemExit
        real(*move)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(os, "replace", dying)
        patch.setattr(folder.shutil, "rmtree", lambda *_, **__: None)
        Destination(out).write({"a": b"new"}, ["stale"])
    assert len(list(out.glob(".fastdr-*"))) == 2
    Destination(out).write({"a": b"newer"}, ["stale", "other"])
    assert results(out) == {"a": b"newer", ".fastdr-mine": False, ".fastdr-mine/old-notes": b"mine"}
