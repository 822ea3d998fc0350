"""A paper's finding, and the verdict that our numbers give on it."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastdr._report.columns import columns

# One percentage point: the least difference in accuracy that counts as a gain or a loss.
POINT = 0.01
TEXT_WIDTH = 94
# Both papers ran WEKA, which scales each reduced feature to its range. Neither kept copies of a
# row in one fold, or corrected values for depth.
PROTOCOL: dict[str, Any] = {"rescale": True, "groups": False, "normalize": False, "progress": False}


class Finding(NamedTuple):
    claim: str
    # Whether the claim is true of each case that it covers.
    cases: Mapping[str, bool]
    evidence: str = ""

    def __str__(self) -> str:
        failed = [case for case, holds in self.cases.items() if not holds]
        if not failed:
            verdict = "Holds."
        elif len(failed) == len(self.cases):
            verdict = "Does not hold."
        else:
            count = f"{len(self.cases) - len(failed)} of {len(self.cases)}"
            verdict = f"Holds in part ({count}): not for {', '.join(failed)}."
        lines = [*textwrap.wrap(verdict, TEXT_WIDTH), *textwrap.wrap(self.evidence, TEXT_WIDTH)]
        return "\n    ".join([f"- {self.claim}", *lines])


def share(value: float) -> str:
    """As the papers print it: .738."""
    return f"{value:.3f}".removeprefix("0")


def aligned(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(columns(rows, "<" * len(rows[0])))
