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
# Labellings that are screened for gain together: two registers of float32, so that one's counts
# are stored while the other's are loaded.
GAIN_SCREEN_LANES = VECTOR_BYTES // 2
