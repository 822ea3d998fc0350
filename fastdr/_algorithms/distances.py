"""Metrics, and the full matrix of distances."""

import math

import numpy as np

from fastdr._algorithms.blocks import BLOCK_BYTES, largest_magnitude
from fastdr._kernels.distances import (
    COSINE,
    EUCLIDEAN,
    LANES,
    MANHATTAN,
    SIDE,
    distance_block,
    unit_rows,
)
from fastdr._machine.memory import Array, frozen, require_memory
from fastdr._machine.threads import spread

METRICS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": COSINE, "correlation": COSINE}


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

    def prepare(self, X: Array) -> Array:
        rows = frozen(np.ascontiguousarray(X))
        if self.code == COSINE:
            out, centre = np.empty(X.shape), self.name == "correlation"
            spread(lambda *span: unit_rows(rows, out, centre, *span), len(X), X.size * 1e-9)
            return frozen(out)
        return frozen(np.ldexp(rows, self.exponent, dtype=float)) if self.exponent else rows

    def from_kernel(self, distances: Array) -> Array:
        return np.ldexp(distances, -self.exponent, out=distances) if self.exponent else distances


def direct_seconds(width: int, n_queries: int) -> float:
    """About how long one thread takes to fetch a point and measure it against the queries."""
    return (n_queries + 2) * (2 + -(-width // LANES)) * 1.6e-10


def block_length(X: Array) -> int:
    """How many rows to prepare at a time."""
    return max(1, BLOCK_BYTES // (X.shape[1] * X.itemsize))


def pairwise(X: Array, Y: Array, metric: str = "euclidean", largest: float | None = None) -> Array:
    """The distance from each row of X to each row of Y. `largest` is their largest magnitude."""
    if largest is None:
        largest = max(largest_magnitude(X), largest_magnitude(Y))
    measured = Metric(metric, X.shape[1], largest)
    dtype = np.result_type(X, Y)
    require_memory(len(X) * len(Y) * dtype.itemsize, f"A {len(X):,} x {len(Y):,} distance matrix")
    out = np.empty((len(X), len(Y)), dtype)
    for column in range(0, len(Y), block_length(Y)):
        points = measured.prepare(Y[column : column + block_length(Y)].astype(dtype, copy=False))
        for row in range(0, len(X), block_length(X)):
            queries = measured.prepare(X[row : row + block_length(X)].astype(dtype, copy=False))
            fill_distances(points, queries, out[row:], column, measured.code)
    return measured.from_kernel(out)


def fill_distances(points: Array, queries: Array, out: Array, column: int, code: int) -> None:
    """Write a row of `out` for each prepared query, starting at `column`."""

    def by_queries(start: int, stop: int) -> None:
        distance_block(points, 0, len(points), queries[start:stop], out[start:], column, code)

    def by_points(start: int, stop: int) -> None:
        distance_block(points, start, stop, queries, out, column + start, code)

    seconds = len(points) * direct_seconds(points.shape[1], len(queries))
    if 4 * len(queries) >= len(points):
        spread(by_queries, len(queries), seconds, SIDE)
    else:
        spread(by_points, len(points), seconds, SIDE)
