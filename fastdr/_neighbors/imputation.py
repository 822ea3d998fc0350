"""Filling in missing values from the nearest rows that have them.

The distance between two rows is the root mean square of their differences in the columns that both
have, which orders rows as scikit-learn's `nan_euclidean` does. It is summed directly in float64.
Every missing value has a shortlist of its own, since its donors must have a value in its column.
"""

import numpy as np

from fastdr._linalg.blocks import contiguous_rows
from fastdr._machine.memory import Array, aligned_empty
from fastdr._machine.threads import spread
from fastdr._machine.tuning import IMPUTE_BLOCK_DONORS, IMPUTE_BLOCK_ROWS, IMPUTE_SECONDS_PER_GAP
from fastdr._neighbors.kernels.imputation import DONORS, RECEIVERS, offer_donors
from fastdr._neighbors.shortlists import best_of, read_best


def impute(X: Array, table: Array, k: int, by_distance: bool) -> None:
    """Replace each NaN of `table`, in place, by the mean of its k nearest donors among X's rows.

    With no donor at a known distance, a value is its column's mean, which is NaN if X has none.
    """
    X, k, missing = contiguous_rows(X), min(k, len(X)), np.isnan(table)
    receivers = np.flatnonzero(missing.any(axis=1))
    if not len(receivers):
        return
    slots_per_row = np.count_nonzero(missing) / len(receivers) * max(k, 8)
    step = RECEIVERS * (1 + int(IMPUTE_BLOCK_DONORS / slots_per_row / RECEIVERS))

    def fill(start: int, stop: int) -> None:
        scratch = aligned_empty((X.shape[1] + RECEIVERS + 2, DONORS), np.float64)
        for first in range(start, stop, step):
            chosen = receivers[first : min(first + step, stop)]
            rows, columns = np.divmod(np.flatnonzero(missing[chosen]), X.shape[1])
            starts, lists = rows.searchsorted(range(len(chosen) + 1)), best_of(len(rows), k, len(X))
            Q = np.ascontiguousarray(table[chosen], np.float64)
            offer_donors(X, Q, starts, columns, lists, scratch)
            table[chosen[rows], columns] = _averages(X, columns, *read_best(lists), by_distance)

    seconds = len(receivers) * len(X) * (X.shape[1] + 8) * IMPUTE_SECONDS_PER_GAP
    spread(fill, len(receivers), seconds, min(IMPUTE_BLOCK_ROWS, step))

    missing = np.isnan(table)
    if len(columns := np.flatnonzero(missing.any(axis=0))):
        means = np.ma.masked_invalid(X[:, columns]).mean(axis=0, dtype=np.float64).filled(np.nan)
        table[:, columns] = np.where(missing[:, columns], means, table[:, columns])


def _averages(X: Array, columns: Array, squares: Array, donors: Array, by_distance: bool) -> Array:
    """The weighted mean of each list, or NaN for an empty one."""
    weights = is_filled = donors < len(X)
    values = np.where(is_filled, X.take(donors * X.shape[1] + columns[:, None], mode="clip"), 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        if by_distance:  # Donors at distance 0 leave no weight for the others.
            weights = np.where(squares[:, :1] == 0, squares == 0, 1 / np.sqrt(squares))
        return np.einsum("ij,ij->i", values, weights, dtype=np.float64) / weights.sum(axis=1)
