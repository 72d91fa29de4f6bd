"""Checks that hold for a saver on any URL, and small graphs to run on one."""

import os
from functools import partial
from typing import Annotated, TypedDict

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import START, MessagesState, StateGraph
from sqlalchemy import select

from wellkept import Conflict
from wellkept.integrations.langgraph import WellkeptSaver
from wellkept.storage import schema
from wellkept.threads import packing


async def assert_conforms(url):
    """All of LangGraph's conformance suite passes. It also reports success if nothing ran."""

    @checkpointer_test(name="WellkeptSaver")
    async def opened():
        async with WellkeptSaver(url) as saver:
            yield saver

    results = (await validate(opened)).results.values()
    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_passed for result in results) == 81


def assert_keeps_users_apart(url):
    """Whichever way bo is named, and whatever he calls, ada's thread is closed to him."""
    bo = on_thread(user_id="bo")
    with WellkeptSaver(url) as first, WellkeptSaver(url) as second:
        say(chat_graph(first), "secret", on_thread(user_id="ada"))
        chat_graph(second).update_state(on_thread(), {"messages": ["for no user"]})
        say(chat_graph(first), "his", on_thread("his", user_id="bo"))
        before = list(first.list(on_thread()))
        latest = before[0]
        at_latest = on_thread(**latest.config["configurable"], user_id="bo")
        for saver in first, second:
            graph = chat_graph(saver)
            for call, *arguments in (
                (say, graph, "hello", bo),
                (say, graph, "hello", at_latest),
                (say, graph, "hello", on_thread() | {"metadata": {"user_id": "bo"}}),
                (partial(graph.invoke, context={"user_id": "bo"}), {"messages": []}, on_thread()),
                (graph.get_state, bo),
                (list, graph.get_state_history(bo)),
                (list, saver.list(at_latest)),
                (graph.update_state, bo, {"messages": ["hello"]}),
                (saver.put, bo, latest.checkpoint, {}, {}),
                (saver.put_writes, at_latest, [("messages", "hello")], "task"),
                (saver.copy_thread, "his", "t"),
            ):
                with pytest.raises(Conflict, match="belongs to another user"):
                    call(*arguments)
        with WellkeptSaver(url) as new, pytest.raises(Conflict):
            new.copy_thread("his", "t")
        assert list(first.list(on_thread())) == before
        assert say(chat_graph(second), "still mine", on_thread(user_id="ada"))[0] == "secret"
        first.delete_thread("t")
        assert say(chat_graph(second), "free now", bo) == ["free now", "re: free now"]


def on_thread(thread="t", **more):
    return {"configurable": {"thread_id": thread, **more}}


def echo(state):
    return {"messages": [AIMessage(f"re: {state['messages'][-1].content}")]}


def chat_graph(saver, node=echo, state=MessagesState):
    builder = StateGraph(state)
    builder.add_node("agent", lambda state: node(state))
    builder.add_edge(START, "agent")
    return builder.compile(checkpointer=saver)


def say(graph, text, config=None):
    """Take one turn, and return the text of every message so far."""
    turn = {"messages": [HumanMessage(text)]}
    return contents(graph.invoke(turn, config or on_thread(), durability="sync"))


def contents(state):
    return [message.content for message in state.get("messages", [])]


def extend(state, batches):
    return [*(state or []), *(member for batch in batches for member in batch)]


class DeltaState(TypedDict):
    messages: Annotated[list, DeltaChannel(extend, snapshot_frequency=7)]


class TranscriptState(TypedDict):
    messages: Annotated[list, TranscriptChannel]


class AesCipher:
    """For LangGraph's EncryptedSerializer. Equal text never encrypts alike."""

    def __init__(self):
        self._aes = AESGCM(AESGCM.generate_key(128))

    def encrypt(self, plaintext):
        nonce = os.urandom(12)
        return "aes", nonce + self._aes.encrypt(nonce, plaintext, None)

    def decrypt(self, ciphername, ciphertext):
        return self._aes.decrypt(ciphertext[:12], ciphertext[12:], None)


def stored_parts(db):
    """Every record and piece of every thread in a Database, as it is stored."""
    with db._store.storage.administer() as tx:
        tables = (schema.thread_records, schema.thread_pieces)
        return sorted(body for table in tables for body in tx.ask(select(table.c.body)).column)


def stored_text(db):
    """The same uncompressed, for finding out what has or has not been kept."""
    return b"".join(packing.decompress(stored_parts(db)))
