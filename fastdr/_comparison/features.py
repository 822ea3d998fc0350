"""Each method's features within a fold. Only the training rows are ever fitted to."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastdr._comparison.span import span_coordinates
from fastdr._comparison.study import Study, parts
from fastdr._factors.class_conditional import class_conditional
from fastdr._gain.scores import Scores, SortedColumns, column_scores, ranking
from fastdr._input.values import check_finite
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._machine.threads import map_tasks
from fastdr._pca.components import principal_components
from fastdr._pls.simpls import class_responses, simpls
from fastdr._projection import achlioptas
from fastdr._steps.encoding import binarised, logged, typical_values
from fastdr._steps.scaling import scaled, z_scaling

# A table up to this size may be copied freely: sorted for all folds, and once per running fold.
_SMALL_BYTES = 1 << 24
# A principal component this small beside the first is rounding error.
_NULL_COMPONENT = 1e-12
# Magnitudes within this power of two can be squared and summed freely.
_MODERATE_EXPONENT = 300


class Shared:
    """The work that serves every fold, since each would get the same from its own rows."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.small = 8 * len(study.codes) * study.width <= _SMALL_BYTES
        used = {part for method in study.sizes for part in parts(method)}
        # A large table is logged fold by fold, which saves a copy.
        self.X, self.unlogged = study.values, study.log and not self.small
        if study.log and self.small:
            self.X = logged(self.X, study.levels)
        if not (study.standardize or study.levels or study.log):
            self.X = _moderated(self.X)
        self.gaps = np.flatnonzero(np.isnan(self.X.min(axis=0)))
        self.complete = not (len(self.gaps) or study.levels or self.unlogged)
        # Whether every fold sees the same numbers.
        self.fixed = self.complete and not study.standardize
        spans = self.fixed and used & {"pca", "pls"}
        self.coordinates = span_coordinates(self.X) if spans else None
        # Clipping and z-scoring keep the order of the training values, and so the gains.
        sorts = self.complete and self.small and "ig" in used
        self.sorted = SortedColumns(self.X, len(study.classes)) if sorts else None

    def map(self, function: Callable[[Any], Any], folds: Sequence[Any]) -> list[Any]:
        """Folds of a small table run side by side; with a large one, threads share each fold."""
        return map_tasks(function, folds) if self.small else list(map(function, folds))


def _moderated(X: Array) -> Array:
    """Scaling by a power of two changes no neighbour, and keeps squares within the floats."""
    exponent = np.frexp(check_finite(X, allow_nan=True))[1]
    return np.ldexp(X, -exponent) if abs(exponent) > _MODERATE_EXPONENT else X


class Fold:
    """One split. Each of its tables has the training rows first and the test rows after them."""

    def __init__(self, shared: Shared, train: Array, test: Array) -> None:
        self.shared, self.train, self.n_train = shared, train, len(train)
        self.rows = np.concatenate([train, test])
        self.codes = shared.study.codes[train]
        self.levels = {j: _seen(shared.X[train, j]) for j in shared.study.levels}
        self.table = self._prepared()
        self._coordinates: Array | None = None

    def _prepared(self) -> Array:
        X, rows, standardize = self.shared.X, self.rows, self.shared.study.standardize
        if not self.shared.complete:
            X = logged(X[rows], self.levels) if self.shared.unlogged else X[rows]
            X, rows = binarised(self._imputed(X), self.levels), np.arange(len(rows))
        if not standardize:
            return X[rows] if X is self.shared.X else X
        return scaled(X, rows, z_scaling(X, rows[: self.n_train], standardize is True))

    def _imputed(self, X: Array) -> Array:
        gaps = self.shared.gaps
        gappy = X[:, gaps]
        categorical = np.flatnonzero(np.isin(gaps, list(self.levels)))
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

    def features(self, part: str, size: int, seed: int) -> Array:
        """The first `size` features, or as many as these training rows support."""
        size = min(size, self.table.shape[1])
        if part == "raw":
            return self.table
        if part == "rp":
            return achlioptas.project(self.table, seed, size)
        if part == "ig":
            return self.table.take(self.ranking()[:size], axis=1)
        if part == "pls":
            X = self.coordinates()
            responses = class_responses(self.codes, len(self.shared.study.classes))
            return simpls(X[: self.n_train], responses, size).transform(X)
        X = self.coordinates() if part == "pca" else self.table
        mean, axes = linear_axes(part, X[: self.n_train], self.codes, size)
        return Centred(X, mean).times(axes.T) if len(axes) else X[:, :0]

    def ranking(self) -> Array:
        study = self.shared.study
        if self.shared.sorted is not None:
            return self.shared.sorted.ranking(study.codes, self.train)
        return ranking(self.gains())

    def gains(self) -> Scores:
        X, n_classes = self.table[: self.n_train], len(self.shared.study.classes)
        return column_scores(X, self.codes, n_classes, None, with_separations=True)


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
