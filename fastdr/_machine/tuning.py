"""Every tile size, cache size and cost, with how it was found.

Costs are seconds on one core of Zen 5, unless a comment says otherwise. They choose among routes
and cut work into blocks, so a value that is off by a factor of two loses speed but no accuracy.
Changing this file compiles the kernels again. scikit-learn's own costs are in `_sklearn/tuning.py`,
because `install` reads them before it loads Numba.
"""

from fastdr._machine.cpu import HAS_BYTE_PAIRS, NAME, TILE_REGISTERS, TILE_ROWS, VECTOR_BYTES

# --- Threads ---

# Waking a worker and collecting its result took 35 to 45 microseconds on Zen 5.
WAKE_SECONDS = 4e-5
# Work shorter than this stays on the calling thread.
INLINE_SECONDS = 1e-4
# The longest block of work, by choice: Ctrl-C lands between blocks.
BLOCK_SECONDS = 0.05
# Work is cut into up to this many blocks per thread, so that a thread on a fast core can take
# blocks from one on a slow core. Each must be this long, and hold this many of the caller's
# tiles, to outweigh its set-up. All three are rough guesses.
BLOCKS_PER_THREAD, BALANCED_SECONDS, BALANCED_TILES = 4, 0.01, 64
# The scratch space of all threads together, beside a quarter of the input's size. This is half of
# what the memory rule allows.
THREAD_SCRATCH_BYTES = 32e6
# How fast a thread clears its scratch space and adds it to the total. A rough guess.
SCRATCH_BYTES_PER_SECOND = 5e9

# --- Products, moments and eigenpairs ---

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

# --- Neighbours ---

# Measuring. Derived from the number of registers.
# Pairs that are measured together: enough to hide the latency of the additions.
MEASURED_PAIRS = 8 if VECTOR_BYTES == 64 else 4
# A stored row of scores is read this many at a time.
SCORE_GROUP = 32
# A sorted list of neighbours is updated this many slots at a time.
LIST_SLOTS = 8
# Longer lists are quicker to pool and sort once. Found by timing `knn` over k.
LONGEST_SORTED_LIST = 64
# Ranking scores takes time in k squared, and beyond this k costs more than it saves.
LARGEST_RANKED_K = 128
# Filling, pruning or reading one slot of a list; and scalar work on one value. Rough guesses.
LIST_SLOT_SECONDS, SCALAR_VALUE_SECONDS = 4e-9, 1e-9

# The direct route. Derived from a 32 kB L1 cache and a 1 MB L2 cache.
# Up to this width, a panel of points fits the L1 cache whole.
NARROW_WIDTH = 128
# A narrow tile has this many queries, and a transposed panel serves this many in turn.
NARROW_TILE_ROWS, QUERIES_PER_PANEL = 4, 64
# A wide tile has this many queries and as many points, with a cache line of sums for each pair.
WIDE_TILE_SIDE = 4 if VECTOR_BYTES == 64 else 2
# A strip of queries stays in L1 while a chunk of points passes, and the chunk in L2 for a band.
WIDE_STRIP, WIDE_CHUNK, WIDE_BAND = 12, 256, 72
# The sums of a block of this many pairs, with at least this many queries, stay in L2.
DIRECT_BLOCK_PAIRS, DIRECT_BLOCK_QUERIES = 1 << 16, 32
# Fitted to timings of `knn` on small tables: a pair's cost for each byte of a value, that for each
# byte of a row, and the cost of listing one neighbour.
DIRECT_PAIR_SECONDS, DIRECT_COLUMN_SECONDS, LISTING_SECONDS = 4e-11, 2.2e-12, 2e-8
# Measuring one pair alone takes as long as summing in float32 saves on this many.
ROUGH_SUMS_PER_MEASUREMENT = 8

