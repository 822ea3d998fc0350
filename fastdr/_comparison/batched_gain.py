"""The columns of one table ranked by information gain, under many labellings at once.

Under shuffled labels nearly every column accepts no cut, and gains nothing. A screen shows that
for many labellings together, and only the rest are scored. Equal gains go in the order of their F
statistics, and then of their positions.
"""

import numpy as np

from fastdr._comparison.kernels.batched_gain import positive_gains
from fastdr._comparison.kernels.between_classes import PANEL_COLUMNS, share_keys
from fastdr._gain.kernels.best_cut import fill_xlogx
from fastdr._gain.scores import gain_scratch
from fastdr._linalg.blocks import contiguous_rows
from fastdr._machine.memory import Array, aligned_empty, frozen
from fastdr._machine.tuning import GAIN_SCREEN_LANES
from fastdr._steps.scaling import scaled, z_scaling

# The screen's float32 product may be off by this share for each row.
_DRIFT_PER_ROW = 1e-6
# More rates would hardly raise a bar. Its logarithm must leave room in float32.
_N_RATES, _LARGEST_LOG = 12, 60


class GainRankings:
    """X holds the training rows, without missing values."""

    def __init__(self, X: Array, n_classes: int) -> None:
        self.n_classes, rows, columns = n_classes, np.arange(len(X)), contiguous_rows(X.T)
        self.panels = _panels(scaled(X, rows, z_scaling(X, rows, False)))
        # Each column's rows by rising value, doubled, plus 1 where a cut may follow.
        steps = 2 * columns.argsort().astype(np.uint32)
        columns = np.sort(columns)
        steps[:, :-1] += columns[:, :-1] < columns[:, 1:]
        self.steps, xlogx = frozen(steps), np.empty(len(X) + 1)
        fill_xlogx(xlogx)
        self.xlogx, self.bars = frozen(xlogx), _Bars(xlogx, n_classes)
        self.moves = frozen(np.exp(np.diff(xlogx)[::-1] - np.diff(xlogx)).astype(np.float32))

    def leading(self, codes: Array, count: int) -> Array:
        """For each labelling, the first `count` columns: by gain, then F, then position."""
        starts = range(0, len(codes), GAIN_SCREEN_LANES)
        return np.vstack(
            [self._leading(codes[at : at + GAIN_SCREEN_LANES], count) for at in starts]
        )

    def _leading(self, codes: Array, count: int) -> Array:
        width = len(self.steps)
        class_sizes = (codes[:, None] == np.arange(self.n_classes)[:, None]).sum(axis=2)
        # Keys sort best first, and hold the column's position in their low bits.
        bits, keys = width.bit_length(), np.empty((len(codes), width), np.int64)
        share_keys(
            self.panels, frozen(codes.argsort(kind="stable")), frozen(class_sizes), bits, keys
        )
        labellings, columns, gains = self._gains(codes, class_sizes)
        order = np.lexsort((keys[labellings, columns], -gains.round(12)))
        labellings, columns = labellings[order], columns[order]
        keys[labellings, columns] = (np.arange(len(order)) << bits) + columns - (1 << 62)
        if count < width:
            keys.partition(count - 1)
        return np.sort(keys[:, :count]) & ((1 << bits) - 1)

    def _gains(self, codes: Array, class_sizes: Array) -> tuple[Array, Array, Array]:
        """The labelling, column and gain of each pair that has a gain."""
        (width, n_rows), lanes = self.steps.shape, np.arange(GAIN_SCREEN_LANES) % len(codes)
        bars = aligned_empty((n_rows - 1, GAIN_SCREEN_LANES), np.float32)
        bars[:] = self.bars.reciprocals(class_sizes[lanes])
        narrowest = np.min_scalar_type(max(self.n_classes, class_sizes.max()))
        classes = aligned_empty((n_rows + self.n_classes, GAIN_SCREEN_LANES), narrowest)
        sizes = aligned_empty((n_rows, GAIN_SCREEN_LANES), np.float32)
        classes[:n_rows] = codes[lanes].T
        sizes[:] = np.take_along_axis(class_sizes, codes, axis=1)[lanes].T - 0.5
        pairs, gains = np.empty((2, len(codes) * width), np.int64), np.empty(len(codes) * width)
        table = self.steps, self.moves, self.xlogx
        labels = frozen(codes), frozen(class_sizes.astype(np.uint32)), frozen(bars)
        scratch = (classes[:n_rows], sizes), classes[n_rows:], gain_scratch(n_rows, self.n_classes)
        count = positive_gains(*table, *labels, *scratch, pairs, gains)
        return pairs[0, :count], pairs[1, :count], gains[:count]


def _panels(X: Array) -> Array:
    X = np.pad(X, [(0, 0), (0, -X.shape[1] % PANEL_COLUMNS)]).reshape(len(X), -1, PANEL_COLUMNS)
    panels = aligned_empty((X.shape[1], len(X), PANEL_COLUMNS), np.float64)
    panels[:] = X.swapaxes(0, 1)
    return frozen(panels)


class _Bars:
    """For each position of a cut, a likelihood ratio that it must exceed for MDL to accept it.

    A cut divides n rows with k classes and entropy H into sides of n1 and n2 rows, which have k1
    and k2 classes and entropies H1 and H2. It removes G = n H - n1 H1 - n2 H2 nats, and needs

        G > log(number of possible cuts) + log(3^k - 2) - k H + k1 H1 + k2 H2.

    Add r times the first equation, for any rate r. As H1 is at most log k1, the term
    (r n1 - k1) H1 has a largest value that no labelling changes, and so has its twin. That leaves
    a bound on G. Several rates are tried, and the best bound holds.
    """

    def __init__(self, xlogx: Array, n_classes: int) -> None:
        self.xlogx, n_rows = xlogx, len(xlogx) - 1
        self.rates = rates = np.geomspace(2, 8 * n_classes, _N_RATES)[:, None] / n_rows
        sizes, most = np.arange(1, n_rows), np.zeros((_N_RATES, n_rows - 1))
        for k in range(2, n_classes + 1):
            np.maximum(most, (rates * sizes - k) * np.log(k), out=most, where=sizes >= k)
        # The screen multiplies a bar by the column's own number of cuts, which is under n.
        self.fixed = -(most + most[:, ::-1] + rates * np.log(n_rows - 1)) / (1 + rates)
        self.fixed -= _DRIFT_PER_ROW * n_rows

    def reciprocals(self, class_sizes: Array) -> Array:
        """Positions x labellings: one over the ratio needed for each possible cut of a column."""
        k, n_rows = np.maximum(np.count_nonzero(class_sizes, axis=1), 1), len(self.xlogx) - 1
        entropy = (self.xlogx[-1] - self.xlogx[class_sizes].sum(axis=1)) / n_rows
        own = k * (np.log(3) - entropy) + np.log1p(-2 * 3.0**-k) + self.rates * n_rows * entropy
        bounds = (self.fixed[:, :, None] + (own / (1 + self.rates))[:, None]).max(axis=0)
        return np.exp(-bounds.clip(-_LARGEST_LOG, _LARGEST_LOG)).astype(np.float32)
