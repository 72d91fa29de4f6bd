"""Two debaters argue for three rounds, and a moderator sums up. Every step is checkpointed.

    python examples/debate.py "Cities should ban cars" --thread cars   # Kill it at any time,
    python examples/debate.py --thread cars                            # and it resumes.
    python examples/debate.py --thread cars --fork "rural life"        # Again from round two.
    python examples/debate.py "Tea beats coffee" --thread tea --ask    # Waits before the summary
    python examples/debate.py --thread tea --approve                   # until it is approved.
    python examples/debate.py --serve                                  # POST /api/debate

It needs wellkept[langgraph], and wellkept[server] for --serve. The speeches are scripted, unless
--model names a model of OpenAI (OPENAI_API_KEY) or of a server like it (OPENAI_BASE_URL).
"""

import argparse
import json
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import httpx2
from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, interrupt

from wellkept import WellkeptError
from wellkept.integrations.langgraph import WellkeptSaver

ROUNDS = 3
TASKS = {
    "pro": "Argue for the motion, and answer the last speech.",
    "con": "Argue against the motion, and answer the last speech.",
    "moderator": "Sum up both sides fairly.",
}
SCRIPT = [
    'I speak for "{topic}". The way we do things now has costs that we have stopped noticing.',
    'I speak against "{topic}". Those costs are known, and the costs of the change are not.',
    "Then look at {angle}. Wherever the change has been tried, few people ask to go back.",
    "On {angle}, you count only the places that chose it. They were the likeliest to gain.",
    "So let us begin with a trial, measure it in the open, and keep whatever works.",
    "A trial I can accept, if we agree today on the result that would end it.",
    'On "{topic}", the sides read {angle} differently, and both would accept a fair trial.',
]


class Debate(MessagesState, total=False):
    topic: str
    #: What the speakers should dwell on. A fork sets it.
    angle: str
    #: Whether to wait for approval before the summary.
    ask: bool


Model = Callable[[str, Debate], str]


class DebateError(Exception):
    """What was asked for can't be done."""


def scripted(seconds: float = 0.0) -> Model:
    def speak(speaker: str, debate: Debate) -> str:
        time.sleep(seconds)
        line = SCRIPT[len(debate["messages"])]
        return line.format(topic=debate["topic"], angle=debate.get("angle", "the evidence"))

    return speak


def hosted(model: str) -> Model:
    base_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    headers = {"authorization": f"Bearer {key}"} if key else {}
    client = httpx2.Client(base_url=base_url, headers=headers, timeout=180)

    def speak(speaker: str, debate: Debate) -> str:
        prompt = [
            f"The motion of this debate: {debate['topic']}",
            *(f"{message.name}: {message.content}" for message in debate["messages"]),
            f"You are {speaker}. {TASKS[speaker]} Use at most three sentences.",
            *([f"Dwell on {debate['angle']}."] if "angle" in debate else []),
        ]
        body = {"model": model, "messages": [{"role": "user", "content": "\n".join(prompt)}]}
        try:
            answer = client.post("chat/completions", json=body)
        except httpx2.HTTPError as error:
            raise DebateError(f"The model can't be reached ({type(error).__name__})") from None
        if not answer.is_success:
            raise DebateError(f"The model answered {answer.status_code} {answer.reason_phrase}")
        return answer.json()["choices"][0]["message"]["content"] or ""

    return speak


def build_graph(saver: BaseCheckpointSaver, model: Model | None = None) -> CompiledStateGraph:
    """Start a debate on it with `{"topic": ...}`."""
    speak = model or scripted()

    def speech_of(speaker: str) -> Callable[[Debate], Debate]:
        return lambda debate: {"messages": [AIMessage(speak(speaker, debate), name=speaker)]}

    def approval(debate: Debate) -> None:
        interrupt("May the moderator sum up?")

    def after_round(debate: Debate) -> str:
        if len(debate["messages"]) < 2 * ROUNDS:
            return "pro"
        return "approval" if debate.get("ask") else "moderator"

    builder = StateGraph(Debate)
    for speaker in TASKS:
        builder.add_node(speaker, speech_of(speaker))
    builder.add_node(approval)
    builder.add_edge(START, "pro")
    builder.add_edge("pro", "con")
    builder.add_conditional_edges("con", after_round, ["pro", "approval", "moderator"])
    builder.add_edge("approval", "moderator")
    builder.add_edge("moderator", END)
    return builder.compile(checkpointer=saver)


@dataclass
class Request:
    """What the command line or the body of a POST asks for."""

    topic: str | None = None
    thread_id: str | None = None
    ask: bool = False
    approve: bool = False
    fork: str | None = None


