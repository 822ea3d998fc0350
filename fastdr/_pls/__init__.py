"""Partial least squares, by SIMPLS (`simpls`) and with the answers of NIPALS (`nipals`).

Both take one component after another, and neither needs to deflate X. `deflation` deflates the
small matrix Y'Z instead, where Z is the centred X. All that it asks of the data is Y'Z once, and
for each component t't and Z't, where t = Z @ weights. `routes` supplies these in one of three ways:

- Sweeps read X once per component, and use each row for both products while it is cached
  (`kernels/sweep`). On a whole fit that is 1.5 to 2.1 times as fast as two separate products.
- Scatter forms Z'Z of tall data once, and takes every step in it.
- Gram factors ZZ' of wide data once, takes every step in the span of the rows, and maps the
  results back to the features.

The last two are chosen when squaring costs less than the sweeps that it saves; they make the
benchmarked fits 2 to 3 times as fast. Squaring loses small directions, so if a component has under
a millionth of the variance, the fit starts again with sweeps, which square nothing. All arithmetic
is in float64, and Y'Z is made orthogonal to the earlier loadings again after every step.

The steps between products are kernels too. Against NumPy, `kernels/steps` makes a fit 1.3 to 1.8
times as fast, and the power iterations of NIPALS in `kernels/power` 2.1 to 2.7 times.
"""
