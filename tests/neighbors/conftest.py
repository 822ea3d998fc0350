import pytest

from fastdr._neighbors import direct, distances, radius, screen_costs, screening, search, tree


@pytest.fixture(scope="session")
def by_route():
    """by_route(name, X, metric) is an index that keeps to one route."""

    def index(name, X, metric="euclidean"):
        made = search.Index(X, metric)
        kind = {"direct": direct.Direct, "tree": tree.KDTree}.get(name, screening.Screen)
        made._quickest = lambda *_: kind
        made._cell_route = lambda *_: None
        made._precision.level = screen_costs.BYTES if "bytes" in name else screen_costs.SHORTS
        made._precision.ranking_saves = lambda *_: "ranked" in name
        made._precision.record = lambda *_: None
        return made

    return index


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (distances, radius, search):
        monkeypatch.setattr(module, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(screen_costs, "RANKED_SPAN_POINTS", 200)
