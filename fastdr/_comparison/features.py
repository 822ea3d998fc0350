"""Each method's features within a fold. Only the training rows are ever fitted to."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from fastdr._comparison.span import span_coordinates
from fastdr._comparison.study import Study, parts
from fastdr._factors.class_conditional import class_conditional
from fastdr._gain.scores import Scores, SortedColumns, column_scores, ranking
from fastdr._linalg.blocks import taken_columns
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._machine.threads import map_tasks
from fastdr._machine.tuning import SMALL_TABLE_BYTES
from fastdr._pca.components import principal_components
from fastdr._pls.simpls import class_responses, simpls
from fastdr._projection import achlioptas
from fastdr._steps import counts
from fastdr._steps.encoding import binarised, logged, typical_values
from fastdr._steps.neighbors import nested_neighbors
from fastdr._steps.scaling import has_wild_values, range_scaling, scaled, z_scaling

# A principal component this small beside the first is rounding error.
_NULL_COMPONENT = 1e-12
# The parts of a method that never see the labels.
UNSUPERVISED = frozenset({"raw", "pca", "rp"})


class Shared:
    """The work that serves every fold, since each would get the same from its own rows."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.small = 8 * len(study.codes) * study.width <= SMALL_TABLE_BYTES
        # One fit of each part, at its largest size, serves every method and size.
        self.largest: dict[str, int] = {}
        for method, sizes in study.sizes.items():
            for part in parts(method) if sizes else ():
                self.largest[part] = max(self.largest.get(part, 0), sizes[-1])
        # Counts are logged fold by fold, once corrected. So is a large table, which saves a copy.
        self.X, self.unlogged = study.values, study.log and (study.normalize or not self.small)
        if study.log and not self.unlogged:
            self.X = logged(self.X, study.levels)
        self.gaps = np.flatnonzero(np.isnan(self.X.min(axis=0)))
        self.complete = not (len(self.gaps) or study.levels or self.unlogged or study.normalize)
        # Whether every fold sees the same numbers.
        self.fixed = self.complete and not study.standardize
        spans = self.fixed and self.largest.keys() & {"pca", "pls"}
        self.coordinates = span_coordinates(self.X) if spans else None
        # Clipping and z-scoring keep the order of tame training values, and so the gains.
        sorts = self.complete and self.small and "ig" in self.largest
        sorts = sorts and not (study.standardize and has_wild_values(self.X))
        self.sorted = SortedColumns(self.X, len(study.classes)) if sorts else None
        if study.genes is not None:
            self.genes, self.depths = study.genes, counts.totals(self.X, study.genes)
            # Most folds find the same common depth, and a row's draws depend on nothing else.
            thinned = partial(counts.thinned, self.X, self.genes)
            self.thinned = lru_cache(maxsize=4 if self.small else 1)(thinned)

    def map(self, function: Callable[[Any], Any], folds: Sequence[Any]) -> list[Any]:
        """Folds of a small table run side by side; with a large one, threads share each fold."""
        return map_tasks(function, folds) if self.small else list(map(function, folds))


