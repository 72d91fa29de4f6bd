"""Random graphs and edits, which must leave the same history on our saver as on InMemorySaver."""

import asyncio
import dataclasses
import operator
import random
import re
import uuid
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import _TranscriptRef
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Command, Send, interrupt

from tests.support.savers import extend
from wellkept.integrations.langgraph import WellkeptSaver

ODD_VALUES = [
    *(None, True, 1, 1.0, -0.0, 1e20, float("nan"), 2**63, "", "a\0b", "\ud800", "日本語"),
    *(b"\0\xff", (1, 2), {3}, {1: "a"}, [], [[]], [None, b"x"], Decimal("1.10")),
    *(datetime(2026, 5, 3, tzinfo=UTC), uuid.UUID(int=7), list(range(2000))),
]
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class State(TypedDict, total=False):
    turn: int
    messages: Annotated[list, add_messages]
    transcript: Annotated[list, TranscriptChannel]
    deltas: Annotated[list, DeltaChannel(extend, snapshot_frequency=4)]
    log: Annotated[list, operator.add]
    files: dict
    odd: Any


class Inner(TypedDict, total=False):
    turn: int
    messages: Annotated[list, add_messages]
    files: dict
    odd: Any


def _text(chance):
    return chance.randbytes(chance.choice([2, 40, 300, 6000])).hex()


def _message(chance):
    text, id_ = _text(chance), f"m{chance.getrandbits(40)}"
    call = {"name": "look", "args": {"for": [1]}, "id": "c"}
    return chance.choice(
        [
            HumanMessage(text, id=id_),
            AIMessage([{"type": "text", "text": text}], id=id_, tool_calls=[call]),
            ToolMessage(text, id=id_, tool_call_id="c", artifact=chance.choice(ODD_VALUES)),
        ]
    )


def _edit_in_place(chance, message):
    match chance.randrange(4):
        case 0:
            message.content = _text(chance)
        case 1:
            # Equal in Python, and different once stored.
            message.additional_kwargs["n"] = chance.choice([1, 1.0, True])
        case 2 if getattr(message, "tool_calls", None):
            message.tool_calls[0]["args"]["for"].append(2)
        case _:
            message.unheard_of = chance.choice(ODD_VALUES)


def _update(chance, state, seen, lists):
    """One random change to the state."""
    channel = chance.choice(lists)
    old = chance.choice(state[channel]) if state.get(channel) else None
    edits = ["replace", "remove", "in place", "in place, unwritten"] if old else []
    action = chance.choice(["append", "append", "files", "odd", *edits])
    seen[action] += 1
    match action:
        case "append":
            return {channel: [_message(chance) for _ in range(chance.choice([1, 1, 9]))]}
        case "replace":
            return {channel: [AIMessage(_text(chance), id=old.id)]}
        case "remove":
            return {channel: [RemoveMessage(id=old.id)]}
        case "in place":
            _edit_in_place(chance, old)
            return {channel: chance.choice([[old], [_message(chance)]])}
        case "in place, unwritten":
            _edit_in_place(chance, old)
            return {}
        case "files":
            return {"files": state.get("files", {}) | {chance.choice("abcd"): _text(chance)}}
    return {"odd": chance.choice(ODD_VALUES)}


def _node(name, seen, outer):
    def act(state):
        chance = random.Random(f"{name} {state.get('turn')}")
        if chance.random() < 0.15:
            seen["interrupt"] += 1
            return {"odd": interrupt({"asks": name})}
        update = _update(chance, state, seen, ["messages", "transcript"][: 1 + outer])
        if outer and chance.random() < 0.6:
            update |= {"deltas": [_text(chance)], "log": [{"note": _text(chance)}]}
        return update

    return act


def _builder(seed, seen, depth=0):
    chance = random.Random(f"{seed} {depth}")
    builder, last = StateGraph(Inner if depth else State), START
    for place in range(chance.randint(1, 2 if depth else 4)):
        name, shape = f"n{place}", chance.random()
        if shape < 0.3 and depth < 2:
            seen["subgraph"] += 1
            builder.add_node(name, _builder(f"{seed} {place}", seen, depth + 1).compile())
        elif shape < 0.5 and not depth:
            seen["send"] += 1
            worker = f"w{place}"
            builder.add_node(worker, lambda job: {"log": [job["n"]], "deltas": [job["n"]]})
            builder.add_node(name, lambda _: {})
            builder.add_conditional_edges(
                last, lambda state, to=worker: [Send(to, {**state, "n": n}) for n in range(3)]
            )
            last = worker
        else:
            builder.add_node(name, _node(f"{seed} {depth} {place}", seen, outer=not depth))
        builder.add_edge(last, name)
        last = name
    return builder


