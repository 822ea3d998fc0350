"""All points within a radius, by summing the differences of every pair.

Each query's points are found in order and written out at once, so there are no lists to outgrow.
"""

import numpy as np

from fastdr._machine.memory import Array
from fastdr._machine.threads import spread
from fastdr._machine.tuning import (
    DIRECT_BLOCK_PAIRS,
    DIRECT_BLOCK_QUERIES,
    DIRECT_RADIUS_POINTS,
    MEASURED_PAIRS,
    MIRRORED_RADIUS_POINTS,
    MIRRORED_STEPS,
    NARROW_WIDTH,
    RADIUS_SETUP_SECONDS,
    SCORE_GROUP,
    WIDE_TILE_SIDE,
)
from fastdr._neighbors.direct import Direct
from fastdr._neighbors.distances import Metric, direct_seconds, fill_distances, summed
from fastdr._neighbors.kernels.sift import list_within
from fastdr._neighbors.pairwise import fill_mirrored
from fastdr._neighbors.radius import Found
from fastdr._neighbors.shortlists import in_order


def can_mirror(X: Array) -> bool:
    """Whether a search of X for its own rows would sum each pair only once."""
    is_wide = X.shape[1] > NARROW_WIDTH and X.size * len(X) > MIRRORED_STEPS
    return is_wide and len(X) <= MIRRORED_RADIUS_POINTS


def direct_radius_seconds(X: Array, Q: Array) -> float:
    if Q is X and can_mirror(X):
        return len(X) * direct_seconds(X.shape[1], len(X)) / 2
    return Direct.seconds(X, len(Q), 0) if len(X) <= DIRECT_RADIUS_POINTS else np.inf


def search_directly(
    points: Array, Q: Array | None, metric: Metric, radii: Array, found: Found
) -> None:
    """`points` are prepared, and Q is not. Without Q, the points are mirrored."""
    n_points, stride = len(points), len(points) + -len(points) % SCORE_GROUP
    step = max(DIRECT_BLOCK_QUERIES, DIRECT_BLOCK_PAIRS // n_points)
    step, seconds = min(step, metric.block_length(points)), Direct.seconds(points, len(radii), 0)
    if Q is None:
        all_sums = np.empty((n_points, stride))
        fill_mirrored(points, points, summed(metric.code), all_sums, 0, 0)

    def queries_and_sums(batch: slice, spare: Array) -> tuple[Array, Array]:
        if Q is None:
            return points[batch], all_sums[batch]
        queries = metric.prepare_queries(Q[batch], points)
        sums = spare.view(queries.dtype)[: len(queries) * stride].reshape(-1, stride)
        fill_distances(points, queries, summed(metric.code), sums, 0, sums.dtype)
        return queries, sums

    def search(start: int, stop: int) -> None:
        # In one piece, or the allocator would return them to the system after every call.
        spare, distances, places = np.empty((3, min(step, stop - start) * stride + MEASURED_PAIRS))
        indices = places.view(np.int64)
        for at in range(start, stop, step):
            batch = slice(at, min(at + step, stop))
            queries, sums = queries_and_sums(batch, spare)
            ends = np.empty(len(queries), np.int64)
            wanted = radii[batch], found.dtype is not None, at if found.others else -1
            list_within(points, queries, metric.code, *wanted, sums, indices, distances, ends)
            if found.by_distance:
                _sort_each(distances, indices, ends, n_points)
            found.add(batch, distances[: ends[-1]], indices[: ends[-1]].copy(), ends)

    # A short job is mostly Python's work, which threads would only take turns at.
    seconds *= seconds > RADIUS_SETUP_SECONDS
    sizes = {"scratch_bytes": 24 * step * stride, "data_bytes": points.nbytes}
    spread(search, len(radii), seconds, WIDE_TILE_SIDE, **sizes)


def _sort_each(distances: Array, indices: Array, ends: Array, n_points: int) -> None:
    """Sort each query's points by distance, as the rows of a padded table."""
    counts, total = np.diff(ends, prepend=0), ends[-1]
    is_real = np.arange(counts.max()) < counts[:, None]
    lengths, rows = np.full(is_real.shape, np.inf), np.full(is_real.shape, n_points)
    lengths[is_real], rows[is_real] = distances[:total], indices[:total]
    distances[:total], indices[:total] = (table[is_real] for table in in_order(lengths, rows))
