"""What holds for the saver on every key-value service."""

import operator
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import pytest
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from tests.support.debates import assert_resumes_after_a_kill
from tests.support.key_values import put_checkpoint
from tests.support.random_graphs import assert_same_history
from tests.support.savers import (
    assert_conforms,
    assert_keeps_users_apart,
    chat_graph,
    on_thread,
    say,
)
from wellkept import Conflict, LimitExceeded, NotFound, Unavailable
from wellkept.integrations.langgraph import WellkeptSaver
from wellkept.storage.digests import digest
from wellkept.threads import kv_records

# For what asks nothing of an adapter that the other tests don't.
on_one_service = pytest.mark.parametrize("kv_url", ["redis"], indirect=True)
on_each_adapter = pytest.mark.parametrize("kv_url", ["redis", "kv", "d1"], indirect=True)


@pytest.fixture
def saver(kv_url):
    with WellkeptSaver(kv_url) as opened:
        yield opened


def ids(found):
    return [each.checkpoint["id"] for each in found]


def skip_ahead(monkeypatch, seconds):
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + seconds)


async def test_conformance(kv_url):
    await assert_conforms(kv_url)


def test_random_graphs_leave_the_same_history_as_on_in_memory_saver(kv_url):
    seeds = [3] if kv_url.startswith("cloudflare") else [3, 6]  # Miniflare is slow.
    tried = sum((assert_same_history(kv_url, seed) for seed in seeds), Counter())
    edits = {"append", "replace", "remove", "in place"}
    assert edits | {"fork", "subgraph", "send", "interrupt", "reopen"} <= set(tried)


def test_a_killed_debate_resumes_in_a_new_process(kv_url):
    assert_resumes_after_a_kill(kv_url)


@on_one_service
def test_threads_of_any_name_stay_apart(saver):
    names = ["a", "a/", "a*", "{a}", "a\0", "\ud800", "日" * 5000, "日" * 5000 + "!"]
    for number, name in enumerate(names):
        put_checkpoint(saver, "1", name, number=number)
    found = {
        each.config["configurable"]["thread_id"]: each.checkpoint["channel_values"]["number"]
        for each in saver.list(None)
    }
    assert found == {name: number for number, name in enumerate(names)}


@on_each_adapter
def test_history_is_in_order_across_pages_whatever_the_length_of_ids(saver):
    written = [str(number) for number in range(60)] + ["é" * 100]
    for id in random.Random(1).sample(written, len(written)):
        put_checkpoint(saver, id)
    newest_first = sorted(written, reverse=True)
    assert ids(saver.list(on_thread(checkpoint_ns=""))) == newest_first
    assert ids(saver.list(on_thread(), before=on_thread(checkpoint_id="10"))) == ["1", "0"]
    assert ids([saver.get_tuple(on_thread())]) == newest_first[:1]
    with pytest.raises(LimitExceeded, match=r"checkpoint_id .* 200 bytes"):
        put_checkpoint(saver, "é" * 101)


@on_each_adapter
def test_each_checkpoint_expires_on_its_own_and_the_rest_are_whole(kv_url, monkeypatch):
    with WellkeptSaver(kv_url, ttl=100) as saver:
        graph = chat_graph(saver)
        say(graph, "one")
        skip_ahead(monkeypatch, 60)
        said = say(graph, "two")
        skip_ahead(monkeypatch, 60)
        assert [each.metadata["step"] for each in saver.list(on_thread())] == [4, 3, 2]
        assert [m.content for m in graph.get_state(on_thread()).values["messages"]] == said
        skip_ahead(monkeypatch, 60)
        assert saver.get_tuple(on_thread()) is None
        assert list(saver.list(None)) == []


@on_each_adapter
def test_nothing_expires_without_a_ttl(kv_url, saver, monkeypatch):
    put_checkpoint(saver, "1", "default")
    with WellkeptSaver(kv_url, ttl=0) as lasting:
        put_checkpoint(lasting, "1", "lasting")
    skip_ahead(monkeypatch, 10 * 365 * 86400)
    assert saver.get_tuple(on_thread("default"))
    assert saver.get_tuple(on_thread("lasting"))


@on_each_adapter
def test_a_thread_is_closed_to_other_users(kv_url):
    assert_keeps_users_apart(kv_url)


@on_one_service
def test_a_thread_with_no_recorded_user_belongs_to_the_one_in_its_metadata(kv_url, saver):
    with WellkeptSaver(kv_url, user_of=lambda config: None) as unrecorded:
        say(chat_graph(unrecorded), "secret", on_thread(user_id="ada"))
    with pytest.raises(Conflict):
        say(chat_graph(saver), "hello", on_thread(user_id="bo"))
    assert say(chat_graph(saver), "hello", on_thread(user_id="ada"))[0] == "secret"


@on_each_adapter
def test_a_closed_saver_refuses_to_read_or_write(saver):
    saver.close()
    with pytest.raises(Unavailable, match="closed"):
        saver.get_tuple(on_thread())
    with pytest.raises(Unavailable, match="closed"):
        put_checkpoint(saver, "1")


class Tally(TypedDict):
    marks: Annotated[list, DeltaChannel(lambda old, new: sum(new, old or []))]
    turns: Annotated[int, operator.add]


def tally_graph(saver):
    builder = StateGraph(Tally)
    for name in "ab":
        builder.add_node(name, lambda _, name=name: {"marks": [name]})
        builder.add_edge(START, name)
    return builder.compile(checkpointer=saver)


@on_one_service
def test_whichever_record_is_lost_a_delta_channel_is_whole_or_raises(saver):
    graph, service = tally_graph(saver), saver._storage._service
    for _ in range(2):
        graph.invoke({"marks": ["in"], "turns": 1}, on_thread())
    whole = graph.get_state(on_thread())
    assert whole.values["marks"] == ["in", "a", "b"] * 2

    raised = Counter()
    for name, value in service.get(digest("t"), list(service.names(digest("t")))).items():
        kind = name[len(kv_records.prefix_in(name))]
        service.delete(digest("t"), [name])
        try:
            assert graph.get_state(whole.config).values in (whole.values, {})
        except NotFound:
            raised[kind] += 1
        service.put(digest("t"), name, value, 0)
    assert raised == {kv_records.CHECKPOINT: 5, kv_records.WRITES: 6}


def test_pruning_keeps_what_a_delta_channel_needs_and_deleting_leaves_nothing(saver):
    graph = tally_graph(saver)
    expected = graph.invoke({"marks": ["in"], "turns": 1}, on_thread())
    saver.prune(["t"])
    assert graph.get_state(on_thread()).values == expected
    saver.delete_thread("t")
    assert list(saver._storage._service.groups()) == []


@on_each_adapter
def test_two_savers_writing_one_thread_lose_no_checkpoint(kv_url):
    def write(letter):
        with WellkeptSaver(kv_url) as saver:
            return [
                put_checkpoint(saver, f"{n}{letter}")["configurable"]["checkpoint_id"]
                for n in range(8)
            ]

    with ThreadPoolExecutor() as pool, WellkeptSaver(kv_url) as saver:
        written = [id for some in pool.map(write, "ab") for id in some]
        assert ids(saver.list(on_thread())) == sorted(written, reverse=True)


@on_one_service
def test_a_thread_moves_over_from_the_in_memory_saver(saver):
    source = InMemorySaver()
    say(chat_graph(source), "one")
    assert saver.copy_from(source) == 1
    assert say(chat_graph(saver), "two") == ["one", "re: one", "two", "re: two"]
