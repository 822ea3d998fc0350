"""Timings of fastdr beside its peers, on pytest-benchmark. Run them with `pytest --benchmark`.

- `operations/` describes the cases, in the terms of `harness.py`.
- `test_*.py` run them, and `race.py` times each contender with pytest-benchmark's fixture.
- `results.py` turns pytest-benchmark's records into ratios. `plugin.py` prints those at the end of
  a run, and `page.py` writes them to the manual.
"""