# The full matrix of distances. Found by timing `pairwise_distances` on either side.
# Mirroring pays from this width, and from this many rows times rows times width.
MIRRORED_WIDTH, MIRRORED_STEPS = 32, 8_000_000
# A table of over so many bytes is packed if it is to meet at most so many other rows. On long rows
# or in Fortran order, that was 1.3 to 5.5 times as fast with 2 to 8, and 1.0 to 2.8 with more.
PACKED_TABLE_BYTES, PACKED_OTHERS = 1 << 20, 100
# The two tables change places if one has more rows than the first and the other under the second.
SWAPPED_ROWS, SWAPPED_POINTS = 400, 16
# Touching fresh memory keeps Ctrl-C waiting, so a block of the result has at most these bytes,
# or these rows.
DISTANCE_BLOCK_BYTES, DISTANCE_BLOCK_ROWS = 1 << 27, 256

# The screen. Sizes are derived from the registers and from a 1 MB L2 cache.
# A tile is TILE_ROWS queries by a panel of this many points.
SCREEN_PANEL = TILE_REGISTERS * VECTOR_BYTES // 4
# All queries reuse a chunk of codes while it is in L2.
SCREEN_CHUNK_BYTES, SCREEN_CHUNK_POINTS = 1 << 18, 4096
# With AVX2 alone, this many columns are summed in 16 bits. Longer runs need coarser codes; from 50
# to 784 features, 96 and 128 were no quicker.
RUN_COLUMNS = 64
# The most points, and the most codes, that are ranked at once.
RANKED_SPAN_POINTS, RANKED_SPAN_CODES = 1 << 15, 1 << 22
# Ranked codes that outgrow L2 serve this many queries at each reading.
RANKED_BAND = 6 * TILE_ROWS
# Survivors wait until this many rows of tiles have some, which fills the lanes of `measure`.
SURVIVOR_BATCH = 64
# The precision is reviewed after each batch of queries, so batches start small and then grow.
FIRST_SCREEN_BATCH, SCREEN_BATCH_BYTES = 2 * TILE_ROWS, 1 << 19
# The CPU's own prefetching stalls while a row is being rounded, so ask for memory this far ahead.
ROUNDING_PREFETCH_BYTES = 2048
# Fitted to timings of `knn` from 16 to 784 features. Pairs are a fixed cost and one per column.
SCREEN_WORD_SECONDS = 5e-10 / VECTOR_BYTES
SURVIVOR_SECONDS = 6e-9, 8e-11
ROUNDING_SECONDS = 1.5e-8, 2.5e-10
SCREEN_SETUP_SECONDS, SCREEN_CALL_SECONDS = (1.3e-4, 2e-7), 1e-5
# Beyond this many features, searches of Gaussian noise were seen to move from bytes to shorts.
SCREEN_LONG_ROW = 2500
# Long rows are screened in blocks of up to this many, as each block rounds the queries again.
SCREEN_BLOCK_ROWS = 1024
# Storing one score for ranking, and ranking for each unit of k squared.
STORED_SCORE_SECONDS, RANKING_SECONDS = 1.5e-10, 1e-10
# No screen or tree is built in less time than this.
QUICKEST_INDEX_SECONDS = 5e-5

# The k-d tree. Fitted to timings of `knn` on 100,000 rows of 2 to 8 features.
TREE_LEAF_POINTS = 64
# A subtree this large is built without leaving the cache, or keeping Ctrl-C waiting.
SUBTREE_POINTS = 1 << 17
# Building: once, and for each point and level. Searching: each query, visited point and neighbour.
TREE_START_SECONDS, TREE_LEVEL_SECONDS = 3e-5, 3.5e-9
TREE_QUERY_SECONDS, TREE_VISIT_SECONDS, TREE_NEIGHBOR_SECONDS = 3e-7, 4e-9, 3e-8

