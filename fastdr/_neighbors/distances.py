"""Metrics, and measuring every pair of a block."""

import math
from typing import Any

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES, contiguous_rows
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import spread
from fastdr._neighbors.kernels.distance_tiles import (
    NARROW,
    QUERIES_PER_PANEL,
    SCRATCH_BYTES,
    SIDE,
    narrow_tiles,
    wide_tiles,
)
from fastdr._neighbors.kernels.distances import COSINE, EUCLIDEAN, MANHATTAN, SQUARES, unit_rows

METRICS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE, "correlation": COSINE}
DOUBLE = np.dtype(np.float64)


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
        return not self._copies and X.flags.c_contiguous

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


def summed(metric: int) -> int:
    """The code for which the kernels leave that metric's sums unfinished."""
    return MANHATTAN if metric == MANHATTAN else SQUARES


def direct_seconds(width: int, n_queries: int, itemsize: int = 8) -> float:
    """About how long one thread takes to fetch a point and measure it against the queries."""
    return (n_queries + 4) * (4e-11 + width * 2.2e-12) * itemsize


def fill_distances(
    points: Array, queries: Array, metric: int, out: Array, at: int, dtype: np.dtype[Any]
) -> None:
    """Write the distances between prepared rows, summed in `dtype`, from the offset `at` on."""
    (n_points, width), n_queries = points.shape, len(queries)
    tiles = narrow_tiles if width <= NARROW else wide_tiles
    seconds = n_points * direct_seconds(width, n_queries, dtype.itemsize)
    by_queries = 4 * n_queries >= n_points and n_queries >= QUERIES_PER_PANEL

    def fill(start: int, stop: int) -> None:
        scratch = np.empty(SCRATCH_BYTES // dtype.itemsize, dtype)
        if by_queries:
            tiles(points, queries[start:stop], metric, out, at + start * out.shape[1], scratch)
        else:
            tiles(points[start:stop], queries, metric, out, at + start, scratch)

    spread(fill, n_queries if by_queries else n_points, seconds, SIDE)
