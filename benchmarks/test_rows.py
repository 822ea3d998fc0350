import pytest

from benchmarks.harness import operation_modules, race
from benchmarks.plugin import timed_rows

ROWS = [row for module in operation_modules().values() for row in module.ROWS if not row.slow]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.operation}: {row.case}")
def test_row(row, request):
    """Fails if a peer's result differs from ours, never because of a time."""
    contest = row.build()
    if contest is None:
        pytest.skip("set FASTDR_SHARED to the folder that holds data/")
    request.config.stash[timed_rows].append((row, race(contest, budget=0.1)))
