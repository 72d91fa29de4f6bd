"""No lookup turns into a scan of its space, whatever the database believes about its tables."""

import pytest
from langgraph.checkpoint.base import empty_checkpoint

import wellkept
from tests.support.embedders import Topics
from tests.support.postgres import run_sql, skip_before_postgres_17
from tests.support.work_done import rows_read
from wellkept.integrations.langgraph import WellkeptSaver

SIZE = 1000
THREAD = {"configurable": {"thread_id": "trip", "checkpoint_ns": ""}}


def fill(db):
    memory, saver = db.memory("ada"), WellkeptSaver(db)
    early = memory.conversation("early").add({"role": "user", "content": "Hello"})
    memory.notes.add_many([{"text": f"Note {n}", "key": f"key {n}"} for n in range(SIZE)])
    memory.notes.add_many([f"Plain {n}" for n in range(SIZE)])
    memory.conversation().add([{"role": "user", "content": f"Turn {n}"} for n in range(SIZE)])
    memory.conversation("late").add({"role": "user", "content": "Bye"})
    for _ in range(SIZE // 4):
        config = saver.put(THREAD, empty_checkpoint(), {}, {})
        saver.put_writes(config, [("channel", 1)], "task")
    return early[0]


def lookups(db, early):
    memory, saver = db.memory("ada"), WellkeptSaver(db)
    chat = memory.conversation()

    def entities():
        one, other = memory.entities.add("Lisbon"), memory.entities.add("Portugal")
        memory.entities.link(one.id, other.id, "in")
        return memory.entities.links(other.id), memory.entities.list(name="Lisbon")

    return {
        "by id": lambda: memory.get(early.id),
        "by key": lambda: memory.notes.get(key="key 300"),
        "by keys": lambda: memory.notes.add_many([{"text": "New", "key": k} for k in "abcdefg"]),
        "by names": lambda: memory.notes.add_many(list("abcdefg")),
        "replace": lambda: memory.remember("Changed", key="key 7"),
        "newest of a kind": lambda: memory.notes.list(limit=3, newest_first=True),
        "an absent kind": lambda: memory.episodes.list(),
        "by parent": lambda: memory.conversation("late").list(),
        "by position": lambda: chat.messages(last=3),
        "append": lambda: chat.add({"role": "user", "content": "More"}),
        "conversations": memory.conversations,
        "entities": entities,
        "facts": lambda: memory.facts.add("Ada", "lives in", "Lisbon", replaces=True),
        "working": lambda: memory.working.set("step", 1, ttl=600),
        "forget": lambda: memory.forget(early.id),
        "recall after writes": lambda: memory.recall("peanuts", k=3),
        "history": lambda: memory.history(early.id),
        "spaces": lambda: db.spaces("ada"),
        "latest checkpoint": lambda: saver.get_tuple(THREAD),
    }


@pytest.mark.parametrize(
    ("url", "analyzed"),
    [("sqlite", False), ("postgres", False), ("postgres", True)],
    indirect=["url"],
)
def test_a_large_space_among_small_ones_is_never_scanned(url, analyzed):
    with wellkept.connect(url, embedder=Topics()) as db:
        skip_before_postgres_17(db)
        for user in range(30):
            db.memory(f"user-{user}", f"space-{user}").remember("Hello")
        if analyzed:
            run_sql(url, "ANALYZE")
        db.set_policy(history=True, keep_days={"message": 90, "note": 90})
        early = fill(db)
        with rows_read(db) as loading:
            db.memory("ada").recall("peanuts")

        with rows_read(db) as sweeping:
            db.sweep()

        costs = {}
        for name, lookup in lookups(db, early).items():
            with rows_read(db) as counts:
                lookup()
            costs[name] = counts.total()

    # Without statistics, Postgres reads the table once to find the items that have a ttl.
    assert sweeping.total() < (4 * SIZE if "items" in +sweeping and not analyzed else SIZE)
    assert 3 * SIZE < loading.total() < 3 * SIZE * 20
    assert {name: cost for name, cost in costs.items() if cost >= SIZE // 2} == {}


def test_listing_users_never_reads_through_a_large_one(postgres_url):
    with wellkept.connect(postgres_url, embedder="none") as db:
        db.memory("ada").notes.add_many([f"Note {n}" for n in range(SIZE)])
        for user in range(10):
            db.memory(f"user-{user}").remember("Hello")
        run_sql(postgres_url, "ANALYZE")
        with rows_read(db) as counts:
            assert len(db.users()) == 11

    assert counts.total() < SIZE // 2
