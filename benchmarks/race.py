"""Timing the contenders of one case fairly, each with pytest-benchmark's fixture."""

import copy
import math
import time

from benchmarks.results import ALSO_COUNTED, OURS

# Idle BLAS and OpenMP threads spin for about 0.1 s after a call.
PAUSE_SECONDS = 0.12
# A first call that takes this many times `--benchmark-max-time` is not repeated.
LONG_CALL = 8
MOST_ROUNDS = 1000


class Race:
    """One case, which is one of pytest-benchmark's groups.

    A fixture can time one call, and the peers are known only once the case has been built. So each
    contender gets its own copy of the test's fixture.
    """

    def __init__(self, benchmark, config):
        self._unused = benchmark
        self._config = config
        self._records = config.pluginmanager.get_plugin("pytest-benchmark").benchmarks

    def run(self, contest, about, peers_may_fail=False):
        """Time every contender and check its result. `about` holds fields of `results.Result`."""
        self._unused.group = f"{about['operation']}: {about['case']}"
        alone = self._config.getoption("benchmark_no_peers")
        if not self._unused.disabled:
            (contest.warm_up or contest.ours)()  # Start-up has rows of its own.
        result, our_info = self.time(OURS, contest.ours)
        for name, call in () if alone else contest.peers.items():
            try:
                theirs, info = self.time(name, call)
            except ValueError:
                if peers_may_fail:
                    continue
                raise
            info["note"] = contest.check(result, name, theirs)
        if contest.also_counted and not alone:
            call, count = contest.also_counted
            self.time(ALSO_COUNTED, call)[1]["count"] = count
        # This comes last, so that a case whose results disagree is never reported as a ratio.
        our_info["about"] = about | {"work": contest.work}

    def time(self, name, call):
        """Returns the call's result, and the `extra_info` of its record.

        The first call shows how many rounds fit in `--benchmark-max-time`, and is then dropped as
        a warm-up, unless it is a long one. The fixture's own calibration would make three calls.
        """
        budget = float(self._config.getoption("benchmark_max_time"))
        least_rounds = self._config.getoption("benchmark_min_rounds")
        rounds, enough = 1, LONG_CALL * budget
        time.sleep(0 if self._unused.disabled else PAUSE_SECONDS)
        while True:
            fixture = self._fixture(name)
            result = fixture.pedantic(call, rounds=rounds)
            if fixture.disabled or fixture.stats["total"] >= enough or rounds >= MOST_ROUNDS:
                return result, fixture.extra_info
            self._records.remove(fixture.stats)
            del result
            rounds = max(least_rounds, min(math.ceil(budget / fixture.stats["min"]), MOST_ROUNDS))
            enough = budget / 2

    def _fixture(self, name):
        fixture, self._unused = self._unused, copy.copy(self._unused)
        fixture.name, fixture.fullname, fixture.extra_info = name, f"{fixture.fullname} {name}", {}
        return fixture
