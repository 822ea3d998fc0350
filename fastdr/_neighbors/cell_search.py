"""Searching one set of cells for the neighbours of another, in three passes over the threads."""

from functools import partial

import numpy as np

from fastdr._machine.cpu import TILE_ROWS
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.threads import BLOCK_SECONDS, map_tasks, thread_count
from fastdr._machine.tuning import (
    BOUNDING_CELLS,
    CELL_FIRST_WASTE,
    CELL_GROUP,
    CELL_NEEDLESS_SURVIVORS,
    CELL_PASS_WASTE,
    NEAR_CELLS,
    SCORE_GROUP,
    SCREEN_PANEL,
    SURVIVOR_BATCH,
)
from fastdr._neighbors.distances import DOUBLE, fill_distances
from fastdr._neighbors.kernels.cell_codes import START, Cells
from fastdr._neighbors.kernels.cell_pairs import N_TERMS, Limits
from fastdr._neighbors.kernels.cell_radii import bound_radii
from fastdr._neighbors.kernels.cell_screen import screen_pairs
from fastdr._neighbors.kernels.cell_survivors import (
    KEPT,
    MEASURED,
    PENDING_ROOM,
    SCREENED,
    Measured,
)
from fastdr._neighbors.kernels.distances import COSINE, EUCLIDEAN, SMALLEST_SUM
from fastdr._neighbors.kernels.shortlists import UNLIMITED, Shortlists
from fastdr._neighbors.partition import Partition
from fastdr._neighbors.screen_costs import BYTES, Precision


