import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import zscore
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA

from fastdr import CorrelationPCA

# Components kept by 95% of the variance, as in the paper's Table 1, and by Saporta's rule.
COUNTS = {
    "diabetes": (8, 2),
    "heart": (12, 2),
    "liver": (5, 1),
    "thyroid": (4, 1),
    "cancer": (10, 5),
}


@pytest.mark.parametrize("name", COUNTS)
def test_eigenvalues_match_r_and_each_rule_keeps_its_count(name, dataset, reference):
    X, eigenvalues = dataset(name)[0], reference("kmo_r", name)["eigenvalues"]
    assert_allclose(CorrelationPCA(1.0).fit(X).explained_variance_, eigenvalues, rtol=1e-10)
    counts = [CorrelationPCA(rule).fit(X).n_components_ for rule in (0.95, "saporta", "kaiser")]
    assert counts == [*COUNTS[name], (eigenvalues > 1).sum()]


@pytest.mark.parametrize("shape", [(200, 12), (15, 300)])
def test_scores_are_those_of_standardised_features(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.arange(1, shape[1] + 1) + 100
    expected = PCA(5, svd_solver="full").fit_transform(zscore(X, ddof=1))
    assert_allclose(CorrelationPCA(5).fit_transform(X), expected, atol=1e-9)


@pytest.mark.parametrize("name", COUNTS)
def test_rotated_loadings_match_r(name, dataset, reference):
    X, expected = dataset(name)[0], reference("varimax_r", name)["kaiser_loadings"]
    expected = expected[:, np.argsort(-(expected**2).sum(axis=0))]
    expected *= np.sign(expected[abs(expected).argmax(axis=0), range(expected.shape[1])])
    assert_allclose(
        CorrelationPCA("kaiser", rotation="varimax").fit(X).loadings_, expected, atol=1e-6
    )


@pytest.mark.parametrize("rotation", [None, "varimax"])
@pytest.mark.parametrize("rank_by", ["variance", "class"])
def test_attributes_describe_the_scores(rotation, rank_by, dataset):
    X, y = dataset("cancer")
    model = CorrelationPCA(4, rank_by, rotation).fit(X, y)
    correlations = np.corrcoef(model.transform(X).T, np.c_[X, y == y[0]].T)[:, :4]
    assert_allclose(correlations[:4], np.eye(4), atol=1e-10)
    assert_allclose(correlations[4:-1], model.loadings_, atol=1e-10)
    assert_allclose(model.explained_variance_ratio_, (model.loadings_**2).mean(axis=0))
    merits = model.explained_variance_
    if rank_by == "class":
        merits = model.class_correlation_
        assert_allclose(merits, abs(correlations[-1]), atol=1e-10)
    assert (np.diff(merits) <= 0).all()


def test_class_ranking_finds_the_weakest_component():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=600)
    X = rng.normal(size=(600, 3))[:, [0, 0, 1, 2]] + np.outer(y == 1, [0.1, -0.1, 0, 0])
    best = CorrelationPCA(1, rank_by="class").fit(X, np.array(["x", "y", "z"])[y])
    assert best.class_correlation_[0] > 0.99
    assert best.explained_variance_ratio_[0] < 0.01


def test_a_rule_keeps_its_components_in_class_order():
    X, y = load_wine(return_X_y=True)
    plain, ranked = (CorrelationPCA(0.9, by).fit(X, y) for by in ("variance", "class"))
    assert_allclose(np.sort(ranked.explained_variance_)[::-1], plain.explained_variance_)
    assert (np.diff(ranked.class_correlation_) <= 0).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rank_by", ["variance", "class"])
@pytest.mark.parametrize("width", [6, 90])
def test_stops_at_the_rank(dtype, rank_by, width):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(30, 2)) @ rng.normal(size=(2, width))).astype(dtype)
    with pytest.warns(UserWarning, match="only 2 of the 4"):
        scores = CorrelationPCA(4, rank_by, "varimax").fit_transform(X, np.arange(30) % 2)
    assert_allclose(np.cov(scores.T), np.eye(2), atol=1e-4)


def test_a_rule_that_nothing_meets_keeps_one():
    assert CorrelationPCA("saporta").fit([[1, 1], [1, -1], [-1, 1], [-1, -1]]).n_components_ == 1


@pytest.mark.parametrize("shape", [(20, 300), (20, 21), (90, 8)])
def test_class_ranking_picks_among_all_the_components(shape):
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
    every = PCA(min(shape[0] - 1, shape[1]), svd_solver="full").fit_transform(zscore(X, ddof=1))
    merits = abs(np.corrcoef(y, every.T)[0, 1:])
    model = CorrelationPCA(4, rank_by="class").fit(X, y)
    assert_allclose(model.transform(X), every[:, np.argsort(-merits)[:4]], atol=1e-9)
    assert_allclose(model.class_correlation_, np.sort(merits)[::-1][:4])


@pytest.mark.parametrize("shape", [(100, 20_000), (20_000, 100)])
def test_class_ranking_does_not_copy_the_data(shape):
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
    model = CorrelationPCA(2, rank_by="class").fit(X, y)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
