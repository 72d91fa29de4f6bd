"""Ctrl+C at any point of a call, and a neighbour whose writes are stuck."""

import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from langgraph.checkpoint.base import empty_checkpoint

import wellkept
from tests.support.faults import interrupted
from tests.support.servers import wait_until
from wellkept import limits
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore
from wellkept.storage.sqlite.fork_gate import GATE

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

THREAD = {"configurable": {"thread_id": "t", "checkpoint_ns": "", "user_id": "ada"}}
CALLS = {
    "checkpoint": lambda db, folder: WellkeptSaver(db).put(THREAD, empty_checkpoint(), {}, {}),
    "list": lambda db, folder: list(WellkeptSaver(db).list(None)),
    "remember": lambda db, folder: db.memory("ada").remember("Likes tea", key="drink"),
    "recall": lambda db, folder: db.memory("ada").recall("tea"),
    "export": lambda db, folder: db.export(folder / "all.jsonl"),
    "erase": lambda db, folder: db.erase("bo"),
    "put": lambda db, folder: WellkeptStore(db, user_of=lambda _: "bo").put(("a",), "b", {"c": 1}),
}


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def anywhere(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return tmp_path / "store.db" if request.param == "sqlite" else ":memory:"


@pytest.mark.parametrize("name", CALLS)
def test_after_ctrl_c_the_next_call_works_in_any_thread(anywhere, name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 1)
    random, interruptions = Random(name), []
    with wellkept.connect(anywhere, embedder="none") as db, ThreadPoolExecutor(1) as elsewhere:

        def carry_on(word):
            db.memory("bo").remember(word)
            WellkeptSaver(db).get(THREAD)
            db.memory("ada").remember(word, key="drink")
            return [hit.text for hit in db.memory("ada").recall(f"{word} tea")]

        def call():
            CALLS[name](db, tmp_path)

        def count_chances():
            carry_on("water")
            return interrupted(call, at=0)

        chances = min(count_chances() for _ in range(4))  # Some calls have more to do.
        monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 3)
        # The end is where things are released.
        points = [*random.sample(range(1, chances), 8), *range(chances - 60, chances, 7)]
        for point in points:
            interruptions.append(interrupted(call, at=point))
            assert threading.get_ident() not in GATE._threads_inside()
            assert elsewhere.submit(carry_on, f"x{point}x").result(20) == [f"x{point}x"]

    assert sum(isinstance(one, KeyboardInterrupt) for one in interruptions) > 8


def test_writes_that_queue_on_one_space_leave_connections_for_others(postgres_url, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 6)
    with wellkept.connect(postgres_url, embedder="none") as db, ThreadPoolExecutor(8) as pool:
        ada, slots = db.memory("ada"), db._store.storage._connections.slots
        with ada._space.write() as batch:
            batch.tx.flush()
            queued = [pool.submit(ada.remember, f"Note {number}") for number in range(8)]
            wait_until(lambda: len(slots._waiting) + len(slots._holding) == 9, "the queue")

            db.memory("bo").remember("Served meanwhile")
            assert ada.notes.list() == []
            assert not any(write.done() for write in queued)

        assert len({write.result().id for write in queued}) == 8
