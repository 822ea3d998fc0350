"""Counting the calls of each stage, for `fastdr run --profile`."""

import json
from collections import defaultdict
from contextlib import suppress

# While a profile is being taken, every process of the script appends its calls to this file.
path: str | None = None


def record(stage: str, reason: str, seconds: float, calls: int = 1) -> None:
    """`reason` says why the call ran in scikit-learn. It is empty if the call ran in fastdr."""
    if path is not None:
        # A full disk must not end the script.
        with suppress(OSError), open(path, "a", encoding="utf-8") as file:
            file.write(json.dumps([stage, reason, seconds, calls]) + "\n")


def table(lines: list[str]) -> str:
    """The recorded calls, added up, with the longest stage first."""
    totals: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0, 0])
    for stage, reason, seconds, calls in map(json.loads, lines):
        totals[stage, reason][0] += seconds
        totals[stage, reason][1] += calls
    if not totals:
        return "fastdr: the script used no stage that fastdr speeds up."
    width = max(len(stage) for stage, _ in totals)
    rows = [f"{'Stage':{width}}    Calls  Seconds  Ran in        Why it was handed back"]
    for (stage, reason), (seconds, calls) in sorted(totals.items(), key=lambda item: -item[1][0]):
        place = f"scikit-learn  {reason}" if reason else "fastdr"
        rows.append(f"{stage:{width}} {calls:8} {seconds:8.2f}  {place}")
    return "\n".join(rows)
