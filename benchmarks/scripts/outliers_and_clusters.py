"""Drop outlying cells by their local outlier factor, then cluster the rest with DBSCAN."""

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.neighbors import LocalOutlierFactor

sizes = np.geomspace(200, 18_000, 24).astype(int)
X, _ = make_blobs(sizes, n_features=100, center_box=(-2, 2), random_state=0)
scores = PCA(n_components=30).fit_transform(X)

is_typical = LocalOutlierFactor(n_neighbors=20, contamination=0.02).fit_predict(scores) == 1
labels = DBSCAN(eps=5.0, min_samples=10).fit_predict(scores[is_typical])

print(f"{(~is_typical).sum()} outliers, {labels.max() + 1} clusters, {(labels < 0).sum()} in none")
print(np.bincount(labels[labels >= 0]))
