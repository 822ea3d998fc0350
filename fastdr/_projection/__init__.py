"""Random projections.

**Achlioptas's matrix** holds +1, 0 and -1. Each entry is a hash of the seed and its position
(`kernels/achlioptas_matrix`), so a model stores only the seed. `achlioptas` has three routes:

- Dense data is projected by additions alone, from tables of the sums and differences of pairs of
  features (`kernels/achlioptas`). The order of the additions is fixed, so no bit depends on the
  batch or the threads. Threads share the rows, or if those are few the components (1.3 to 1.9
  times as fast). `project_quickly` gives up the fixed order on short, wide tables, where threads
  share the features (1.1 to 1.2 times as fast).
- With up to four rows or components the tables do not repay their cost, and a stored matrix is
  multiplied along the rows or columns of X (`kernels/achlioptas_thin`, 1.4 to 3.5 times as fast).
- Sparse data hashes only the entries that its stored values meet.

**scikit-learn's sparse matrix** must be the same, draw for draw, for the same `random_state`.
`legacy_sampling` therefore steps NumPy's Mersenne Twister in a kernel, which makes `fit_transform`
3 to 11 times as fast. `sparse_projection` multiplies by the result.
"""
