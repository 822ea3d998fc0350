import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fastdr._cli.main import main


@pytest.fixture
def command(capsys):
    """Run the command in this process. `errors` are the lines of stderr, but for compiling."""

    def run(*arguments):
        code = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        errors = [line for line in err.splitlines() if "compiling kernels" not in line]
        return SimpleNamespace(code=code, out=out, errors=errors, json=lambda: json.loads(out))

    return run


@pytest.fixture
def trial(tmp_path, monkeypatch):
    """A table of 30 samples, also saved as trial.csv in the current folder."""
    monkeypatch.chdir(tmp_path)
    rows = np.arange(30)
    values = np.random.default_rng(0).lognormal(size=(30, 4)).round(3)
    table = pd.DataFrame(values, [f"P{row}" for row in rows], ["crp", "alt", "ast", "ldh"])
    table["crp"] += 20 * (rows % 2)
    table["outcome"] = np.where(rows % 2, "ill", "well")
    table.rename_axis("id").to_csv("trial.csv")
    return table.rename_axis("id")
