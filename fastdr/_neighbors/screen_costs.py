"""What screening costs, in seconds on one thread. No result depends on these guesses."""

import math

from fastdr._machine.cpu import HAS_BYTE_DOT, HAS_BYTE_PAIRS
from fastdr._machine.tuning import (
    MEASURED_PAIRS,
    RANKED_SPAN_CODES,
    RANKED_SPAN_POINTS,
    RANKING_SECONDS,
    ROUNDING_SECONDS,
    SCREEN_PANEL,
    SCREEN_WORD_SECONDS,
    STORED_SCORE_SECONDS,
    SURVIVOR_SECONDS,
)
from fastdr._neighbors.distances import direct_seconds

# The screen's precisions, from coarse to fine. The first two are the size of a code.
BYTES, SHORTS, UNSCREENED = 1, 2, 3


class Precision:
    """The screen's precision, which rises once needless survivors cost more than the next level.

    Results never depend on it, so threads and blocks share one without a lock.
    """

    # Past this width, the sum of a row's bytes is no longer exact in float32.
    _WIDEST_FOR_BYTES = 1 << 17

    def __init__(self, width: int) -> None:
        # Without an instruction for them, bytes multiply no faster than shorts.
        bytes_pay = HAS_BYTE_DOT or HAS_BYTE_PAIRS
        self.level = BYTES if bytes_pay and width < self._WIDEST_FOR_BYTES else SHORTS
        self.width, self.loss = width, 0.0
        # Whether the direct route last had to offer many of its points, as ties make it.
        self.crowded = False
        self.survivor_seconds = row_seconds(SURVIVOR_SECONDS, width)

    def pair_seconds(self, level: int) -> float:
        if level == UNSCREENED:
            return direct_seconds(self.width, 0) / 4
        return (self.width * level / 4 + 2) * SCREEN_WORD_SECONDS

    def ranking_saves(self, n_points: int, k: int, seen: int = 0) -> float:
        """For each query that has `seen` other points: fewer are measured, but all are stored."""
        before, after = (
            expected_offers(n, k) - ranked_offers(n, self.width, k) if n else 0
            for n in (seen, seen + n_points)
        )
        ranking = n_points * STORED_SCORE_SECONDS + k * k * RANKING_SECONDS
        return (after - before) * self.survivor_seconds - ranking

    def record(self, level: int, screened: float, needless: float, tolerated: float) -> None:
        """Count pairs that were screened, and survivors that finer codes would have ruled out."""
        if level == self.level:
            saved = screened * (self.pair_seconds(level + 1) - self.pair_seconds(level))
            self.loss = max(0.0, self.loss + needless * self.survivor_seconds - saved)
            if self.loss > tolerated * self.survivor_seconds:
                self.reset(level + 1)

    def reset(self, level: int) -> None:
        self.level, self.loss = level, 0.0


def expected_offers(n_points: int, k: int) -> float:
    """How many points a search in random order offers a query, even with a perfect screen."""
    return min(n_points, SCREEN_PANEL + 1.5 * k * math.log2(1 + n_points / max(k, SCREEN_PANEL)))


def n_spans(n_points: int, width: int) -> int:
    return math.ceil(n_points * max(1 / RANKED_SPAN_POINTS, width / RANKED_SPAN_CODES))


def ranked_offers(n_points: int, width: int, k: int) -> float:
    """Like `expected_offers`, when each span of points is ranked first."""
    return min(n_points, (1.5 * k + MEASURED_PAIRS) * (1 + math.log(n_spans(n_points, width))))


def encoding_seconds(n_rows: int, width: int) -> float:
    return n_rows * row_seconds(ROUNDING_SECONDS, width)


def row_seconds(costs: tuple[float, float], width: int) -> float:
    """A fixed cost, and one for each column."""
    return costs[0] + width * costs[1]
