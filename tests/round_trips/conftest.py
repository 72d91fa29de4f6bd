"""Each operation has a budget of round trips, whatever its size. `--pooled` adds pgbouncer."""

import pytest

import wellkept
from tests.support.embedders import Topics
from tests.support.far_postgres import FarPostgres


@pytest.fixture
def far(postgres_url):
    with FarPostgres(postgres_url) as proxy:
        yield proxy


@pytest.fixture
def far_db(far):
    """A store behind the proxy, past what only a process's first write does."""
    with wellkept.connect(far.url, embedder=Topics()) as db:
        db.memory("first").remember("Hello")
        yield db


@pytest.fixture(params=[2, 60], ids=["small", "large"])
def size(request):
    return request.param
