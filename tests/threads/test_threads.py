"""Looking at threads, and moving them between stores, without LangGraph's help."""

import base64
import json
import pickle
import random
from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import MessagesState
from pydantic import SecretStr
from sqlalchemy import delete, insert, select, update

import wellkept
from tests.support.random_graphs import history, play
from tests.support.savers import AesCipher, chat_graph, contents, on_thread, say, stored_parts
from wellkept import limits
from wellkept.integrations.langgraph import WellkeptSaver
from wellkept.storage import schema
from wellkept.storage.queries import thread_tables
from wellkept.threads import transfer
from wellkept.threads.cutting import cut


class Holding(MessagesState):
    held: object


@pytest.fixture
def source():
    with wellkept.connect(":memory:", embedder="none") as db:
        yield db


def dumped(db, user=None):
    with db._store.storage.administer() as tx:
        return json.loads(json.dumps(list(transfer.dump(tx, user))))


def load(db, records, user=None):
    with db._store.storage.administer(writing=True) as tx:
        return transfer.load(tx, records[0], records[1:], user)


def test_threads_are_listed_in_pages_and_by_user(keyword_db):
    graph, threads = chat_graph(WellkeptSaver(keyword_db)), keyword_db._threads
    for thread, user in zip("cab", ["ada", "ada", None], strict=True):
        say(graph, "hi", on_thread(thread, user_id=user))

    listed = [(thread.id, thread.user, thread.checkpoints) for thread in threads.page()]
    assert listed == [("a", "ada", 3), ("b", None, 3), ("c", "ada", 3)]
    assert [thread.id for thread in threads.page(limit=1, after="a")] == ["b"]
    assert [thread.id for thread in threads.page(user="ada", after="a")] == ["c"]
    assert threads.get("d") is None
    newest, *older = threads.checkpoints("a")
    assert [each.step for each in (newest, *older)] == [1, 0, -1]
    assert (newest.parent_id, newest.metadata["source"]) == (older[0].id, "loop")
    assert threads.checkpoints("a", before=newest.id, limit=1) == older[:1]


@contextmanager
def writes_that_are_lost(db):
    """As when an older dump is restored, or a replica that was behind takes over."""
    storage, tables = (
        db._store.storage,
        (schema.threads, schema.thread_records, schema.thread_pieces),
    )
    with storage.administer() as tx:
        replica = {table: tx.ask(select(table)).rows for table in tables}
    yield
    with storage.administer(writing=True) as tx:
        for table, rows in replica.items():
            tx.ask(delete(table))
            tx.ask(insert(table).values(rows))


@pytest.mark.parametrize("turns_elsewhere", [0, 1, 2])
def test_after_a_restore_a_live_saver_answers_as_a_new_one(keyword_db, url, turns_elsewhere):
    live = chat_graph(WellkeptSaver(keyword_db))
    expected = say(live, "kept")
    with writes_that_are_lost(keyword_db):
        say(live, "lost")
    with WellkeptSaver(url) as another:
        for _ in range(turns_elsewhere):
            expected = say(chat_graph(another), "new")

        assert history(live.checkpointer, "t") == history(another, "t")
        assert say(live, "on") == [*expected, "on", "re: on"]
        assert contents(chat_graph(another).get_state(on_thread()).values)[:-2] == expected


@pytest.mark.parametrize("turns_elsewhere", [0, 1])
def test_a_run_that_spans_a_restore_stores_its_whole_state(keyword_db, url, turns_elsewhere):
    live = WellkeptSaver(keyword_db)
    say(chat_graph(live), "kept")
    with writes_that_are_lost(keyword_db):
        expected = say(chat_graph(live), "held by the run")
        loaded = live.get_tuple(on_thread())
    with WellkeptSaver(url) as another:
        for _ in range(turns_elsewhere):
            say(chat_graph(another), "new")
        live.put(loaded.config, loaded.checkpoint | {"id": empty_checkpoint()["id"]}, {}, {})

        assert contents(another.get(on_thread())["channel_values"]) == expected


def test_records_without_spans_are_read_whole(keyword_db, url):
    """Format 1 stored none."""
    expected = say(chat_graph(WellkeptSaver(keyword_db)), "one")
    with keyword_db._store.storage.administer(writing=True) as tx:
        tx.send(update(schema.thread_records).values(spans=None))

    with WellkeptSaver(url) as saver:
        assert say(chat_graph(saver), "two")[:2] == expected


