"""Fixtures for all tests. One that takes `url`, `db` or `memory` runs on both databases."""

import os

import hypothesis
import pytest

import wellkept
from tests.support import citus
from tests.support.hosted_postgres import hosted_database, isolate, pgbouncer
from tests.support.postgres import PostgresServer, empty_store, run_sql, temporary_database

pytest_plugins = ["tests.support.firestore"]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--pooled",
        action="store_true",
        help="Run only the Postgres cases: isolated, as no superuser, and through pgbouncer.",
    )
    parser.addoption(
        "--citus",
        metavar="URL",
        help="Run only the Postgres cases, on this Citus database, distributed and isolated.",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "citus: needs --citus, and is deselected without it")


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if item.get_closest_marker("citus"):
            return bool(config.getoption("citus"))
        if not (config.getoption("pooled") or config.getoption("citus")):
            return True
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        return "postgres_url" in item.fixturenames or "postgres" in map(str, parameters)

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """Keep tests away from the settings and the default store of whoever runs them."""
    for name in list(os.environ):
        if name.startswith(("WELLKEPT_", "SUPABASE_")) and not name.startswith("WELLKEPT_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a server on which tests may create databases."""
    if url := os.environ.get("WELLKEPT_TEST_POSTGRES"):
        yield url
    else:
        with PostgresServer(fsync="off") as server:
            yield server.url


@pytest.fixture(scope="session")
def _cluster(request):
    with citus.Cluster(request.config.getoption("citus")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def _postgres_database(request):
    if request.config.getoption("pooled"):
        server = request.getfixturevalue("postgres_server")
        with hosted_database(server) as direct, pgbouncer(direct) as url:
            # As on Supabase, so that a test's own SQL can name pgvector's functions.
            run_sql(direct, "ALTER ROLE current_user SET search_path = public, extensions")
            yield url
    else:
        with temporary_database(request.getfixturevalue("postgres_server")) as url:
            yield url


@pytest.fixture
def postgres_url(request):
    """A Postgres database with no store in it yet, or with --pooled or --citus an empty one."""
    if request.config.getoption("citus"):
        cluster = request.getfixturevalue("_cluster")
        cluster.reset()
        yield cluster.url
        return
    url = request.getfixturevalue("_postgres_database")
    if request.config.getoption("pooled"):
        isolate(url)
    yield url
    empty_store(url)


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    """Where there is no store yet."""
    if request.param == "sqlite":
        return str(tmp_path / "store.db")
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def db(url):
    """An empty store with the real default model."""
    with wellkept.connect(url) as database:
        yield database


@pytest.fixture
def keyword_db(url):
    """An empty store without a model, which is quicker where meaning doesn't matter."""
    with wellkept.connect(url, embedder="none") as database:
        yield database


@pytest.fixture
def memory(db):
    return db.memory("ada")
