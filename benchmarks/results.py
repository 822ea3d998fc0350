"""Ratios from pytest-benchmark's records, as they stand under "benchmarks" in its JSON."""

import math
from dataclasses import dataclass

OURS = "fastdr"
ALSO_COUNTED = "the peers' repeated step"


@dataclass
class Result:
    """The least time of each contender in one case, in seconds."""

    ours: float
    peers: dict[str, float]
    notes: dict[str, str | None]
    kind: str  # "whole job", "call" or "sweep".
    operation: str
    case: str
    work: dict[str, float]
    target: float | None = None
    growth: tuple[str, int] | None = None
    seed: int | None = None

    @property
    def fastest(self):
        return min(self.peers, key=self.peers.get)

    @property
    def ratio(self):
        return self.peers[self.fastest] / self.ours

    @property
    def floor_ratio(self):
        """Against scikit-learn alone."""
        seconds = [t for name, t in self.peers.items() if name.split()[0] == "scikit-learn"]
        return min(seconds, default=math.inf) / self.ours

    @property
    def falls_short(self):
        return self.ratio < (self.target or 1)

    def peer_in_words(self, name):
        note = self.notes[name]
        return f"{name}: {duration(self.peers[name])}" + (f" ({note})" if note else "")

    def peers_in_words(self):
        return "; ".join(map(self.peer_in_words, sorted(self.peers, key=self.peers.get)))


def read_results(records):
    """{group: Result} for the cases of one run that ran to the end."""
    groups, results = {}, {}
    for record in records:
        groups.setdefault(record["group"], {})[record["name"]] = record
    for group, contenders in groups.items():
        ours, repeated = contenders.pop(OURS, None), contenders.pop(ALSO_COUNTED, None)
        if ours and "about" in ours["extra_info"]:
            more = repeated["extra_info"]["count"] * repeated["stats"]["min"] if repeated else 0
            results[group] = Result(
                ours["stats"]["min"],
                {name: peer["stats"]["min"] + more for name, peer in contenders.items()},
                {name: peer["extra_info"]["note"] for name, peer in contenders.items()},
                **ours["extra_info"]["about"],
            )
    return results


def three_digits(number):
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number)))}f}"


def duration(seconds):
    return f"{three_digits(seconds)} s" if seconds >= 1 else f"{three_digits(seconds * 1e3)} ms"


def times(ratio):
    return f"{ratio:.2f}x" if ratio < 1 else f"{three_digits(ratio)}x"


def target_in_words(target):
    return f"{round(target, 2):,g}x" if target else ""
