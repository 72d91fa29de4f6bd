"""Resuming, time travel, and what may be in the state."""

import ast
import operator
import pickle
import warnings
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

import wellkept
from tests.support.random_graphs import ODD_VALUES, exact
from tests.support.savers import (
    AesCipher,
    DeltaState,
    TranscriptState,
    chat_graph,
    contents,
    on_thread,
    say,
    stored_text,
)
from wellkept.integrations.langgraph import WellkeptSaver


@dataclass
class Ticket:
    number: int


class Mood(Enum):
    CALM = "calm"


class Unusual:
    """Only pickle can serialize it."""


@pytest.fixture(params=["sqlite", "postgres", "memory"])
def saver(request, tmp_path):
    places = {"sqlite": tmp_path / "store.db", "memory": ":memory:"}
    with WellkeptSaver(places.get(request.param) or request.getfixturevalue("postgres_url")) as new:
        yield new


def put(saver, value, config=None, metadata=None):
    checkpoint = empty_checkpoint() | {"channel_values": {"x": value}, "channel_versions": {"x": 1}}
    return saver.put(config or on_thread(checkpoint_ns=""), checkpoint, metadata or {}, {"x": 1})


def got(saver, config=None):
    return saver.get(config or on_thread())["channel_values"]["x"]


async def test_one_saver_serves_invoke_and_ainvoke(saver):
    graph = chat_graph(saver)
    say(graph, "one")
    state = await graph.ainvoke({"messages": [("user", "two")]}, on_thread())

    assert contents(state) == ["one", "re: one", "two", "re: two"]
    assert len([state async for state in graph.aget_state_history(on_thread())]) == 6


async def test_a_half_consumed_list_blocks_nothing(url):
    for where in (url, ":memory:"):
        with WellkeptSaver(where) as saver:
            graph = chat_graph(saver)
            for turn in range(3):
                say(graph, str(turn))
            listed, awaited = saver.list(on_thread()), saver.alist(None)
            next(listed), await anext(awaited)

            assert say(graph, "more")[-1] == "re: more"
            assert len(list(listed)) == len([found async for found in awaited]) == 8


def test_edits_show_in_the_new_checkpoint_and_not_in_old_ones(saver):
    def edit(state):
        first, second, third, last = (*state["messages"][:3], state["messages"][-1])
        first.content = "edited"
        return {"messages": [AIMessage("replaced", id=second.id), RemoveMessage(id=third.id), last]}

    graph = chat_graph(saver)
    before = [say(graph, text) for text in ("one", "two")][-1]
    old = graph.get_state(on_thread()).config
    say(chat_graph(saver, edit), "three")

    now = contents(graph.get_state(on_thread()).values)
    assert now == ["edited", "replaced", "re: two", "three"]
    assert contents(graph.get_state(old).values) == before


def test_every_read_gives_objects_of_its_own(saver):
    call = {"name": "look", "args": {"for": []}, "id": "c"}
    message = AIMessage("a" * 100, id="1", tool_calls=[call], mood={"is": "fine"})
    put(saver, [message])
    for _ in range(3):
        [read] = got(saver)
        assert read == message
        assert read.model_fields_set == set(message.model_dump())
        read.tool_calls[0]["args"]["for"].append(1)
        read.mood["is"] = "changed"
        read.model_fields_set.clear()


@pytest.mark.parametrize("state", [MessagesState, DeltaState, TranscriptState])
def test_a_fork_does_not_see_later_writes(saver, state):
    graph = chat_graph(saver, state=state)
    say(graph, "one")
    early = graph.get_state(on_thread()).config
    branches = {}
    for text in ("left", "right"):
        assert say(graph, text, early) == ["one", "re: one", text, f"re: {text}"]
        branches[text] = graph.get_state(on_thread()).config

    for text, config in branches.items():
        copy = graph.update_state(config, None, as_node="__copy__")
        assert contents(graph.get_state(copy).values) == ["one", "re: one", text, f"re: {text}"]


