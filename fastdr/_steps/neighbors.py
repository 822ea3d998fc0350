"""Neighbours and their votes, for several widths of one table and several k at once.

Distances that differ only by rounding are equal, and go to the earlier point.
"""

import math
from collections.abc import Sequence

import numpy as np

from fastdr._linalg.blocks import largest_magnitude
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import spread
from fastdr._machine.tuning import (
    SEARCH_PACK_SECONDS,
    SEARCH_START_SECONDS,
    SWEEP_COLUMNS_PER_LIST,
    SWEEP_DIFFERENCES_PER_SECOND,
    SWEEP_TILE_POINTS,
    TIED_CANDIDATES_PER_NEIGHBOR,
)
from fastdr._neighbors.search import nearest
from fastdr._steps.kernels.neighbors import (
    NO_DISTANCE,
    QUERY_LANES,
    SAME_DISTANCE,
    VOTE_LANES,
    majorities,
    nested_nearest,
    usual_range,
)
from fastdr._steps.order import row_ranks, run_starts

# Lengths within this power of two can be squared and summed freely.
_MODERATE_EXPONENT = 300


def nested_neighbors(points: Array, queries: Array, widths: Sequence[int], k: int) -> Array:
    """Queries x widths x k: the nearest points in that many leading columns.

    The tables are C-ordered float64, and the widths ascend.
    """
    columns = _leading(widths[-1])[0]
    usual = usual_range(frozen(points.ravel()), len(points), points.shape[1], columns)
    if abs(exponent := math.frexp(usual or largest_magnitude(points[:32]))[1]) > _MODERATE_EXPONENT:
        # Scaling by a power of two changes no neighbour.
        with np.errstate(over="ignore"):
            points, queries = (np.nan_to_num(np.ldexp(X, -exponent)) for X in (points, queries))
        usual = math.ldexp(usual, -exponent)
    if sweep_pays(len(points), len(queries), widths):
        return _swept(points, queries, widths, k)
    floor = NO_DISTANCE * usual
    return np.stack([_searched(points[:, :w], queries[:, :w], k, floor) for w in widths], axis=1)


def tied_nearest(points: Array, queries: Array, k: int) -> tuple[Array, Array]:
    """The distances and rows of each query's k nearest points, as the comparison finds them."""
    rows = nested_neighbors(points, queries, [points.shape[1]], k)[:, 0]
    with np.errstate(over="ignore"):
        return np.column_stack([_lengths(points[near] - queries) for near in rows.T]), rows


def _lengths(gaps: Array) -> Array:
    exponents = np.frexp(abs(gaps).max(axis=1))[1]
    gaps = np.ldexp(gaps, -exponents[:, None])
    return np.ldexp(np.sqrt(np.vecdot(gaps, gaps)), exponents)


def sweep_pays(n_points: int, n_queries: int, widths: Sequence[int]) -> bool:
    """Whether measuring every pair once is quicker than a search for each width."""
    search = len(widths) * SEARCH_START_SECONDS + n_points * sum(widths) * SEARCH_PACK_SECONDS
    return _sweep_seconds(n_points, n_queries, widths) <= search


def _sweep_seconds(n_points: int, n_queries: int, widths: Sequence[int]) -> float:
    steps = widths[-1] + len(widths) * SWEEP_COLUMNS_PER_LIST
    return n_points * n_queries * steps / SWEEP_DIFFERENCES_PER_SECOND


def _leading(width: int) -> Array:
    return frozen(np.arange(width, dtype=np.int64)[None])


def _swept(points: Array, queries: Array, widths: Sequence[int], k: int) -> Array:
    out, columns = np.empty((len(queries), len(widths), k), np.int64), _leading(widths[-1])

    def sweep(start: int, stop: int) -> None:
        block = queries[start:stop], points.shape[1], columns, widths, out[None, start:stop]
        _sweep(points, len(points), *block)

    spread(sweep, len(queries), _sweep_seconds(len(points), len(queries), widths), QUERY_LANES)
    return out


def chosen_neighbors(
    features: Array, chosen: Array, n_points: int, n_queries: int, widths: Sequence[int], k: int
) -> Array:
    """`nested_neighbors` for each of many choices of features, along a new first axis.

    `features` has a row per feature, with its values for the points, those for the queries, and
    perhaps padding. Each row of `chosen` lists features, the leading ones first.
    """
    out = np.empty((len(chosen), n_queries, len(widths), k), np.int64)
    starts = chosen * features.shape[1]
    _sweep(features, n_points, features.ravel()[n_points:], 1, starts, widths, out)
    return out


def _sweep(
    points: Array,
    n_points: int,
    queries: Array,
    step: int,
    columns: Array,
    widths: Sequence[int],
    out: Array,
) -> None:
    lists = widths[-1] + SWEEP_TILE_POINTS
    room = aligned_empty((lists + 2 * len(widths) * out.shape[-1], QUERY_LANES), np.float64)
    best, found = room[lists:].reshape(2, len(widths), -1, QUERY_LANES)
    scratch = room[: widths[-1]], room[widths[-1] : lists], best, found.view(np.int64)
    tables = frozen(points.ravel()), n_points, frozen(queries.ravel())
    nested_nearest(*tables, step, frozen(columns), frozen(np.array(widths, np.int64)), scratch, out)


def _searched(points: Array, queries: Array, k: int, floor: float) -> Array:
    """By the general search. A query whose last neighbour is tied must see the whole tie."""
    out, settled = _settled(points, queries, k, k + 1, floor)
    if not len(tied := np.flatnonzero(~settled)):
        return out
    # No query needs more than the first k of equal points.
    ranks = row_ranks(points)
    order = np.argsort(ranks, kind="stable")
    earlier = np.arange(len(order)) - run_starts(np.diff(ranks[order], prepend=-1) == 0)
    kept = np.sort(order[earlier < k])
    points, queries = np.ascontiguousarray(points[kept]), np.ascontiguousarray(queries[tied])
    rows, settled = _settled(points, queries, k, TIED_CANDIDATES_PER_NEIGHBOR * k, floor)
    if not settled.all():
        rows[~settled] = _swept(points, queries[~settled], [points.shape[1]], k)[:, 0]
    out[tied] = kept[rows]
    return out


def _settled(points: Array, queries: Array, k: int, wanted: int, floor: float) -> tuple[Array, ...]:
    """The best k of each query's `wanted` nearest points, and whether no other ties with them."""
    distances, rows = nearest(points, queries, min(wanted, len(points)))
    levels = np.zeros(rows.shape, np.int64)
    with np.errstate(over="ignore"):
        padded = np.hypot(distances[:, :-1] * (1 + SAME_DISTANCE / 2), floor)
    np.cumsum(padded < distances[:, 1:], axis=1, out=levels[:, 1:])
    settled = (levels[:, -1] > levels[:, k - 1]) | (wanted >= len(points))
    return np.sort(levels * len(points) + rows)[:, :k] % len(points), settled


def majority_votes(voters: Array, ks: Array) -> Array:
    """From the neighbours' class codes in the last axis, the winner for each ascending k.

    The result's first axis is that of k. A split vote goes to the lowest class.
    """
    lists = frozen(np.ascontiguousarray(voters, np.int32).reshape(-1, voters.shape[-1]))
    out = np.empty((len(ks), len(lists)), np.int32)
    majorities(lists, frozen(ks), aligned_empty((lists.shape[1], VOTE_LANES), np.int32), out)
    return out.reshape(len(ks), *voters.shape[:-1])
