import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh
from scipy.stats import zscore
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fastdr import ClassConditionalProjection

METHODS = ("parametric", "nonparametric")


def labelled(n_rows, n_features, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y]
    return (X + rng.normal(size=(n_rows, 1))) * rng.uniform(1, 10, n_features), y


def assert_same_up_to_sign(ours, theirs, tolerance):
    signs, size = np.sign((ours * theirs).sum(axis=0)), abs(theirs).max(axis=0)
    assert_allclose(ours * signs / size, theirs / size, rtol=0, atol=tolerance)


def plain_local_scatter(Z, y, W, k, alpha):
    inverse, B, total = np.linalg.inv(W), 0, 0
    for row, x in enumerate(Z):
        distances = np.sqrt(((Z - x) @ inverse * (Z - x)).sum(axis=1))
        order = [other for other in np.argsort(distances) if other != row]
        near = {label: [other for other in order if y[other] == label][:k] for label in set(y)}
        for label in set(y) - {y[row]}:
            a = distances[near[label][-1]] ** alpha
            b = distances[near[y[row]][-1]] ** alpha if near[y[row]] else a
            offset, weight = x - Z[near[label]].mean(axis=0), min(a, b) / (a + b)
            B, total = B + weight * np.outer(offset, offset), total + weight
    return B / total


def plain_projection(X, y, method, shrinkage, k=10, alpha=1.0):
    """Eigenvalues and scores from the textbook's full matrices."""
    Z, n_classes = zscore(X, ddof=1), y.max() + 1
    means = np.array([Z[y == label].mean(axis=0) for label in range(n_classes)])[y]
    W = (Z - means).T @ (Z - means) / (len(Z) - n_classes)
    W = (1 - shrinkage) * W + shrinkage * W.diagonal().mean() * np.eye(len(W))
    B = means.T @ means / (n_classes - 1)
    values, vectors = eigh(
        B if method == "parametric" else plain_local_scatter(Z, y, W, k, alpha), W
    )
    return values[::-1], Z @ vectors[:, ::-1]


@pytest.mark.parametrize("name", ["diabetes", "heart", "liver", "thyroid", "cancer"])
def test_parametric_matches_mass_lda(name, dataset, reference):
    (X, y), r = dataset(name), reference("lda_r", name)
    model = ClassConditionalProjection().fit(X, y)
    assert model.shrinkage_ == 0
    assert_same_up_to_sign(model.components_.T, r["scaling"], 1e-10)
    assert_same_up_to_sign(model.transform(X), r["scores"], 1e-10)
    assert_allclose(np.sqrt(model.eigenvalues_), r["svd"], rtol=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shrinkage", ["auto", 0.3, 1])
@pytest.mark.parametrize("shape", [(70, 1), (70, 9), (20, 17), (20, 18), (20, 20), (17, 65)])
def test_matches_the_full_matrices(method, shrinkage, shape, threads):
    threads(3)
    X, y = labelled(*shape)
    model = ClassConditionalProjection(None, method, n_neighbors=4, alpha=2, shrinkage=shrinkage)
    scores = model.fit_transform(X, y)
    assert scores.shape[1] == min(shape[1], 2 if method == "parametric" else shape[0] - 1)
    if shrinkage == "auto":
        assert (model.shrinkage_ > 0) == (shape[1] > shape[0] - 3)
    values, expected = plain_projection(X, y, method, model.shrinkage_, 4, 2)
    assert_allclose(model.eigenvalues_, values[: scores.shape[1]], rtol=1e-7)
    assert_same_up_to_sign(scores, expected[:, : scores.shape[1]], 1e-7)


def test_classes_smaller_than_the_neighbourhood():
    X, y = labelled(21, 4)[0], np.repeat([0, 1, 2], [14, 6, 1])
    scores = ClassConditionalProjection(method="nonparametric").fit_transform(X, y)
    assert_same_up_to_sign(scores, plain_projection(X, y, "nonparametric", 0)[1], 1e-9)


def accuracy(X, y, *options):
    pipeline = make_pipeline(ClassConditionalProjection(*options), KNeighborsClassifier(3))
    return cross_val_score(
        pipeline, X, y, cv=StratifiedKFold(4, shuffle=True, random_state=0)
    ).mean()


def test_nonparametric_separates_classes_with_equal_means():
    rng = np.random.default_rng(0)
    y, angle, X = np.arange(600) % 2, rng.uniform(0, 2 * np.pi, 600), rng.normal(size=(600, 8))
    X[:, :2] = X[:, :2] / 5 + (1 + 2 * y[:, None]) * np.c_[np.cos(angle), np.sin(angle)]
    X = X @ rng.normal(size=(8, 8))  # Two rings, mixed with six dimensions of noise.
    assert accuracy(X, y, 2, "nonparametric") > 0.95
    assert accuracy(X, y, 1, "parametric") < 0.7


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("name", "least"), [("leukemia", 0.9), ("prostate", 0.88), ("srbct", 0.95), ("brain", 0.8)]
)
def test_default_classifies_microarrays(method, name, least, dataset):
    assert accuracy(*dataset(name), None, method) > least


def test_wide_data_never_forms_features_by_features():
    X, y = labelled(60, 20_000)
    ClassConditionalProjection().fit(X[:, :100], y)
    tracemalloc.start()
    ClassConditionalProjection().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2 + 64e6


@pytest.mark.parametrize("method", METHODS)
def test_redundant_features_change_nothing(method):
    X, y = labelled(80, 4)
    padded = np.c_[X, X[:, 0], X[:, 1] - X[:, 2], np.full(80, 0.1)]
    model = ClassConditionalProjection(method=method).fit(padded, y)
    assert model.shrinkage_ == 0
    assert_allclose(model.components_[:, 0], model.components_[:, 4])
    expected = ClassConditionalProjection(method=method).fit_transform(X, y)
    assert_same_up_to_sign(model.transform(padded), expected, 1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_noise", [0, 5])
def test_a_feature_that_is_constant_within_classes_leads(method, n_noise):
    y = np.arange(90) % 2
    X = np.c_[0.1 + 0.7 * y, np.random.default_rng(0).normal(size=(90, n_noise))]
    model = ClassConditionalProjection(1, method).fit(X, y)
    assert model.shrinkage_ > 0
    assert np.corrcoef(model.transform(X)[:, 0], y)[0, 1] > 0.99
    with pytest.raises(ValueError, match="singular"):
        model.set_params(shrinkage=0).fit(X, y)


def test_far_apart_classes_keep_their_within_class_scatter():
    X, y = labelled(100, 3, 2)
    model = ClassConditionalProjection().fit(X := X + 1e8 * y[:, None], y)
    scores = model.transform(X)[:, 0]
    assert model.shrinkage_ == 0
    assert_allclose(np.mean([scores[y == label].var(ddof=1) for label in (0, 1)]), 1, rtol=1e-6)


def test_samples_that_all_have_copies():
    X, y = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (20, 1)), np.tile([0, 1, 1, 0], 20)
    assert (ClassConditionalProjection(method="nonparametric").fit(X, y).eigenvalues_ > 0).all()


def test_a_sample_per_class():
    scores = ClassConditionalProjection().fit_transform(np.eye(3), ["a", "b", "c"])
    assert_allclose(np.linalg.norm(scores - np.roll(scores, 1, axis=0), axis=1), np.sqrt(6))
