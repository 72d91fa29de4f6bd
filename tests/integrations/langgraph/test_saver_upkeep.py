"""How storage grows, and how it is freed: pruning, expiry, erasure. Also copying."""

import random
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import MessagesState
from langgraph.types import Command, interrupt
from pydantic import BaseModel

import wellkept
from tests.support.random_graphs import history, play
from tests.support.savers import (
    AesCipher,
    DeltaState,
    TranscriptState,
    assert_keeps_users_apart,
    chat_graph,
    contents,
    echo,
    on_thread,
    say,
    stored_parts,
    stored_text,
)
from wellkept import limits
from wellkept.common import values
from wellkept.integrations.langgraph import WellkeptSaver


class Report(BaseModel):
    sections: list[str]


class Growing(MessagesState):
    held: object


def noise(seed):
    return random.Random(seed).randbytes(1000).hex()


def lines(count):
    return [noise(line) for line in range(count)]


@pytest.fixture
def later(monkeypatch):
    def advance(**by):
        then = values.now() + timedelta(**by)
        monkeypatch.setattr(values, "now", lambda: then)

    return advance


def assert_grows_evenly(db, take_turn):
    """The last ten of forty turns add about as much as the second ten, not 2.3 times as much."""
    sizes = []
    for turn in range(40):
        take_turn(turn)
        if turn % 10 == 9:
            sizes.append(sum(map(len, stored_parts(db))))
    assert sizes[3] - sizes[2] < 1.5 * (sizes[1] - sizes[0])


@pytest.mark.parametrize(
    "value",
    [
        lambda count: "".join(lines(count)),
        lambda count: dict(enumerate(lines(count))),
        lambda count: [{"text": line} for line in reversed(lines(count))],
        lambda count: [Report(sections=lines(count))],
        lambda count: [random.Random(n).random() for n in range(100 * count)],
    ],
    ids=["text", "dict", "prepended", "model", "numbers"],
)
def test_storage_grows_with_what_changed_in_any_value(value):
    with wellkept.connect(":memory:", embedder="none") as db:
        graph = chat_graph(WellkeptSaver(db), lambda _: {}, Growing)
        assert_grows_evenly(db, lambda turn: graph.invoke({"held": value(turn)}, on_thread()))


@pytest.mark.parametrize("encrypted", [False, True])
@pytest.mark.parametrize("cache", [0, limits.THREAD_CACHE_BYTES])
def test_messages_are_shared_across_restarts_and_evictions(tmp_path, monkeypatch, cache, encrypted):
    monkeypatch.setattr(limits, "THREAD_CACHE_BYTES", cache)
    serde = EncryptedSerializer(AesCipher()) if encrypted else None

    def take_turn(turn):
        with WellkeptSaver(tmp_path / "agent.db", serde=serde) as saver:
            say(chat_graph(saver), noise(turn))

    with wellkept.connect(tmp_path / "agent.db", embedder="none") as db:
        assert_grows_evenly(db, take_turn)


def test_caches_stay_within_their_bound(monkeypatch):
    monkeypatch.setattr(limits, "THREAD_CACHE_BYTES", 100_000)
    with wellkept.connect(":memory:", embedder="none") as db:
        graph = chat_graph(saver := WellkeptSaver(db))
        for thread in range(30):
            say(graph, noise(thread), on_thread(thread))

        for cache in (saver._recent, saver._storage._cache):
            assert 50_000 < cache.size <= 100_000
            assert cache.peek("0") is None


@pytest.mark.parametrize("state", [MessagesState, TranscriptState])
def test_pruning_frees_what_is_no_longer_referred_to(keyword_db, state):
    graph = chat_graph(saver := WellkeptSaver(keyword_db), state=state)
    say(graph, "swordfish")
    first = graph.get_state(on_thread()).values["messages"]
    say(graph, "kept")
    graph.update_state(on_thread(), {"messages": [RemoveMessage(id=each.id) for each in first]})
    assert b"swordfish" in stored_text(keyword_db)

    saver.prune(["t"])
    assert b"swordfish" not in stored_text(keyword_db)
    assert len(list(saver.list(None))) == 1
    assert say(graph, "on") == ["kept", "re: kept", "on", "re: on"]