# Radius queries. Most find fewer points than this; the rest are searched again.
FIRST_RADIUS_ROOM = 32
# What lists add to a radius search, once and for each neighbour. Fitted to 300 to 5,000 points.
RADIUS_SETUP_SECONDS, RADIUS_NEIGHBOR_SECONDS = 5e-4, 2e-8
# Without lists, a block of queries meets all points at once, and to mirror them takes the sums of
# all pairs. These many points keep either within the memory rule.
DIRECT_RADIUS_POINTS, MIRRORED_RADIUS_POINTS = 1 << 14, 2048
# Up to this many radius queries are counted first, to size the lists and to refuse early.
RADIUS_SAMPLE = 128
# A fitted search tries this many of its own rows to learn which precision its points need.
PRECISION_SAMPLE = 8 * TILE_ROWS

# The route through cells. Sizes were found by timing the 15-neighbour graph of images
# and of simulated single cells, on 20,000 to a million rows of 40 and 50 principal scores.
# A cell has about this share of the root of the number of rows, within these limits.
CELL_SIZE_FACTOR, CELL_SIZES = 0.45, (224, 512)
# A cell that is this many times too large is divided again.
CELL_SIZE_TOLERANCE = 1.75
# k-means has at most this many centres at a level, samples this many rows for each, and takes
# this many steps. A block of rows with its distances stays in L2.
CLUSTER_BRANCHES, CLUSTER_SAMPLE, CLUSTER_STEPS = 64, 48, 5
CLUSTER_BLOCK_BYTES = 1 << 19
# A row is set apart if it lies this many times as far from its centre as most rows do.
STRAY_DISTANCE = 3
# The first radii come from this many of the nearest cells, and this many are searched first.
BOUNDING_CELLS, NEAR_CELLS = 8, 32
# A cell's rows are grouped by how far into another cell they reach, cut at these shares of that
# cell's extent. Most panels end between the first and the last. The 0 stands for all the rest.
NEED_SHARES = 0.8, 0.65, 0.5, 0.35, 0.0
# A thread takes this many query cells, whose codes stay in L2 while the other cells pass.
CELL_GROUP = 16
# Survivors are measured this many at a time, after asking for this many cache lines of each row
# and of each list.
MEASURING_BATCH, PREFETCHED_ROW_LINES, PREFETCHED_LIST_LINES = 128, 4, 2
# Fitted to those timings: clustering and rounding a row, and finding one neighbour of a query.
CELL_SETUP_SECONDS, CELL_NEIGHBOR_SECONDS = (3e-7, 6e-9), (5e-8, 5.6e-10)
# A neighbour costs this share more where the bounds rule out nothing, as the radii then start wide.
CELL_UNPRUNED_EXTRA = 0.7
# Spare slots and the bounds themselves make screening this much slower than its estimate. Slow
# products hide that: with AVX2 alone, 60,000 x 50 without structure gave 0.9.
CELL_PADDING = 1.0 if HAS_BYTE_PAIRS else 1.5
# Cells give up after wasting this share of another route's time, and the second in each pass. They
# take finer codes after this many needless survivors for each point. All are rough guesses.
CELL_FIRST_WASTE, CELL_PASS_WASTE, CELL_NEEDLESS_SURVIVORS = 0.05, 0.5, 30
# Every query is screened against about this many points, however good the bounds are.
CELL_LEAST_SCREENED = 6000
# The share of pairs that will be screened is guessed from this many queries and points.
CONTRAST_SAMPLES = 24, 1024
# It is (contrast / the first number) ** the second, where a query's contrast is its least distance
# over its median one: .3 for images, .45 for single cells, .6 for 20 Gaussian features.
FLAT_CONTRAST, CONTRAST_POWER, LEAST_SCREENED_SHARE = 0.6, 6, 0.05
# Rows have heavy tails if a few are this many times as far as most. A cell's codes are then coarse,
# and screening takes this many times as long.
HEAVY_TAIL_RATIO, HEAVY_TAIL_COST = 4, 2.5
# A smaller batch of radius queries takes an ordinary route.
FEWEST_CELL_QUERIES = 1024

