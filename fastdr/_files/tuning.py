"""Sizes that affect only the speed of reading."""

# Characters of text that are split and converted at a time. A rough guess: small enough for a
# block's cells to stay in the cache, and large enough to hide the cost of calling Arrow.
TEXT_BLOCK_CHARACTERS = 1 << 20
