"""What all of the second paper's transformers promise."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastdr import ClassConditionalProjection, CorrelationPCA, SimpleComponents

X, y = load_wine(return_X_y=True)
NESTED = [
    ClassConditionalProjection(2),
    ClassConditionalProjection(4, "nonparametric"),
    CorrelationPCA(4),
    CorrelationPCA(4, rank_by="class"),
]
MODELS = [*NESTED, CorrelationPCA(4, rotation="varimax"), SimpleComponents(4)]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)
tall_and_wide = pytest.mark.parametrize("rows", [slice(None), slice(None, None, 18)], ids=str)


@parametrize_with_checks(
    [
        ClassConditionalProjection(method="nonparametric"),
        CorrelationPCA("kaiser", rank_by="class", rotation="varimax"),
    ]
)
def test_scikit_learn_checks_beyond_the_defaults(estimator, check):
    check(estimator)


@every_model
@tall_and_wide
@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        sparse.csr_array,
        sparse.csc_matrix,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X * np.logspace(-150, 150, 13),
        lambda X: np.c_[np.full(len(X), 0.1), X + 1e4],
    ],
    ids=["fortran", "csr", "csc", "strided", "units", "offset and a constant"],
)
def test_form_of_the_input_does_not_matter(model, rows, change):
    expected = clone(model).fit(X[rows], y[rows]).transform(X)
    scores = clone(model).fit(change(X[rows]), y[rows]).transform(change(X))
    assert_allclose(scores, expected, atol=1e-6)


@every_model
def test_float32_stays_float32(model):
    single = (X + 1e3).astype(np.float32)
    scores = clone(model).fit_transform(single, y)
    assert scores.dtype == np.float32
    assert_allclose(scores, clone(model).fit_transform(single.astype(float), y), atol=1e-3)


@pytest.mark.parametrize("model", NESTED, ids=repr)
@tall_and_wide
def test_a_smaller_fit_gives_the_first_outputs(model, rows):
    first = clone(model).set_params(n_components=1).fit_transform(X[rows], y[rows])
    assert_allclose(first, clone(model).fit_transform(X[rows], y[rows])[:, :1], atol=1e-9)


@every_model
def test_formulae_compute_the_outputs(model):
    frame = pd.DataFrame(X).add_prefix("f")
    model = clone(model).set_output(transform="pandas")
    scores, standardised = model.fit_transform(frame, y), (frame - frame.mean()) / frame.std()
    assert list(scores) == list(model.get_feature_names_out())
    for name, formula in zip(scores, model.formulae(None), strict=True):
        terms = pd.Series([formula]).str.replace(r"(\d) f", r"\1 * f", regex=True)[0]
        assert standardised.eval(terms).corr(scores[name]) > 0.9999


@every_model
@pytest.mark.parametrize("name", ["mean_", "components_"])
def test_altered_attributes_are_refused(model, name):
    model = clone(model).fit(X, y)
    setattr(model, name, getattr(model, name)[..., :-1])
    with pytest.raises(ValueError, match=name):
        model.transform(X)


@every_model
def test_a_failed_fit_leaves_nothing_fitted(model):
    model = clone(model).fit(X, y)
    with pytest.raises(ValueError, match="Every feature of X is constant"):
        model.fit(np.full_like(X, 0.1), y)
    with pytest.raises(NotFittedError):
        model.transform(X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ClassConditionalProjection(3), "3 classes and 13 feature.s. allow at most 2"),
        (ClassConditionalProjection(14, "nonparametric"), "at most 13"),
        (ClassConditionalProjection(method="local"), "method must be one of"),
        (ClassConditionalProjection(shrinkage=1.5), "shrinkage"),
        (ClassConditionalProjection(alpha=np.nan), "alpha"),
        (ClassConditionalProjection(n_neighbors=0), "n_neighbors"),
        (CorrelationPCA(14), "at most 13"),
        (CorrelationPCA(1.5), "a count, a share"),
        (CorrelationPCA("mle"), "a count, a share"),
        (CorrelationPCA(rotation="promax"), "rotation"),
        (SimpleComponents(2, n_blocks=3), "n_blocks=3 is too many"),
        (SimpleComponents(linkage="ward"), "linkage"),
    ],
)
def test_bad_options_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@every_model
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("row", [0, 9])
def test_values_must_be_finite_even_without_weight(model, value, message, container, row):
    padded = np.c_[X, np.zeros(len(X))]
    model = clone(model).fit(padded, y)
    padded[row, -1] = value
    with pytest.raises(ValueError, match=message):
        model.transform(container(padded))
    with pytest.raises(ValueError, match=message):
        model.fit(container(padded), y)
