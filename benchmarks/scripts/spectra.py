"""Choose the number of PLS components for predicting two concentrations from spectra."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict

rng = np.random.default_rng(0)
wavelengths = np.linspace(0, 1, 2500)
peaks = np.exp(-(((wavelengths - rng.random((25, 1))) / 0.03) ** 2))
concentrations = rng.gamma(2, size=(1000, 25))
X = concentrations @ peaks + rng.normal(scale=0.2, size=(1000, 2500))
y = concentrations[:, :2]

for n_components in range(2, 31, 2):
    predicted = cross_val_predict(PLSRegression(n_components), X, y, cv=10)
    print(n_components, f"{r2_score(y, predicted):.4f}")
