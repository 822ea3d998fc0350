"""The winner's model: it predicts as its pipeline does, checks new samples, and can be saved."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastdr
from fastdr import ReducedKNNCV

QUICK = {"n_neighbors": [3], "cv": 2, "n_repeats": 1, "rp_runs": 1}
METHODS = ["raw", "pca", "pls", "ig", "rp", "nonparametric", "raw+parametric", "pls+ig+rp"]


def fitted(X, y, method="ig", size=1, **options):
    return ReducedKNNCV([method], [size], **QUICK | options).fit(X, y)


def reloaded(model, folder):
    model.save(folder / "model.npz")
    return ReducedKNNCV.load(folder)


@pytest.fixture(scope="module")
def genes():
    """Two cohorts of expression values. The first 20 of the 300 genes tell the classes apart."""
    rng, y = np.random.default_rng(0), np.array(["ill", "well"] * 35)
    logs = rng.normal(rng.normal(8, 2, 300), 0.6, (70, 300))
    logs[:, :20] += np.outer(y == "ill", np.tile([1.5, -1.5], 10))
    X = pd.DataFrame(2**logs).add_prefix("gene ")
    return X[:40], y[:40], X[40:], y[40:]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"log": True, "standardize": False, "rescale": True}])
def test_a_saved_model_answers_as_the_pipeline_does(clinic, tmp_path, method, options):
    X, y = clinic
    X = X.round()  # Many distances then tie.
    model = fitted(X[20:], y[20:], method, 1 if "+" in method else 3, **options)
    new = X[8:20].dropna()
    for one in (model, reloaded(model, tmp_path), pickle.loads(pickle.dumps(model))):
        assert_array_equal(one.predict_proba(new), model.best_estimator_.predict_proba(new))
        assert_array_equal(one.predict(new.iloc[:, ::-1]), model.best_estimator_.predict(new))
        pd.testing.assert_frame_equal(one.explain(new), model.explain(new))
        assert one.best_params_ == model.best_params_
        assert one.feature_names_in_.tolist() == X.columns.tolist()


@pytest.mark.parametrize(
    "labels", [[3, 7], [False, True], [0.0, 2.0], ["a", "基因"], np.array(["1", "2"], object)]
)
def test_labels_and_arrays_survive_saving(made, tmp_path, labels):
    X, codes = made(30, 6, 2)
    model = fitted(X, np.asarray(labels)[codes], "pls")
    assert_array_equal(reloaded(model, tmp_path).predict(X), model.predict(X), strict=True)
    with np.load(tmp_path / "model.npz", allow_pickle=False) as stored:
        assert stored["format"] == 1 and all(one.dtype != object for one in stored.values())


def test_only_the_features_that_the_winner_uses_are_needed(genes, tmp_path):
    X, y, new, _ = genes
    model = reloaded(original := fitted(X, y, "ig", 10), tmp_path)
    used = X.columns[original.best_estimator_["reduce"].get_support()]
    expected = original.best_estimator_.predict(new)
    spoilt = new.copy()
    spoilt[X.columns.difference(used)] *= 1000
    for table in (new[used[::-1]], new[used].assign(note="text"), spoilt):
        assert_array_equal(model.predict(table), expected)
    with pytest.raises(ValueError, match=f"lack 1 of the 10 features .*'{used[3]}'"):
        model.predict(new.drop(columns=used[3]))
    with pytest.raises(ValueError, match="Several features are named"):
        model.predict(new[[*used, used[0]]])
    assert np.load(tmp_path / "model.npz")["values"].shape[1] < X.shape[1]


def test_a_sample_that_lacks_most_of_what_is_used_gets_no_prediction(genes):
    X, y, new, truth = genes
    model = fitted(X, y, "ig", 10)
    used, new = model.best_estimator_["reduce"].get_support(indices=True), new.copy()
    new.iloc[0, used] = new.iloc[1, used[:6]] = new.iloc[2, used[:3]] = new.iloc[3, 20:] = np.nan
    with pytest.warns(UserWarning, match="2 of 30 new samples got no prediction"):
        assert model.predict(new).tolist() == [None, None, *truth[2:]]
        assert np.isnan(model.predict_proba(new)).any(axis=1).tolist() == [True] * 2 + [False] * 28
        assert model.explain(new)["sample"].unique().tolist() == new.index[2:].tolist()
        assert model.score(new, truth) == 28 / 30
    with pytest.warns(UserWarning, match="1 of 1"):
        assert np.isnan(fitted(X, np.arange(40) % 2, "pca").predict(new[:1] * np.nan)).all()


def test_the_one_marker_that_matters_is_most_of_what_is_used():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = pd.DataFrame(rng.normal(size=(200, 4))).add_prefix("noise ")
    for marker, absent in (
        (5.0 * y + rng.normal(size=200), np.nan),
        (np.where(y, "m", "f"), "male"),
    ):
        model = fitted(X.assign(marker=marker), y, "pls")
        with pytest.warns(UserWarning, match="lacks most"):
            assert np.isnan(model.predict(X[:2].assign(marker=absent))).all()


OTHER_SCALES = {
    "halved": lambda X: X / 2,
    "doubled": lambda X: X * 2,
    "logged": lambda X: np.log2(X + 1),
    "logged, alone": lambda X: np.log2(X[:1] + 1),
    "z-scored": lambda X: (X - X.mean()) / X.std(),
    "shifted": lambda X: X + 5000,
}


@pytest.mark.parametrize("change", OTHER_SCALES)
@pytest.mark.parametrize(("method", "size"), [("ig", 1), ("ig", 20), ("pls", 2)])
def test_another_scale_is_refused(genes, change, method, size):
    X, y, new, _ = genes
    with pytest.raises(ValueError, match="another scale"):
        fitted(X, y, method, size, log=size == 20).predict(OTHER_SCALES[change](new))


def test_ratios_near_one_are_refused_once_logged():
    X, y = np.random.default_rng(0).lognormal(0, 1.5, (60, 100)), np.arange(40) % 2
    with pytest.raises(ValueError, match="another scale"):
        fitted(X[:40], y, "pls").predict(np.log2(X[40:]))


@pytest.mark.parametrize(("method", "size"), [("ig", 3), ("pls", 2)])
def test_logarithms_to_another_base_are_refused(genes, method, size):
    X, y, new, _ = genes
    X, new = (one**2.5 / 2**12 + 1 for one in (X, new))  # Wide scatter, which hides a shift.
    model = fitted(np.log2(X), y, method, size)
    assert not pd.isna(model.predict(np.log2(new * 1.3))).any()
    with pytest.raises(ValueError, match="another scale"):
        model.predict(np.log(new))


@pytest.mark.parametrize("name", ["liver", "cancer"])
@pytest.mark.parametrize("change", [np.log1p, np.zeros_like])
def test_a_single_clinical_sample_that_is_logged_or_all_zeros_is_refused(dataset, name, change):
    X, y = dataset(name)
    model = fitted(X[::2], y[::2], "pls")
    assert not pd.isna(model.predict(X[1::2])).any()
    for row in (1, 3, 5):
        with pytest.raises(ValueError, match="another scale"):
            model.predict(change(X[[row]]))


def test_counts_need_enough_genes_to_tell_the_depth(genes):
    X, y, new, truth = genes
    X, new = X.round(), new.round()
    model = fitted(X, y, "ig", 10, log=True, normalize=True)
    assert_array_equal(model.predict(new.iloc[:, 279::-1]), truth)
    with pytest.raises(ValueError, match="depth, which it cannot tell from 20 of the 300 genes"):
        model.predict(new.iloc[:, :20])
    new.iloc[0, 20:] = np.nan
    with pytest.warns(UserWarning, match="lacks most"):
        assert model.predict(new).tolist() == [None, *truth[1:]]


def test_one_feature_in_another_unit_is_named(dataset):
    X, y = dataset("cancer")
    X = pd.DataFrame(X).add_prefix("f")
    with pytest.raises(ValueError, match=r"another scale.*'f3' is about"):
        fitted(X[::2], y[::2], "pls").predict(X[1::2].assign(f3=X["f3"] / 100))


def test_a_few_samples_on_another_scale_get_no_prediction(genes):
    X, y, new, truth = genes
    mixed = pd.concat([np.log2(new[:2]), new[2:]])
    with pytest.warns(UserWarning, match="2 of 30 .* another scale"):
        assert fitted(X, y, "pls").predict(mixed).tolist() == [None, None, *truth[2:]]


@pytest.fixture(scope="module")
def by_size(genes):
    return {size: fitted(*genes[:2], "ig", size) for size in (1, 3, 20, 300)}


@given(rows=st.lists(st.integers(0, 29), min_size=1), size=st.sampled_from([1, 3, 20, 300]))
def test_any_batch_of_a_like_cohort_is_accepted(genes, by_size, rows, size):
    new = genes[2].iloc[rows] * 1.1
    assert_array_equal(by_size[size].predict(new), by_size[size].best_estimator_.predict(new))


@pytest.mark.parametrize(("method", "size"), [("ig", 1), ("ig", 10), ("ig", 50), ("pls", 3)])
def test_golubs_second_cohort_is_accepted_unless_it_is_changed(dataset, method, size):
    model, (X, y) = fitted(*dataset("leukemia"), method, size), dataset("leukemia_test")
    for rows in (y == y, y == "ALL", y == "AML", *np.eye(34, dtype=bool)[::4]):
        assert model.score(X[rows], model.best_estimator_.predict(X[rows])) == 1
    for changed in (X / 2, np.log2(X.clip(1))):
        with pytest.raises(ValueError, match="another scale"):
            model.predict(changed)


def test_counts_may_come_at_any_depth_but_not_logged(genes, tmp_path):
    X, y, new, truth = genes
    rng = np.random.default_rng(1)
    original = fitted(rng.poisson(X), y, "ig", 10, log=True, normalize=True)
    model = reloaded(original, tmp_path)
    for depth in (0.4, 5):
        counts = rng.poisson(new * depth)
        assert_array_equal(model.predict(counts), truth)
        assert_allclose(model.predict_proba(counts), original.best_estimator_.predict_proba(counts))
    for changed in (np.log2(counts + 1), np.log2(counts + 1).round()):
        with pytest.raises(ValueError, match="another scale"):
            model.predict(changed)


@pytest.fixture(scope="module")
def file(made, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    fitted(*made(12, 5, 2), "pca+ig+rp", 2, rescale=True).save(path)
    return path


def rewritten(file, **changes):
    with np.load(file) as stored:
        entries = {name: one for name, one in (dict(stored) | changes).items() if one is not None}
    np.savez(path := file.with_name("changed.npz"), **entries)
    return path


def test_a_foreign_or_newer_file_is_named_as_such(file):
    np.save(array := io.BytesIO(), np.ones(3))
    for content in (b"", b"id,crp\n", pickle.dumps(fastdr.PCA()), array.getvalue()):
        file.with_name("other").write_bytes(content)
        with pytest.raises(ValueError, match="not a fastdr model"):
            ReducedKNNCV.load(file.with_name("other"))
    with pytest.raises(ValueError, match="not a fastdr model"):
        ReducedKNNCV.load(rewritten(file, format=None))
    with pytest.raises(ValueError, match="newer fastdr"):
        ReducedKNNCV.load(rewritten(file, format=2, values=None))


def test_an_absent_or_misshapen_entry_is_damage(file):
    for name, array in np.load(file).items():
        if name not in ("format", "about", "columns_1"):
            for change in (None, array[..., :1], np.array([None]), array[None]):
                with pytest.raises(ValueError, match="is damaged"):
                    ReducedKNNCV.load(rewritten(file, **{name: change}))
    with pytest.raises(ValueError, match="'columns'"):
        ReducedKNNCV.load(rewritten(file, columns_1=np.array([0, 5])))


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_spoilt_file_is_refused_or_unharmed(file, made, place, cut):
    content = bytearray(file.read_bytes())
    content[at := int(place * len(content))] ^= 0x55
    file.with_name("spoilt").write_bytes(content[:at] if cut else content)
    try:
        model = ReducedKNNCV.load(file.with_name("spoilt"))
    except ValueError as error:
        assert "damaged" in str(error) or "not a fastdr model" in str(error)
    else:
        X = made(12, 5, 2)[0]
        assert_array_equal(model.predict_proba(X), ReducedKNNCV.load(file).predict_proba(X))
