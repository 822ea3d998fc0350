"""WEKA's rule and the ranking, written plainly and sharing no code with the package."""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest


def xlogx(count):
    return count * math.log(count) if count else 0.0


def entropy(counts):
    return -sum(c / sum(counts) * math.log2(c / sum(counts)) for c in counts if c)


def split_entropy(lower, upper):
    """In WEKA's order of operations, which settles ties."""
    running = 0.0
    for side in (lower, upper):
        for count in side:
            running += xlogx(count)
        running -= xlogx(sum(side))
    return -running / ((sum(lower) + sum(upper)) * math.log(2))


def sorted_cuts(x, onehot):
    gaps = np.flatnonzero(x[:-1] < x[1:]) + 1
    if not len(gaps):
        return []
    running = onehot.cumsum(axis=0)
    sides = {
        gap: (running[gap - 1].tolist(), (running[-1] - running[gap - 1]).tolist()) for gap in gaps
    }
    gap = min(sides, key=lambda at: split_entropy(*sides[at]))
    whole, (lower, upper) = running[-1].tolist(), sides[gap]
    k, k_lower, k_upper = (int(np.count_nonzero(part)) for part in (whole, lower, upper))
    gain = entropy(whole) - split_entropy(lower, upper)
    saving = k * entropy(whole) - k_lower * entropy(lower) - k_upper * entropy(upper)
    if k < 2 or gain <= (math.log2(len(gaps)) + math.log2(3**k - 2) - saving) / len(x):
        return []
    cut = (x[gap - 1] + x[gap]) / 2
    return [*sorted_cuts(x[:gap], onehot[:gap]), cut, *sorted_cuts(x[gap:], onehot[gap:])]


def cuts(x, y):
    order = np.argsort(x)[: np.count_nonzero(x == x)]
    return sorted_cuts(x[order].astype(float), np.eye(y.max() + 1, dtype=int)[y[order]])


def gain(x, y, categorical=False):
    seen, n_classes = x == x, y.max() + 1
    if not seen.any():
        return 0.0
    bins = np.searchsorted(np.unique(x[seen]) if categorical else cuts(x, y), x[seen].astype(float))
    table = np.zeros((bins.max() + 1, n_classes))
    np.add.at(table, (bins, y[seen]), 1)
    table += np.outer(table.sum(axis=1) / seen.sum(), np.bincount(y[~seen], minlength=n_classes))
    return entropy(table.sum(axis=0)) - sum(row.sum() / len(x) * entropy(row) for row in table)


def f_statistic(x, y):
    """Exactly, over the rows that have a value; 0 where it is undefined."""
    groups = [[Fraction(v) for v in x[(y == label) & (x == x)].tolist()] for label in set(y)]
    groups = [group for group in groups if group]
    n_rows = sum(map(len, groups))
    if len(groups) < 2:
        return 0
    explained = sum(sum(group) ** 2 / len(group) for group in groups)
    between = explained - sum(map(sum, groups)) ** 2 / n_rows
    within = sum(v * v for group in groups for v in group) - explained
    if not within:
        return math.inf if between else 0
    return between / (len(groups) - 1) / (within / (n_rows - len(groups)))


def ranking(X, y):
    keys = [(-round(gain(x, y), 12), -f_statistic(x, y), j) for j, x in enumerate(X.T)]
    return [j for *_, j in sorted(keys)]


def table(seed, n_rows, n_classes):
    """Labels, and a column of every awkward kind, most of them informative."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)

    def signal():
        return rng.normal(size=n_rows) + rng.normal(size=n_classes)[y] * rng.choice([0, 1, 3, 10])

    columns = [
        signal(),
        signal().round(1),
        abs(signal()).round(),
        (signal() > 0).astype(float),
        np.maximum(signal(), 0),
        np.where(rng.random(n_rows) < 0.6, 0, signal()),
        np.where(rng.random(n_rows) < 0.3, np.nan, signal()),
        np.where(y == 0, np.nan, abs(signal()).round()),
        1 + signal().round() * 2.0**-52,
        signal() + 1e13,
        np.sign(signal()) * 0.0,
        signal() * 1e150,
        signal() * 1e-150,
        np.full(n_rows, 0.1),
        np.full(n_rows, np.nan),
    ]
    return np.column_stack(columns), y


@pytest.fixture(scope="session")
def plain():
    return SimpleNamespace(cuts=cuts, gain=gain, ranking=ranking, table=table)
