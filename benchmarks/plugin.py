"""`pytest --benchmark`: run the benchmarks instead of the tests, and end with their ratios."""

import pytest

from benchmarks.results import duration, read_results, target_in_words, times

# Any of these options selects the benchmarks.
SELECTING = ("only", "json", "save", "autosave", "compare", "slow", "sweep", "large", "no_peers")
MARKERS = {
    "whole_job": "a benchmark of a whole job",
    "slow": "a benchmark that runs only under --benchmark-slow",
}


def pytest_addoption(parser):
    add = parser.getgroup("fastdr", "fastdr's benchmarks").addoption
    add("--benchmark", action="store_true", help="Time fastdr beside its peers.")
    add("--benchmark-slow", action="store_true", help="Include the slow cases.")
    add("--benchmark-no-peers", action="store_true", help="Time fastdr alone, and check nothing.")
    add("--benchmark-sweep", metavar="SEED", help="Time random problems instead.")
    add("--benchmark-sweep-cases", type=int, default=30, metavar="N", help="For each operation.")
    add("--benchmark-large", action="store_true", help="Time very large inputs instead.")


def is_selected(options):
    return options.benchmark or any(getattr(options, f"benchmark_{x}", None) for x in SELECTING)


def pytest_load_initial_conftests(early_config, args):
    """Leaner defaults than pytest-benchmark's. They go first, so that the user's options win."""
    options = early_config.known_args_namespace
    if is_selected(options):
        args[:0] = [
            f"--benchmark-max-time={0.03 if options.benchmark_sweep else 0.2}",
            "--benchmark-min-rounds=2",
            "--benchmark-columns=min,median,max,rounds",
        ]


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    options = config.option
    if is_selected(options) and config.args_source != config.ArgsSource.ARGS:
        chosen = {"sweep": options.benchmark_sweep, "large": options.benchmark_large}
        names = [name for name in chosen if chosen[name]] or ["rows", "hardware"]
        config.args = [str(config.rootpath / "benchmarks" / f"test_{name}.py") for name in names]


def pytest_ignore_collect(collection_path, config):
    folder, options = config.rootpath / "benchmarks", config.option
    wanted = {
        folder: is_selected(options),
        folder / "test_sweep.py": options.benchmark_sweep,
        folder / "test_large.py": options.benchmark_large,
    }
    return None if wanted.get(collection_path, True) else True


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_json(output_json):
    from benchmarks import hardware

    output_json["fastdr"] = {"instructions": hardware.cpu.PATH, "machine": hardware.describe()}


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    session = config.pluginmanager.get_plugin("pytest-benchmark")
    timed = [one for one in session.benchmarks if one and not one.has_error] if session else []
    results = list(read_results(one.as_dict(include_data=False) for one in timed).values())
    if not results:
        return
    from benchmarks import hardware, harness

    if config.option.benchmark_sweep:
        results.sort(key=lambda result: (result.operation, result.ratio if result.peers else 0))
    write, width = terminalreporter.write_line, max(len(result.case) for result in results)
    terminalreporter.section("fastdr beside its peers (ratio: the fastest peer's time over ours)")
    write(f"  {'case':{width}} {'fastdr':>10} {'ratio':>7} {'target':>7}   peers")
    operation = None
    for result in results:
        if result.operation != operation:
            write(operation := result.operation, bold=True)
        ratio = times(result.ratio) if result.peers else ""
        write(
            f"  {result.case:{width}} {duration(result.ours):>10} {ratio:>7}"
            f" {target_in_words(result.target):>7}   {result.peers_in_words()}",
            red=bool(result.peers) and result.falls_short,
        )
    write(f"\n{hardware.describe()}")
    if harness.MISSING_PEERS:
        missing = ", ".join(sorted(harness.MISSING_PEERS))
        write(f"These peers are not installed: {missing}. The extra 'bench' has them.")
