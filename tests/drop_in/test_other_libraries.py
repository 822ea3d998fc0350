"""The manual's recipes, and other libraries under `install`. These need the `recipes` extra."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import fastdr

MANUAL = Path(__file__).parents[2] / "docs" / "moving-a-script.md"
X = np.random.default_rng(0).normal(size=(200, 8)).astype(np.float32)
y = (X[:, 0] > 0.8).astype(int)


def recipe(library, **given):
    """Run the manual's recipe for a library, and return its variables."""
    blocks = re.findall(r"^```py\n(.*?)^```", MANUAL.read_text("utf-8"), re.M | re.S)
    (source,) = [block for block in blocks if library in block]
    variables = {"fastdr": fastdr, "X": X, "y": y} | given
    exec(source, variables)
    return variables


def test_scanpy(installed, everything_is_large):
    scanpy = pytest.importorskip("scanpy")
    ours, unedited, theirs = (scanpy.AnnData(X) for _ in range(3))
    scanpy.pp.neighbors(unedited)
    assert installed() == {("KNeighborsTransformer.kneighbors", "")}
    fastdr.uninstall()
    scanpy.pp.neighbors(theirs)
    recipe("scanpy", adata=ours)
    for data in (ours, unedited):
        graph, expected = data.obsp["connectivities"], theirs.obsp["connectivities"]
        assert_allclose(graph.toarray(), expected.toarray(), atol=1e-4)


def test_umap():
    umap = pytest.importorskip("umap")
    models, original = [], umap.UMAP
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            umap, "UMAP", lambda **options: models.append(original(**options)) or models[0]
        )
        assert recipe("umap")["embedding"].shape == (200, 2)
    expected = original(n_neighbors=15, transform_mode="graph").fit(X).graph_
    assert_allclose(models[0].graph_.toarray(), expected.toarray(), atol=1e-4)


def test_imbalanced_learn(installed, everything_is_large):
    imblearn = pytest.importorskip("imblearn")
    sampler = imblearn.over_sampling.SMOTE(random_state=0)
    unedited = sampler.fit_resample(X, y)[0]
    assert installed() == {("NearestNeighbors.kneighbors", "")}
    fastdr.uninstall()
    expected = sampler.fit_resample(X, y)[0]
    assert_array_equal(unedited, expected)
    assert_array_equal(recipe("imblearn")["X_balanced"], expected)

    original = imblearn.pipeline.make_pipeline(sampler, PCA(3), neighbors.KNeighborsClassifier())
    faster = fastdr.accelerate(original)
    assert [type(step) for _, step in faster.steps[1:]] == [fastdr.PCA, fastdr.KNeighborsClassifier]
    assert_array_equal(faster.fit(X, y).predict(X), original.fit(X, y).predict(X))


@pytest.mark.parametrize(
    "model", [make_pipeline(PCA(3), neighbors.KNeighborsClassifier()), PLSRegression()], ids=str
)
def test_onnx_export(model, installed, everything_is_large):
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    expected = model.fit(X, y).predict(X)
    assert not any(reason for _, reason in installed())
    session = runtime.InferenceSession(skl2onnx.to_onnx(model, X[:1]).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0].ravel(), expected, atol=1e-5)
