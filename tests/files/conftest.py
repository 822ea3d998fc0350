import pytest

from fastdr._files import delimited


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(params=["small file", "large file"])
def either_route(request, monkeypatch, threads):
    """Runs a test again with every file taken for a large one, in blocks of a few lines."""
    if request.param == "large file":
        monkeypatch.setattr(delimited, "TEXT_BLOCK_CHARACTERS", 60)
        threads(3)


@pytest.fixture
def refused():
    """refused(pattern, call, ...) asserts that the call fails with a matching one-line message."""

    def check(pattern, call, *args, **options):
        with pytest.raises((ValueError, OSError, ImportError), match=pattern) as caught:
            call(*args, **options)
        assert "\n" not in str(caught.value)

    return check
