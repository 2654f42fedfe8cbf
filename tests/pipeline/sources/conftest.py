import pytest

from salientshape.sources import downloads
from tests.pipeline.sources.support import serving


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(downloads, "FIRST_PAUSE", 0.001)
    with serving() as running:
        yield running
