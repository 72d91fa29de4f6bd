"""What has expired is never returned, whether or not it has been swept."""

from datetime import UTC, datetime, timedelta

import pytest
from google.adk.events import Event
from langgraph.checkpoint.base import empty_checkpoint

import wellkept
from tests.policy.stored import everything_in
from tests.support.postgres import run_sql
from wellkept.api.internals import store_of
from wellkept.integrations.adk import WellkeptSessionService
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore
from wellkept.items.status import store_status

OLD = datetime.now(UTC) - timedelta(100)
PUBLIC = {"private": {"$ne": True}}


def said(text, **more):
    return {"role": "user", "content": text, **more}


@pytest.fixture(params=["unswept", "swept"])
def limit(request, operator):
    def limit(**keep_days):
        operator.set_policy(keep_days=keep_days)
        if request.param == "swept":
            operator.sweep()

    return limit


def test_no_read_returns_an_expired_message_or_its_summary(db, limit, tmp_path):
    memory = db.memory("ada")
    chat = memory.conversation("chat")
    old = chat.add([said(f"I sailed to Zanzibar on trip {n}.", at=OLD) for n in range(40)])
    memory.conversation("gone").add(said("Zanzibar again.", at=OLD))
    [new] = chat.add(said("I play the cello every day."))
    summary = chat.summary()
    assert "Zanzibar" in summary.text + memory.recall("Zanzibar")[0].text

    limit(message=90)

    db.export(tmp_path / "all.jsonl")
    reads = [
        [memory.get(old[0].id), memory.get(summary.id), chat.summary()],
        memory.context("Zanzibar trip", conversation="chat"),
        memory.profile(),
        memory.recent_conversations(),
        (tmp_path / "all.jsonl").read_text(),
    ]
    assert "Zanzibar" not in repr(reads)
    assert chat.list(limit=1) == chat.messages() == chat.messages(last=5) == [new]
    assert [hit.id for hit in memory.recall("sailed to Zanzibar cello", k=1)] == [new.id]
    assert "cello" in chat.summary().text
    assert memory.conversations() == ["chat"]
    assert [(one.name, one.messages) for one in memory.recent_conversations()] == [("chat", 1)]
    assert store_status(store_of(db)).items["message"] == 1
    db.sweep()
    assert "Zanzibar" not in everything_in(db)


def test_a_learned_fact_outlives_its_transcript_and_stays_as_private(db, limit, tmp_path):
    memory = db.memory("ada")
    chat = memory.conversation()
    chat.add([said("peanuts", at=OLD, metadata={"private": True}), said("volvo", at=OLD)])
    private, public = memory.learn().facts

    limit(message=90)

    memory.facts.update(private.id, confidence=0.9)
    db.export(tmp_path / "all.jsonl")
    with wellkept.connect(":memory:", embedder="none") as other:
        other.import_file(tmp_path / "all.jsonl")
        for one in memory, other.memory("ada"):
            assert (one.conversation().list(), one.conversation().summary().text) == ([], "")
            assert [fact.id for fact in one.facts.list()] == [private.id, public.id]
            assert [fact.id for fact in one.facts.list(where=PUBLIC)] == [public.id]
            assert [entity.name for entity in one.entities.list(where=PUBLIC)] == ["volvo"]
            assert "peanuts" not in repr(one.recall("peanuts", where=PUBLIC))
            assert "peanuts" in repr(one.recall("peanuts"))
    chat.clear()
    assert memory.facts.list() == []


def test_a_fact_is_imported_though_its_transcript_is_too_old_for_this_store(db, operator, tmp_path):
    db.memory("ada").conversation().add(said("peanuts", at=OLD, metadata={"private": True}))
    db.memory("ada").learn()
    db.export(tmp_path / "ada.jsonl", user="ada")
    db.erase("ada")
    operator.set_policy(keep_days={"message": 90})

    memory = db.memory("ada")
    for _ in range(2):
        db.import_file(tmp_path / "ada.jsonl")
        assert (len(memory.facts.list()), memory.facts.list(where=PUBLIC)) == (1, [])
        assert memory.conversation().list() == []
        db.sweep()

    memory.facts.clear()
    memory.entities.clear()
    assert "private" not in everything_in(db)


def test_a_pinned_note_stays(db, limit):
    memory = db.memory("ada")
    memory.notes.add_many([{"text": f"Eats peanuts {n}", "at": OLD} for n in range(5)])
    pinned = memory.remember("Must not eat them", at=OLD, pinned=True)

    limit(note=90)

    assert memory.notes.list() == [pinned]
    assert [hit.id for hit in memory.recall("eats peanuts", k=1)] == [pinned.id]
    assert "peanuts" not in memory.context("peanuts").text