class CellSearch:
    """One search. If the two partitions are the same object, each pair of rows is met once."""

    def __init__(
        self, points: Partition, queries: Partition, metric: int, lists: Shortlists, others: bool
    ) -> None:
        self.points, self.queries, self.symmetric = points, queries, points is queries
        self.job = Measured(points.X, points.rows, queries.X, queries.rows, metric, lists, others)
        self.precision = Precision(points.X.shape[1])
        radii, last_rows = np.zeros(len(queries.rows)), np.where(queries.is_real, len(points.X), -1)
        widest = np.empty(len(queries.spans))
        self.limits = Limits(radii, last_rows, np.zeros(len(radii), np.uint8), widest)
        # For each query cell, how far off the centres of its near cells may be.
        self.near = np.empty(len(queries.spans))
        self._allowed_waste, self._has_given_up = 0.0, False

    def run(self, rival_seconds: float) -> bool:
        """Fill the lists. Returns False, with the lists spoilt, if another route would be quicker.

        That happens when even the finest codes rule out too little.
        """
        radii, is_cosine = self.limits.radii, self.job.metric == COSINE
        if self.job.lists.mode == UNLIMITED:
            given = self.job.lists.distances[self.queries.rows, 0]
            radii[:] = np.sqrt(2 * given) if is_cosine else given
        self._codes()  # Made here, all threads help.
        step = min(CELL_GROUP, -(-len(self.near) // (4 * thread_count())))
        groups = [slice(start, start + step) for start in range(0, len(self.near), step)]
        self._allowed_waste = rival_seconds * CELL_FIRST_WASTE
        share = rival_seconds * CELL_PASS_WASTE / len(groups)
        map_tasks(self._bound_radii, groups)
        if is_cosine:  # A cosine distance of 0 may have underflowed.
            radii += 2 * np.sqrt(SMALLEST_SUM)
        for is_near in (True, False):  # Near cells come first, and bring the radii down.
            np.maximum.reduceat(radii, self.queries.spans[:, START], out=self.limits.widest)
            map_tasks(partial(self._screen, is_near, share), groups)
        return not self._has_given_up

    def _codes(self) -> tuple[Cells, Cells]:
        level = self.precision.level
        return self.queries.cells(level), self.points.cells(level)

    def _scratch(self, cells: Cells) -> tuple[Array, Array]:
        """Room for the line between two cells, and for the terms of both."""
        slots = max(self.points.most_slots, self.queries.most_slots) + SCREEN_PANEL
        return np.empty_like(cells.words[:1]), aligned_empty((2, N_TERMS, slots), np.int32)

    def _centre_distances(self, group: slice) -> Array:
        queries, points = self._codes()
        centres = frozen(queries.centres[group])
        distances = np.empty((len(centres), len(points.centres)))
        fill_distances(frozen(points.centres), centres, EUCLIDEAN, distances, 0, DOUBLE)
        return distances

    def _bound_radii(self, group: slice) -> None:
        (queries, points), distances = self._codes(), self._centre_distances(group)
        k, last = self.job.lists.k + self.job.others, min(NEAR_CELLS, distances.shape[1]) - 1
        nearest = distances.argpartition(last, axis=1)[:, : last + 1]
        distances = np.take_along_axis(distances, nearest, axis=1)
        self.near[group] = distances[:, -1]
        if self.job.lists.mode == UNLIMITED:
            return
        nearest = np.take_along_axis(nearest, distances.argsort(axis=1), axis=1)
        n_piles = 3 * k + -3 * k % max(SCREEN_PANEL, 2 * SCORE_GROUP)
        piles = aligned_empty((self.queries.most_slots + TILE_ROWS, n_piles), np.float32)
        scratch, used = self._scratch(points), BOUNDING_CELLS + n_piles // SCREEN_PANEL
        for cell, cells in enumerate(nearest, group.start):
            bound_radii(queries, cell, points, cells[:used], k, self.limits.radii, *scratch, piles)

    def _pairs(self, group: slice, is_near: bool) -> Array:
        """Pairs of a query cell and a point cell: the near ones by distance, or all the others."""
        distances, near = self._centre_distances(group), self.near[group, None]
        if self.symmetric:
            numbers = np.arange(len(self.near))
            wanted = (distances > np.maximum(near, self.near)) != is_near
            wanted &= numbers[group, None] <= numbers
        else:
            wanted = (distances > near) != is_near
        others, cells = wanted.T.nonzero()
        pairs = np.column_stack([cells + group.start, others])
        return pairs[distances[cells, others].argsort(kind="stable")] if is_near else pairs

    def _screen(self, is_near: bool, allowed_waste: float, group: slice) -> None:
        pairs, costs = self._pairs(group, is_near), self.precision
        self._allowed_waste += allowed_waste
        # Every pair of rows in two cells may survive, beside those that were waiting.
        most_pairs = self.points.most_slots * self.queries.most_slots
        work = np.empty(
            (2, most_pairs + (SURVIVOR_BATCH + 1) * SCREEN_PANEL + PENDING_ROOM), np.int64
        )
        # Short calls let Ctrl-C land.
        budget = int(BLOCK_SECONDS / costs.survivor_seconds / 4)
        step = 1 + int(4 * BLOCK_SECONDS / (most_pairs * costs.pair_seconds(costs.level)))

        def screen(batch: Array) -> None:
            while len(batch) and not self._has_given_up:
                (queries, points), tally = self._codes(), np.zeros(3, np.int64)
                search = queries, points, self.symmetric, batch, self.job, self.limits
                batch = batch[screen_pairs(*search, *self._scratch(points), work, tally, budget) :]
                self._review(points.words.itemsize, tally)

        map_tasks(screen, np.split(pairs, range(step, len(pairs), step)))

    def _review(self, level: int, tally: Array) -> None:
        """Move to finer codes, or give up, if too many survivors were measured in vain."""
        costs, needless = self.precision, tally[MEASURED] - tally[KEPT]
        if level == BYTES:
            tolerated = CELL_NEEDLESS_SURVIVORS * len(self.points.X)
            costs.record(level, tally[SCREENED], needless, tolerated)
        else:
            self._allowed_waste -= needless * costs.survivor_seconds
            if self._allowed_waste < 0:
                self._has_given_up = True
