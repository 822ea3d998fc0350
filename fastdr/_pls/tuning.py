"""Sizes and costs that choose the route of partial least squares. Times are for Zen 5."""

from fastdr._machine.cpu import VECTOR_BYTES

# Squaring X takes as long as one sweep along rows for each this many of its shorter side: the
# rate of multiplying over the rate of reading memory.
SIDE_PER_SWEEP = 36 * VECTOR_BYTES // 64
# The cost in such sweeps of one along columns (measured: 1.3 to 1.8), and of two separate
# products on values that are scattered in memory (a rough guess).
COLUMN_SWEEPS, UNFUSED_SWEEPS = 1.5, 4
# A square of this side, with its factor, fits the memory rule's 64 MB whatever the size of X.
SMALL_SQUARE_SIDE = 1500
# One pass of a sweep over one value, of which a component takes two, at the speed of memory.
SWEEP_VALUE_SECONDS = 1e-10
# With more responses than this, packing X for a product beats streaming it. A rough guess.
FEW_RESPONSES = 4
# Columns are cut into blocks of rows, each read twice: this many values (4 MB) stay in the cache.
SWEEP_BLOCK_VALUES = 1 << 19
# Shorter pieces of a column arrive more slowly than the whole is read twice. A rough guess.
SWEEP_BLOCK_ROWS = 128
# Y scores that are made at once, so that the temporaries (256 kB each) stay in the L2 cache.
Y_SCORE_VALUES = 1 << 15
