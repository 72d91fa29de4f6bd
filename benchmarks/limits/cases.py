"""For each limit on input: the ways to reach it, what is sent, and how it must be refused."""

import asyncio
import base64
import http.client
import itertools
import json
import os
import sqlite3
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import zstandard
from google.adk.events import Event, EventActions
from langchain_core.messages import HumanMessage

import wellkept
from benchmarks.limits.inputs import (
    answer,
    cycle,
    file,
    gzip_of_blanks,
    json_past,
    lists_past,
    nested,
    nested_zips,
    noise,
    past,
    records_past,
    text,
    zip_declaring,
)
from tests.support.fake_apis import FakeApi, Reply
from tests.support.key_values import put_checkpoint
from tests.support.service import running_service
from wellkept import limits
from wellkept.integrations.adk import WellkeptSessionService
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore
from wellkept.integrations.openai_agents import WellkeptSession
from wellkept.limits import MIB
from wellkept.nodes import MemoryNodeExecutor
from wellkept.transfer.exports.records import sealed

CAP = 64 * MIB
HELLO = {"role": "user", "content": "Hello"}
PATTERN = ("?a", "is", "?b")
EXPORT_START = '{"type":"wellkept_export","version":1}\n'


class Case(NamedTuple):
    limit: str
    way: str
    #: Given the bench and an input, sets up and returns the call that is measured.
    prepare: Callable
    inputs: dict[str, Callable]
    refusal: str = "LimitExceeded"
    cap: int = CAP
    seconds: float = 2
    #: Whether the refusal is itself recorded, as a failed run is.
    stores: bool = False


class Bench:
    """A store that already holds something, in the current folder."""

    def __init__(self, stack, urls):
        self.enter, self.urls, self.saver = stack.enter_context, urls, None
        self.db = self.connect()
        self.ada = self.db.memory("ada")
        self.ada.conversation().add(HELLO)

    def connect(self, embedder="none", **more):
        return self.enter(wellkept.connect("store.db", embedder=embedder, **more))

    def contents(self):
        with closing(sqlite3.connect("store.db")) as plain:
            return list(plain.iterdump()), self.saver and list(self.saver.list(None))


# Ways in. A call refuses by raising, or by returning a label, a colon and the message.


def memory(call):
    return lambda bench, given: partial(call, bench.ada, given)


def database(call):
    return lambda bench, given: partial(call, bench.db, given)


def awaited(call):
    return lambda bench, given: lambda: asyncio.run(call(bench.db, given))


def node(memory_type, data):
    async def store(db, given):
        made = MemoryNodeExecutor.create_memory_instance(memory_type, "ada", "node", db=db)
        result = await made.store(data(given))
        return result["success"] or f"a failed result: {result['error']}"

    return awaited(store)


async def adk_state(db, state):
    await WellkeptSessionService(db).create_session(app_name="app", user_id="ada", state=state)


def adk_event(bench, state):
    service = WellkeptSessionService(bench.db)
    session = asyncio.run(service.create_session(app_name="app", user_id="ada"))
    event = Event(author="user", actions=EventActions(state_delta=state))
    return lambda: asyncio.run(service.append_event(session, event))


def inference(when, then):
    def prepare(bench, facts):
        bench.ada.rules.add("pairs", when, then)
        made = MemoryNodeExecutor.create_memory_instance(
            "KNOWLEDGE_BASE", "ada", "default", db=bench.db
        )
        stated = [{"subject": str(n), "predicate": "is", "object": "here"} for n in range(facts)]
        asyncio.run(made.store({"facts": stated}))
        return bench.ada.facts.infer

    return prepare


def running(body):
    def prepare(bench, given):
        library = bench.db.procedures()
        saved = library.save("A test", f"def f(n):\n    {body}")
        return lambda: (run := library.run(saved.id, given)).error and f"a failed run: {run.error}"

    return prepare


def checkpoint(service=None):
    def prepare(bench, given):
        bench.saver = bench.enter(WellkeptSaver(bench.urls.get(service, bench.db)))
        return partial(put_checkpoint, bench.saver, **({"id": "1"} | given))

    return prepare