# Filling in missing values. The two sizes are estimates.
# One thread's time for a pair of rows and a column. Measured on Zen 5, at 30 to 300 columns.
IMPUTE_SECONDS_PER_GAP = 6e-11
# Transposing the donors costs about as much as measuring ten receivers, so a block has many more.
IMPUTE_BLOCK_ROWS = 64
# A block's shortlists hold about this many donors in all, so that they stay in the level 2 cache.
IMPUTE_BLOCK_DONORS = 1 << 16

# --- PCA ---

# Up to this much work a plain SVD is quickest: it was measured at 1.0 to 1.6 times the speed.
TINY_SVD_WORK = 100_000
# Up to this many multiplications float32 data is squared in float64, which may save a round.
# A rough guess.
SINGLE_PRECISION_WORK = 1e6
# BLAS does not thread its work on a square of this side. A rough guess, on the safe side.
UNTHREADED_SIDE = 40
# What a square may take on top of half the data's size: most of the memory rule's 64 MB.
SPARE_SQUARE_BYTES = 48e6
# Vectors per Lanczos step: one register tile, whose product costs little more than the reading.
LANCZOS_BLOCK = 8
# With fewer bytes of data per line, orthogonalising outweighs the product, and narrower blocks are
# used. A rough guess; they were measured at 1.2 to 1.5 times the speed on sparse data.
LIGHT_LINE_BYTES = 2000
# A spectrum that decays takes about this many steps, and one more for each pair. A rough guess.
FEWEST_LANCZOS_STEPS = 25
# What a step takes beside its product. A rough guess. A step of a narrow block was measured at
# under half of it, and the smallest test of convergence at a third.
LANCZOS_STEP_SECONDS = 1e-4
# A large eigenproblem takes about the first times its size cubed (45 ms were measured at size
# 1,000), and a small one the second times its size squared (0.5 ms at size 100).
EIGH_SECONDS, SMALL_EIGH_SECONDS = 6e-11, 5e-8
# A square is solved directly if it is under SQUARE_BASES times as wide as the Lanczos basis,
# counting STEP_VECTORS more vectors for each step's overhead. Rough guesses.
SQUARE_BASES, STEP_VECTORS = 6, 10
# Multiplying a square by a block goes at about the speed of memory.
SQUARE_BYTES_PER_SECOND = 2.5e10
# A square up to this side (4.5 MB) is multiplied by BLAS on one thread. A rough guess; at side
# 1,500 the pool was measured at 1.35 times the speed.
CACHED_SQUARE_SIDE = 750

# --- Partial least squares ---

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

# --- Random projections ---

# One entry of the Achlioptas matrix, drawn or applied to one panel of samples. A look-up serves
# 3.6 entries, and was measured at 0.22 to 0.25 ns.
SIGN_SECONDS = 6e-11
# Tabulating a panel costs as much as this many components. A rough guess.
TABLE_COST = 25
# Drawing costs about as much as one panel. One kernel call takes up to this many panels and
# components, which makes drawing and tabulating 2% of the work each.
PANELS_PER_DRAW, COMPONENTS_PER_TABLE = 64, 1024
# With up to this many panels, threads that each draw the whole matrix lose a tenth or more, so they
# share out the features, if there are eight tables of them. On 102 x 6,033 that was measured at
# 1.1 to 1.2 times the speed.
FEW_PANELS, LEAST_SHARED_FEATURES = 16, 2048
# With few components a call takes more panels, or Python would set the pace. A rough guess.
LEAST_SUMS_PER_CALL = 1 << 16
# Up to this many rows or components, a stored matrix is multiplied. Against the tables, that was
# measured at 1.4 to 1.8 times the speed with 4 components, and 0.7 times with 8.
THIN_PROJECTION = 4
# The largest matrix that is kept between calls, at a byte per entry. Four are kept.
STORED_SIGNS = 1 << 22
# Rows whose sums are folded together in that product: half the registers of AVX2.
THIN_PRODUCT_ROWS = 8
# Rows of that product that stay in the cache while columns are added to them, and how many values
# ahead each column is prefetched. Rough guesses.
CACHED_PRODUCT_ROWS, COLUMN_PREFETCH = 2048, 128
# Components hashed together for sparse input: four AVX-512 registers hide a product's latency.
HASHED_COMPONENTS = 32

