"""Products, moments and eigenpairs, which PCA, PLS and the factor methods are built from.

These methods work on Z, the centred and weighted data. Forming Z would double the memory, and
centring after a product would cancel digits. So `products.Centred` only stands for Z, and dense
data is centred while it is packed for the multiplication. What rounding takes from a mean is
subtracted in a second step, so a column that varies only in its last digits is still centred.

- `dense_products` follows the design of BLIS: `kernels/panels` packs, and `kernels/products`
  multiplies a tile of registers at a time. With ten columns or fewer, `kernels/thin` puts rows
  across the lanes instead, which makes a whole PCA up to 1.8 times as fast.
- `sparse_products` has to centre after each product, and sums in float64.
- `moments` finds means and deviations in one sweep, about the first row.
- `cholesky` factors Gram and scatter matrices that may be singular.
- `eigen` lets LAPACK make a matrix tridiagonal, and `kernels/tridiagonal` then finds one eigenpair
  in each lane. The pairs are checked, and LAPACK takes over if the check fails. A whole PCA with a
  shorter side of 100 to 300 is 1.3 to 2.3 times as fast as with LAPACK alone.
"""