def test_pending_sends_and_finished_tasks_survive_a_restart(url):
    class Jobs(TypedDict):
        done: Annotated[list, operator.add]

    started = []

    def work(job):
        started.append(job)
        return {"done": [interrupt("go on?") if job == "b" else job]}

    builder = StateGraph(Jobs)
    builder.add_node("work", work)
    builder.add_conditional_edges(START, lambda _: [Send("work", job) for job in "abc"])
    with WellkeptSaver(url) as saver:
        builder.compile(saver).invoke({"done": []}, on_thread())
    with WellkeptSaver(url) as saver:
        state = builder.compile(saver).invoke(Command(resume="B"), on_thread())

    assert state == {"done": ["a", "B", "c"]}
    assert sorted(started) == ["a", "b", "b", "c"]


def test_values_come_back_as_from_in_memory_saver(url):
    long = "x" * 100
    values = [*ODD_VALUES, bytearray(b"a"), [long, *ODD_VALUES], [1, long * 200], [long] * 70_000]
    values += [[long * 200, long], {"nested": [HumanMessage(long, id="1")] * 20}]
    theirs = InMemorySaver()
    with WellkeptSaver(url) as saver:
        configs = [put(saver, value) for value in values]
    with WellkeptSaver(url) as saver:
        for value, config in zip(values, configs, strict=True):
            theirs.delete_thread("t")
            put(theirs, value)
            assert exact(got(saver, config)) == exact(got(theirs))


@pytest.mark.parametrize("hook", [None, lambda code, data: {"code": code}])
def test_messages_load_as_the_serializer_would_load_them(keyword_db, hook):
    call = {"name": "look", "args": {"for": [1]}, "id": "c"}
    raw_call = {"id": "c", "function": {"name": "look", "arguments": "{}"}}
    usage = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
    messages = [
        SystemMessage("x" * 100),
        HumanMessage([{"type": "text", "text": "x" * 70_000}], name="ada", mood="calm"),
        AIMessage("x" * 300, tool_calls=[call], usage_metadata=usage),
        AIMessageChunk("", tool_call_chunks=[{"name": "look", "args": "{", "id": "c", "index": 0}]),
        ToolMessage("found", tool_call_id="c", artifact={1: (2,)}),
        ChatMessage("hello", role="judge"),
        # Edited in place: one that validation changes, and one that it refuses.
        AIMessage("").model_copy(update={"id": 7, "additional_kwargs": {"tool_calls": [raw_call]}}),
        HumanMessage("").model_copy(update={"name": ["ada"]}),
    ]
    serde = JsonPlusSerializer(__unpack_ext_hook__=hook)
    with warnings.catch_warnings(action="ignore"):  # Pydantic's, about those two.
        put(WellkeptSaver(keyword_db, serde=serde), messages)
        expected = serde.loads_typed(serde.dumps_typed(messages))

    saver = WellkeptSaver(keyword_db, serde=serde)
    for _ in range(3):  # Cold, while it makes templates, and from them.
        assert repr(got(saver)) == repr(expected)


def test_any_text_is_a_namespace_or_a_filter_key(saver):
    names = ["", "#", "a\0b", "日本", "node:" + "x" * 5000, "node:" + "x" * 5001, "'; DROP --"]
    for name in names:
        put(saver, name, on_thread(checkpoint_ns=name), {name: 1})

    assert [got(saver, on_thread(checkpoint_ns=name)) for name in names] == names
    listed = [found.config["configurable"]["checkpoint_ns"] for found in saver.list(on_thread())]
    assert listed == names[::-1]
    assert len(list(saver.list(None, filter={"'; DROP --": 1}))) == 1


def test_thread_ids_that_look_alike_are_apart(saver):
    ids = ["a", "A", "a%", "a_b", "a-b", "a:b", 7]
    for id_ in ids:
        put(saver, id_, on_thread(id_))
    saver.delete_thread("a%")

    assert saver.get(on_thread("a%")) is None
    assert [got(saver, on_thread(id_)) for id_ in ids if id_ != "a%"] == ids[:2] + ids[3:]


def test_loading_never_unpickles_unless_the_serializer_is_told_to(keyword_db, monkeypatch):
    pickling = WellkeptSaver(keyword_db, serde=JsonPlusSerializer(pickle_fallback=True))
    put(pickling, ["x" * 100, (1, 2), Unusual()])
    assert got(pickling)[1] == (1, 2)

    monkeypatch.setattr(pickle, "loads", lambda _: pytest.fail("unpickled"))
    with pytest.raises(NotImplementedError, match="pickle"):
        got(WellkeptSaver(keyword_db))