Event = tuple[str, dict[str, Any]]


def run(graph: CompiledStateGraph, request: Request) -> Iterator[Event]:
    """Start, resume, approve or fork. A request that makes no sense raises before any event."""
    config = {"configurable": {"thread_id": request.thread_id or uuid.uuid4().hex[:8]}}
    state = graph.get_state(config)
    if request.approve and not state.interrupts:
        raise DebateError("This debate is not waiting for approval")
    if request.fork is not None:
        past = (s for s in graph.get_state_history(config) if len(s.values["messages"]) == 2)
        if (round_two := next(past, None)) is None:
            raise DebateError("This debate has not reached round two, so it can't be forked")
        fork = graph.update_state(round_two.config, {"angle": request.fork}, as_node="con")
        return _events(graph, None, fork)
    if state.created_at is None:
        if not (request.topic or "").strip():
            raise DebateError("There is no such debate yet. Give a topic to start one.")
        return _events(graph, {"topic": request.topic, "ask": request.ask}, config)
    if request.topic and request.topic != state.values.get("topic", request.topic):
        raise DebateError("This thread is a debate on another topic. Choose a new thread id.")
    return _events(graph, Command(resume=True) if request.approve else None, config)


def _events(graph: CompiledStateGraph, given: Any, config: Any) -> Iterator[Event]:
    thread = {"thread_id": config["configurable"]["thread_id"]}
    yield "thread", thread
    shown = 0
    # With "sync", a state is streamed once it has been saved: no kill takes back a speech.
    for state in graph.stream(given, config, stream_mode="values", durability="sync"):
        for message in state.get("messages", [])[shown:]:
            shown += 1
            yield "message", {"number": shown, "speaker": message.name, "text": message.content}
    yield "done" if shown > 2 * ROUNDS else "approval", thread


def show(events: Iterator[Event]) -> None:
    for name, data in events:
        if name == "message":
            text = "".join(c if c.isprintable() else " " for c in data["text"])
            print(f"{data['number']}. {data['speaker']}: {text}", flush=True)
        elif name == "thread":
            print(f"Thread {data['thread_id']}", file=sys.stderr)
        elif name == "approval":
            print(f"Waiting for: --thread {data['thread_id']} --approve", file=sys.stderr)


def serve(graph: CompiledStateGraph, port: int) -> None:
    import uvicorn
    from fastapi import FastAPI, HTTPException
    from fastapi.responses import StreamingResponse

    app = FastAPI(title="Debate")

    def encoded(events: Iterator[Event]) -> Iterator[str]:
        try:
            for name, data in events:
                yield f"event: {name}\ndata: {json.dumps(data)}\n\n"
        except (DebateError, WellkeptError) as error:
            yield f"event: error\ndata: {json.dumps({'message': str(error)})}\n\n"

    @app.post("/api/debate")
    def debate(request: Request) -> StreamingResponse:
        try:
            events = run(graph, request)
        except (DebateError, WellkeptError) as error:
            status = 400 if isinstance(error, DebateError | ValueError) else 503
            raise HTTPException(status, str(error)) from None
        return StreamingResponse(encoded(events), media_type="text/event-stream")

    uvicorn.run(app, host="127.0.0.1", port=port)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("topic", nargs="?", help="the motion of a new debate")
    option("--db", default="debate.db", help="any URL that WellkeptSaver takes (debate.db)")
    option("--thread", help="the id under which the debate is kept")
    option("--ask", action="store_true", help="wait for approval before the summary")
    option("--approve", action="store_true", help="let a waiting debate go on")
    option("--fork", metavar="ANGLE", help="argue again from round two, on this angle")
    option("--model", help="a real model, such as gpt-5-mini")
    option("--pace", type=float, default=0.5, help="seconds for each scripted speech (0.5)")
    option("--serve", action="store_true", help="serve POST /api/debate on 127.0.0.1")
    option("--port", type=int, default=8000)
    given = parser.parse_args()
    model = hosted(given.model) if given.model else scripted(max(given.pace, 0))
    request = Request(given.topic, given.thread, given.ask, given.approve, given.fork)
    # KV stores every checkpoint whole, so there a debate is kept for a day.
    ttl = 24 * 3600 if given.db.startswith("cloudflare-kv:") else None
    try:
        with WellkeptSaver(given.db, ttl=ttl) as saver:
            graph = build_graph(saver, model)
            if given.serve:
                serve(graph, given.port)
            else:
                show(run(graph, request))
    except (DebateError, WellkeptError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. Give the same --thread to resume.")


if __name__ == "__main__":
    main()
