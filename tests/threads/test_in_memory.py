"""A saver on ":memory:", which keeps its threads as plain objects."""

import pickle
from datetime import timedelta

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

import wellkept
from tests.support.random_graphs import history, play
from tests.support.savers import DeltaState, chat_graph, on_thread, say
from wellkept.common import values
from wellkept.integrations.langgraph import WellkeptSaver


@pytest.fixture
def saver():
    return WellkeptSaver(":memory:")


def held_by(saver):
    """All that its threads hold, with each shared object once."""
    return pickle.dumps(saver._storage._threads)


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_leave_the_same_history_as_on_in_memory_saver(saver, seed):
    theirs, expected, _ = play(seed, "t", InMemorySaver(), lambda same: same)
    _, results, _ = play(seed, "t", saver, lambda same: same)

    assert results == expected
    assert history(saver, "t") == history(theirs, "t")


def test_a_turn_adds_as_much_to_a_long_thread_as_to_a_short_one(saver):
    graph, sizes = chat_graph(saver), []
    for turn in range(100):
        say(graph, f"{turn:03}" * 30)
        if turn in (9, 19, 89, 99):
            sizes.append(len(held_by(saver)))

    assert sizes[3] - sizes[2] < 1.1 * (sizes[1] - sizes[0])


def test_pruning_frees_what_is_no_longer_referred_to(saver):
    graph = chat_graph(saver)
    say(graph, "swordfish")
    first = graph.get_state(on_thread()).values["messages"]
    say(graph, "kept")
    graph.update_state(on_thread(), {"messages": [RemoveMessage(id=each.id) for each in first]})
    assert b"swordfish" in held_by(saver)

    saver.prune(["t"])

    assert b"swordfish" not in held_by(saver)
    assert say(graph, "on") == ["kept", "re: kept", "on", "re: on"]


def test_pruning_keeps_what_a_delta_channel_is_rebuilt_from(saver):
    graph = chat_graph(saver, state=DeltaState)
    before = [say(graph, str(turn)) for turn in range(5)][-1]

    saver.prune(["t"])

    assert 1 < len(list(saver.list(None))) < 15
    assert say(graph, "on") == [*before, "on", "re: on"]


def test_an_idle_thread_expires_and_is_freed(monkeypatch):
    def later(minutes):
        then = values.now() + timedelta(minutes=minutes)
        monkeypatch.setattr(values, "now", lambda: then)

    graph = chat_graph(saver := WellkeptSaver(":memory:", ttl=3600))
    say(graph, "one")
    say(graph, "swordfish", on_thread("idle"))
    later(50)
    say(graph, "two")
    later(50)

    assert len(say(graph, "three")) == 6
    assert b"swordfish" not in held_by(saver)
    assert say(graph, "anew", on_thread("idle")) == ["anew", "re: anew"]


def test_a_thread_is_closed_to_other_users(saver):
    graph = chat_graph(saver)
    say(graph, "for no user")
    say(graph, "secret", on_thread(user_id="ada"))
    latest = saver.get_tuple(on_thread()).config["configurable"]

    with pytest.raises(wellkept.Conflict):
        graph.get_state(on_thread(user_id="bo"))
    with pytest.raises(wellkept.Conflict):
        saver.put_writes(on_thread(**latest, user_id="bo"), [("messages", "hello")], "task")
    assert saver.get_tuple(on_thread(user_id="ada")).pending_writes == []


def test_a_closed_saver_refuses_to_read(saver):
    saver.close()
    with pytest.raises(wellkept.Unavailable, match="closed"):
        saver.get(on_thread())
