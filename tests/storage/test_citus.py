"""What only a cluster shows: where rows and statements go, and changes to a sharded schema."""

import re
from collections import defaultdict
from contextlib import closing
from unittest.mock import patch

import pytest
from sqlalchemy import Column, Index, MetaData, Table, Text

import wellkept
from tests.formats.test_formats import FORMAT_1, check_whole
from tests.recall import test_large_spaces as large
from tests.support import citus
from tests.support.embedders import Topics
from tests.support.histories import fill
from tests.support.hosted_postgres import isolate
from tests.support.postgres import run_sql
from tests.support.servers import wait_until
from wellkept.memory.format_1 import CONTENT_STEPS
from wellkept.storage import format_2
from wellkept.storage.postgres import ddl, isolation
from wellkept.storage.postgres.connections import PostgresSession
from wellkept.storage.schema import SCHEMA, tables
from wellkept.storage.transaction import Request
from wellkept.storage.urls import open_storage

pytestmark = pytest.mark.citus
OWNED = [table for table in tables.sorted_tables if "owner" in table.c]


def check_sharded(url):
    by_owner = "citus_tables WHERE distribution_column = 'owner'"
    placed = run_sql(url, f"SELECT table_name::text, colocation_id FROM {by_owner}")
    assert {name for name, _ in placed} == set(map(str, OWNED))
    assert len({group for _, group in placed}) == 1


def check_isolated(url):
    with closing(open_storage(url, CONTENT_STEPS)) as storage:
        assert storage.examine()[1:3] == (True, [])
        with storage.read("user:ada") as tx:
            assert tx.ask("SELECT DISTINCT owner FROM wellkept.items").column == ["user:ada"]
            assert tx.ask("SELECT owner FROM wellkept.items WHERE owner = 'app:shop'").rows == []


@pytest.fixture
def format_1(request):
    """Returns a function that makes a cluster of format 1, with or without isolation."""
    with citus.cluster_database(request.config.getoption("citus")) as url:

        def make(*scripts):
            _extension, dump = (FORMAT_1 / "postgres.sql").read_text("utf-8").split(";", 1)
            for script in (dump, *((FORMAT_1 / name).read_text("utf-8") for name in scripts)):
                citus.apply(url, script)
            return url

        yield make


def test_a_new_store_is_sharded_and_isolated_and_isolate_repairs_it(postgres_url):
    with wellkept.connect(postgres_url, embedder="none") as db:
        fill(db, "ada", "Lisbon")
    check_sharded(postgres_url)
    check_isolated(postgres_url)

    [(tenant,)] = run_sql(postgres_url, f"SELECT {isolation.TENANT}")
    run_sql(postgres_url, f"ALTER ROLE {tenant} NOLOGIN")
    run_sql(postgres_url, "ALTER TABLE wellkept.items DISABLE ROW LEVEL SECURITY")
    isolate(postgres_url)
    check_isolated(postgres_url)


def test_the_script_applies_without_a_warning(request):
    with citus.cluster_database(request.config.getoption("citus")) as url:
        assert citus.apply(url, ddl.script(sharded=True)) == ""
        check_sharded(url)


def test_an_owners_transaction_touches_one_worker(postgres_url):
    """Citus reports each command that it sends, and the node that it goes to."""
    owners, nodes, fly = defaultdict(set), defaultdict(set), PostgresSession._fly

    def watched(session, driver, flight, requests, ending):
        def note(notice):
            nodes[session].update(re.findall(r"on server \S+:(\d+)", notice.message_detail or ""))

        asked = [one for one in (*flight, *requests) if isinstance(one, Request)]
        owners[session] |= {None} if session._administrative else {one.owner for one in asked}
        driver.add_notice_handler(note)
        fly(session, driver, flight, requests, ending)
        driver.remove_notice_handler(note)

    url = f"{postgres_url}?options=-ccitus.log_remote_commands%3Don"
    with wellkept.connect(url, embedder=Topics()) as db:
        db.memory("first").remember("This records the model, on every node")
        with patch.object(PostgresSession, "_fly", watched):
            for user in ("ada", "bob", "cy", "di"):
                fill(db, user, "Lisbon")
                memory = db.memory(user)
                memory.context("Where do I live?")
                memory.forget(memory.recall("allergic", where={"about": "Lisbon"})[0].id)
                with large.large_from(1):
                    assert db.memory(user, "work-Lisbon").recall("an invoice")

    of_one_owner = [nodes[tx] for tx, seen in owners.items() if len(seen) == 1 and None not in seen]
    assert len(of_one_owner) > 100
    assert max(map(len, of_one_owner)) == 1
    assert len(set().union(*of_one_owner)) > 1


def test_a_worker_searches_a_large_space_through_both_indexes(postgres_url):
    scanned = "SELECT indexrelname::text FROM pg_stat_user_indexes WHERE idx_tup_read > 0"
    showing_shards = "?options=-ccitus.show_shards_for_app_name_prefixes%3D*"
    nodes = citus.node_urls(postgres_url)

    def used():
        found = (name for node in nodes for (name,) in run_sql(node + showing_shards, scanned))
        return sorted(name.split("_")[2] for name in found if name.startswith("large_"))

    with wellkept.connect(postgres_url, embedder=large.Words()) as db, large.large_from(50):
        large.fill(db.memory("ada"), 300)
        db.reindex()
        # No word matches, so only a search of the graph that is wide enough finds so many.
        assert len(db.memory("ada").recall("unheard", k=200)) == 200
        assert db.memory("ada").recall(large.WORDS[0])

    wait_until(lambda: used() == ["terms", "vectors"], "the workers to count their scans")


@pytest.mark.parametrize("scripts", [["isolate.sql", "citus.sql"], ["citus.sql"]], ids=str)
def test_a_cluster_of_format_1_opens_whole_and_isolated(format_1, scripts):
    url = format_1(*scripts)

    check_whole(url)
    check_sharded(url)
    check_isolated(url)


def test_what_a_migration_adds_reaches_the_workers(format_1, monkeypatch):
    url, later = format_1("isolate.sql", "citus.sql"), MetaData(schema=SCHEMA)
    items = Table("items", later, Column("colour", Text), Index("items_by_colour", "colour"))
    steps = [
        format_2.add_column(items.c.colour),
        format_2.add_index(items, "items_by_colour"),
    ]
    monkeypatch.setattr(format_2, "STEPS", format_2.STEPS + steps)
    with closing(open_storage(url, CONTENT_STEPS)) as storage, storage.read("user:ada") as tx:
        assert set(tx.ask(items.select()).column) == {None}
    check_sharded(url)
