"""Write docs/performance.md from files that `pytest --benchmark-json=FILE` wrote.

Where two files hold the same case, the later one in the list counts. Files from a run on AVX2 fill
the AVX2 column, unless there are no others.
"""

import argparse
import json
import math
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from benchmarks.results import OURS, duration, read_results, target_in_words, times

HERE = Path(__file__).parent


@dataclass
class Run:
    """All that was measured with one set of CPU instructions."""

    machine: str = ""
    results: dict = field(default_factory=dict)
    limits: dict = field(default_factory=dict)
    large: dict = field(default_factory=dict)
    many_cores: dict = field(default_factory=dict)
    failed: set = field(default_factory=set)

    def add(self, saved):
        # The description names each BLAS that was loaded, and a part of a run may load fewer.
        self.machine = max(self.machine, saved["fastdr"]["machine"], key=len)
        results = read_results(saved["benchmarks"])
        self.results |= {group: result for group, result in results.items() if result.peers}
        self.failed -= results.keys()
        for record in saved["benchmarks"]:
            info = record["extra_info"]
            if "amount" in info:
                self.limits[record["name"]] = info["amount"] / record["stats"]["min"]
            elif "many_cores" in info:
                self.many_cores[info["many_cores"]["line"]] = info["many_cores"]
            elif "table" in info:
                self.large.setdefault(info["table"], {})[info["line"]] = record
            elif record["name"] == OURS and record["group"] not in results:
                self.failed.add(record["group"])
                self.results.pop(record["group"], None)

    def by_operation(self, *kinds):
        """{operation: {group: Result}}"""
        found = {}
        for kind in kinds:
            for group, result in self.results.items():
                if result.kind == kind:
                    found.setdefault(result.operation, {})[group] = result
        return found


