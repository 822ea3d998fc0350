"""Class-conditional projections, and components that can be read.

Every method here standardises the features, so their units do not matter, and works in float64.
The heavy steps are products from `_linalg`; what follows them is NumPy on small matrices.

- `class_conditional` whitens the within-class covariance, and takes the eigenvectors of the
  between-class scatter. That comes from the class means (`class_means`), or from each sample's
  nearest neighbours in the other classes (`local_scatter`).
- `CorrelationPCA` is `_pca` with a weight on each column, and may be rotated by `varimax`.
- `simple_components` and `kmo` start from the `correlation` matrix.

Wide data is first rewritten on orthonormal axes that span its rows. That keeps every inner product,
so the result is the same, and no matrix of features by features is formed.
"""
