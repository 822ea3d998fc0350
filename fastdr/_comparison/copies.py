"""Finding rows that are copies or near-copies of one another, and not alike by chance.

Two things must hold. Rows drawn with independent columns would seldom be so alike, which rules out
tables of a few markers or scores. And the rows stand apart from their other neighbours, which
rules out a pattern that is common because the columns are correlated.
"""

import numpy as np

from fastdr._linalg.blocks import taken_columns
from fastdr._machine.blas import blas_threads
from fastdr._machine.memory import Array
from fastdr._neighbors.search import nearest
from fastdr._steps.encoding import typical_values
from fastdr._steps.scaling import scaled, unit_scaling

# Judgements rest on at most this many columns, and on samples of this many distinct rows.
_COLUMNS, _SAMPLED_ROWS, _PROBED_ROWS = 256, 256, 1000
# A row is looked at among this many neighbours, of which it needs the second number at least.
_NEIGHBORS, _FEWEST_NEIGHBORS = 24, 5
# Near-copies lie within this share of the distance to the next row.
_NEAR = 0.6
# More than this many may well be a real subtype, unless they lie within the smaller share.
_MOST_LOOSE_COPIES, _VERY_NEAR = 6, 0.1
# Copies number at most this many, unless they are exact and under a tenth of the table.
_MOST_COPIES = 10
# Of the rows that are taken for copies, chance may account for this share at most.
_CHANCE = 0.05


def find_copies(values: Array, ranks: Array, codes: Array) -> list[Array]:
    """Groupings of the rows, as a number for each row: by copies and by near-copies, if any."""
    _, firsts, pattern, sizes = np.unique(ranks, True, True, True)
    if len(firsts) <= _FEWEST_NEIGHBORS // 2:
        return []
    table, chances = _comparable(values, firsts)
    found = []
    repeated = (sizes > 1) & (sizes <= max(_MOST_COPIES, len(values) / 10))
    if repeated.any() and _are_copies(table, chances, np.flatnonzero(repeated)):
        found.append(np.where(repeated[pattern], pattern, len(firsts) + np.arange(len(values))))
    if len(firsts) <= _FEWEST_NEIGHBORS:
        return found
    # A tight cluster that makes up much of a class is what tells that class apart.
    class_sizes = np.zeros(len(firsts), np.intp)
    np.maximum.at(class_sizes, pattern, np.bincount(codes)[codes])
    probed = _spaced(len(table), _PROBED_ROWS)
    pairs = _near_copies(table, chances, probed, sizes, class_sizes / 3)
    if len(probed) < len(table) and len(pairs):
        pairs = _near_copies(table, chances, np.arange(len(table)), sizes, class_sizes / 3)
    if len(pairs):
        from scipy.sparse import coo_array, csgraph

        links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(table), len(table)))
        cluster = csgraph.connected_components(links, directed=False)[1]
        is_near = (np.bincount(cluster) > 1)[cluster[pattern]]
        found.append(np.where(is_near, cluster[pattern], len(table) + np.arange(len(values))))
    return found


def _spaced(count: int, most: int) -> Array:
    return np.arange(min(count, most)) * count // min(count, most)


def _comparable(values: Array, rows: Array) -> tuple[Array, Array]:
    """These rows with columns of like spread, and each column's chance of a tie between two."""
    if values.shape[1] > _COLUMNS:
        values = taken_columns(values, _spaced(values.shape[1], _COLUMNS))
    sample = values[rows[_spaced(len(rows), _SAMPLED_ROWS)]]
    if np.isnan(values.min()):
        typical = typical_values(sample, ())
        values, sample = (np.where(np.isnan(X), typical, X) for X in (values, sample))
    # Outliers do not set a column's scale, and count as at most three ranges out.
    sample, tail = np.sort(sample, axis=0).clip(-1e300, 1e300), len(sample) // 20
    low, high = np.where(sample[tail] < sample[~tail], sample[[tail, ~tail]], sample[[0, -1]])
    scaling = unit_scaling(low, high)
    scaling[:2] += np.outer([-3, 3], high - low)
    steps = np.diff(sample.clip(*scaling[:2]), axis=0) * scaling[3]
    places = np.arange(1, len(sample))[:, None]
    equal_pairs = (places - np.maximum.accumulate(places * (steps > 0))).sum(axis=0)
    finest = steps.min(axis=0, where=steps > 0, initial=1)
    chances = np.maximum(equal_pairs / places.sum(), finest / (1 + finest))
    return scaled(values, rows, scaling), chances


