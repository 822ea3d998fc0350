"""The benchmarks' own machinery, on made-up contenders. No test depends on a measured time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.results import read_results

pytest.importorskip("pytest_benchmark")
pytest.importorskip("jinja2")
from benchmarks import page

ROOT = Path(__file__).parents[2]
CASES = """
from benchmarks.conftest import race
from benchmarks.harness import Contest

def check(ours, name, theirs):
    assert ours == theirs
    return "recall 0.97"

def about(case):
    return {"kind": "whole job", "operation": "Adding", "case": case}

def test_agreeing(race):
    calls = []
    peers = {"long": lambda: calls.append(0) or advance(3), "short": lambda: advance(0.0625)}
    ours, step = (lambda: advance(0.03125)), (lambda: advance(2))
    race.run(Contest(ours, peers, check, also_counted=(step, 10)), about("agreeing"))
    assert len(calls) == 1

def test_disagreeing(race):
    race.run(Contest(lambda: advance(2), {"wrong": lambda: advance(2) or 1}, check), about("other"))
"""
CLOCK = """
import pytest

now = [0.0]
pytestmark = pytest.mark.benchmark(timer=lambda: now[0])

def advance(seconds):
    now[0] += seconds
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The output and the JSON file of `pytest --benchmark` on the cases above."""
    folder = tmp_path_factory.mktemp("benchmarks")
    cases, saved = folder / "test_cases.py", folder / "saved.json"
    cases.write_text(CLOCK + CASES)
    options = ["-c", "pyproject.toml", "-pno:cacheprovider", f"--benchmark-json={saved}"]
    command = [sys.executable, "-m", "pytest", "--benchmark", *options, cases]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout, saved


def test_each_contender_has_a_record_and_a_disagreement_fails(run):
    output, file = run
    assert "1 failed, 1 passed" in output and "short: 20.1 s (recall 0.97)" in output
    records = json.loads(file.read_text())["benchmarks"]
    rounds = {r["name"]: r["stats"]["rounds"] for r in records if r["group"] == "Adding: agreeing"}
    assert rounds == {"fastdr": 7, "long": 1, "short": 4, "the peers' repeated step": 1}
    (result,) = read_results(records).values()
    assert result.peers == {"long": 23, "short": 20.0625} and result.ratio == 642


def test_the_page_leaves_out_a_failed_case(run, tmp_path):
    with pytest.raises(SystemExit, match="Adding: other"):
        page.main([str(run[1]), "--out", str(tmp_path / "page.md")])
    text = (tmp_path / "page.md").read_text()
    assert "| agreeing | 31.2 ms |" in text and "| other |" not in text


def saved_run(file, instructions, *cases):
    records = []
    for n_rows, ours, theirs in cases:
        about = {"kind": "whole job", "operation": "Graph", "case": str(n_rows), "target": 2}
        about |= {"growth": ["Images", n_rows], "work": {}}
        records += [
            {"group": str(n_rows), "name": name, "stats": {"min": seconds}, "extra_info": info}
            for name, seconds, info in [
                ("fastdr", ours, {"about": about}),
                ("peer", theirs, {"note": None}),
            ]
        ]
    machine = {"instructions": instructions, "machine": instructions}
    file.write_text(json.dumps({"fastdr": machine, "benchmarks": records}))
    return str(file)


def test_the_page_joins_the_parts_of_two_runs(tmp_path):
    files = [
        saved_run(tmp_path / "avx2.json", "AVX2", (100, 4, 2)),
        saved_run(tmp_path / "first.json", "AVX-512", (100, 9, 9), (1000, 20, 30)),
        saved_run(tmp_path / "again.json", "AVX-512", (100, 1, 3)),
    ]
    page.main([*files, "--out", str(tmp_path / "page.md")])
    lines = (tmp_path / "page.md").read_text().splitlines()
    assert "| 100 | 1.00 s | peer: 3.00 s | 3.00x | 2x | **0.50x** |" in lines
    assert "| 1000 | 20.0 s | peer: 30.0 s | **1.50x** | 2x |  |" in lines
    assert "| Images | 100 to 1,000 | 10.0x | 20.0x | peer: 10.0x |" in lines
    assert "| Graph | 1.50x to 3.00x | 0.50x | peer |" in lines
