import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastdr import SimpleComponents

TWO_AND_TWO = {"n_components": 4, "n_blocks": 2}
SETTINGS = {
    "default": {},
    "b1d2": {"n_components": 3, "n_blocks": 1},
    "b2d2": TWO_AND_TWO,
    "blp": TWO_AND_TWO | {"criterion": "blp"},
    "single": TWO_AND_TWO | {"linkage": "single"},
    "complete": TWO_AND_TWO | {"linkage": "complete"},
    "across": TWO_AND_TWO | {"within_blocks": False},
    "invert": TWO_AND_TWO | {"invert_signs": True},
}


@pytest.mark.parametrize("name", ["diabetes", "heart", "liver", "thyroid", "cancer"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_matches_r(name, setting, dataset, reference):
    X, r = dataset(name)[0], reference("sca_r", name)
    model = SimpleComponents(**SETTINGS[setting]).fit(X)
    expected = r[f"{setting}_simplemat"].T * (r["invert_signs"] if setting == "invert" else 1)
    signs = np.sign((model.weights_ * expected).sum(axis=1))
    assert_array_equal(model.weights_ * signs[:, None], expected)
    assert model.n_blocks_ == r[f"{setting}_nblock"]
    assert_allclose(model.optimality_, r[f"{setting}_opt"], rtol=1e-10)
    assert_allclose(model.explained_variance_ratio_, r[f"{setting}_varsc"], rtol=1e-10)
    scores = model.transform(X) * signs
    assert_allclose(np.corrcoef(scores.T), r[f"{setting}_corsc"], atol=1e-10)
    assert_allclose(scores.var(axis=0, ddof=1) / X.shape[1], r[f"{setting}_varsc"], rtol=1e-10)


def plain_blocks(S, count, link):
    blocks = [[feature] for feature in range(len(S))]
    while len(blocks) > count:
        pairs = [(a, b) for a in blocks for b in blocks if a < b]
        a, b = max(pairs, key=lambda pair: link(S[np.ix_(*pair)]))
        blocks = [sorted(a + b), *(block for block in blocks if block not in (a, b))]
    return sorted(blocks)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("linkage", "link"), [("median", np.median), ("single", np.max), ("complete", np.min)]
)
def test_blocks_match_plain_agglomeration(seed, linkage, link):
    X, count = np.random.default_rng(seed).normal(size=(12, 16)), 2 + seed
    model = SimpleComponents(count, n_blocks=count, linkage=linkage).fit(X)
    found = sorted(np.flatnonzero(row).tolist() for row in model.weights_)
    assert found == plain_blocks(np.corrcoef(X.T), count, link)


def test_formulae_name_blocks_and_leave_out_constants():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))[:, [0, 1, 0, 1, 0]] + rng.normal(size=(500, 5)) / 3
    frame = pd.DataFrame(X, columns=list("abcde")).assign(f=0.1)
    assert SimpleComponents(2).fit(frame).formulae() == ["a + c + e", "b + d"]
    assert SimpleComponents(1).fit(X).formulae(2) == ["x0 + x1 + (3 more)"]


def test_stops_when_no_difference_adds_variance():
    X = np.outer(np.arange(10.0), [1, 2, 3])
    with pytest.warns(UserWarning, match="only 1 of the 3"):
        assert SimpleComponents(3).fit(X).weights_.tolist() == [[1, 1, 1]]


def test_opposite_features_stay_finite():
    X = np.outer(np.arange(10.0), [1, -1])
    model = SimpleComponents(criterion="blp").fit(X)
    assert model.weights_.tolist() == [[1, 1], [1, -1]]
    assert model.optimality_ == pytest.approx(1)
