import pytest

from fastdr._neighbors import distances, routes, screen_costs, screening, search


@pytest.fixture(scope="session")
def by_route():
    """by_route(name, X, metric) is an index that keeps to one route."""

    def index(name, X, metric="euclidean", largest=None):
        made = search.Index(X, metric, largest or float(abs(X).max()))
        kind = {"direct": routes.Direct, "tree": routes.KDTree}.get(name, screening.Screen)
        made._quickest = lambda *_: kind
        made._precision.level = screen_costs.BYTES if "bytes" in name else screen_costs.SHORTS
        made._precision.ranking_saves = lambda *_: "ranked" in name
        made._precision.record = lambda *_: None
        return made

    return index


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (distances, search):
        monkeypatch.setattr(module, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(screen_costs, "_SPAN_POINTS", 200)
