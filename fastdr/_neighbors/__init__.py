"""Exact nearest neighbours.

Every route only decides which pairs of rows are worth measuring. `kernels/distances.py` measures
them all in one way, and each query's shortlist orders them by distance and then row number. So a
route is right if it never rules out a pair within the query's radius r, the distance of its k-th
best so far, and then no bit of the result depends on the route or the threads. Cosine and
correlation distances are Euclidean ones between rows of length 1.

`search.py` takes the route with the least estimated time:

    direct.py     sums all pairs roughly, and measures those within rounding error of the best
    tree.py       a k-d tree, for a few features and too few queries to repay cells
    screening.py  rounds rows to bytes, and bounds each distance by an integer dot product
    cells.py      for many queries: skips whole clusters of points, and screens the rest

A radius search that is small, or finds a good share of the points, keeps no shortlists and takes
`direct_radius.py` instead. That is 1.2 to 5 times as fast, but can be a little slower when the
results are sorted by distance.

The screen
----------
A centred row x is stored as x' = s_x * codes, with a step s_x of its own, and e_x = |x - x'|. By
the triangle inequality, a point within r of q has |q' - x'| <= R + e_x, where R = r + e_q. Square
that, and in the cross term bound e_x by c * s_x, where c is the largest error of any point in
steps. With D the dot product of the codes, every near point passes

    s_x * (s_q * D + R * c) - (|x'|^2 - e_x^2) / 2  >=  (|q'|^2 - R^2) / 2.

For Manhattan distances all rows share a step s, and clipping them only shortens distances. With E
a row's summed error in steps, D = sum(min(codes_q, codes_x)) and |a - b| = a + b - 2 min(a, b),

    s * D - s * (sum(codes_x) - E_x) / 2  >=  s * (sum(codes_q) - E_q) / 2 - r / 2,

which has the first form with steps of sqrt(s) and c = 0.

The step also keeps a row of 16-bit codes shorter than sqrt(2^31), so that by the Cauchy-Schwarz
inequality D fits 32 bits. With AVX2 alone, bytes are summed in 16 bits, half a run of columns to a
lane, and each half run is kept shorter than sqrt(2^15), in cells too. That is 1.3 to 1.5 times as
fast as shorts.

Rounding budget. D is exact. The rest is float32, with u = 2^-24. A sum over w columns in L lanes
loses at most (w / L + 4) u of itself, and the test adds under 12 u of terms no larger than
|x'|^2, |q'|^2 and R^2. So with m = 2 (w / L + 16) u, norms are lowered and errors and R are raised
by the share m. Centring and scaling lose 4 u of each value, so e also gains 8 u |x'|, and a
thousandth of a step for underflow. A row beyond 2^40 typical rows gets NaN, which passes.

Cells
-----
k-means divides the rows into cells of a few hundred. A row is stored as its cell's centre plus the
cell's step times its codes. For a query cell A and a point cell B, the line between the centres is
rounded too, to s_u * U. Then q' = s_A * a and x' = s_u * U + s_B * b, and a point within r has
|q' - x'| <= R, where R = r + e_q + (B's largest error) + (the line's error). Two bounds follow.

1. A distance is at least its shadow on the line. So q can reach x only if
       -(b . U)  >=  (s_u |U|^2 - s_A (a . U) - R |U|) / s_B.
   The left side is x's projection, and the right side, rounded down, is q's need. A query skips
   all of B, and a tile of queries any panel of B, whose largest projection is below its need.
2. Expand |q' - x'|^2 <= R^2, and divide by 2 s_A s_B:
       a . b + plain(x) + [plain(q) + (R^2 - s_u^2 |U|^2) / (2 s_A s_B)]  >=  0,
   where plain(q) = (s_A s_u (a . U) - s_A^2 |a|^2 / 2) / (s_A s_B), and likewise for x with -U.
   The bracket is the term "with radius". Both terms are rounded up to integers, so the test is an
   integer sum. When the queries are the points, one sum with the larger radius serves both rows.

Read the other way, |q - x| <= |q' - x'| + the errors gives each query a first radius.

Rounding budget. Products of codes are exact, and the rest is float64, which loses under 2^-48 of
the squares of s_A |a|, s_B |b|, s_u |U| and r. R is raised by 2^-20 of each of those lengths, and
so R^2 by 2^-40 of each square; that also covers the rounding of a measured distance. A term too
low for 32 bits is raised, and one too high or NaN lets every pair pass.
"""
