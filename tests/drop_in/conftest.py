import json

import pytest

import fastdr
from fastdr._sklearn import compatibility, install, profile


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Install fastdr. Gives a function that returns the (stage, reason) pairs since its last call.

    The reason is empty for a call that ran in fastdr.
    """
    file = tmp_path / "profile"
    file.touch()
    monkeypatch.setattr(profile, "path", str(file))

    def calls():
        lines = file.read_text().splitlines()
        file.write_text("")
        return {tuple(json.loads(line)[:2]) for line in lines}

    fastdr.install()
    yield calls
    fastdr.uninstall()
    compatibility.what_has_changed.cache_clear()


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr(install, "WORTHWHILE_SECONDS", 0)