def test_the_allow_list_is_honoured_whatever_a_copy_of_the_saver_loaded(keyword_db):
    strict = WellkeptSaver(keyword_db, serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    allowing = strict.with_allowlist([(__name__, "Ticket"), (__name__, "Mood")])
    put(strict, [HumanMessage("hi", id="1", mood=Mood.CALM), Ticket(7)])

    for _ in range(2):
        message, ticket = got(strict)
        assert (message.mood, ticket) == ("calm", {"number": 7})
        message, ticket = got(allowing)
        assert (message.mood, ticket) == (Mood.CALM, Ticket(7))


def test_a_serializer_of_ones_own_gets_whole_values(keyword_db):
    class Repr:
        def dumps_typed(self, value):
            return "repr", repr(value).encode()

        def loads_typed(self, typed):
            return ast.literal_eval(typed[1].decode())

    saver = WellkeptSaver(keyword_db, serde=Repr())
    put(saver, value := [("x" * 100, number) for number in range(100)])
    assert got(saver) == value


@pytest.mark.parametrize("state", [MessagesState, DeltaState, TranscriptState])
def test_an_encrypting_serializer_stores_no_plain_text(keyword_db, state):
    serde = EncryptedSerializer(AesCipher())
    for _ in range(2):
        graph = chat_graph(WellkeptSaver(keyword_db, serde=serde), state=state)
        said = say(graph, "swordfish", on_thread(topic="swordfish"))
    assert said == ["swordfish", "re: swordfish"] * 2
    assert b"swordfish" not in stored_text(keyword_db)
    with pytest.raises(wellkept.InvalidInput, match="encrypted"):
        WellkeptSaver(keyword_db).get(on_thread())

    say(chat_graph(WellkeptSaver(keyword_db)), "swordfish", on_thread("plain"))
    assert b"swordfish" in stored_text(keyword_db)


def test_a_checkpoint_that_cannot_be_serialized_changes_nothing(saver):
    put(saver, ["x" * 100])
    with pytest.raises(TypeError, match="Unusual"):
        put(saver, ["y" * 100, Unusual()])
    assert got(saver) == ["x" * 100]


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda _: WellkeptSaver(None), "db must be"),
        (lambda _: WellkeptSaver(":memory:", ttl=-1), "ttl must be"),
        (lambda _: WellkeptSaver(":memory:", user_of="ada"), "user_of must be"),
        (lambda saver: saver.get_tuple({"configurable": {}}), "thread_id is needed"),
        (lambda saver: list(saver.list({"thread_id": "1"})), "thread_id is needed"),
        (lambda saver: list(saver.list(on_thread(None))), "thread_id is needed"),
        (lambda saver: put(saver, 1, on_thread("x" * 600)), "limit of 512 bytes"),
        (lambda saver: put(saver, 1, on_thread("a\0")), "NUL"),
        (lambda saver: saver.prune("thread"), "thread_ids must be a list"),
        (lambda saver: saver.prune(["t"], strategy="some"), "strategy must be"),
        (lambda saver: saver.copy_from("agent.db"), "must be a LangGraph checkpointer"),
    ],
)
def test_bad_input_is_named(call, complaint):
    with WellkeptSaver(":memory:") as saver, pytest.raises(wellkept.InvalidInput, match=complaint):
        call(saver)


def test_a_saver_closes_only_what_it_opened(keyword_db, url):
    WellkeptSaver(keyword_db).close()
    assert keyword_db.users() == []

    with WellkeptSaver(url) as saver:
        pass
    with pytest.raises(wellkept.Unavailable, match="closed"):
        saver.get(on_thread())


@pytest.mark.parametrize("edited", [True, 1.0, (1,)])
def test_an_edit_in_place_deep_in_a_long_list_is_saved(edited):
    messages = [HumanMessage(str(n), id=str(n), additional_kwargs={"n": 1}) for n in range(40)]
    with WellkeptSaver(":memory:") as saver:
        put(saver, messages)
        messages[20].additional_kwargs["n"] = edited
        put(saver, messages)
        assert repr(got(saver)) == repr(saver.serde.loads_typed(saver.serde.dumps_typed(messages)))
