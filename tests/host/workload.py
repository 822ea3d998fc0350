"""One call of each hot path, large enough to use the pool."""

import numpy as np

import fastdr


def everything(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(3000, 60)), rng.integers(3, size=3000)
    X[:, :5] += y[:, None]
    return [
        *fastdr.knn(X, X[:500]),
        fastdr.info_gain(X, y),
        fastdr.PCA(4).fit_transform(X),
        fastdr.SIMPLS(4).fit_transform(X, y),
        fastdr.AchlioptasProjection(40, random_state=0).fit_transform(X),
    ]


def assert_same(results, expected):
    for arrays, wanted in zip(results, expected, strict=True):
        for array, other in zip(arrays, wanted, strict=True):
            np.testing.assert_allclose(array, other, atol=1e-9)
