"""Exact principal components.

With Z the centred data, the components follow from the eigenvectors of its smaller *square*: the
scatter matrix Z'Z of tall data, or the Gram matrix ZZ' of wide data. `components` centres, calls
`spectrum` for those eigenvectors, and turns them into axes and scores. The routes, in the order in
which `Spectrum` considers them, each with its gain on a whole `fit_transform`:

1. A tiny table gets a plain SVD (up to 1.6 times as fast).
2. If the square would be slow to form or too large to hold, as for most sparse data, block
   Lanczos runs on the data itself (`lanczos`). It gives up when it has cost as much as the square.
3. Otherwise the square is formed. Few pairs of a large one come from block Lanczos, and all else
   from a direct solver.

Squaring loses half the digits, so it blurs components that are far smaller than the largest. The
result is exact all the same, because each round keeps only the pairs that its rounding errors
cannot have spoilt, and the next looks at right angles to them. When the square is itself too
coarse, later rounds multiply by Z and then by Z', which squares no error. Lanczos always runs until
the residuals are at the level of rounding. Columns that dwarf all the others, as a fill value of
1e20 makes one do, are set apart before any of this.
"""