class Fold:
    """One split. Each of its tables has the training rows first and the test rows after them."""

    def __init__(self, shared: Shared, train: Array, test: Array) -> None:
        self.shared, self.train, self.n_train = shared, train, len(train)
        self.rows = np.concatenate([train, test])
        self.codes = shared.study.codes[train]
        self.levels = {j: _seen(shared.X[train, j]) for j in shared.study.levels}
        self._table: Array | None = None
        self._coordinates: Array | None = None
        self._kept: dict[str, Array] = {}

    @property
    def table(self) -> Array:
        """The prepared rows."""
        if self._table is None:
            self._table = self._prepared()
        return self._table

    def relabelled(self, codes: Array) -> Self:
        """The same fold with other labels for its training rows."""
        fold = copy(self)
        fold._table = self.table
        fold.codes, fold._kept = codes, {p: X for p, X in self._kept.items() if p in UNSUPERVISED}
        return fold

    def _prepared(self) -> Array:
        X, rows, study = self.shared.X, self.rows, self.shared.study
        if not self.shared.complete:
            X = self._corrected() if study.normalize else X[rows]
            X = logged(X, self.levels) if self.shared.unlogged else X
            X, rows = binarised(self._imputed(X), self.levels), np.arange(len(rows))
        if not study.standardize:
            return X[rows] if X is self.shared.X else X
        return scaled(X, rows, z_scaling(X, rows[: self.n_train], study.standardize is True))

    def _corrected(self) -> Array:
        shared = self.shared
        depth = counts.common_depth(shared.X, self.train, shared.genes, shared.depths)
        X = shared.thinned(depth)[self.rows]
        return counts.divide_by_size(X, counts.size_weights(X[: self.n_train], shared.genes))

    def _imputed(self, X: Array) -> Array:
        step = max(1, SMALL_TABLE_BYTES // (8 * len(X)))
        for start in range(0, len(self.shared.gaps), step):
            gaps = self.shared.gaps[start : start + step]
            gappy, categorical = X[:, gaps], np.flatnonzero(np.isin(gaps, list(self.levels)))
            typical = typical_values(gappy[: self.n_train], categorical)
            X[:, gaps] = np.where(np.isnan(gappy), typical, gappy)
        return X

    def coordinates(self) -> Array:
        """The table, or a short form of it that gives PCA and PLS the same scores."""
        if self._coordinates is None:
            short = self.shared.coordinates
            if short is None:
                self._coordinates = span_coordinates(self.table)
            else:
                self._coordinates = self.table if short is self.shared.X else short[self.rows]
        return self._coordinates

    def neighbors(self, method: str, seed: int) -> Array:
        """Test rows x sizes x k, for as many of the method's sizes as the training rows support."""
        study = self.shared.study
        found = {part: self._largest(part, seed) for part in parts(method)}
        if not self.shared.small and 2 * sum(X.size for X in found.values()) > self.table.size:
            # Preparing a tall table again costs little beside searching it, and saves a copy.
            self._table = self._coordinates = None
        tables = nested_tables(method, found, study.sizes[method], study.rescale)
        lists = [table_neighbors(study, table, self.n_train, widths) for table, widths in tables]
        nothing = np.empty(
            (len(self.rows) - self.n_train, 0, most_voters(study, self.n_train)), int
        )
        return np.concatenate([nothing, *lists], axis=1)

    def _largest(self, part: str, seed: int) -> Array:
        if (table := self._kept.get(part)) is None:
            table = self.features(part, self.shared.largest[part], seed)
            if self.shared.small and part != "rp":
                self._kept[part] = table
        return table

    def features(self, part: str, size: int, seed: int) -> Array:
        """The first `size` features, or as many as these training rows support."""
        size = min(size, self.table.shape[1])
        if part == "raw":
            return self.table
        if part == "rp":
            return achlioptas.project(self.table, seed, size)
        if part == "ig":
            return taken_columns(self.table, self.ranking()[:size])
        if part == "pls":
            X = self.coordinates()
            responses = class_responses(self.codes, len(self.shared.study.classes))
            return simpls(X[: self.n_train], responses, size).transform(X)
        X = self.coordinates() if part == "pca" else self.table
        mean, axes = linear_axes(part, X[: self.n_train], self.codes, size)
        return Centred(X, mean).times(axes.T) if len(axes) else X[:, :0]

    def ranking(self) -> Array:
        if self.shared.sorted is None:
            return ranking(self.gains())
        codes = np.zeros(len(self.shared.X), np.intp)
        codes[self.train] = self.codes
        return self.shared.sorted.ranking(codes, self.train)

    def gains(self) -> Scores:
        X, n_classes = self.table[: self.n_train], len(self.shared.study.classes)
        return column_scores(X, self.codes, n_classes, None, with_separations=True)


def most_voters(study: Study, n_train: int) -> int:
    """Groups dealt anew for permutations can leave fewer training rows than k. Then all vote."""
    return min(study.ks[-1], n_train)


def table_neighbors(study: Study, table: Array, n_train: int, widths: Sequence[int]) -> Array:
    """Test rows x widths x k, from a table that has the training rows first."""
    table = np.ascontiguousarray(table)
    table = rescaled(table, n_train) if study.rescale else table
    return nested_neighbors(table[:n_train], table[n_train:], widths, most_voters(study, n_train))


def rescaled(table: Array, n_train: int) -> Array:
    rows = np.arange(len(table))
    return scaled(table, rows, range_scaling(table, rows[:n_train]))


def _seen(numbers: Array) -> Array:
    return np.unique(numbers[~np.isnan(numbers)])


def linear_axes(part: str, X: Array, codes: Array, size: int) -> tuple[Array, Array]:
    """The centre and the axes, as rows, of PCA or a class-conditional projection."""
    if part != "pca":
        found = class_conditional(X, codes, size, method=part)
        return found.mean, found.components
    fit = principal_components(X, max(1, min(size, len(X) - 1)))
    rank = np.count_nonzero(fit.singular_values > _NULL_COMPONENT * fit.singular_values[0])
    return fit.mean, fit.axes[:rank]


def nested_tables(
    method: str, found: dict[str, Array], sizes: Sequence[int], rescale: bool
) -> Iterator[tuple[Array, list[int]]]:
    """Tables, each with the widths at which its leading columns are the next supported sizes."""
    reduced = [part for part in parts(method) if part != "raw"]
    if not reduced:
        yield found["raw"], [found["raw"].shape[1]]
        return
    sizes = [size for size in sizes if all(size <= found[part].shape[1] for part in reduced)]
    raw = [found["raw"]] if "raw" in parts(method) else []
    widths = [sum(table.shape[1] for table in raw) + size * len(reduced) for size in sizes]
    if not sizes:
        return
    if reduced == [method]:
        yield found[method], widths
    elif "rp" in reduced and not rescale:
        # The projection's weight beside the other parts changes with its size.
        for size, width in zip(sizes, widths, strict=True):
            weights = {"rp": achlioptas.scale(size)}
            columns = [found[part][:, :size] * weights.get(part, 1) for part in reduced]
            yield np.hstack(raw + columns), [width]
    else:
        steps = map(slice, [0, *sizes], sizes)
        yield np.hstack(raw + [found[part][:, step] for step in steps for part in reduced]), widths
