"""`pytest --benchmark`: run the benchmarks instead of the tests, and end with their table."""

import pytest

timed_rows = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--benchmark", action="store_true", help="time fastdr beside its peers")


def pytest_configure(config):
    config.stash[timed_rows] = []
    if config.getoption("--benchmark") and config.args_source != config.ArgsSource.ARGS:
        config.args = [str(config.rootpath / "benchmarks")]


def pytest_ignore_collect(collection_path, config):
    if collection_path == config.rootpath / "benchmarks" and not config.getoption("--benchmark"):
        return True
    return None


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if not config.stash[timed_rows]:
        return
    from benchmarks import hardware, harness

    write = terminalreporter.write_line
    terminalreporter.section("fastdr beside its peers (ms; ratio to the fastest peer)")
    width = max(len(row.case) for row, _ in config.stash[timed_rows])
    write(f"  {'case':{width}} {'fastdr':>12} {'ratio':>8}   peers")
    operation = None
    for row, timing in config.stash[timed_rows]:
        if row.operation != operation:
            write(operation := row.operation, bold=True)
        write(f"  {row.case:{width}} {harness.describe(timing)}", red=timing.ratio < 1)
    write(f"\n{hardware.describe()}")
    if harness.MISSING_PEERS:
        missing = ", ".join(sorted(harness.MISSING_PEERS))
        write(f"Peers not installed: {missing}. The extra 'bench' has them.")
