"""Metrics, and measuring every pair of a block."""

import math

import numpy as np

from fastdr._algorithms.blocks import BLOCK_BYTES, contiguous_rows
from fastdr._kernels.neighbors.distance_tiles import (
    PANEL,
    QUERIES_PER_PANEL,
    SCRATCH_SHAPE,
    distance_tiles,
)
from fastdr._kernels.neighbors.distances import (
    COSINE,
    EUCLIDEAN,
    MANHATTAN,
    PAIRS,
    distance_rows,
    unit_rows,
)
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import map_tasks, spread

METRICS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE, "correlation": COSINE}

# Transposing a panel of points costs about as much as measuring it against this many queries.
_FEW_QUERIES = 4
# Queries are converted to float64 a strip at a time, which then stays in the cache.
_STRIP_CELLS = 1 << 16


class Metric:
    """Turns rows into what the kernels measure: unit rows, or rows whose squares are in range."""

    def __init__(self, name: str, width: int, largest: float) -> None:
        self.name, self.code = name, METRICS[name]
        self.limit = math.inf if self.code == COSINE else 1e153 / math.sqrt(width)
        # A power of two scales exactly.
        self.exponent = 0
        if self.code != COSINE and (0 < largest < 1e-100 or largest > self.limit):
            self.exponent = math.frexp(1e100)[1] - math.frexp(largest)[1]
            self.limit = largest
        self._copies = self.code == COSINE or self.exponent != 0

    def reads_in_place(self, X: Array) -> bool:
        """Whether X goes to the kernels as it is, as points or as queries."""
        return not self._copies and X.flags.c_contiguous and X.itemsize == 8

    def block_length(self, X: Array) -> int:
        """How many rows to prepare at a time."""
        return max(1, BLOCK_BYTES // (X.shape[1] * (X.itemsize + 8 * self._copies)))

    def prepare(self, X: Array, start: int, length: int) -> Array:
        rows = contiguous_rows(X, start, start + length)
        if self.code == COSINE:
            out, centre = np.empty(rows.shape), self.name == "correlation"
            spread(lambda *span: unit_rows(rows, out, centre, *span), len(rows), rows.size * 1e-9)
            return frozen(out)
        return frozen(np.ldexp(rows, self.exponent, dtype=float)) if self.exponent else rows

    def from_kernel(self, distances: Array) -> Array:
        return np.ldexp(distances, -self.exponent, out=distances) if self.exponent else distances


def direct_seconds(width: int, n_queries: int) -> float:
    """About how long one thread takes to fetch a point and measure it against the queries."""
    return (n_queries + 3) * (4e-10 + width * 1.8e-11)


def fill_distances(
    points: Array,
    queries: Array,
    metric: int,
    out: Array,
    row: int = 0,
    column: int = 0,
    mirrored: bool = False,
) -> None:
    """Write the distances between prepared rows into `out[row:, column:]`.

    `mirrored` skips what lies below the diagonal, and writes the transpose of the rest.
    """
    stride = out.shape[1]

    strip = QUERIES_PER_PANEL * (1 + _STRIP_CELLS // (QUERIES_PER_PANEL * points.shape[1]))

    def fill(start: int, stop: int, left: int, right: int) -> None:
        for top in range(start, min(stop, len(queries)), strip):
            left = max(left, row + top - column) if mirrored else left
            Q = frozen(queries[top : min(stop, top + strip)].astype(float, copy=False))
            arguments = points[left:right], Q, metric, out, (row + top) * stride + column + left
            if len(Q) <= _FEW_QUERIES and not mirrored:
                distance_rows(*arguments)
            else:
                mirror = (column + left) * stride + row + top if mirrored else -1
                distance_tiles(*arguments, mirror, aligned_empty(SCRATCH_SHAPE, float))

    seconds = len(points) * direct_seconds(points.shape[1], len(queries))
    if mirrored:
        # Strips of a triangle differ in length, so there must be several for each thread.
        step = PANEL * min(max(1, len(queries) // (8 * PANEL)), QUERIES_PER_PANEL // PANEL)
        tops = range(0, len(queries), step)
        map_tasks(lambda top: fill(top, top + step, 0, len(points)), tops)
    elif 4 * len(queries) >= len(points) and len(queries) >= QUERIES_PER_PANEL:
        spread(lambda top, end: fill(top, end, 0, len(points)), len(queries), seconds, PAIRS)
    else:
        spread(lambda *span: fill(0, len(queries), *span), len(points), seconds, PANEL)
