"""The projection to many cores. No test depends on a measured time."""

import json

import pytest

from benchmarks.many_cores import Trace, trace
from fastdr._machine.threads import map_tasks, thread_count
from fastdr._machine.tuning import WAKE_SECONDS


def test_a_job_lasts_as_long_as_its_busiest_thread():
    found = Trace(1, [(2, [3, 1, 1, 4]), (64, [5, 2])])
    assert (found.work(), found.longest_task()) == (17, 5)
    assert found.projected() == pytest.approx(1 + (6 + WAKE_SECONDS) + 5)


def test_a_traced_call_sees_the_cores_and_keeps_its_results():
    results, before = [], thread_count()
    found = trace(lambda: results.extend(map_tasks(abs, range(-thread_count(), 0))), 16)
    assert results == list(range(16, 0, -1)) and thread_count() == before
    assert [(n_threads, len(tasks)) for n_threads, tasks in found.jobs] == [(16, 16)]


def test_the_page_labels_it_as_a_projection(tmp_path):
    pytest.importorskip("jinja2")
    from benchmarks import page

    found = {"line": "Graph", "work": 8, "serial": 1, "longest_task": 1, "projected": {"16": 2}}
    record = {"group": "many cores", "name": "graph", "extra_info": {"many_cores": found}}
    saved = {"fastdr": {"instructions": "AVX2", "machine": ""}, "benchmarks": [record]}
    (tmp_path / "cores.json").write_text(json.dumps(saved))
    page.main([str(tmp_path / "cores.json"), "--out", str(tmp_path / "page.md")])
    text = (tmp_path / "page.md").read_text()
    assert "| Projected on 16 cores |" in text
    assert "| Graph | 8.00 s | 12.5% | 1.00 s | 2.00 s (4.00x) |" in text
