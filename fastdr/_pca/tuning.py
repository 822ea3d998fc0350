"""Sizes and costs that choose PCA's route. Times are for Zen 5. None affects the accuracy."""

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
