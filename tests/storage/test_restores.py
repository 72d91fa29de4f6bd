"""After a restore of Postgres, a live process gives the answers of a new one."""

import pytest

import wellkept
from tests.support.embedders import Topics
from tests.support.faults import dump, restore
from tests.support.hosted_postgres import hosted_database, isolate
from wellkept.storage.postgres import space_indexes
from wellkept.storage.postgres.index_builder import IndexBuilder


@pytest.fixture(scope="module")
def url(postgres_server):
    with hosted_database(postgres_server) as url:
        isolate(url)
        yield url


def test_the_model_the_role_and_filters_follow_a_restore(url):
    def answers(db):
        hits = db.memory("ada").recall("peanuts", where={"private": {"$ne": True}})
        return [(hit.text, hit.score) for hit in hits]

    with wellkept.connect(url, embedder="none") as db:
        db.memory("ada").remember("Allergic to peanuts", key="a", metadata={"private": True})
    backup = dump(url)  # It has no model, and no grants for the restricted role.
    with wellkept.connect(url, embedder=Topics()) as live:
        live.memory("ada").remember("Allergic to peanuts", key="a", metadata={"private": False})
        assert answers(live)

        restore(url, backup)

        live.memory("ada").remember("Sells peanuts")
        with wellkept.connect(url, embedder=Topics()) as new:
            assert new._store.vectors.label == live._store.vectors.label == "topics:4"
            assert answers(live) == answers(new)
            assert [text for text, _ in answers(new)] == ["Sells peanuts"]


def test_a_space_that_is_small_again_is_searched_whole(url, monkeypatch):
    monkeypatch.setattr(space_indexes, "threshold", lambda model: 20)
    monkeypatch.setattr(IndexBuilder, "request", lambda *_: None)
    with wellkept.connect(url, embedder="none") as live:
        memory = live.memory("bo")
        cached = live._store.indexes.entry(memory._space.owner, memory._space.name)
        memory.remember("Plays the cello")
        backup = dump(url)
        memory.notes.add_many([f"Cello lesson {number}" for number in range(30)])
        assert memory.recall("cello")
        assert cached.snapshot is None

        restore(url, backup)
        memory.remember("Sold the cello")

        assert len(memory.recall("cello")) == 2
        assert cached.snapshot
