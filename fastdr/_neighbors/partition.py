"""Rows divided into cells, and rounded to small integers about each cell's centre."""

import math
import threading

import numpy as np

from fastdr._machine.memory import Array, aligned_empty
from fastdr._machine.threads import spread
from fastdr._machine.tuning import CELL_SIZE_FACTOR, CELL_SIZES, SCREEN_PANEL
from fastdr._neighbors.clustering import cells_of
from fastdr._neighbors.kernels.cell_codes import START, Cells, encode_cells
from fastdr._neighbors.kernels.cell_pairs import TERM_LIMIT
from fastdr._neighbors.kernels.codes import POINT_SHIFT, TOP_BYTE
from fastdr._neighbors.screen_costs import BYTES, encoding_seconds
from fastdr._neighbors.screening import empty_words, lay_out_panels

# Past this, the products of full bytes would exceed the limit on the screen's terms.
WIDEST_FOR_CELLS = TERM_LIMIT // 127**2


class Partition:
    def __init__(self, X: Array) -> None:
        size = int(np.clip(CELL_SIZE_FACTOR * math.sqrt(len(X)), *CELL_SIZES))
        cells = cells_of(X, size)
        counts = np.fromiter(map(len, cells), np.int64)
        slots = counts + -counts % SCREEN_PANEL
        self.X, self.ends, self.most_slots = X, slots.cumsum(), int(slots.max())
        starts, order = self.ends - slots, np.concatenate(cells)
        self.spans = np.column_stack([starts, counts, order[counts.cumsum() - counts]])
        self.is_real = np.arange(self.ends[-1]) < np.repeat(starts + counts, slots)
        self.rows = order[self.is_real.cumsum() - 1]
        self._encoding = threading.Lock()
        self._cells: dict[int, Cells] = {}

    def cells(self, level: int) -> Cells:
        """The codes at that precision."""
        with self._encoding:
            if level not in self._cells:
                self._cells[level] = self._encoded(level)
            return self._cells[level]

    def _encoded(self, level: int) -> Cells:
        (n_slots,), n_cells, width = self.rows.shape, len(self.spans), self.X.shape[1]
        words, panels = (
            empty_words(n_slots, width, level, as_panels) for as_panels in (False, True)
        )
        # Shorts leave their terms headroom, for pairs of cells whose steps differ widely.
        top_code = min(TOP_BYTE if level == BYTES else 1023, math.isqrt(TERM_LIMIT // width))
        shift = np.uint8(POINT_SHIFT if level == BYTES else 0).view(np.int8)
        per_cell = self.spans, np.empty((n_cells, width)), np.empty((n_cells, 2))
        per_slot = self.rows, words, panels, aligned_empty((2, n_slots), float)
        cells = Cells(*per_cell, *per_slot, top_code)

        def encode(start: int, stop: int) -> None:
            encode_cells(self.X, cells, self.ends, start, stop)
            first, last = self.spans[start, START], self.ends[stop - 1]
            np.add(words[first:last, : panels.shape[1]], shift, out=panels[first:last])
            lay_out_panels(panels, first, last)

        spread(encode, n_cells, 4 * encoding_seconds(n_slots, width))
        return cells
