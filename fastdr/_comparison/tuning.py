"""Sizes that decide how the comparison's work is cut up. No result depends on them."""

from fastdr._machine.cpu import VECTOR_BYTES

# A table up to this size may be copied freely: sorted for all folds, and once per running fold.
# It is a quarter of what the memory rule allows beside the input.
SMALL_TABLE_BYTES = 1 << 24
# This many bootstrap weights, as 8-byte numbers, stay in the level 2 cache.
CACHED_WEIGHTS = 1 << 16
# Weightings of the samples whose AUCs are summed together: four registers of float64.
AUC_LANES = VECTOR_BYTES // 2

# A batch of permutations does the work that needs no labels once. That takes as long as some 50
# permutations do on the microarrays, so it adds a twentieth to a batch of this size. A batch's
# labels may take this many bytes.
BATCH_PERMUTATIONS, BATCH_LABEL_BYTES = 1024, 1 << 25
# Permutations go through a fold in chunks of at most this many, and of about this many bytes of
# temporary arrays. Smaller chunks spend their time in the Python loop over PLS components.
CHUNK_PERMUTATIONS, CHUNK_PERMUTATION_BYTES = 256, 1 << 24
# Labellings that are screened for gain together: four registers of float32, which hide the wait
# for a count that has just been stored.
GAIN_SCREEN_LANES = VECTOR_BYTES

# Bytes of differences that an explanation takes at a time, so that its several temporaries stay in
# the cache. A rough guess.
EXPLANATION_BLOCK_BYTES = 1 << 18
# The yardstick is fitted to at most this many rows of a fold, and about this many multiplications'
# worth. Chosen so that it took under 0.4 s in all on 200,000 x 50 and on 400 x 20,000 (Zen 5).
YARDSTICK_MOST_ROWS, YARDSTICK_MOST_PRODUCTS = 10_000, 2e10
