"""Sizes and costs of the neighbour search. No result depends on them.

Costs are seconds on one core of Zen 5. They only choose among routes, so a factor of two is
harmless.
"""

from fastdr._machine.cpu import TILE_REGISTERS, TILE_ROWS, VECTOR_BYTES

# Neighbours: measuring. Derived from the number of registers.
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

# Neighbours: the direct route. Derived from a 32 kB L1 cache and a 1 MB L2 cache.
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

# Neighbours: the full matrix of distances. Found by timing `pairwise_distances` on either side.
# Mirroring pays from this width, and from this many rows times rows times width.
MIRRORED_WIDTH, MIRRORED_STEPS = 32, 8_000_000
# The two tables change places if one has more rows than the first and the other under the second.
SWAPPED_ROWS, SWAPPED_POINTS = 400, 16
# Touching fresh memory keeps Ctrl-C waiting, so a block of the result has at most these bytes,
# or these rows.
DISTANCE_BLOCK_BYTES, DISTANCE_BLOCK_ROWS = 1 << 27, 256

# Neighbours: the screen. Sizes are derived from the registers and from a 1 MB L2 cache.
# A tile is TILE_ROWS queries by a panel of this many points.
SCREEN_PANEL = TILE_REGISTERS * VECTOR_BYTES // 4
# All queries reuse a chunk of codes while it is in L2.
SCREEN_CHUNK_BYTES, SCREEN_CHUNK_POINTS = 1 << 18, 4096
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
SCREEN_SETUP_SECONDS = 1.3e-4, 2e-7
# Storing one score for ranking, and ranking for each unit of k squared.
STORED_SCORE_SECONDS, RANKING_SECONDS = 1.5e-10, 1e-10
# No screen or tree is built in less time than this.
QUICKEST_INDEX_SECONDS = 5e-5

# Neighbours: the k-d tree. Fitted to timings of `knn` on 100,000 rows of 2 to 8 features.
TREE_LEAF_POINTS = 64
# A subtree this large is built without leaving the cache, or keeping Ctrl-C waiting.
SUBTREE_POINTS = 1 << 17
# Building, for each point and level. Searching, for each query, visited point and neighbour.
TREE_LEVEL_SECONDS = 3.5e-9
TREE_QUERY_SECONDS, TREE_VISIT_SECONDS, TREE_NEIGHBOR_SECONDS = 3e-7, 4e-9, 3e-8

# Neighbours: radius queries. Most find fewer points than this; the rest are searched again.
FIRST_RADIUS_ROOM = 32
# Of many radius queries, this many are counted first, to size the lists and to refuse early.
RADIUS_SAMPLE = 128
# A fitted search tries this many of its own rows to learn which precision its points need.
PRECISION_SAMPLE = 8 * TILE_ROWS

# Neighbours: the route through cells. Sizes were found by timing the 15-neighbour graph of images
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
# A thread takes this many query cells, whose codes stay in L2 while the other cells pass.
CELL_GROUP = 16
# Survivors are measured this many at a time, after asking for this many cache lines of each row
# and of each list.
MEASURING_BATCH, PREFETCHED_ROW_LINES, PREFETCHED_LIST_LINES = 128, 4, 2
# Fitted to those timings: clustering and rounding a row, and finding one neighbour of a query.
CELL_SETUP_SECONDS, CELL_NEIGHBOR_SECONDS = (3e-7, 6e-9), (5e-8, 5.6e-10)
# A neighbour costs this share more where the bounds rule out nothing, as the radii then start wide.
CELL_UNPRUNED_EXTRA = 0.7
# Spare slots and the bounds themselves make screening this much slower than its estimate.
CELL_PADDING = 1.5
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

# Neighbours: filling in missing values. The two sizes are estimates.
# One thread's time for a pair of rows and a column. Measured on Zen 5, at 30 to 300 columns.
IMPUTE_SECONDS_PER_GAP = 6e-11
# Transposing the donors costs about as much as measuring ten receivers, so a block has many more.
IMPUTE_BLOCK_ROWS = 64
# A block's shortlists hold about this many donors in all, so that they stay in the level 2 cache.
IMPUTE_BLOCK_DONORS = 1 << 16
