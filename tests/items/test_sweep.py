"""Expired rows leave the tables by themselves, a bounded number at a time."""

from datetime import timedelta

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from sqlalchemy import func, select

import wellkept
from wellkept import limits
from wellkept.common import values
from wellkept.integrations.langgraph import WellkeptSaver
from wellkept.storage import schema


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by an hour."""
    now = values.now
    return lambda: monkeypatch.setattr(values, "now", lambda: now() + timedelta(hours=1))


def stored(db, table=schema.items, *conditions):
    with db._store.storage.administer() as tx:
        return tx.ask(select(func.count()).select_from(table).where(*conditions)).value


def expiring(db):
    return stored(db, schema.items, schema.items.c.expires_at.is_not(None))


def test_writes_sweep_a_batch_each_and_reads_sweep_nothing(keyword_db, later, monkeypatch):
    monkeypatch.setattr(limits, "ITEMS_SWEPT", 4)
    ada, bob = keyword_db.memory("ada"), keyword_db.memory("bob")
    for number in range(10):
        ada.working.set(f"key {number}", number, ttl=600)
    ada.working.set("lasting", 1, ttl=86_400)
    later()

    assert (ada.working.get("key 0"), bob.recall("key"), bob.working.list()) == (None, [], [])
    left = [expiring(keyword_db)]
    for number in range(4):
        bob.remember(f"Note {number}")
        left.append(expiring(keyword_db))
    assert left == [11, 7, 3, 1, 1]
    assert ada.working.get("lasting").value == 1


def test_one_write_visits_only_a_few_spaces(keyword_db, later):
    for user in range(limits.SPACES_SWEPT + 2):
        keyword_db.memory(f"user-{user}").working.set("key", 1, ttl=600)
    later()

    keyword_db.memory("bob").remember("Hello")
    assert expiring(keyword_db) == 2


def test_a_write_does_not_wait_to_sweep_a_busy_space(postgres_url, later):
    with wellkept.connect(postgres_url, embedder="none") as db:
        for user in ("ada", "eve"):
            db.memory(user).working.set("key", 1, ttl=600)
        later()

        with db.memory("ada")._space.batch({}) as batch:
            batch.tx.flush()
            db.memory("bob").remember("Hello")
            assert expiring(db) == 1


def test_expired_threads_are_swept_by_any_write(keyword_db, later):
    config = {"configurable": {"thread_id": "trip", "checkpoint_ns": ""}}
    WellkeptSaver(keyword_db, ttl=600).put(config, empty_checkpoint(), {}, {})
    assert stored(keyword_db, schema.threads) == 1
    later()

    keyword_db.memory("bob").remember("Hello")
    assert stored(keyword_db, schema.threads) == stored(keyword_db, schema.thread_records) == 0