def thread_export(size):
    packer = zstandard.ZstdCompressor().compressobj(size)
    blocks = [packer.compress(bytes(min(MIB, size - n))) for n in range(0, size, MIB)]
    data = base64.b64encode(b"".join([*blocks, packer.flush()])).decode()
    piece = sealed({"type": "thread_piece", "number": 1, "data": data})
    lines = [{"type": "thread", "id": "t"}, piece, {"type": "end", "records": 2}]
    Path("in.jsonl").write_text(EXPORT_START + "\n".join(map(json.dumps, lines)))
    return "in.jsonl"


def learning(bench, said):
    return partial(_learn, bench.connect(llm=lambda prompt: said))


def hosted_learning(bench, size):
    api = bench.enter(FakeApi())
    os.environ.update(api.environment)
    api.script(Reply(Path(gzip_of_blanks(size)).read_bytes(), headers={"Content-Encoding": "gzip"}))
    return partial(_learn, bench.connect(llm="openai:model"))


def _learn(db):
    return next((f"`errors`: {error}" for error in db.memory("ada").learn().errors.values()), None)


def embedding(bench, dimensions):
    model = SimpleNamespace(name="wide", embed=lambda texts: [[1.0] * dimensions for _ in texts])
    ada = bench.connect(embedder=model).memory("ada")
    warnings.simplefilter("error", wellkept.WellkeptWarning)
    return partial(ada.recall, "Hello")


def request(line, body=None, headers=lambda given: {}):
    """The client is in the server's process, so its cost counts too."""

    def prepare(bench, given):
        service = bench.enter(running_service(bench.db))
        client = http.client.HTTPConnection(service.url.removeprefix("http://"))
        bench.enter(closing(client))
        sent = {
            "Authorization": f"Bearer {service.key('ada')}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        return partial(
            _send, client, *line.format(given).split(), body and body(given), sent | headers(given)
        )

    return prepare


def _send(client, *request):
    try:
        client.request(*request)
        response = client.getresponse()
    except ConnectionError:
        return "a closed connection:"
    said = response.read().decode()
    return f"""{"a tool error" if '"isError":true' in said else response.status}: {said}"""


def as_json(make):
    return lambda given: json.dumps(make(given)).encode()


def tool(name, argument):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    return as_json(lambda given: call | {"params": {"name": name, "arguments": {argument: given}}})


def in_chunks(size):
    return (bytes(min(MIB, size - done)) for done in range(0, size, MIB))


def cases(limit, inputs, ways, refusal="LimitExceeded", **allowed):
    return [Case(limit, way, prepare, inputs, refusal, **allowed) for way, prepare in ways.items()]


def holding(size, copies):
    """What is allowed where input has to be held before it can be judged."""
    return {"cap": CAP + copies * size, "seconds": 10}


def oversized_checkpoints(limit, service, size, far):
    inputs = past(size, lambda size: {"held": noise(size)}, far)
    return cases(limit, inputs, {"saver": checkpoint(service)}, **holding(size * (far or 1), 6))


IMPORT = {"import_file": database(lambda db, path: db.import_file(path))}
LEARN = {"learn": learning}
IN_RESULT, IN_RUN, IN_ERRORS = "a failed result:.*limit", "a failed run:.*", "`errors`:.*"
TOO_DEEP = past(limits.JSON_DEPTH, nested, far=10_000) | {"a cycle": cycle}
PAIRS = [("?a", "is", "?x"), ("?b", "is", "?y")]