def test_pruning_keeps_what_a_delta_channel_is_rebuilt_from(keyword_db):
    graph = chat_graph(saver := WellkeptSaver(keyword_db), state=DeltaState)
    expected, kept = [], []
    for turn in map(str, range(9)):
        expected += [turn, f"re: {turn}"]
        assert say(graph, turn) == expected
        saver.prune(["t"])
        kept.append(len(list(saver.list(None))))
    assert min(kept) == 1 < max(kept) <= 11


def test_deleting_a_run_spares_what_a_delta_channel_is_rebuilt_from(keyword_db):
    graph = chat_graph(saver := WellkeptSaver(keyword_db), state=DeltaState)
    for run in "abc":
        say(graph, run, on_thread() | {"metadata": {"run_id": run}})
    saver.delete_for_runs(["c"])
    with pytest.warns(wellkept.WellkeptWarning, match="3 checkpoints of these runs were kept"):
        saver.delete_for_runs(["a"])
    assert contents(graph.get_state(on_thread()).values) == ["a", "re: a", "b", "re: b"]

    saver.delete_for_runs(["a", "b"])
    assert stored_parts(keyword_db) == []


def test_a_missing_ancestor_raises_rather_than_shortening_the_state(keyword_db):
    graph = chat_graph(WellkeptSaver(keyword_db), state=DeltaState)
    say(graph, "one"), say(graph, "two")
    keyword_db._threads.backend.remove("t", lambda headers: [h for h in headers if h.step == 1])

    with pytest.raises(wellkept.NotFound, match="Can't rebuild messages"):
        graph.get_state(on_thread())


def test_a_changed_byte_in_a_checkpoint_is_noticed(tmp_path):
    with WellkeptSaver(path := tmp_path / "agent.db") as saver:
        say(chat_graph(saver), noise(1) * 2)
    with closing(sqlite3.connect(path)) as file, file:
        for number, body in file.execute("SELECT number, body FROM thread_pieces").fetchall():
            changed = body[:-20] + bytes([body[-20] ^ 1]) + body[-19:]
            file.execute("UPDATE thread_pieces SET body = ? WHERE number = ?", (changed, number))

    with WellkeptSaver(path) as saver, pytest.raises(wellkept.Unavailable, match="damaged"):
        chat_graph(saver).get_state(on_thread())


def test_an_idle_thread_expires_and_starts_afresh(keyword_db, later):
    graph = chat_graph(saver := WellkeptSaver(keyword_db, ttl=3600))
    say(chat_graph(WellkeptSaver(keyword_db, ttl=0)), "for good", on_thread("kept"))
    say(graph, "one", on_thread(user_id="ada"))
    later(minutes=50)
    say(graph, "two")
    later(minutes=50)
    assert len(graph.get_state(on_thread()).values["messages"]) == 4

    later(minutes=11)
    assert saver.get(on_thread()) is None
    assert {found.config["configurable"]["thread_id"] for found in saver.list(None)} == {"kept"}
    assert keyword_db.users() == []
    assert say(graph, "anew") == ["anew", "re: anew"]
    assert len(list(saver.list(on_thread()))) == 3


def test_writes_sweep_expired_threads_a_few_at_a_time(keyword_db, url, later, monkeypatch):
    monkeypatch.setattr(limits, "THREADS_SWEPT", 2)
    graph = chat_graph(WellkeptSaver(keyword_db, ttl=60))
    for thread in range(7):
        say(graph, "swordfish", on_thread(thread))
    later(seconds=61)

    assert keyword_db._threads.sweep() == 2
    assert b"swordfish" in stored_text(keyword_db)
    with WellkeptSaver(url, ttl=60) as saver:
        say(chat_graph(saver), "new")
    assert b"swordfish" not in stored_text(keyword_db)


def test_erase_takes_a_users_threads_and_no_others(keyword_db):
    graph = chat_graph(WellkeptSaver(keyword_db))
    say(graph, "swordfish", on_thread("1", user_id="ada"))
    say(graph, "swordfish", on_thread("2") | {"metadata": {"user_id": "ada"}})
    say(graph, "swordfish", on_thread("3"))
    say(graph, "hers after all", on_thread("3", user_id="ada"))
    graph.checkpointer.copy_thread("1", "4")
    say(graph, "hello", on_thread("5", user_id=42))
    keyword_db.memory("ada").remember("A note")
    assert keyword_db.users() == ["42", "ada"]
    assert keyword_db.users(limit=1, after="42") == ["ada"]

    assert keyword_db.erase("ada") == {"note": 1, "thread": 4}
    assert b"swordfish" not in stored_text(keyword_db)
    assert say(graph, "again", on_thread("1")) == ["again", "re: again"]
    assert say(graph, "still", on_thread("5"))[0] == "hello"
    with pytest.warns(wellkept.WellkeptWarning, match="no user"):
        assert keyword_db.erase("42") == {"thread": 1}


