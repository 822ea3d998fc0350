"""The command as a process of its own."""

import json
import logging
import os
import signal
import subprocess
import sys

import pytest

import fastdr
from fastdr._cli.main import main
from fastdr._machine import cache, cpu

FASTDR = (sys.executable, "-m", "fastdr")
TRIAL = ("compare", "trial.csv", "--label", "outcome", "--methods", "raw")
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.mark.parametrize("command", [[], ["compare"], ["reproduce"], ["info"]])
def test_help_imports_nothing_heavy(command):
    run = subprocess.run([sys.executable, "-Ximporttime", *FASTDR[1:], *command, "-h"], **PIPES)
    assert run.returncode == 0 and run.stdout.startswith("usage: fastdr")
    assert "numpy" not in run.stderr


def test_cancer_needs_no_file_and_stdout_holds_only_json():
    run = subprocess.run([*FASTDR, "compare", "--dataset", "cancer", "--json"], **PIPES)
    found = json.loads(run.stdout)
    assert {row["method"] for row in found["ranking"]} == {"raw", "pca", "pls", "ig", "rp"}
    assert 0.94 < found["estimate"]["score"] <= found["best"]["score"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_in_an_ascii_terminal(trial):
    trial.replace("ill", "übel").to_csv("trial.csv")
    with subprocess.Popen(
        [*FASTDR, *TRIAL, "--n-permutations", "100000", "--out", "out"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    ) as process:
        try:
            lines = process.stdout.readline() + process.stdout.readline()
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert "\\xfcbel" in lines
    assert process.returncode == 130
    assert errors.endswith("fastdr: interrupted\n") and "Traceback" not in errors
    assert os.listdir() == ["trial.csv"]


def test_a_closed_pipe_is_no_error_to_report(trial):
    with subprocess.Popen([*FASTDR, *TRIAL], **PIPES) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_compiling_is_announced_once(capsys, monkeypatch):
    log = logging.getLogger("fastdr.compile")
    monkeypatch.setattr("fastdr._cli.info.run", lambda _: [log.info("Compiling") for _ in "ab"])
    main(["info"])
    assert capsys.readouterr().err.count("compiling") == 1
    assert not log.handlers


def test_info(command):
    with fastdr.thread_limit(1):
        text = " ".join(command("info").out.split())
    assert f"Path {cpu.PATH}" in text and "Threads 1" in text and str(cache.folders()[0]) in text