def test_the_other_kinds_expire_with_their_links(db, operator, wait):
    memory, store = db.memory("ada"), WellkeptStore(db)
    memory.documents.add("Manual")
    memory.episodes.add("Jumped")
    memory.working.set("k", 1)
    store.put(("notes",), "k", {"a": 1})
    old = memory.entities.add("Old")
    wait(2)
    new = memory.entities.add("New")
    memory.entities.link(new.id, old.id, "knows")
    kinds = ["document", "entity", "episode", "store_entry", "working"]

    operator.set_policy(keep_days=dict.fromkeys(kinds, 1))

    assert memory.documents.list() == memory.episodes.list() == memory.working.list() == []
    assert (memory.entities.list(), memory.entities.links(new.id)) == ([new], [])
    assert (store.get(("notes",), "k"), store.list_namespaces()) == (None, [])
    assert (operator.sweep(), operator.sweep()) == (dict.fromkeys(kinds, 1), {})


def test_a_thread_expires_from_its_last_write(db, operator, wait):
    saver = WellkeptSaver(db)

    def write(thread):
        config = {"configurable": {"thread_id": thread, "checkpoint_ns": "", "user_id": thread}}
        saver.put(config, empty_checkpoint(), {}, {})
        return config

    idle, resumed, busy = write("idle"), write("resumed"), write("busy")
    wait(2)
    write("busy")
    wait(2)
    operator.set_policy(keep_days={"thread": 3})

    assert (saver.get_tuple(idle), db.users()) == (None, ["busy", "first"])
    write("resumed")
    assert [len(list(saver.list(config))) for config in (idle, resumed, busy)] == [0, 1, 2]
    assert operator.sweep() == {"thread": 1}


def test_what_has_expired_does_not_come_back_when_the_limit_is_lifted(db, operator):
    db.memory("ada").remember("Old", at=OLD)
    operator.set_policy(keep_days={"note": 90})

    assert operator.set_policy(keep_days={}) == db.policy() == wellkept.Policy()
    assert db.memory("ada").notes.list() == []


def test_an_owner_whose_items_have_all_expired_is_not_listed(db, limit, wait):
    db.memory("ada", "chat").conversation().add([said("I sail.", at=OLD)] * 40)
    db.memory("ada", "scratch").working.set("step", 1, ttl=60)
    db.memory("bo", "old").remember("Sails", at=OLD)
    db.memory("bo", "pins").remember("Sails", at=OLD, pinned=True)
    db.shared("handbook").remember("Sail on Fridays", at=OLD)
    assert (db.users(), db.shared_spaces()) == (["ada", "bo", "first"], ["handbook"])

    wait(1)
    limit(message=90, note=90)

    assert (db.users(limit=1), db.shared_spaces()) == (["bo"], [])
    assert (db.spaces("ada"), db.spaces("bo")) == ([], ["pins"])


async def test_an_adk_session_and_shared_state_expire_from_their_last_write(db, limit, wait):
    service, ada = WellkeptSessionService(db), {"app_name": "shop", "user_id": "ada"}
    state = {"to": "Zanzibar", "user:home": "Zanzibar", "app:port": "Zanzibar"}
    idle = await service.create_session(**ada, session_id="idle", state=state)
    await service.append_event(idle, Event(author="Zanzibar"))
    busy = await service.create_session(**ada, session_id="busy", state={"to": "Oslo"})
    wait(60)
    await service.append_event(busy, Event(author="user"))
    wait(60)

    limit(session=90, session_state=90)

    assert await service.get_session(**ada, session_id="idle") is None
    [listed] = (await service.list_sessions(**ada)).sessions
    assert (listed.id, listed.state) == ("busy", {"to": "Oslo"})
    again = await service.create_session(**ada, session_id="idle")
    assert (await service.get_session(**ada, session_id=again.id)).events == []
    db.sweep()
    assert "zanzibar" not in everything_in(db).lower()
    assert await service.get_session(**ada, session_id="busy")


def test_writes_sweep_by_themselves(db, operator, wait):
    db.memory("ada").remember("zanzibar", at=OLD)
    operator.set_policy(keep_days={"note": 90})
    wait(1)

    db.memory("bo").remember("New")

    assert "zanzibar" not in everything_in(db)


def test_the_views_show_nothing_that_has_expired(postgres_url):
    with wellkept.connect(postgres_url, embedder="none") as db:
        memory = db.memory("ada")
        memory.conversation().add([said("Old news.", at=OLD)] * 40 + [said("New")])
        memory.notes.add_many([{"text": str(p), "at": OLD, "pinned": p} for p in (True, False)])
        views = "conversation_buffers", "conversation_summaries", "embeddings"

        def counts():
            return [
                run_sql(postgres_url, f"SELECT count(*) FROM wellkept.{v}")[0][0] for v in views
            ]

        assert counts() == [41, 1, 2]
        db.set_policy(keep_days={"message": 90, "note": 90})
        assert counts() == [1, 0, 1]


@pytest.mark.parametrize(
    "bad",
    [{"history": 1}, {"keep_days": 90}, {"keep_days": {"messages": 1}}]
    + [{"keep_days": {"note": days}} for days in (0, -1, "1", True, float("nan"), 1e30)],
    ids=str,
)
def test_a_bad_setting_changes_nothing(bad):
    with wellkept.connect(":memory:", embedder="none") as db:
        with pytest.raises(wellkept.InvalidInput):
            db.set_policy(redact=True, **bad)

        assert db.policy() == wellkept.Policy()
