"""Fill the gaps in a table of protein abundances from each sample's neighbours."""

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

rng = np.random.default_rng(0)
levels = rng.normal(size=(9000, 12)) @ rng.normal(size=(12, 250)) + rng.normal(size=(9000, 250))
complete = pd.DataFrame(levels).add_prefix("protein")
measured = complete.mask(rng.random(complete.shape) < 0.05)

filled = KNNImputer(n_neighbors=10).set_output(transform="pandas").fit_transform(measured)

errors = (filled - complete)[measured.isna()]
print(f"root mean squared error {np.sqrt((errors**2).mean().mean()):.4f}")
print(filled.iloc[:, :4].describe().round(3))
