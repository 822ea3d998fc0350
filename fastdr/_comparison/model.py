"""The fitted winner as plain arrays, and the one way in which it answers new samples.

`ReducedKNNCV`, `fastdr compare --predict` and `fastdr predict` all predict through this. It does
the arithmetic of the winner's pipeline, without importing scikit-learn.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastdr._comparison.scale_check import check_scale
from fastdr._input.columns import Levels, as_frame, as_numbers
from fastdr._input.validation import as_matrix
from fastdr._linalg.blocks import BLOCK_BYTES
from fastdr._linalg.moments import column_moments
from fastdr._linalg.products import Centred
from fastdr._machine.memory import Array
from fastdr._neighbors.search import nearest
from fastdr._projection import achlioptas
from fastdr._steps.counts import are_whole, corrected
from fastdr._steps.encoding import binarised, logged, sources
from fastdr._steps.neighbors import tied_nearest
from fastdr._steps.scaling import scaled

LACKING = "it lacks most of what the model uses"
OFF_SCALE = "it is on another scale than the training samples"
# The share of a size factor that may come from genes that a sample of counts lacks.
_MOST_DEPTH_LACKING = 0.2


class Reduction(NamedTuple):
    """Some columns passed on, or the axes through a centre, or a seeded random projection."""

    columns: Array | None = None
    centre: Array | None = None
    axes: Array | None = None
    seed_and_size: Array | None = None

    def apply(self, table: Array) -> Array:
        if self.columns is not None:
            return table.take(self.columns, axis=1)
        if self.axes is not None:
            return Centred(table, self.centre).times(self.axes.T)
        seed, size = np.asarray(self.seed_and_size).tolist()
        return achlioptas.project(table, seed, size, achlioptas.scale(size))

    def linear_map(self, width: int) -> Array:
        """A matrix with a row per output, or the numbers of the columns that are passed on."""
        if self.seed_and_size is not None:
            seed, size = self.seed_and_size.tolist()
            return achlioptas.signs(seed, size, width) * achlioptas.scale(size)
        return np.asarray(self.axes if self.columns is None else self.columns)


class Votes(NamedTuple):
    """The answer for each new sample."""

    # Why the sample gets no prediction, or "" if it gets one.
    refusals: Array
    # The class's position, or -1, and each class's share of the votes, or NaN.
    codes: Array
    shares: Array
    # For the predicted samples alone: their nearest cases, and their rows before the reduction.
    distances: Array
    neighbors: Array
    prepared: Array


@dataclass(eq=False)
class Model:
    """All that is saved of a winner. Its steps cover only the features at `positions`."""

    # Plain values: the `winner`, the `settings` of its comparison, and for a file the name of its
    # `label` and the columns `left_out`.
    about: dict[str, Any]
    # Which of the training table's columns were features, and the names of those.
    is_feature: Array
    feature_names: Array
    positions: Array
    levels: Levels
    # The training cases as they were given, and the order in which ties go to them.
    values: Array
    codes: Array
    classes: Array
    case_names: Array
    order: Array
    fill: Array
    reductions: list[Reduction]
    depth: Array | None = None
    depth_weights: Array | None = None
    scaling: Array | None = None
    rescaling: Array | None = None

    @property
    def names(self) -> Array:
        return self.feature_names[self.positions]

    @property
    def k(self) -> int:
        return self.about["winner"]["n_neighbors"]

    @cached_property
    def sources(self) -> Array:
        """The feature behind each prepared column."""
        return sources(len(self.positions), self.levels)

    @cached_property
    def is_numeric(self) -> Array:
        return ~np.isin(np.arange(len(self.positions)), list(self.levels))

    @cached_property
    def weighted_maps(self) -> list[tuple[Array, Array]]:
        """Each reduction's linear map, and the factors by which its outputs are then multiplied."""
        maps = [one.linear_map(len(self.sources)) for one in self.reductions]
        ends = np.cumsum([len(one) for one in maps])
        factors = np.ones(ends[-1]) if self.rescaling is None else self.rescaling[3]
        return list(zip(maps, np.split(factors, ends[:-1]), strict=True))

    @cached_property
    def weights(self) -> Array:
        """Each feature's share in the distances between cases, were the features independent."""
        spreads, weights = column_moments(self.cases, 0)[1], np.zeros(len(self.sources))
        unit = spreads.max() if self.rescaling is None else 1  # Keeps squares within the floats.
        for one, factors in self.weighted_maps:
            if one.ndim == 1:
                weights[one] += np.square(factors * spreads[one] / (unit or 1))
            else:
                weights += np.square(factors[:, None] * one * spreads / (unit or 1)).sum(axis=0)
        return np.bincount(self.sources, weights) / (weights.sum() or 1)

    @cached_property
    def is_used(self) -> Array:
        varies = np.ptp(self.cases, axis=0) > 0
        is_read = np.zeros(len(varies), bool)
        for one in self.reductions:
            is_read[slice(None) if one.columns is None else one.columns] = True
        return np.bincount(self.sources, varies & is_read) > 0

    @cached_property
    def cases(self) -> Array:
        """The training cases before the reduction."""
        return self._prepared(self._known)

    @cached_property
    def _known(self) -> Array:
        return self._corrected(self.values)

    @cached_property
    def _points(self) -> Array:
        return self._reduced(self.cases)[self.order]

    def numbers(self, X: Any, by_name: bool = False) -> Array:
        """The model's features of these samples, with NaN for any that it can do without."""
        frame = as_frame(X)
        if frame is not None and (by_name or self.about["has_names"]):
            return self._matched(frame)
        table = frame if frame is not None else np.asarray(X, object) if self.levels else X
        table = table if frame is not None or self.levels else as_matrix(table)
        if table.ndim != 2 or table.shape[1] not in (len(self.is_feature), self.is_feature.sum()):
            raise ValueError(
                f"X has shape {table.shape}, but the model expects {len(self.is_feature)} features."
            )
        has_all = table.shape[1] == len(self.is_feature)
        columns = np.flatnonzero(self.is_feature)[self.positions] if has_all else self.positions
        if len(columns) < table.shape[1]:
            table = getattr(table, "iloc", table)[:, columns]
        return as_numbers(table, self.levels)

    def _matched(self, frame: pd.DataFrame) -> Array:
        columns = self.positions
        if not np.array_equal(frame.columns, self.feature_names):
            offered, wanted = (pd.Index(map(str, one)) for one in (frame.columns, self.names))
            is_repeated = wanted.duplicated() | wanted.isin(offered[offered.duplicated()])
            if len(twice := wanted[is_repeated & self.is_used]):
                raise ValueError(f"Several features are named {twice[0]!r}: rename them.")
            once = np.flatnonzero(~offered.duplicated(keep=False))
            columns = np.append(once, -1)[offered[once].get_indexer(wanted)]
        if len(absent := self.names[self.is_used & (columns < 0)]):
            shown = ", ".join(map(repr, absent[:5].tolist())) + ", ..." * (len(absent) > 5)
            raise ValueError(
                f"The new samples lack {len(absent):,} of the {self.is_used.sum():,} features "
                f"that the model needs: {shown}"
            )
        if self._lacks_depth(columns < 0):
            raise ValueError(
                "The model corrects counts for sequencing depth, which it cannot tell from "
                f"{np.count_nonzero(columns >= 0):,} of the {len(columns):,} genes. Give the whole "
                "table of counts, and not only the genes that the winner uses."
            )
        # A feature that the model does not need may hold anything at all.
        kinds = np.array([dtype.kind for dtype in frame.dtypes] + ["O"])[columns]
        is_read = self.is_used | (self.is_numeric & np.isin(kinds, list("biuf")))
        read, values = np.flatnonzero(is_read), np.full((len(frame), len(columns)), np.nan)
        levels = {int(read.searchsorted(j)): one for j, one in self.levels.items() if is_read[j]}
        if len(read):
            values[:, read] = as_numbers(frame.iloc[:, columns[read]], levels)
        return values

    def vote(self, values: Array) -> Votes:
        """Ask the nearest training cases about these `numbers`. Refuses another scale."""
        if self.depth is not None and not are_whole(values) and are_whole(self.values):
            raise ValueError(
                "The new samples are on another scale than the training samples, which were raw "
                "counts: their values are not whole numbers. Give raw counts, at any depth."
            )
        refusals = np.where(self._lacks_most(values), LACKING, "").astype(object)
        values = self._corrected(values)
        usable = np.flatnonzero(refusals == "")
        for rows in np.array_split(usable, 1 + values.nbytes // BLOCK_BYTES):
            strays = check_scale(
                self._known, self.codes, values[rows], self.is_numeric, self.is_used, self.names
            )
            refusals[rows[strays]] = OFF_SCALE
        for reason in (LACKING, OFF_SCALE):
            if count := np.count_nonzero(refusals == reason):
                message = f"{count:,} of {len(values):,} new samples got no prediction, each as"
                warnings.warn(f"{message} {reason}.", stacklevel=4)

        answered = refusals == ""
        if self.about["settings"]["log"]:  # Only the values that count need to have a logarithm.
            values = np.where(self.is_used, values, np.nan)
        prepared = self._prepared(values if answered.all() else values[answered])
        distances, neighbors = self._nearest(prepared)
        shares = np.full((len(values), len(self.classes)), np.nan)
        ballots = self.codes[neighbors] + len(self.classes) * np.arange(len(neighbors))[:, None]
        counts = np.bincount(ballots.ravel(), minlength=len(neighbors) * len(self.classes))
        shares[answered] = counts.reshape(-1, len(self.classes)) / self.k
        codes = np.where(answered, shares.argmax(axis=1), -1)
        return Votes(refusals, codes, shares, distances, neighbors, prepared)

    def labels(self, codes: Array) -> Array:
        """Where there is no prediction: NaN among classes that are numbers, and otherwise None."""
        if codes.min() >= 0:
            return self.classes[codes]
        nothing = np.nan if self.classes.dtype.kind in "iuf" else np.array(None)
        return np.where(codes < 0, nothing, self.classes[codes])

    def _lacks_most(self, values: Array) -> Array:
        """By their number or by their weight. A level that training never saw tells nothing."""
        gaps = np.isnan(values) | (~self.is_numeric & (values < 0))
        by_number = 2 * np.count_nonzero(gaps & self.is_used, axis=1) > self.is_used.sum()
        gappy = np.flatnonzero(gaps.any(axis=1))
        if len(gappy):
            by_number[gappy] |= gaps[gappy] @ self.weights > 0.5 + 1e-9
        return by_number | self._lacks_depth(gaps)

    def _lacks_depth(self, gaps: Array) -> Array:
        """Whether too many genes are missing to tell how deeply a sample was sequenced."""
        if self.depth_weights is None:
            return np.zeros(gaps.shape[:-1], bool)
        return gaps @ self.depth_weights[1] > _MOST_DEPTH_LACKING * self.depth_weights[1].sum()

    def _nearest(self, prepared: Array) -> tuple[Array, Array]:
        if not len(prepared):
            return np.empty((0, self.k)), np.empty((0, self.k), np.intp)
        search = tied_nearest if self.about["rounding_ties"] else nearest
        distances, neighbors = search(self._points, self._reduced(prepared), self.k)
        return distances, self.order[neighbors]

    def _corrected(self, values: Array) -> Array:
        if self.depth is None or self.depth_weights is None:
            return values
        return corrected(values, float(self.depth), self.depth_weights)

    def _prepared(self, values: Array) -> Array:
        if not len(values):
            return np.empty((0, len(self.sources)))
        if self.about["settings"]["log"]:
            values = logged(values, self.levels)
        filled = np.where(np.isnan(values), self.fill, values)
        table = binarised(filled, {j: np.arange(len(one)) for j, one in self.levels.items()})
        return _scaled(table, self.scaling)

    def _reduced(self, prepared: Array) -> Array:
        parts = [one.apply(prepared) for one in self.reductions]
        return _scaled(np.hstack(parts) if len(parts) > 1 else parts[0], self.rescaling)


def _scaled(table: Array, scaling: Array | None) -> Array:
    table = np.ascontiguousarray(table)
    return table if scaling is None else scaled(table, np.arange(len(table)), scaling)
