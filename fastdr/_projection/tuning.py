"""Sizes and costs of the random projections. Times are for one thread of Zen 5."""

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
