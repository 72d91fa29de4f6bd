"""A test that takes `kv_url` runs on Redis, a Redis cluster, Cloudflare KV and D1."""

import pytest

from tests.support.key_values import Cloudflare, RedisServer, redis_cluster
from wellkept import limits


@pytest.fixture(scope="session")
def _redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="session")
def _redis_nodes():
    with redis_cluster() as nodes:
        yield nodes


@pytest.fixture(scope="session")
def _miniflare():
    with Cloudflare() as server:
        yield server


@pytest.fixture
def redis_server(_redis_server):
    _redis_server.run("FLUSHALL")
    return _redis_server


@pytest.fixture
def redis_nodes(_redis_nodes):
    for node in _redis_nodes:
        node.run("FLUSHALL")
    return _redis_nodes


@pytest.fixture
def cloudflare(_miniflare, monkeypatch):
    _miniflare.reset()
    for name, value in _miniflare.environment.items():
        monkeypatch.setenv(name, value)
    return _miniflare


@pytest.fixture(params=["redis", "cluster", "kv", "d1"])
def kv_url(request, monkeypatch):
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url
    if request.param == "cluster":
        return request.getfixturevalue("redis_nodes")[0].url
    cloudflare = request.getfixturevalue("cloudflare")
    # Every read must come from the service, and no deletion waits out a second.
    # test_cloudflare.py covers both.
    monkeypatch.setattr(limits, "KV_STALE_SECONDS", 0)
    cloudflare.control(oneWriteASecond=False)
    return cloudflare.kv_url if request.param == "kv" else cloudflare.d1_url
