"""Costs and sizes that choose among routes. No result depends on them."""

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
