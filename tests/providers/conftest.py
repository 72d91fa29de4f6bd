import time
from types import SimpleNamespace

import pytest

from tests.support.fake_apis import FakeApi
from wellkept.providers import http


@pytest.fixture
def api(monkeypatch):
    with FakeApi() as server:
        server.configure(monkeypatch)
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between retries, which are recorded and counted as time, but not waited out."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: sum(taken), time=time.time)
    monkeypatch.setattr(http, "time", clock)
    return taken