# fmt: off
CASES = [
    *cases("IDENTIFIER_BYTES", past(limits.IDENTIFIER_BYTES, text, far=100_000), {
        "user": database(lambda db, x: db.memory(x)),
        "key": memory(lambda m, x: m.remember("x", key=x)),
        "conversation": memory(lambda m, x: m.conversation(x)),
        "thread": database(lambda db, x: put_checkpoint(WellkeptSaver(db), "1", thread=x)),
    }),
    *cases("ITEM_BYTES", past(limits.ITEM_BYTES, text, far=10), {
        "note": memory(lambda m, x: m.remember(x)),
        "document": memory(lambda m, x: m.documents.add(x)),
        "fact": memory(lambda m, x: m.facts.add("a", "b", x)),
        "rule": memory(lambda m, x: m.rules.add(x, [PATTERN], [PATTERN])),
    }),
    *cases("ITEM_BYTES", json_past(limits.ITEM_BYTES), {
        "message": memory(lambda m, x: m.conversation().add(HELLO | x)),
        "episode": memory(lambda m, x: m.episodes.add("did", outcome=x)),
        "entity": memory(lambda m, x: m.entities.add("Ada", properties=x)),
        "working value": memory(lambda m, x: m.working.set("k", x)),
        "LangGraph store": database(lambda db, x: WellkeptStore(db).put(("a",), "k", x)),
        "ADK state": awaited(adk_state),
        "ADK event": adk_event,
        "OpenAI session": awaited(lambda db, x: WellkeptSession("s", db).add_items([HELLO | x])),
    }),
    # The worst shape: it takes a look at every member to find that there are too many.
    *cases("ITEM_BYTES", {"tiny lists, just past": lambda: [[0]] * (limits.ITEM_BYTES // 4)}, {
        "working value": memory(lambda m, x: m.working.set("k", x)),
    }, seconds=20),
    *cases("ITEM_BYTES", {"shared lists": lambda: {"v": nested(50, width=2)}}, {
        "buffer node": node("CONVERSATION_BUFFER", lambda x: {"content": [x]}),
        "summary node": node("CONVERSATION_SUMMARY", lambda x: {"content": [x]}),
        "working node": node("WORKING_MEMORY", lambda x: {"key": "k", "value": x}),
        "entity node": node("ENTITY_MEMORY", lambda x: {"name": "Ada", "properties": x}),
        "episodic node": node("EPISODIC_MEMORY", lambda x: {"action": "did", "outcome": x}),
        "graph node": node("GRAPH_MEMORY", lambda x: {"nodes": [{"id": "a", "properties": x}]}),
    }, IN_RESULT),
    *cases("ITEM_BYTES", past(limits.ITEM_BYTES, text, far=10), {
        "vector node": node("VECTOR_DATABASE", lambda x: {"text": x}),
        "document node": node("DOCUMENT_STORE", lambda x: {"content": x}),
        "knowledge node": node("KNOWLEDGE_BASE", lambda x: {"subject": x}),
    }, IN_RESULT),
    *cases("ITEM_BYTES", past(limits.ITEM_BYTES, far=10), {
        "imported document": lambda b, n: partial(b.db.import_file, file("a.md", "", "x", n, "")),
        "CSV line": lambda b, n: partial(
            b.db.import_file, file("a.csv", "role,content\nuser,", "x", n, "\n")),
    }),
    *cases("METADATA_BYTES", json_past(limits.METADATA_BYTES), {
        "note": memory(lambda m, x: m.remember("x", metadata=x)),
        "link": memory(lambda m, x: m.entities.link("a", "b", "knows", properties=x)),
        "procedure": database(lambda db, x: db.procedures().save("a", "def f(): 1", metadata=x)),
    }),
    *cases("JSON_DEPTH", TOO_DEEP, {"working value": memory(lambda m, x: m.working.set("k", x))}),
    *cases("JSON_DEPTH", past(limits.JSON_DEPTH, lambda n: file(
        "in.jsonl", '{"role":"user","content":', "[", n, "]" * n + "}"), far=100_000), IMPORT),
    *cases("JSON_DEPTH", past(limits.JSON_DEPTH, far=100_000), {"POST": request(
        "POST /v1/working", lambda n: b'{"key":"k","value":%b%b}' % (b"[" * n, b"]" * n))}, "422"),
    *cases("INTEGER_DIGITS", past(limits.INTEGER_DIGITS, lambda n: 10 ** (n - 1)), {
        "fact": memory(lambda m, x: m.facts.add("a", "b", x)),
        "node id": database(lambda db, x: MemoryNodeExecutor.create_memory_instance(
            "WORKING_MEMORY", "ada", x, db=db)),
    }),
    *cases("LIST_MEMBERS", lists_past(limits.LIST_MEMBERS, "x"), {
        "notes": memory(lambda m, x: m.notes.add_many(x)),
        "tags": memory(lambda m, x: m.documents.add("x", tags=x)),
        "aliases": memory(lambda m, x: m.entities.add("x", aliases=x)),
        "kinds": memory(lambda m, x: m.recall("x", kinds=x)),
    }),
    *cases("LIST_MEMBERS", lists_past(limits.LIST_MEMBERS, HELLO), {
        "messages": memory(lambda m, x: m.conversation().add(x)),
    }),
    *cases("LIST_BYTES", past(limits.LIST_BYTES // MIB, lambda n: [text(MIB)] * n) | {
        "endless": lambda: (text(MIB) for _ in itertools.count()),
    }, {"notes": memory(lambda m, x: m.notes.add_many(x))}, **holding(limits.LIST_BYTES, 1)),
    *cases("LIST_VALUE_BYTES", past(
        limits.LIST_BYTES // limits.LIST_VALUE_BYTES, lambda n: [{"content": [0] * n}], far=4
    ), {"messages": memory(lambda m, x: m.conversation().add(x))}),
    *cases("TTL_SECONDS", past(limits.TTL_SECONDS), {
        "working value": memory(lambda m, x: m.working.set("k", 1, ttl=x)),
        "saver": database(lambda db, x: WellkeptSaver(db, ttl=x)),
    }),
    *cases("RULE_PATTERNS", lists_past(limits.RULE_PATTERNS, PATTERN), {
        "rule": memory(lambda m, x: m.rules.add("r", x, [PATTERN])),
    }),
    # Each pair of facts makes one conclusion, or one comparison that leads nowhere.
    *cases("INFERRED_FACTS", past(int(limits.INFERRED_FACTS**0.5), far=10), {
        "infer": inference(PAIRS, [("?a", "meets", "?b")]),
    }, "LimitExceeded.*new facts"),
    *cases("INFERENCE_STEPS", past(int(limits.INFERENCE_STEPS**0.5), far=4), {
        "infer": inference(PAIRS, [("all", "are", "?x")]),
    }, "LimitExceeded.*comparisons", seconds=10),
    *cases("QUERY_CHARACTERS", past(limits.QUERY_CHARACTERS, text), {
        "recall": memory(lambda m, x: m.recall(x)),
        "context": memory(lambda m, x: m.context(x)),
    }),
    *cases("QUERY_CHARACTERS", past(limits.QUERY_CHARACTERS, text), {
        "MCP": request("POST /mcp", tool("recall", "query")),
    }, "a tool error.*limit"),
    *cases("FILTER_BYTES", json_past(limits.FILTER_BYTES), {
        "recall": memory(lambda m, x: m.recall("x", where=x)),
        "LangGraph store": database(lambda db, x: WellkeptStore(db).search((), filter=x)),
    }),
    *cases("HITS", past(limits.HITS), {"recall": memory(lambda m, x: m.recall("x", k=x))}),
    *cases("OTHER_SPACES", lists_past(limits.OTHER_SPACES, "team"), {
        "also": database(lambda db, x: db.memory("ada").recall("x", also=map(db.shared, x))),
        "grant": database(lambda db, x: db._keys.create("ada", read=x)),
    }),
    *cases("VECTOR_DIMENSIONS", past(limits.VECTOR_DIMENSIONS), {"embedder": embedding},
        "WellkeptWarning.*dimensions"),
    *cases("REQUEST_CHARACTERS", past(limits.REQUEST_CHARACTERS, text), {
        "save": database(lambda db, x: db.procedures().save(x, "def f(): 1")),
        "search": database(lambda db, x: db.procedures().search(x)),
    }),
    *cases("CODE_CHARACTERS", past(limits.CODE_CHARACTERS, text), {
        "save": database(lambda db, x: db.procedures().save("a", x)),
    }),
    *cases("RUN_MEMORY_BYTES", past(limits.RUN_MEMORY_BYTES // MIB, lambda n: [text(MIB)] * n),
        {"arguments": running("return 1")}),
    *cases("RUN_VALUE_BYTES", past(
        limits.RUN_MEMORY_BYTES // limits.RUN_VALUE_BYTES, lambda n: [0] * n, far=10
    ), {"arguments": running("return 1")}),
    *cases("RUN_MEMORY_BYTES", past(limits.RUN_MEMORY_BYTES), {"code": running("'x' * n")},
        IN_RUN + "memory", stores=True),
    *cases("RUN_SECONDS", {"endless": lambda: 0}, {"code": running("while True: pass")},
        IN_RUN + "time", stores=True),
    *cases("RUN_CALL_DEPTH", past(limits.RUN_CALL_DEPTH), {"code": running("n and f(n - 1)")},
        IN_RUN + "recursion", stores=True),
    *cases("RUN_PRINTED_BYTES", past(limits.RUN_PRINTED_BYTES), {"code": running("print('x' * n)")},
        IN_RUN + "limit", stores=True),
    *cases("RUN_RESULT_CHARACTERS", past(limits.RUN_RESULT_CHARACTERS, far=10), {
        "code": running("return 'x' * n"),
    }, IN_RUN + "limit", stores=True),
    *cases("THREAD_PIECE_BYTES", past(
        limits.THREAD_PIECE_BYTES, lambda n: {"held": HumanMessage(text(n))}, far=None
    ), {"saver": checkpoint()}, **holding(limits.THREAD_PIECE_BYTES, 6)),
    *cases("THREAD_PIECE_BYTES", past(limits.THREAD_PIECE_BYTES, thread_export, far=10), IMPORT),
    *oversized_checkpoints("REDIS_VALUE_BYTES", "redis", limits.REDIS_VALUE_BYTES, far=None),
    *oversized_checkpoints("KV_VALUE_BYTES", "kv", limits.KV_VALUE_BYTES, far=10),
    *oversized_checkpoints("D1_VALUE_BYTES", "d1", limits.D1_VALUE_BYTES, far=10),
    *cases("KV_CHECKPOINT_ID_BYTES", past(limits.KV_CHECKPOINT_ID_BYTES, lambda n: {"id": text(n)}),
        {"saver": checkpoint("redis")}),
    *cases("RECORD_BYTES", records_past(limits.RECORD_BYTES, far=10), IMPORT,
        **holding(limits.RECORD_BYTES, 1)),
    *cases("EXPORT_LINE_BYTES", records_past(limits.EXPORT_LINE_BYTES, EXPORT_START), IMPORT,
        **holding(limits.EXPORT_LINE_BYTES, 1)),
    *cases("ARCHIVE_FREE_BYTES", past(limits.ARCHIVE_FREE_BYTES, gzip_of_blanks, far=4), IMPORT),
    *cases("ARCHIVE_RATIO", past(limits.ARCHIVE_RATIO * MIB, partial(zip_declaring, packed=MIB)),
        IMPORT),
    *cases("ARCHIVE_BYTES", past(limits.ARCHIVE_BYTES, partial(zip_declaring, packed=100 * MIB)),
        IMPORT),
    *cases("ARCHIVE_DEPTH", past(limits.ARCHIVE_DEPTH, nested_zips), IMPORT),
    *cases("BODY_BYTES", past(limits.BODY_BYTES, far=10), {
        "POST": request("POST /v1/notes", bytes),
        "POST in chunks": request("POST /v1/notes", in_chunks),
        "MCP": request("POST /mcp", bytes),
    }, "413"),
    *cases("BODY_LISTS_AND_OBJECTS",
        past(limits.BODY_LISTS_AND_OBJECTS, lambda n: b"[%b0]" % (b"{}," * (n - 1)), far=5),
        {"POST": request("POST /v1/notes", bytes), "MCP": request("POST /mcp", bytes)}, "422"),
    *cases("HEADER_BYTES", past(limits.HEADER_BYTES, text), {
        "header": request("GET /v1/notes", headers=lambda x: {"Padding": x}),
        "URL": request("GET /v1/notes?after={}"),
    }, "a closed connection|400"),
    *cases("PAGE_ITEMS", past(limits.PAGE_ITEMS), {"GET": request("GET /v1/notes?limit={}")},
        "422"),
    *cases("HTTP_ANSWER_BYTES", past(limits.HTTP_ANSWER_BYTES, far=100), {"learn": hosted_learning},
        IN_ERRORS + "more than the limit", **holding(limits.HTTP_ANSWER_BYTES, 1)),
    *cases("LEARN_ANSWER_CHARACTERS", past(
        limits.LEARN_ANSWER_CHARACTERS, lambda n: '{"facts":[' + "{}," * (n // 3) + "{}]}"
    ), LEARN, IN_ERRORS + "characters"),
    *cases("LEARN_FACTS", past(limits.LEARN_FACTS, answer, far=50), LEARN, IN_ERRORS + "facts"),
    *cases("LEARN_PHRASE_CHARACTERS", past(
        limits.LEARN_PHRASE_CHARACTERS, lambda n: answer(subject=text(n))
    ), LEARN, IN_ERRORS + "subject is longer"),
    *cases("LEARN_SUMMARY_CHARACTERS", past(
        limits.LEARN_SUMMARY_CHARACTERS, lambda n: answer(summary=text(n))
    ), LEARN, IN_ERRORS + "summary is longer"),
]
# fmt: on
