"""Once a caller sees its cancellation, the write has landed or never will."""

import asyncio
import threading
from pathlib import Path

import pytest
from langgraph.checkpoint.base import empty_checkpoint

import wellkept
from tests.support.adk import ADA, says
from wellkept.common import cancellation
from wellkept.integrations.adk import WellkeptSessionService
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore
from wellkept.integrations.openai_agents import WellkeptSession

THREAD = {"configurable": {"thread_id": "t", "checkpoint_ns": "", "user_id": "ada"}}
DOORS = {
    "twin": lambda db: db.memory("ada").aremember("Hello"),
    "saver": lambda db: WellkeptSaver(db).aput(THREAD, empty_checkpoint(), {}, {}),
    "store": lambda db: WellkeptStore(db, user_of=lambda _: "ada").aput(("a",), "b", {"c": 1}),
    "ADK": lambda db: WellkeptSessionService(db).create_session(**ADA),
}


class Holdup:
    """Stops a worker at the start of its write."""

    def __init__(self, db, monkeypatch):
        self.reached, self.resume = threading.Event(), threading.Event()
        storage, session = db._store.storage, db._store.storage.session

        def late_session(mode, owner):
            if mode.name == "WRITE":
                self.hold()
            return session(mode, owner)

        monkeypatch.setattr(storage, "session", late_session)

    def hold(self):
        self.reached.set()
        assert self.resume.wait(20)

    async def cancel(self, call):
        task = asyncio.ensure_future(call)
        assert await asyncio.to_thread(self.reached.wait, 20)
        task.cancel()
        return task


def let_workers_finish():
    cancellation._WORKERS.pool.shutdown()
    cancellation._WORKERS._start_afresh()


@pytest.mark.parametrize("door", DOORS)
async def test_a_write_that_is_cancelled_before_its_commit_never_lands(
    keyword_db, door, monkeypatch
):
    holdup = Holdup(keyword_db, monkeypatch)
    with pytest.raises(asyncio.CancelledError):
        await (await holdup.cancel(DOORS[door](keyword_db)))
    holdup.resume.set()
    let_workers_finish()
    assert keyword_db.erase("ada") == {}

    await DOORS[door](keyword_db)
    assert keyword_db.erase("ada")


async def test_a_commit_under_way_is_waited_for_however_often_it_is_cancelled(postgres_url):
    with wellkept.connect(postgres_url, embedder="none") as db:
        storage = db._store.storage
        blocked = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"

        def write_in_one_flight():
            with storage.administer(writing=True) as tx:
                tx.send("DELETE FROM wellkept.items")

        db.memory("ada").remember("Hello")
        with storage.administer(writing=True) as blocker:
            blocker.ask("LOCK wellkept.items IN SHARE MODE")
            blocker.flush()
            task = asyncio.ensure_future(cancellation.in_thread(write_in_one_flight))
            while not blocker.ask(blocked).rows:
                await asyncio.sleep(0.01)
            for _ in range(3):
                task.cancel()
                await asyncio.sleep(0.01)
            assert not task.done()

        with pytest.raises(asyncio.CancelledError):
            await task
        assert db.memory("ada").notes.list() == []


@pytest.mark.parametrize("framework", ["ADK", "OpenAI"])
async def test_a_turn_is_stored_before_its_cancellation_is_seen(keyword_db, framework, monkeypatch):
    adk, openai = WellkeptSessionService(keyword_db), WellkeptSession("s", keyword_db, user="ada")
    session = await adk.create_session(**ADA)
    holdup = Holdup(keyword_db, monkeypatch)
    task = await holdup.cancel(
        adk.append_event(session, says("Hello"))
        if framework == "ADK"
        else openai.add_items([{"role": "user", "content": "Hello"}])
    )
    await asyncio.sleep(0.01)
    assert not task.done()

    holdup.resume.set()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert len([*session.events, *await openai.get_items()]) == 1


def test_no_async_method_goes_around_the_gate():
    sources = Path(wellkept.__file__).parent.rglob("*.py")
    ungated = [
        path.name
        for path in sources
        if any(way in path.read_text() for way in ("asyncio.to_thread", "run_in_executor"))
    ]
    assert ungated == ["cancellation.py"]
