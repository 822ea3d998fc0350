"""Sizes and costs of the products. Times are for one thread of Zen 5, and only guide choices."""

from fastdr._machine.cpu import VECTOR_BYTES

# Derived from the CPU.
DOUBLE_LANES = VECTOR_BYTES // 8

# Reading main memory: two threads were measured at 75 GB/s.
BYTES_PER_SECOND = 3e10
# Writing to memory that has not been touched before. A rough guess.
FRESH_BYTES_PER_SECOND = 3e9
# Copies are made in blocks of a quarter of the 64 MB that the memory rule allows.
BLOCK_BYTES = 1 << 24
# NumPy copies about this much in the time that it takes to call a kernel. A rough guess.
SMALL_COPY_BYTES = 1 << 16
# Rows transposed together: whole cache lines of each column, yet few enough for the L1 cache.
TRANSPOSED_ROWS = 64

# Packing a byte goes at the speed of memory.
PACK_SECONDS = 1 / BYTES_PER_SECOND
# Multiplying a packed byte by one number: 120 GFLOP/s in float64 with AVX-512, the rate of BLAS.
MULTIPLY_SECONDS = 1.3e-10 / VECTOR_BYTES
# Steps packed at once: enough to hide a tile's loads and stores, few enough for float32 sums.
PACKED_DEPTH = 256
# Lines whose panels stay in the L2 cache together (400 kB). They make whole panels on any CPU.
PACKED_LINES = 192
# Threads sum into copies of a square, up to this many bytes in all or a sixth of the data's.
# It is a quarter of what the memory rule allows.
PRIVATE_SQUARE_BYTES = 1 << 24
# Stripes of a square average at least this many lines. By the two costs above, packing the lines
# again for each stripe then adds a quarter to the work.
STRIPE_LINES = 80
# Up to this many columns, rows lie across the lanes. With 10 the two ways were measured level.
THIN_COLUMNS = 10
# A block of that many columns fits a 48 kB L1 cache, and is short enough for float32 sums.
THIN_BLOCK_ROWS = 512

# Rows or columns read side by side: few enough for the CPU to prefetch each. A rough guess.
MEMORY_STREAMS = 8
# How many values ahead to prefetch in a single stream: one page of float64.
STREAM_PREFETCH = 512
# Gathering up to this many columns beats reading rows that fill so few lanes. A rough guess.
GATHERED_COLUMNS = 3

# A sparse matrix's stored value times one register; and one entry of its square. Rough guesses.
STORED_VALUE_SECONDS, SPARSE_SQUARE_SECONDS = 1e-9, 1e-8
# Columns of a factor per sweep, so that the rows picked at random stay cached. A rough guess.
SPARSE_SWEEP_COLUMNS = 32
# With this many rows of a factor per stored value, only those used are prepared. A rough guess.
FEW_STORED = 4

# Up to this size NumPy's `eigh` solves an eigenproblem. At size 30 the two were measured level.
SMALL_EIGENPROBLEM = 26
# Above this size it also does when more than this share of the pairs is wanted. Rough guesses.
LARGE_EIGENPROBLEM, MOST_EIGENPAIRS = 300, 0.8
# From this many operations on, LAPACK's threads repay their spinning afterwards. A rough guess.
THREADED_EIGEN_WORK = 5e8
