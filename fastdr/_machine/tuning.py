"""Costs and budgets that decide how work is shared among threads."""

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