def table(lines):
    """Markdown from one dict for each line, without the columns that are empty throughout."""
    if not (lines := list(lines)):
        return ""
    header = [column for column in lines[0] if any(line[column] for line in lines)]
    rows = [header, ["---"] * len(header), *([line[c] for c in header] for line in lines)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def marked(ratio, falls_short):
    return f"**{times(ratio)}**" if falls_short else times(ratio)


def share_of_limit(result, limits):
    least = {unit: amount / limits[unit] for unit, amount in result.work.items() if unit in limits}
    if not least:
        return ""
    bound = max(least, key=least.get)
    return f"{least[bound] / result.ours:.0%} ({'memory' if bound == 'bytes' else bound})"


def limit_lines(limits, avx2_limits):
    def billions(rate):
        return f"{rate / 1e9:,.0f}" if rate else ""

    for unit, rate in limits.items():
        work = "Bytes read from memory" if unit == "bytes" else f"Operations on {unit}"
        yield {
            "Work": work,
            "Billions a second": billions(rate),
            "On AVX2": billions(avx2_limits.get(unit)),
        }


def case_line(result, limits, on_avx2=None, avx2_limits=None):
    peers = {"Fastest peer": result.peer_in_words(result.fastest)}
    if result.kind == "whole job":
        peers = {"Peers": result.peers_in_words()}
    return {
        "Case": result.case,
        "fastdr": duration(result.ours),
        **peers,
        "Ratio": marked(result.ratio, result.falls_short),
        "Target": target_in_words(result.target),
        "Share of the limit": share_of_limit(result, limits),
        "Ratio on AVX2": marked(on_avx2.ratio, on_avx2.falls_short) if on_avx2 else "",
        "Share on AVX2": share_of_limit(on_avx2, avx2_limits) if on_avx2 else "",
    }


def case_tables(run, avx2, kind):
    return {
        operation: table(
            case_line(result, run.limits, avx2.results.get(group), avx2.limits)
            for group, result in results.items()
        )
        for operation, results in run.by_operation(kind).items()
    }


def ratio_range(results):
    ratios = sorted(result.ratio for result in results)
    return " to ".join(dict.fromkeys(map(times, ratios[:1] + ratios[-1:])))


def summary_lines(run, avx2):
    for operation, results in run.by_operation("whole job", "call").items():
        yield {
            "Operation": operation,
            "Ratio": ratio_range(results.values()),
            "Ratio on AVX2": ratio_range(avx2.results[g] for g in results if g in avx2.results),
            "Fastest peers": "; ".join(sorted({result.fastest for result in results.values()})),
        }


def growth_lines(run):
    series = {}
    for result in run.results.values():
        if result.growth:
            series.setdefault(result.growth[0], {})[result.growth[1]] = result
    for name, by_rows in series.items():
        (fewest, first), (most, last) = (end(by_rows.items()) for end in (min, max))
        if most > fewest:
            peers = [peer for peer in last.peers if peer in first.peers]
            yield {
                "Series": name,
                "Rows": f"{fewest:,} to {most:,}",
                "Growth in rows": times(most / fewest),
                "Growth in fastdr's time": times(last.ours / first.ours),
                "Growth in the peers' times": "; ".join(
                    f"{peer}: {times(last.peers[peer] / first.peers[peer])}" for peer in peers
                ),
            }


def sweep_lines(run):
    for operation, results in run.by_operation("sweep").items():
        ratios = [result.ratio for result in results.values()]
        floor = min(result.floor_ratio for result in results.values())
        yield {
            "Operation": operation,
            "Seed": ", ".join(sorted({str(result.seed) for result in results.values()})),
            "Cases": str(len(ratios)),
            "Median ratio": times(statistics.median(ratios)),
            "Worst ratio": marked(min(ratios), min(ratios) < 1),
            "Worst against scikit-learn": marked(floor, floor < 1) if floor < math.inf else "",
        }


def loss_lines(run):
    losses = [r for r in run.results.values() if r.kind == "sweep" and r.ratio < 1]
    for result in sorted(losses, key=lambda result: result.ratio):
        yield {"Operation": result.operation} | case_line(result, {})


def large_lines(records):
    for line, record in records.items():
        peak = record["extra_info"].get("peak_bytes")
        yield {
            "Call": line,
            "Time": duration(record["stats"]["max"]),
            "Peak memory": "" if peak is None else f"{peak / 1e6:,.0f} MB",
        }


def many_core_lines(run):
    for line, found in run.many_cores.items():
        yield {
            "Call": line,
            "Work": duration(found["work"]),
            "Serial share": f"{found['serial'] / found['work']:.1%}",
            "Longest task": duration(found["longest_task"]),
        } | {
            f"Projected on {n_cores} cores": f"{duration(time)} ({times(found['work'] / time)})"
            for n_cores, time in found["projected"].items()
        }


def render(run, avx2):
    templates = Environment(
        loader=FileSystemLoader(HERE),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("page.md.jinja").render(
        machine=run.machine,
        has_avx2=bool(avx2.results),
        limits=table(limit_lines(run.limits, avx2.limits)),
        jobs=case_tables(run, avx2, "whole job"),
        growth=table(growth_lines(run)),
        summary=table(summary_lines(run, avx2)),
        calls=case_tables(run, avx2, "call"),
        sweep=table(sweep_lines(run)),
        losses=table(loss_lines(run)),
        many_cores=table(many_core_lines(run)),
        large={words: table(large_lines(records)) for words, records in run.large.items()},
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--out", type=Path, default=HERE.parent / "docs" / "performance.md")
    options, runs = parser.parse_args(arguments), {}
    for file in options.files:
        saved = json.loads(file.read_text("utf-8"))
        runs.setdefault(saved["fastdr"]["instructions"], Run()).add(saved)
    avx2 = runs.pop("AVX2", Run()) if len(runs) > 1 else Run()
    if len(runs) > 1:
        parser.error(f"These files come from different kinds of CPU: {', '.join(runs)}.")
    (run,) = runs.values()
    options.out.write_text(render(run, avx2), "utf-8")
    if failed := sorted(run.failed | avx2.failed):
        sys.exit("\n  ".join(["These cases failed, and are missing from the page:", *failed]))


if __name__ == "__main__":
    main()