def test_a_resume_reads_no_pieces_of_values_that_were_replaced(source):
    graph = chat_graph(WellkeptSaver(source), state=Holding)
    for turn in range(40):
        state = {"messages": ["hi"], "held": random.Random(turn).randbytes(20_000)}
        graph.invoke(state, on_thread())

    with source._store.storage.read("thread:t") as tx:
        sent = thread_tables.newest(tx, 1, None, namespace="")().pieces
    assert 20_000 < sum(map(len, sent.values())) < 50_000


def test_state_is_shown_as_json_without_building_any_object(source, monkeypatch):
    held = [
        float("nan"),
        b"abc",
        {1: datetime(2026, 5, 3, tzinfo=UTC)},
        np.zeros(2),
        SecretStr("s"),
    ]
    pickling = JsonPlusSerializer(pickle_fallback=True)
    runs = {"plain": (None, held), "pickled": (pickling, object())}
    runs["encrypted"] = EncryptedSerializer(AesCipher()), 1
    for name, (serde, value) in runs.items():
        graph = chat_graph(WellkeptSaver(source, serde=serde), state=Holding)
        graph.invoke({"messages": ["hi"], "held": value}, on_thread(name))
    monkeypatch.setattr(pickle, "loads", lambda _: pytest.fail("unpickled"))
    plain, pickled, encrypted = (source._threads.checkpoint(name).state() for name in runs)

    assert [(m["$type"], m["content"]) for m in plain["messages"]] == [
        ("HumanMessage", "hi"),
        ("AIMessage", "re: hi"),
    ]
    day = {"$type": "datetime", "value": "2026-05-03T00:00:00+00:00"}
    assert plain["held"] == [
        "nan",
        "<3 bytes>",
        {"1": day},
        "<array of <f8, shape (2,)>",
        "<secret>",
    ]
    assert pickled["held"].startswith("<pickle, ")
    assert encrypted == {"messages": "<encrypted>", "held": "<encrypted>"}


def test_a_thread_moves_between_stores_whole_shared_and_only_once(source, keyword_db):
    play(3, "t", WellkeptSaver(source), lambda saver: saver, turns=4)
    records, thread = dumped(source), source._threads.get("t")

    assert load(keyword_db, records) == {"added": thread.checkpoints}
    assert load(keyword_db, records) == load(source, records) == {"present": thread.checkpoints}
    assert history(WellkeptSaver(keyword_db), "t") == history(WellkeptSaver(source), "t")
    assert keyword_db._threads.get("t") == source._threads.get("t") == thread
    assert len(stored_parts(keyword_db)) <= len(stored_parts(source)) == len(records) - 1


def test_a_later_dump_adds_what_is_new_and_the_thread_goes_on(source, keyword_db):
    for text in ("one", "two"):
        say(chat_graph(WellkeptSaver(source)), text, on_thread(user_id="ada"))
        counts = load(keyword_db, dumped(source, "ada"), "grace")

    assert counts == {"added": 3, "present": 3}
    assert say(chat_graph(WellkeptSaver(keyword_db)), "three")[::2] == ["one", "two", "three"]
    assert keyword_db.users() == ["grace"]
    assert dumped(source, "bob") == []
    with pytest.raises(wellkept.Conflict, match="another user"):
        load(keyword_db, dumped(source))


@pytest.mark.parametrize(
    "damage",
    [
        lambda records: records.pop(1),
        lambda records: records[1].update(data="not base64"),
        lambda records: records[-1].update(data=records[1]["data"]),
        lambda records: records[-1].update(data=records[-1]["data"][:40]),
        lambda records: records[-1].update(type="other"),
        lambda records: records[0].update(id=None),
    ],
)
def test_a_damaged_dump_is_refused_whole(source, damage):
    say(chat_graph(WellkeptSaver(source)), "hi")
    damage(records := dumped(source))
    source._threads.delete("t")

    with pytest.raises(wellkept.InvalidInput):
        load(source, records)
    assert (source._threads.page(), stored_parts(source)) == ([], [])


def test_a_piece_that_expands_past_the_limit_is_refused(source, monkeypatch):
    monkeypatch.setattr(limits, "THREAD_PIECE_BYTES", 1000)
    data = base64.b64encode(zstandard.compress(bytes(1001))).decode()
    with pytest.raises(wellkept.LimitExceeded):
        load(source, [{"id": "t"}, {"type": "thread_piece", "number": 1, "data": data}])


@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(1, 3000)), max_size=6))
def test_cut_pieces_join_to_the_whole(runs):
    data = b"".join(run * times for run, times in runs)
    pieces = cut(data)
    assert b"".join(pieces) == data
    assert len(pieces) <= len(data) / 128 + 1
