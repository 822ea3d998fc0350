import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from fastdr import datasets
from fastdr.datasets import _catalogue

THYROID = b"107,10.1,2.2,0.9,2.7,1\n139,16.4,3.8,1.1,-0.2,2\n"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and for a host a loopback port that we hold but do not listen on."""
    monkeypatch.setenv("FASTDR_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(_catalogue, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield tmp_path / "cache"


@pytest.fixture
def served(monkeypatch):
    """{URL path: content}, each of which a loopback server gives out once."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.pop(self.path, None)
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(_catalogue, "HOST", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield files
        server.shutdown()


@pytest.fixture
def made_source(monkeypatch):
    """Swaps the source of thyroid for two rows, so that these tests need no outside data."""
    source = _catalogue.Source("a/b", "c", "new-thyroid.csv", hashlib.sha256(THYROID).hexdigest())
    study = _catalogue.STUDIES["thyroid"]._replace(sources=(source,))
    monkeypatch.setitem(_catalogue.STUDIES, "thyroid", study)
    return url_path(source)


def url_path(source):
    return f"/{source.repository}/{source.commit}/{source.path}"


@pytest.mark.parametrize("name", datasets.NAMES)
def test_download_equals_the_ready_file(shared, served, name):
    pytest.importorskip("rdata")
    for source in _catalogue.STUDIES[name].sources:
        served[url_path(source)] = (shared / "data" / "sources" / source.name).read_bytes()
    with np.load(shared / "data" / f"{name}.npz") as ready:
        X, y, names = ready["X"], ready["y"], ready["feature_names"].tolist()
    for table in datasets.load(name), datasets.load(name), datasets.load(name, shared / "data"):
        np.testing.assert_array_equal(table.X.to_numpy(), X, strict=True)
        assert table.y.tolist() == y.tolist()
        assert table.X.columns.is_unique
        for found, known in zip(table.X.columns, names, strict=True):
            assert found == known or (found.rpartition(".")[0] == known and names.count(known) > 1)
        assert table.credit
        assert bool(table.notes) == (name in ("nci60", "liver"))
    assert not served


def test_cancer_needs_no_download(cache):
    table = datasets.load("cancer")
    assert table.X.shape == (569, 30)
    assert table.X.loc[0, "radius_mean"] == 17.99
    assert not cache.exists()


def test_offline_says_which_file_goes_where(cache, made_source, refused):
    refused(r"Save http://127.*/new-thyroid\.csv as .*cache.new-thyroid", datasets.load, "thyroid")
    cache.mkdir()
    (cache / "new-thyroid.csv").write_bytes(THYROID)
    assert datasets.load("thyroid").y.tolist() == ["normal", "hyper"]


def test_wrong_download_is_not_kept(cache, served, made_source, refused):
    served[made_source] = THYROID[:-3]
    refused("wrong SHA-256", datasets.load, "thyroid")
    refused("404", datasets.load, "thyroid")
    assert not cache.exists()


def test_damaged_cache_is_made_again(cache, served, made_source):
    served[made_source] = THYROID
    datasets.load("thyroid")
    assert sorted(path.name for path in cache.iterdir()) == ["new-thyroid.csv", "thyroid.npz"]
    ready = cache / "thyroid.npz"
    ready.write_bytes(ready.read_bytes()[:200])
    assert datasets.load("thyroid").X.iloc[1].tolist() == [139, 16.4, 3.8, 1.1, -0.2]


@pytest.mark.usefixtures("made_source")
def test_folder_of_sources(tmp_path, refused):
    refused("does not hold thyroid. Save", datasets.load, "thyroid", tmp_path)
    (tmp_path / "new-thyroid.csv").write_bytes(THYROID + b"1,1,1,1,1,1\n")
    refused("wrong SHA-256", datasets.load, "thyroid", tmp_path)
    (tmp_path / "new-thyroid.csv").write_bytes(THYROID)
    assert datasets.load("thyroid", tmp_path).X.shape == (2, 5)
    assert len(list(tmp_path.iterdir())) == 1
    (tmp_path / "thyroid.npz").write_bytes(b"junk")
    refused("thyroid.npz is damaged", datasets.load, "thyroid", tmp_path)


def test_misspelt_name(refused):
    refused("Did you mean 'leukemia'", datasets.load, "leukaemia")
