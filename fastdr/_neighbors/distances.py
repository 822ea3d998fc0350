"""Metrics, and measuring every pair of a block."""

from functools import partial
from typing import Any

import numpy as np

from fastdr._linalg.blocks import BLOCK_BYTES, contiguous_rows
from fastdr._machine.memory import Array, frozen
from fastdr._machine.threads import spread
from fastdr._machine.tuning import (
    DIRECT_COLUMN_SECONDS,
    DIRECT_PAIR_SECONDS,
    NARROW_WIDTH,
    QUERIES_PER_PANEL,
    SCALAR_VALUE_SECONDS,
    WIDE_TILE_SIDE,
)
from fastdr._neighbors.kernels.distance_tiles import SCRATCH_BYTES, narrow_tiles, wide_tiles
from fastdr._neighbors.kernels.distances import COSINE, EUCLIDEAN, MANHATTAN, SQUARES, unit_rows

METRICS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE, "correlation": COSINE}
DOUBLE = np.dtype(np.float64)


class Metric:
    """Turns rows into what the kernels measure, which for cosine distances is unit rows."""

    def __init__(self, name: str) -> None:
        self.name, self.code = name, METRICS[name]

    def reads_in_place(self, X: Array) -> bool:
        return self.code != COSINE and X.flags.c_contiguous

    def block_length(self, X: Array) -> int:
        """How many rows to prepare at a time."""
        return max(1, BLOCK_BYTES // (X.shape[1] * (X.itemsize + 8 * (self.code == COSINE))))

    def prepare(self, X: Array, start: int, length: int) -> Array:
        rows = contiguous_rows(X, start, start + length)
        if self.code != COSINE:
            return rows
        out, centre = np.empty(rows.shape), self.name == "correlation"
        spread(partial(unit_rows, rows, out, centre), len(rows), rows.size * SCALAR_VALUE_SECONDS)
        return frozen(out)

    def prepare_queries(self, Q: Array, X: Array) -> Array:
        """The kernels take queries of at least the precision of the points."""
        return self.prepare(Q.astype(X.dtype) if Q.itemsize < X.itemsize else Q, 0, len(Q))


def summed(metric: int) -> int:
    """The code for which the kernels leave that metric's sums unfinished."""
    return MANHATTAN if metric == MANHATTAN else SQUARES


def direct_seconds(width: int, n_queries: int, itemsize: int = 8) -> float:
    """About how long one thread takes to fetch a point and measure it against the queries."""
    return (n_queries + 4) * (DIRECT_PAIR_SECONDS + width * DIRECT_COLUMN_SECONDS) * itemsize


def fill_distances(
    points: Array, queries: Array, metric: int, out: Array, at: int, dtype: np.dtype[Any]
) -> None:
    """Write the distances between prepared rows, summed in `dtype`, from the offset `at` on."""
    (n_points, width), n_queries = points.shape, len(queries)
    tiles = narrow_tiles if width <= NARROW_WIDTH else wide_tiles
    seconds = n_points * direct_seconds(width, n_queries, dtype.itemsize)
    by_queries = 4 * n_queries >= n_points and n_queries >= QUERIES_PER_PANEL

    def fill(start: int, stop: int) -> None:
        scratch = np.empty(SCRATCH_BYTES // dtype.itemsize, dtype)
        if by_queries:
            tiles(points, queries[start:stop], metric, out, at + start * out.shape[1], scratch)
        else:
            tiles(points[start:stop], queries, metric, out, at + start, scratch)

    spread(fill, n_queries if by_queries else n_points, seconds, WIDE_TILE_SIDE)
