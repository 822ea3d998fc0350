import pytest

from benchmarks.race import Race


@pytest.fixture
def race(benchmark, pytestconfig):
    return Race(benchmark, pytestconfig)
