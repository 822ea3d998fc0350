"""The model files of every format open whole, and answer as they did.

python -m tests.stored.test_model_file FOLDER   (a new folder for each format; never remake one)
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastdr
from fastdr._comparison.model_file import MODEL_FORMAT

FILES = sorted(Path(__file__).parent.glob("model*/*.npz"))
# Between them, these use every entry of the format.
EXAMPLES = {
    "joined": {"methods": ["raw+pca+pls+rp+parametric"], "n_components": [2], "rescale": True},
    "selected": {"methods": ["ig"], "n_components": [4], "standardize": False},
    "counts": {"methods": ["pls"], "n_components": [2], "normalize": True, "log": True},
}


def answers(model, new):
    told = model.explain(new).drop(columns="contributions")
    found = {"shares": model.predict_proba(new).tolist(), **told.to_dict("list")}
    return json.loads(json.dumps(found | {"winner": model.best_params_}))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_stored_model_answers_as_it_did(file, tmp_path):
    new = pd.read_csv(file.with_name("new.csv"), index_col=0)
    expected = json.loads(file.with_name("expected.json").read_bytes())[file.stem]
    expected["distance"] = pytest.approx(expected["distance"])
    model = fastdr.ReducedKNNCV.load(file)
    model.save(tmp_path)
    assert answers(model, new) == answers(fastdr.ReducedKNNCV.load(tmp_path), new) == expected


def test_the_current_format_is_stored():
    assert {file.stem for file in FILES if file.parent.name == f"model{MODEL_FORMAT}"} == {
        *EXAMPLES
    }


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir()
    rng, codes = np.random.default_rng(0), np.arange(35) % 3
    counts = rng.poisson(rng.uniform(20, 200, (3, 10))[codes] * rng.uniform(0.5, 2, (35, 10)))
    X = pd.DataFrame(counts * 1.0).add_prefix("gene ").add_prefix("case ", axis=0)
    X.iloc[::7, 2] = np.nan
    X["site"] = np.array(["liver", "lung", "skin"])[(codes + (rng.random(35) < 0.2)) % 3]
    X[30:].to_csv(folder / "new.csv")
    stored = {}
    for name, options in EXAMPLES.items():
        model = fastdr.ReducedKNNCV(n_neighbors=[3], n_repeats=1, **options)
        model.fit(X[:30], np.array(["a", "b", "c"])[codes[:30]]).save(folder / f"{name}.npz")
        stored[name] = answers(model, X[30:])
    (folder / "expected.json").write_text(json.dumps(stored) + "\n")
