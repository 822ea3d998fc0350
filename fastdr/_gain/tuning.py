"""The sizes and costs that information gain and mutual information are tuned by."""

from fastdr._machine import cpu

# One thread's time for a value. Measured on Zen 5: 5 ns in short columns, and 7 ns in long ones.
GAIN_SECONDS_PER_VALUE = 4e-9
# The values in a block of columns. Smaller blocks fit the level 2 cache better, but leave threads
# waiting for the GIL between them. Chosen by timing on Zen 5.
GAIN_BLOCK_VALUES = 100_000
# A tall table gives up its columns in slabs of three cache lines, and in steps of so many rows
# that those lines stay in the level 1 cache until they are used up.
GAIN_SLAB_COLUMNS, GAIN_SLAB_STEP_ROWS = 24, 512
# A thread's slab takes at most this, and all threads' slabs this plus an eighth of the table.
# Derived from the memory rule, which allows half the input plus 64 MB.
GAIN_SLAB_BYTES = 1 << 24
# Each slab of a CSR matrix costs a pass over all its indices. A rough guess.
GAIN_MOST_SPARSE_SLABS = 16
# A tally with more slots than this leaves the level 2 cache, and costs more than a sort.
GAIN_MOST_TALLY_SLOTS = 1 << 16
# Rows are fetched this far ahead of their use: a rough guess at what hides main memory.
GAIN_PREFETCH_ROWS = 128

# NumPy sorts columns of up to this many rows. With AVX-512 it takes 256 keys by a sorting network
# (from x86-simd-sort's source), and more by quicksort, which is slow on some CPUs. On Zen 5 that
# made whole calls 1.13 to 1.23 times as fast as the radix sort did, and 1.04 times on 1,500 rows.
NUMPY_SORT_ROWS = 1024 if cpu.NAME == "znver5" else 256
# A radix code has this many bits more than the row count, so that few values share one, and is
# sorted this many bits a pass at most, so that the counters stay in the level 1 cache. On Zen 5,
# seven spare bits were quicker than six.
RADIX_SPARE_BITS, RADIX_DIGIT_BITS = 7, 11
# Runs of one code that are shorter than twice this may be left to insertion sort. A rough guess.
RADIX_SHORT_RUN = 12

# A column is scanned whole this many times before a tree takes over. Ordinary columns, whose cuts
# fall near the middle, need fewer.
CUT_SCANS_BEFORE_TREE = 12
# The entries that a kernel visits before it returns, so that Ctrl-C can land: about 0.1 s.
CUT_ENTRIES_PER_CALL = 1 << 24
# A leaf of the tree has at least this many entries, and this many for each class, so that scanning
# it costs about as much as bounding a node.
CUT_LEAF_ENTRIES, CUT_LEAF_ENTRIES_PER_CLASS = 24, 4

# One thread's time for a value of mutual information. Measured on Zen 5: 25 to 90 ns.
MUTUAL_INFO_SECONDS_PER_VALUE = 4e-8
# The binary searches that run side by side, to hide each other's waits for memory. A rough guess.
MUTUAL_INFO_SEARCH_LANES = 16
# The points in a leaf of the k-d tree. They lie across the lanes, so this is a power of two.
# A rough guess.
MUTUAL_INFO_LEAF_POINTS = 16
# Pairs of uniform numbers drawn at once: 64 kB, which stay in the level 2 cache until used.
NOISE_PAIRS_PER_DRAW = 4096
# A logarithm, a division and a square root. A rough guess.
NOISE_SECONDS_PER_PAIR = 6e-9