def _nearest(table: Array, rows: Array, count: int) -> tuple[Array, Array]:
    """The distances and numbers of the rows nearest to each of these, itself first."""
    if len(table) > _PROBED_ROWS:
        return nearest(table, table if len(rows) == len(table) else table[rows], count)
    # This is exact enough here, and spares a first small comparison compiling the whole search.
    lengths = np.vecdot(table, table)
    with blas_threads(1):
        squares = lengths[rows, None] + lengths - 2 * table[rows] @ table.T
    squares[np.arange(len(rows)), rows] = -1
    others = squares.argpartition(count - 1)[:, :count]
    squares = np.take_along_axis(squares, others, axis=1)
    return np.sqrt(np.sort(squares).clip(0)), np.take_along_axis(others, squares.argsort(), axis=1)


def _bar(share: Array | float) -> Array | float:
    """How unlikely rows must be for this share of them to count as copies: a few, more so."""
    return _CHANCE * share**1.5


def _are_copies(table: Array, chances: Array, repeated: Array) -> bool:
    """Whether the rows that occur more than once do so by design."""
    share = len(repeated) / len(table)
    if len(table) * chances.prod() > _bar(share):
        return False
    if share > 0.8:
        return True
    # A pattern that recurs by chance has neighbours that differ from it in a column or two.
    rows = repeated[_spaced(len(repeated), _SAMPLED_ROWS)]
    others = _nearest(table, rows, min(_NEIGHBORS, len(table)))[1][:, 1:]
    differences = (table[others] != table[rows, None]).sum(axis=2).min(axis=1)
    return bool(np.median(differences) > 1 + (table.shape[1] > 8))


def _near_copies(table: Array, chances: Array, rows: Array, sizes: Array, most: Array) -> Array:
    """Pairs of one of these rows and a near-copy. A row's copies may total `most` in `sizes`."""
    count = min(_NEIGHBORS, len(table) - 1)
    distances, others = _nearest(table, rows, count + 1)
    distances, half, n_tried = np.maximum(distances, 1e-6), count // 2, min(_MOST_COPIES, count)
    # Column j stands for a cluster of j + 2 rows: how wide it is, beside the gap around it.
    beyond = np.minimum(distances[:, 2 : n_tried + 1], np.median(distances[:, -1]))
    ratios = distances[:, 1:n_tried] / beyond
    ratios[sizes[others[:, :n_tried]].cumsum(axis=1)[:, 1:] > most[rows, None]] = 1
    ratios[:, _MOST_LOOSE_COPIES - 1 :] *= _NEAR / _VERY_NEAR
    ends, ratios = ratios.argmin(axis=1) + 1, ratios.min(axis=1)
    near = np.flatnonzero(ratios < _NEAR)
    # Where the data has d dimensions, a ratio of r or less turns up with a chance of r ** d.
    growth = np.median(np.log(distances[:, -1] / distances[:, half])) / np.log(count / half)
    by_gap = ratios[near] ** (1 / max(growth, 1 / table.shape[1]))
    gaps = abs(table[rows[near]] - table[others[near, ends[near]]])
    by_columns = len(table) * np.clip(2 * gaps, chances, 1).prod(axis=1)
    odds = np.maximum(by_gap, by_columns)
    ordered = np.sort(odds)
    passing = ordered[ordered <= _bar(np.arange(1, len(odds) + 1) / len(rows))]
    near = near[odds <= passing.max(initial=-1)]
    own, place = np.nonzero(np.arange(n_tried) <= ends[near, None])
    return np.column_stack([rows[near[own]], others[near[own], place]])