def test_a_thread_is_closed_to_other_users(url):
    assert_keeps_users_apart(url)


def test_user_of_lets_a_group_share_a_thread(keyword_db):
    saver = WellkeptSaver(keyword_db, user_of=lambda config: config["configurable"]["team"])
    graph = chat_graph(saver)
    say(graph, "one", on_thread(team="red", user_id="ada"))
    graph.update_state(graph.get_state(on_thread()).config, {"messages": [("user", "two")]})
    assert say(graph, "three", on_thread(team="red", user_id="bo"))[0] == "one"
    with pytest.raises(wellkept.Conflict):
        say(graph, "four", on_thread(team="blue", user_id="ada"))

    assert keyword_db.users() == ["red"]


def test_copy_from_keeps_every_checkpoint_and_is_safe_to_repeat(keyword_db):
    theirs, ours = InMemorySaver(), WellkeptSaver(keyword_db)
    for seed in (1, 2):
        play(seed, str(seed), theirs, lambda saver: saver, turns=4)

    assert ours.copy_from(theirs) == 2
    stored = stored_parts(keyword_db)
    assert ours.copy_from(theirs) == 2
    assert stored_parts(keyword_db) == stored
    for thread in "12":
        assert history(ours, thread) == history(theirs, thread)
        pending = [
            [[write[:2] for write in found.pending_writes] for found in sorted(listed, key=id_of)]
            for listed in (saver.list(on_thread(thread)) for saver in (ours, theirs))
        ]
        assert pending[0] == pending[1]


def test_a_second_copy_brings_a_paused_run_up_to_date_and_never_takes_it_back(keyword_db):
    def asks(_):
        return {"messages": ["".join(interrupt(question) for question in "abcd")]}

    def question():
        return graph.get_state(on_thread()).interrupts[0].value

    theirs, ours = InMemorySaver(), WellkeptSaver(keyword_db)
    old, graph = chat_graph(theirs, asks), chat_graph(ours, asks)
    for given in ({"messages": ["hi"]}, Command(resume="1"), Command(resume="2")):
        old.invoke(given, on_thread())
        ours.copy_from(theirs)
    assert question() == "c"

    graph.invoke(Command(resume="3"), on_thread())
    ours.copy_from(theirs)
    assert question() == "d"
    assert contents(graph.invoke(Command(resume="4"), on_thread())) == ["hi", "1234"]


def test_a_second_copy_repeats_no_output_of_a_task_that_has_since_been_resumed(keyword_db):
    theirs, ours = InMemorySaver(), WellkeptSaver(keyword_db)
    say(chat_graph(theirs), "one")
    config, writes = theirs.get_tuple(on_thread()).config, []
    for write in [("x", 1), ("__resume__", "yes"), ("x", 2)]:
        writes.append(write)
        theirs.put_writes(config, writes, "task")
        ours.copy_from(theirs)
        assert ours.get_tuple(config).pending_writes == theirs.get_tuple(config).pending_writes


def id_of(found):
    return found.checkpoint["id"]


@pytest.mark.parametrize("state", [MessagesState, DeltaState])
def test_a_run_paused_on_sqlite_saver_resumes_on_ours(keyword_db, state):
    def asks(state):
        if state["messages"][-1].content == "two":
            state["messages"][-1].content = interrupt("sure?")
        return echo(state)

    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        theirs, ours = SqliteSaver(connection), WellkeptSaver(keyword_db)
        for text in ("one", "two"):
            say(chat_graph(theirs, asks, state), text, on_thread(user_id="ada"))
        ours.copy_from(theirs)

    graph = chat_graph(ours, asks, state)
    assert graph.get_state(on_thread()).interrupts[0].value == "sure?"
    assert contents(graph.invoke(Command(resume="yes"), on_thread()))[1::2] == [
        "re: one",
        "re: yes",
    ]
    assert keyword_db.erase("ada") == {"thread": 1}