def exact(value):
    """A form whose equality tells 1 from 1.0, sees key order, and lets NaN equal itself."""
    if isinstance(value, dict):
        return [(repr(key), exact(member)) for key, member in value.items()]
    if isinstance(value, list | tuple):
        return type(value).__name__, [exact(member) for member in value]
    if hasattr(value, "model_dump"):
        return type(value).__name__, exact(dict(value))
    if isinstance(value, Send):
        return "Send", value.node, exact(value.arg)
    if dataclasses.is_dataclass(value):
        return type(value).__name__, exact(value.value)  # An Interrupt, whose id is random.
    return repr(value)


def history(saver, thread):
    """All that a saver holds of a thread, with its random ids replaced by their ranks."""
    found = saver.list({"configurable": {"thread_id": thread}})
    found = sorted(found, key=lambda each: each.checkpoint["id"])
    ranks = {}

    def ranked(text):
        return _UUID.sub(lambda match: str(ranks.setdefault(match[0], len(ranks))), text)

    def value(config, held):
        if isinstance(held, _TranscriptRef):
            held = [entry[:3] for entry in saver.get_transcript(config=config, ref=held).entries]
        return exact(held)

    return [
        {
            "place": ranked(
                "{checkpoint_ns} {checkpoint_id}".format(**config["configurable"])
                + f" {parent and parent['configurable']['checkpoint_id']}"
            ),
            "metadata": ranked(repr(metadata)),
            "values": {k: value(config, v) for k, v in checkpoint["channel_values"].items()},
            "versions": {k: int(v[:32]) for k, v in checkpoint["channel_versions"].items()},
            "writes": sorted(repr((channel, exact(held))) for _, channel, held in writes),
        }
        for config, checkpoint, metadata, parent, writes in found
    ]


def play(seed, thread, saver, reopen, turns=8):
    """Run a seed's graph and edits. Returns the last saver, each result, and what was tried."""
    chance, seen, results = random.Random(seed), Counter(), []
    builder = _builder(seed, seen)
    # One worker saves in order, so that no edit in place races a save.
    limits = {"max_concurrency": 1}
    config = {"configurable": {"thread_id": thread}, **limits}
    for turn in range(turns):
        if chance.random() < 0.3:
            seen["reopen"] += 1
            saver = reopen(saver)
        graph = builder.compile(checkpointer=saver)
        durability = chance.choice(["sync", "sync", "exit"])
        past = list(graph.get_state_history(config))
        given, at = {"turn": turn, "messages": [_message(chance)]}, config
        if past and past[0].interrupts and chance.random() < 0.8:
            given = Command(resume=f"answer {turn}")
        elif past and chance.random() < 0.4:
            seen["fork"] += 1
            at = chance.choice(past).config
            if chance.random() < 0.3:
                at = graph.update_state(at, None, as_node="__copy__")
            if chance.random() < 0.6:
                update = {"turn": turn, "transcript": [_message(chance)], "deltas": [turn]}
                at, given = graph.update_state(at, update, as_node="n0"), None
            at = at | limits
        if durability == "exit" and chance.random() < 0.5:
            result = asyncio.run(graph.ainvoke(given, at, durability="sync"))
        else:
            result = graph.invoke(given, at, durability=durability)
        results.append(exact(result))
    states = builder.compile(checkpointer=saver).get_state_history(config)
    return saver, [*results, *((exact(state.values), state.next) for state in states)], seen


def assert_same_history(url, seed, **options):
    """Returns a count of what the seed tried. `options` go to WellkeptSaver."""

    def reopen(saver):
        saver.close()
        return WellkeptSaver(url, **options)

    thread = f"{seed} {uuid.uuid4().hex}"
    theirs, expected, seen = play(seed, thread, InMemorySaver(), lambda saver: saver)
    ours, results, _ = play(seed, thread, WellkeptSaver(url, **options), reopen)
    with reopen(ours) as ours:
        assert results == expected, f"seed {seed}"
        assert history(ours, thread) == history(theirs, thread), f"seed {seed}"
    return seen
