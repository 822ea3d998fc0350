"""An order of rows that depends on what they hold, and not on where they stand in a file."""

import numpy as np

from fastdr._machine.memory import Array

# 2**64 over the golden ratio. Its multiples cover the 64-bit integers as evenly as any can.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def row_ranks(X: Array) -> Array:
    """How many rows come before each in dictionary order. Equal rows share a rank; NaN is last.

    Changing a column's unit, or taking logarithms, changes no rank.
    """
    ranks, tied, start = np.zeros(len(X), np.intp), np.arange(len(X)), 0
    while len(tied) and start < X.shape[1]:
        # The first column settles most rows. The others are read for the rows still tied.
        stop = 2 * start + 1
        block = X[tied, start:stop]
        order = np.lexsort((*block.T[::-1], ranks[tied])) if start else block[:, 0].argsort()
        tied, block, before = tied[order], block[order], ranks[tied[order]]
        same = (block[1:] == block[:-1]) | (np.isnan(block[1:]) & np.isnan(block[:-1]))
        was_tied = np.append(False, before[1:] == before[:-1])
        is_tied = was_tied & np.append(False, same.all(axis=1))
        ranks[tied] = before + run_starts(is_tied) - run_starts(was_tied)
        tied, start = tied[is_tied | np.roll(is_tied, -1)], stop
    return ranks


def run_starts(continues: Array) -> Array:
    """For each item, the position at which its run began."""
    return np.maximum.accumulate(np.where(continues, 0, np.arange(len(continues))))


def scattered(count: int) -> Array:
    """The numbers below `count`, so ordered that the first few of any stretch span it."""
    return np.argsort(np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN)


def training_order(ranks: Array, codes: Array) -> Array:
    """The order in which to learn rows with these ranks and class codes.

    Equal distances go to the earlier row. Sorting removes the file's order, and scattering makes
    the earliest of many equal rows a fair sample of their classes.
    """
    return np.argsort(ranks * (codes.max() + 1) + codes)[scattered(len(ranks))]