# One stored entry of a sparse matrix, applied to a panel or to a number. A rough guess.
MATRIX_ENTRY_SECONDS = 1e-9
# With fewer samples most lanes are idle, and SciPy's loop is as quick. A rough guess.
LEAST_PANEL_SAMPLES = 3
# Entries of a sparse product that one kernel call collects: 768 kB, which stay in the L2 cache.
PRODUCT_ENTRIES = 1 << 16
# NumPy's copy of one strided number. A rough guess.
STRIDED_COPY_SECONDS = 5e-10

# --- Information gain ---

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
NUMPY_SORT_ROWS = 1024 if NAME == "znver5" else 256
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

# --- A pipeline's steps ---

# The sweep over all pairs: squared differences per second on one thread, and the number of columns
# that cost a pair as much as keeping one width's list of neighbours does. Measured on Zen 4.
SWEEP_DIFFERENCES_PER_SECOND, SWEEP_COLUMNS_PER_LIST = 3e10, 10
# What the general neighbour search needs for each width before it can pay: a start, and packing
# each value. Measured on Zen 4.
SEARCH_START_SECONDS, SEARCH_PACK_SECONDS = 7e-4, 2e-9
# A query whose last neighbour is tied asks for this many times k. A rough guess.
TIED_CANDIDATES_PER_NEIGHBOR = 16
# Points in a tile of the sweep: enough independent sums to hide a fused multiply-add's latency.
SWEEP_TILE_POINTS = 8
# Three running values of this many registers leave room for a row on any CPU.
SCALING_PANEL_REGISTERS = 4
# One binomial draw by NumPy, for guessing at times. Measured roughly on Zen 5.
BINOMIAL_DRAW_SECONDS = 5e-8

# --- The comparison ---

# A table up to this size may be copied freely: sorted for all folds, and once per running fold.
# It is a quarter of what the memory rule allows beside the input.
SMALL_TABLE_BYTES = 1 << 24
# This many bootstrap weights, as 8-byte numbers, stay in the level 2 cache.
CACHED_WEIGHTS = 1 << 16
# Weightings of the samples whose AUCs are summed together: four registers of float64.
AUC_LANES = VECTOR_BYTES // 2

# A batch of permutations does the work that needs no labels once. That takes as long as some 100
# permutations do on the microarrays, so it adds a tenth to a batch of this size. A batch's
# labels may take this many bytes.
BATCH_PERMUTATIONS, BATCH_LABEL_BYTES = 1024, 1 << 25
# Permutations go through a fold in chunks of at most this many, and of about this many bytes of
# temporary arrays. Smaller chunks spend their time in Python.
CHUNK_PERMUTATIONS, CHUNK_PERMUTATION_BYTES = 256, 1 << 24
# Labellings that are screened for gain together: one register of counts, as bytes.
GAIN_SCREEN_LANES = VECTOR_BYTES

# Bytes of differences that an explanation takes at a time, so that its several temporaries stay in
# the cache. A rough guess.
EXPLANATION_BLOCK_BYTES = 1 << 18
# The yardstick is fitted to at most this many rows of a fold, and about this many multiplications'
# worth. Chosen so that it took under 0.4 s in all on 200,000 x 50 and on 400 x 20,000 (Zen 5).
YARDSTICK_MOST_ROWS, YARDSTICK_MOST_PRODUCTS = 10_000, 2e10

# --- Reading files ---

# Characters of text that are split and converted at a time. Reading 120,000 x 50 numbers on two
# cores of Zen 5 took 0.33, 0.28, 0.24, 0.23 and 0.25 s with 2^17, 2^18, 2^19, 2^20 and 2^22.
TEXT_BLOCK_CHARACTERS = 1 << 20
