import pytest

from fastdr._algorithms.neighbors import distances, routes, screening, search


@pytest.fixture(scope="session")
def by_route():
    """by_route(name, X, metric) is an index that keeps to one route."""

    def index(name, X, metric="euclidean", largest=None):
        made = search.Index(X, metric, largest or float(abs(X).max()))
        kind = {"direct": routes.Direct, "tree": routes.KDTree}.get(name, screening.Screen)
        made._quickest = lambda *_: kind
        made._precision.level = screening.BYTES if name == "bytes" else screening.SHORTS
        made._precision.record = lambda *_: None
        return made

    return index


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (distances, search):
        monkeypatch.setattr(module, "BLOCK_BYTES", 20_000)
