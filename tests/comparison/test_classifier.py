"""ReducedKNNCV and the stages of its pipeline."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastdr
from fastdr.stages import RangeScaler, Standardizer, TablePreparer

QUICK = {"n_components": [1, 3], "n_neighbors": [3], "cv": 3, "n_repeats": 1, "rp_runs": 1}


@parametrize_with_checks([TablePreparer(), Standardizer(), RangeScaler()])
def test_stages_pass_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_refits_the_winner_of_the_comparison(clinic):
    X, y = clinic
    model = fastdr.ReducedKNNCV(**QUICK).fit(X[10:], y[10:], groups=np.arange(50) // 2)
    result = fastdr.compare(X[10:], y[10:], groups=np.arange(50) // 2, **QUICK)
    assert model.best_params_ == result.best.iloc[:3].to_dict()
    expected = result.pipeline().fit(X[10:], y[10:])
    np.testing.assert_array_equal(model.predict(X[:10]), expected.predict(X[:10]))
    np.testing.assert_array_equal(model.predict_proba(X[:10]), expected.predict_proba(X[:10]))
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    again = clone(fastdr.ReducedKNNCV.from_result(result)).fit(X[10:], y[10:], result.groups)
    assert again.result_.table.equals(result.table)
    np.testing.assert_array_equal(model.predict(X[:10][X.columns[::-1]]), expected.predict(X[:10]))
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, y == "none")
    with pytest.raises(NotFittedError):
        model.explain(X)


@pytest.mark.parametrize("rescale", [False, True])
@pytest.mark.parametrize("method", ["raw", "pca", "ig", "rp", "raw+parametric", "pls+ig"])
def test_contributions_are_each_features_part_of_the_closeness(clinic, method, rescale):
    X, y = clinic
    model = fastdr.ReducedKNNCV([method], rescale=rescale, **QUICK).fit(X[2:], y[2:])
    pipeline, told = model.best_estimator_, model.explain(X[:2], n_features=99)
    assert told["sample"].tolist() == ["case 0"] * 3 + ["case 1"] * 3
    assert told["prediction"].tolist() == model.predict(X[:2]).repeat(3).tolist()
    assert told["label"].tolist() == pd.Series(y, X.index)[told["case"]].tolist()

    prepared = pd.DataFrame(pipeline[:2].transform(X), X.index)
    probes = np.eye(prepared.shape[1] + 1)[:, 1:]
    images = pipeline[2:-1].transform(probes) if len(pipeline) > 3 else probes
    form = (images[1:] - images[0]) @ (images[1:] - images[0]).T
    origins = [name.split("=")[0] for name in pipeline[0].get_feature_names_out()]
    for row in told.itertuples():
        gaps = prepared[2:] - prepared.loc[row.sample]
        terms = gaps * (gaps @ form)
        assert terms.sum(axis=1).nsmallest(3).iloc[row.rank - 1] == pytest.approx(row.distance**2)
        assert terms.loc[row.case].sum() == pytest.approx(row.distance**2)
        parts = (terms.mean() - terms.loc[row.case]).groupby(origins).sum().nlargest(99)
        assert row.features == tuple(parts.index[parts > 0])
        np.testing.assert_allclose(row.contributions, parts[parts > 0], atol=1e-9)


def test_unseen_levels_match_none_and_gaps_take_training_values():
    train = pd.DataFrame({"dose": [1, 3, 15], "site": ["b", "a", "b"], "none": np.nan})
    preparer = TablePreparer(log=True).fit(train)
    new = pd.DataFrame({"dose": [None, 7], "site": [None, "c"], "none": [None, 1]})
    assert preparer.transform(new).tolist() == [[2, 0, 1, 0], [3, 0, 0, 1]]
    assert preparer.get_feature_names_out().tolist() == ["dose", "site=a", "site=b", "none"]


@pytest.mark.filterwarnings("ignore:.*got no prediction")
def test_polars_frames_give_what_pandas_frames_give(clinic):
    X, y = clinic[0][["a", "b", "ward"]], clinic[1]
    polar = pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list"))
    ours, theirs = (fastdr.ReducedKNNCV(**QUICK).fit(table, y) for table in (X, polar))
    assert ours.result_.table.equals(theirs.result_.table)
    assert ours.explain(X)["features"].equals(theirs.explain(polar)["features"])
