"""Counts are corrected for sequencing depth, and other tables are left alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_predict

import fastdr
from fastdr.stages import TablePreparer

QUICK = {"n_repeats": 1, "rp_runs": 1, "cv": 6}
y = np.arange(36) // 18


def sequenced(seed, deeper=1.5, typical=20, n_genes=2500, fold_change=1):
    """Negative binomial counts. The second class is deeper, and 40 of its genes may differ."""
    rng = np.random.default_rng(seed)
    means = typical * rng.lognormal(0, 2, n_genes) * np.ones((36, 1))
    means[:, :40] = max(typical, 5)
    means[18:, :40] *= fold_change
    depths = np.where(y, deeper, 1) * rng.lognormal(0, 0.1, 36)
    return rng.poisson(means * depths[:, None] * rng.gamma(10, 0.1, means.shape))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(("deeper", "typical"), [(1.5, 20), (8, 20), (3, 0.02)])
def test_depth_alone_is_at_chance(deeper, typical, log):
    tables = [sequenced(seed, deeper, typical) for seed in range(4)]
    results = [fastdr.compare(X, y, log=log, **QUICK) for X in tables]
    assert np.mean([result.estimate.score for result in results]) < 0.6
    assert all(result.caveat and "sequencing depth" in str(result) for result in results)
    assert fastdr.compare(tables[0], y, log=log, normalize=False, **QUICK).estimate.score > 0.9


@pytest.mark.parametrize(("typical", "fold_change"), [(20, 2), (20, 0), (0.02, 3), (0.02, 0)])
def test_signal_survives_in_dense_and_mostly_zero_tables(typical, fold_change):
    X = sequenced(0, typical=typical, fold_change=fold_change)
    assert typical > 1 or np.mean(X == 0) > 0.85
    result = fastdr.compare(X, y, log=True, **QUICK)
    assert result.settings["normalize"] and result.estimate.score > 0.9
    model = result.pipeline().fit(X, y)
    assert model.score(3 * X, y) > 0.9


@pytest.mark.parametrize("kind", ["estimated", "filtered", "panel", "covariates"])
def test_other_forms_of_counts_are_at_chance(kind):
    rng, scores = np.random.default_rng(0), []
    for seed in range(3):
        X = sequenced(seed, 2, n_genes=80 if kind == "panel" else 1500)
        if kind == "estimated":
            X = (X * rng.uniform(0.9, 1.1, X.shape)).round(3)
        elif kind == "filtered":
            X = X[:, X.min(axis=0) >= 10]
        elif kind == "covariates":
            X = pd.DataFrame(X).add_prefix("g")
            X = X.assign(
                z=rng.uniform(-0.9, 1, 36), age=rng.integers(50, 70, 36), site=[*"ab"] * 18
            )
        result = fastdr.compare(X, y, log=True, **QUICK)
        scores.append(result.estimate.score)
        assert result.settings["normalize"]
    assert np.mean(scores) < 0.6
    if kind == "covariates":
        prepared = result.pipeline().set_params(prepare__log=False).fit(X, y)[0].transform(X)
        np.testing.assert_array_equal(prepared[:, -4:-2], X[["z", "age"]])


def test_one_failed_sample_does_not_set_the_depth():
    X = sequenced(0, fold_change=2)
    X[0], X[1] = X[0] // 5000, 0
    assert fastdr.compare(X, y, log=True, **QUICK).estimate.score > 0.85


@pytest.mark.parametrize("options", [{}, {"log": True, "standardize": False}])
def test_the_correction_is_a_step_fitted_to_training_rows(options):
    X = sequenced(0, n_genes=200, fold_change=1.3).astype(float)
    X[np.random.default_rng(0).random(X.shape) < 0.02] = np.nan
    result = fastdr.compare(X, y, n_components=[4], n_neighbors=[3], **QUICK, **options)
    assert result.settings["normalize"]
    for method in result.ranking["method"]:
        refitted = cross_val_predict(result.pipeline(method), X, y, cv=result.folds[0])
        np.testing.assert_array_equal(result.predictions(method), refitted)


@given(st.integers(0, 2**32))
@settings(max_examples=5)
def test_a_sample_is_corrected_alike_in_any_batch(seed):
    X = sequenced(seed, 4, n_genes=100)
    step = TablePreparer(normalize=True).fit(X[::2])
    together = step.transform(X)
    np.testing.assert_allclose(np.vstack([step.transform([row]) for row in X]), together, 1e-12)
    assert together[18:].sum() == pytest.approx(together[:18].sum(), rel=0.2)


def test_what_is_not_counts():
    rng = np.random.default_rng(0)
    glow = rng.normal(size=(36, 900)).cumsum(axis=1)
    for name, X in {
        "digits": load_digits().data[:36],
        "pixels": rng.integers(256, size=(36, 784)),
        "dim images": (3 * (glow - glow.min())).round() * (1 + y[:, None]),
        "genotypes": rng.binomial(2, 0.2, (36, 3000)),
        "rare genotypes": rng.binomial(2, 0.005, (36, 600)),
        "raised clinical": (
            rng.normal(rng.uniform(40, 200, 600), 8, (36, 600)) + 9 * y[:, None]
        ).round(),
        "peak areas": rng.lognormal(rng.normal(10, 1.5, 800), 0.3, (36, 800)).round(),
        "clinical": rng.normal(rng.uniform(50, 300, 80), 10, (36, 80)).round(),
        "clipped intensities": sequenced(0).clip(20, 16000),
        "RPKM": sequenced(0) / rng.uniform(5, 90, 2500),
    }.items():
        assert not fastdr.compare(X, y, ["raw"], **QUICK).settings["normalize"], name


def test_negative_values_are_refused():
    with pytest.raises(ValueError, match="needs counts, but X has -1"):
        fastdr.compare(sequenced(0) - 1, y, normalize=True)


@pytest.mark.parametrize("normalize", ["auto", True])
def test_cell_types_survive_in_rpkm(shared, normalize):
    files = shared / "data" / "files"
    table = fastdr.read_table(
        files / "ordered_counts_rpkm.csv", label="celltype", samples=files / "mouse_exp_design.csv"
    )
    result = fastdr.compare(
        table.X, table.y, ["raw", "pls"], log=True, normalize=normalize, **QUICK
    )
    assert result.estimate.score > 0.9
