"""Sizes that affect only the speed of reading."""

# Characters of text that are split and converted at a time. Reading 120,000 x 50 numbers on two
# cores of Zen 5 took 0.33, 0.28, 0.24, 0.23 and 0.25 s with 2^17, 2^18, 2^19, 2^20 and 2^22.
TEXT_BLOCK_CHARACTERS = 1 << 20
