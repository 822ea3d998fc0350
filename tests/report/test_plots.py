import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import fastdr
from fastdr import plots


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def drawn(figure):
    return np.vstack([line.get_xydata() for line in figure.axes[0].lines])


def test_curves_hold_the_table(result):
    cells = result.table.set_index(["method", "n_neighbors"]).sort_index()
    raw, *curves = plots.accuracy_curves(result, 3).axes[0].lines
    assert raw.get_ydata()[0] == cells.loc["raw", 3]["score"].item()
    for line, key in zip(
        [*curves, *plots.neighbor_curves(result, "ig").axes[0].lines],
        [("pca", 3), ("ig", 3), ("ig", 1), ("ig", 3)],
        strict=True,
    ):
        np.testing.assert_array_equal(line.get_xydata(), cells.loc[key][["n_components", "score"]])


def test_default_curves_show_the_winner(result):
    assert drawn(result.plot())[:, 1].max() == result.best["score"]


def test_given_axes_are_used(result):
    figure = Figure()
    ax = figure.subfigures(1, 2)[1].add_subplot()
    assert plots.accuracy_curves(result, ax=ax) is figure
    assert len(ax.lines) == 3


def test_cases_of_a_result_are_unsupervised(result, cases):
    X, y = cases
    expected = PCA(2).fit_transform(scale(X))[np.argsort(y, kind="stable")].reshape(3, 12, 2)
    found = drawn(plots.cases(result)).reshape(3, 12, 2)
    np.testing.assert_allclose(np.sort(abs(found), 1), np.sort(abs(expected), 1), atol=1e-9)


def test_one_and_three_dimensions(result, cases):
    assert plots.cases(result, n_dimensions=3).axes[0].name == "3d"
    X, y = cases
    assert sorted(drawn(plots.cases(X[["a"]], y))[:, 0]) == sorted(X["a"])


def test_sampling_keeps_a_rare_class_and_says_so():
    points = np.random.default_rng(0).normal(size=(30_000, 2))
    assert legend(plots.cases(points, np.arange(30_000) < 3)) == [
        "False (2,999 of 29,997)",
        "True (3)",
    ]


@pytest.mark.parametrize(
    ("estimator", "row"),
    [
        (fastdr.PCA(2), lambda fit: fit.components_[0]),
        (fastdr.SIMPLS(2), lambda fit: fit.x_loadings_[:, 0]),
        (fastdr.CorrelationPCA(2), lambda fit: fit.loadings_[:, 0]),
    ],
)
def test_loadings_are_the_heaviest(cases, estimator, row):
    X, y = cases
    figure = plots.loadings(estimator.fit(X, y), n_features=3)
    heaviest = np.argsort(-abs(row(estimator)))[:3]
    assert len(figure.axes) == 2
    assert [bar.get_width() for bar in figure.axes[0].patches] == list(row(estimator)[heaviest])
    assert [name.get_text() for name in figure.axes[0].get_yticklabels()] == [*X.columns[heaviest]]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text(result, cases):
    X, y = cases
    figures = plots.cases(result), plots.cases(X.iloc[:, 2:], y), plots.loadings(PCA(1).fit(X))
    assert legend(figures[0]) == ["<b> (12)", "=1+1 (12)", "_$\\x$ (12)"]
    for figure in figures:
        figure.savefig(io.BytesIO(), format="svg")  # Invalid mathtext would raise.


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda result: plots.accuracy_curves(result, 2), "n_neighbors must be one of 1, 3"),
        (lambda result: plots.neighbor_curves(result, "pls"), "method must be one of"),
        (lambda result: plots.cases(result, n_dimensions=4), "2 or 3"),
        (lambda result: plots.cases(result, [0, 1]), "36 rows"),
        (lambda result: plots.cases(result, n_dimensions=3, ax=Figure().add_subplot()), "3d"),
        (lambda result: plots.cases([[0, np.nan]]), "NaN"),
        (lambda result: plots.loadings(fastdr.PCA()), "not fitted"),
    ],
)
def test_bad_input(result, draw, message):
    with pytest.raises(ValueError, match=message):
        draw(result)


def test_global_state_is_left_alone(result, tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        before = dict(matplotlib.rcParams.copy())
        result.save(tmp_path)
        assert dict(matplotlib.rcParams.copy()) == before
    figure = result.plot()
    assert figure.canvas.manager is None
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_without_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None; import fastdr.plots"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stderr.endswith("Plots need matplotlib: install fastdr with its 'plot' extra.\n")
