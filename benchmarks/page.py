"""Measure everything and write docs/performance.md.

python -m benchmarks.page --seed FRESH --keep FOLDER

Each measurement is saved in FOLDER and made only if it is missing there, so a run can resume.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from string import Template

from benchmarks import hardware, large
from benchmarks.harness import Timing, milliseconds, operation_modules

HERE = Path(__file__).parent
CASES_PER_OPERATION = 30
# How many leading rows of each operation are timed again on AVX2 code.
AVX2_ROWS = {"knn": 8, "projection": 6, "pls": 4, "pca": 4, "info_gain": 2}
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+sse4.2",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_SIMD_LEVEL": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def measured(file, module, *arguments, variables=None):
    if not file.exists():
        command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
        subprocess.run([*command, "--json", file], env=os.environ | (variables or {}), check=True)
    return json.loads(file.read_text())


def table(header, *lines):
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *lines)
    )


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.1f}x"


def peer_cell(timing):
    return f"{timing.fastest} {milliseconds(timing.peers[timing.fastest])}"


def row_cells(row, limits):
    timing, target = Timing(**row["timing"]), row["target"]
    least = {unit: amount / limits[unit] for unit, amount in timing.work.items() if unit in limits}
    bound = max(least, key=least.get, default=None)
    ratio = times(timing.ratio)
    return [
        row["case"],
        milliseconds(timing.ours),
        peer_cell(timing),
        f"**{ratio}**" if timing.ratio < (target or 1) else ratio,
        f"{target:,.3g}x" if target and target < 100 else times(target) if target else "",
        f"{least[bound] / timing.ours:.0%} of {bound}" if bound else "",
    ]


def row_tables(rows, limits):
    header = ["Case", "fastdr, ms", "Fastest peer, ms", "Ratio", "Target", "Share of limit"]
    grouped = {}
    for row in rows:
        grouped.setdefault(row["operation"], []).append(row_cells(row, limits))
    return "\n\n".join(f"### {name}\n\n{table(header, *lines)}" for name, lines in grouped.items())


def avx2_table(rows):
    lines = []
    for row in rows:
        timing = Timing(**row["timing"])
        timing.peers = {name: t for name, t in timing.peers.items() if "intelex" not in name}
        case = f"{row['operation']}, {row['case']}"
        lines.append([case, milliseconds(timing.ours), peer_cell(timing), times(timing.ratio)])
    return table(["Case", "fastdr, ms", "Fastest peer, ms", "Ratio"], *lines)


def sweep_tables(sweeps):
    summary, losses = [], []
    for name, sweep in sweeps.items():
        timings = {case: Timing(**saved) for case, saved in sweep["operations"][name].items()}
        ratios = [timing.ratio for timing in timings.values()]
        floor = min(timing.floor_ratio for timing in timings.values())
        figures = statistics.median(ratios), min(ratios), floor
        summary.append([name, str(sweep["seed"]), str(len(ratios)), *map(times, figures)])
        losses += [
            [f"{name} {case}", milliseconds(timing.ours), peer_cell(timing), times(timing.ratio)]
            for case, timing in timings.items()
            if timing.ratio < 1
        ]
    header = ["Operation", "Seed", "Cases", "Median", "Worst", "Worst against scikit-learn"]
    losses.sort(key=lambda cells: cells[-1])
    return table(header, *summary), table(["Case", "fastdr, ms", "Peer, ms", "Ratio"], *losses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="of the sweep; use a fresh one")
    parser.add_argument("--keep", type=Path, required=True, help="where measurements are saved")
    options = parser.parse_args()
    (keep := options.keep).mkdir(parents=True, exist_ok=True)
    modules, rows, avx2, sweeps, sections = operation_modules(), [], [], {}, []
    machine = measured(keep / "machine.json", "hardware")
    for name in modules:
        rows += measured(keep / f"rows-{name}.json", "rows", name)
    for number, (name, module) in enumerate(modules.items()):
        if getattr(module, "INTERFACES", None):
            settings = ("--seed", options.seed + number, "--cases", CASES_PER_OPERATION)
            sweeps[name] = measured(keep / f"sweep-{name}.json", "sweep", name, *settings)
    for name, count in AVX2_ROWS.items():
        avx2 += measured(keep / f"avx2-{name}.json", "rows", name, "--first", count, variables=AVX2)
    for name, section in large.SECTIONS.items():
        lines = measured(keep / f"large-{name}.json", "large", name)
        sections.append(f"{section.__doc__}\n\n{table(*lines)}")
    summary, losses = sweep_tables(sweeps)
    page = Template((HERE / "page.md").read_text()).substitute(
        machine=machine["description"],
        limits=hardware.in_words(machine["limits"]),
        rows=row_tables(rows, machine["limits"]),
        sweep=summary,
        losses=losses,
        avx2=avx2_table(avx2),
        large="\n\n".join(sections),
    )
    (HERE.parent / "docs" / "performance.md").write_text(page)


if __name__ == "__main__":
    main()
