"""Building a large space's indexes on a server that limits statements, as Supabase's does."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import psycopg
import pytest

import wellkept
from tests.support.hosted_postgres import hosted_database, pgbouncer
from tests.support.postgres import run_sql
from tests.support.servers import wait_until
from wellkept.storage.postgres import space_indexes

WAITING = (
    "FROM pg_stat_progress_create_index WHERE datname = current_database() AND phase ~ '^wait'"
)


@pytest.fixture(params=["direct", "session", "transaction"])
def urls(request, postgres_server, monkeypatch):
    """The direct URL of a store with one large space, and the URL to build through."""
    monkeypatch.setattr(space_indexes, "threshold", lambda model: 5)
    with hosted_database(postgres_server) as direct:
        with wellkept.connect(direct, embedder="none") as db:
            db.memory("ada").notes.add_many([f"note {n}" for n in range(10)])
        run_sql(direct, "ALTER ROLE current_user SET statement_timeout = '1s'")
        pooled = request.param != "direct"
        with pgbouncer(direct, mode=request.param) if pooled else nullcontext(direct) as url:
            yield direct, url


@contextmanager
def held_up_build(direct, url):
    with (
        wellkept.connect(url, embedder="none") as db,
        ThreadPoolExecutor() as pool,
        psycopg.connect(direct) as writer,
    ):
        writer.execute("LOCK wellkept.passages IN ROW EXCLUSIVE MODE")
        build = pool.submit(db.reindex)
        wait_until(lambda: run_sql(direct, f"SELECT 1 {WAITING}"), "the build")
        yield build


def finished(url):
    return [is_finished for _, is_finished in run_sql(url, space_indexes.EXISTING)]


def limits_of_sessions(url):
    return {run_sql(url, "SHOW statement_timeout")[0][0] for _ in range(8)}


def test_a_build_outlasts_the_limit_and_other_clients_keep_it(urls):
    direct, url = urls
    with held_up_build(direct, url) as build:
        time.sleep(1.2)

    assert build.result() == 0
    assert finished(direct) == [True]
    assert limits_of_sessions(url) == {"1s"}


def test_a_build_that_fails_leaves_nothing(urls):
    direct, url = urls
    with held_up_build(direct, url) as build:
        [(pid,)] = run_sql(direct, f"SELECT pid {WAITING}")
        run_sql(direct, f"SELECT pg_cancel_backend({pid})")
        wait_until(lambda: not run_sql(direct, f"SELECT 1 {WAITING}"), "the failure")

    with pytest.raises(wellkept.Unavailable, match="canceling statement"):
        build.result()
    assert finished(direct) == []
    assert limits_of_sessions(url) == {"1s"}
