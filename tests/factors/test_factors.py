import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastdr import kmo, varimax

UCI = ("diabetes", "heart", "liver", "thyroid", "cancer")


@pytest.mark.parametrize("name", UCI)
def test_kmo_and_bartlett_match_r(name, dataset, reference):
    result, r = kmo(dataset(name)[0]), reference("kmo_r", name)
    assert_allclose(result.overall, r["kmo"], rtol=1e-10)
    assert_allclose(result.per_feature, r["kmo_per_variable"], rtol=1e-10)
    expected = [r["bartlett_chisq"], r["bartlett_df"], r["bartlett_p"]]
    assert_allclose(result.bartlett, expected, rtol=1e-10)


def test_kmo_ignores_units(dataset):
    X = dataset("cancer")[0]
    assert_allclose(kmo(X * np.logspace(-150, 150, 30)).per_feature, kmo(X).per_feature, rtol=1e-9)


def test_kmo_of_uncorrelated_features():
    result = kmo([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    assert result.overall == 0.5
    assert result.bartlett.p_value == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.head(3), "singular: X has 3 samples"),
        (lambda X: X.assign(b=0.1), "singular: column 'b' is constant"),
        (lambda X: X.assign(c=X.a - 2 * X.b), "singular: column '.' is a linear combination"),
        (lambda X: X[["a"]], "two features"),
        (lambda X: X.assign(b=np.nan), "NaN"),
    ],
)
def test_kmo_names_what_it_cannot_take(change, message):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("abc"))
    with pytest.raises(ValueError, match=message):
        kmo(change(X))


@pytest.mark.parametrize("name", UCI)
@pytest.mark.parametrize("kind", ["kaiser", "raw"])
def test_varimax_matches_r(name, kind, reference):
    r = reference("varimax_r", name)
    rotated, rotation = varimax(r["input"], normalize=kind == "kaiser")
    assert_allclose(rotated, r[f"{kind}_loadings"], rtol=0, atol=1e-6)
    assert_allclose(rotation, r[f"{kind}_rotmat"], rtol=0, atol=1e-6)


def turned(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@pytest.mark.parametrize("angle", [0, 0.1, 0.5, np.pi / 4])
@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_varimax_undoes_any_turn_of_symmetric_loadings(angle, scale):
    simple = np.array([[1.0, 0], [1, 0], [0, 1], [0, 1], [0, 0]])
    rotated, _ = varimax(simple @ turned(angle) * scale)
    assert_allclose(np.sort(abs(rotated)) / scale, np.sort(simple), atol=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_no_turn_beats_varimax(seed):
    loadings = np.random.default_rng(seed).normal(size=(2 + seed, 2))
    best = max(((loadings @ turned(a)) ** 2).var(axis=0).sum() for a in np.linspace(0, 1.6, 200))
    assert (varimax(loadings, normalize=False)[0] ** 2).var(axis=0).sum() >= best - 1e-9


def test_varimax_edges():
    rotated, rotation = varimax(np.float32([[1], [2]]))
    assert (rotated.tolist(), rotation.tolist(), rotated.dtype) == ([[1], [2]], [[1]], np.float32)
    assert varimax(np.zeros((3, 2)))[1].tolist() == [[1, 0], [0, 1]]
    with pytest.raises(ValueError, match="row per feature"):
        varimax(np.ones((2, 5)))
    with pytest.raises(ValueError, match="loadings contains NaN"):
        varimax([[np.nan, 1], [1, 0]])
