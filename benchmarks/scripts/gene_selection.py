"""Cross-validate a classifier on the genes with the most mutual information."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

np.random.seed(0)  # noqa: NPY002
X, y = make_classification(120, 3500, n_informative=10, n_redundant=60, class_sep=2)

model = make_pipeline(StandardScaler(), SelectKBest(mutual_info_classif, k=50), SVC())
print(cross_val_score(model, X, y, cv=5).round(3))
print(model.fit(X, y)[1].get_support(indices=True))
