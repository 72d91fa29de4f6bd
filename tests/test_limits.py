"""Input past a limit is refused, whatever its shape. benchmarks/limits/ measures at what cost."""

import asyncio
import gzip
import itertools
import json
import re
from pathlib import Path

import pytest
from google.adk.events import Event, EventActions
from google.genai import types
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

import wellkept
from tests.support.fake_apis import FakeApi, Reply
from tests.support.key_values import put_checkpoint
from tests.support.savers import AesCipher
from wellkept import LimitExceeded, limits
from wellkept.integrations.adk import WellkeptSessionService
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore
from wellkept.nodes import WorkingMemory

ROOT = Path(__file__).parent.parent
HELLO = {"role": "user", "content": "Hello"}


def spellings(number):
    units = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "minutes": 60, "hours": 3600}
    whole = (f"{number // size:,} {unit}" for unit, size in units.items() if number % size == 0)
    return {f"{number:,}", *whole}


def documented(heading=""):
    """The figure that the page gives for each name, in the sections that start with `heading`."""
    page = (ROOT / "docs/reference/limits.md").read_text(encoding="utf-8")
    sections = "".join(part for part in page.split("\n## ") if part.startswith(heading))
    rows = re.findall(r"^\|.+\| (.+) \| (`[A-Z].+) \|$", sections, re.MULTILINE)
    return {
        name.strip("`"): re.match(r"[\d,]+( .iB| minutes| hours)?", figure)[0]
        for figures, names in rows
        for figure, name in zip(figures.split("; "), names.split("; "), strict=True)
    }


def test_every_limit_is_documented_with_its_number():
    page = documented()
    assert page.keys() == {name for name in vars(limits) if name.isupper()} - {"KIB", "MIB"}
    assert {n: said for n, said in page.items() if said not in spellings(getattr(limits, n))} == {}


def test_every_limit_on_input_has_a_case_in_the_benchmark():
    cases = (ROOT / "benchmarks/limits/cases.py").read_text(encoding="utf-8")
    assert documented("Input").keys() == set(re.findall(r'\*\w+\("([A-Z0-9_]+)"', cases))


def vast():
    """Forty small lists, which are terabytes as JSON."""
    value = [0]
    for _ in range(40):
        value = [value, value]
    return {"v": value}


@pytest.fixture
def store():
    with wellkept.connect(":memory:", embedder="none") as db:
        yield db


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.working.set("k", vast()), "value is larger than the limit of 16,777,216"),
        (lambda m: m.working.set("k", ["x" * 10**6] * 10**5), "value is larger"),
        (lambda m: m.working.set("k", [10**3999] * 10**6), "value is larger"),
        (lambda m: m.working.set("k", 1, ttl=10**10 + 1), "ttl is longer than the limit"),
        (lambda m: m.remember("x", metadata=vast()), "metadata is larger than the limit of 65,536"),
        (lambda m: m.entities.link("a", "b", "c", 1, vast()), "properties is larger"),
        (lambda m: m.documents.add("x", tags=["x" * 10**6] * 10**5), "tags is larger"),
        (lambda m: m.entities.add("x", aliases=itertools.repeat("y")), "limit of 1,000 members"),
        (lambda m: m.conversation().add(itertools.repeat(HELLO)), "limit of 1,000 members"),
        (lambda m: m.notes.add_many(["x" * 10**7] * 27), "notes is larger"),
        (lambda m: m.rules.add("r", itertools.repeat(("a", "b", "c")), []), "limit of 20 members"),
        (lambda m: m.conversation().add([{"content": [0] * 2**24}]), "messages is larger"),
        (lambda m: m.recall("x", where=vast()), "where is larger than the limit of 1,048,576"),
    ],
)
def test_what_would_fill_memory_is_refused_unread(store, monkeypatch, call, cause):
    monkeypatch.setattr(limits, "LIST_MEMBERS", 1000)
    with pytest.raises(LimitExceeded, match=cause):
        call(store.memory("ada"))
    assert store.users() == []


@pytest.mark.parametrize("member", [0, -7, 10**30, 0.1, True, None, "", [], {}, {"a": [1, "b"]}])
def test_metadata_may_fill_its_limit_to_the_byte(store, member):
    metadata = {"many": [member] * 1000, "rest": ""}
    room = limits.METADATA_BYTES - len(json.dumps(metadata, separators=(",", ":")))
    ada = store.memory("ada")

    full = metadata | {"rest": "x" * room}
    assert ada.remember("x", metadata=full).metadata == full
    with pytest.raises(LimitExceeded, match="metadata is larger"):
        ada.remember("x", metadata=metadata | {"rest": "x" * (room + 1)})


def test_a_list_may_fill_its_limit(store, monkeypatch):
    monkeypatch.setattr(limits, "LIST_MEMBERS", 3)
    notes = store.memory("ada").notes
    with pytest.raises(LimitExceeded):
        notes.add_many(iter("abcd"))
    assert len(notes.add_many(iter("abc"))) == 3


def test_in_tells_values_apart_as_equality_does(store):
    notes = store.memory("ada").notes
    held = [1, 1.0, True, 0, False, None, "1", [1], [True], {"a": 1}]
    notes.add_many({"text": str(n), "metadata": {"v": v}} for n, v in enumerate(held))

    def matching(wanted):
        return [int(note.text) for note in notes.list(where={"v": {"$in": wanted}})]

    assert matching([1, False, [True]]) == [0, 1, 4, 8]
    assert matching([None, "1", {"a": 1.0}]) == [5, 6, 9]


def test_a_nodes_id_may_not_have_endless_digits():
    with pytest.raises(LimitExceeded, match="user_id has more than 4,000 digits"):
        WorkingMemory(10**5000, "node")


def test_arguments_too_large_for_the_sandbox_are_not_sent(store):
    library = store.procedures()
    saved = library.save("Count", "def count(rows):\n    return len(rows)")
    with pytest.raises(LimitExceeded, match="the arguments need in the sandbox is larger"):
        library.run(saved.id, [None] * 2_100_000)
    assert library.runs() == []


def test_a_checkpoint_that_could_not_be_imported_again_is_not_stored(keyword_db, monkeypatch):
    monkeypatch.setattr(limits, "THREAD_PIECE_BYTES", 5000)
    saver = WellkeptSaver(keyword_db, serde=EncryptedSerializer(AesCipher()))
    config = put_checkpoint(saver, "1", held="small")
    large = [HumanMessage("x" * 6000)]

    with pytest.raises(LimitExceeded, match="A piece of this checkpoint"):
        put_checkpoint(saver, "2", held=large)
    with pytest.raises(LimitExceeded, match="A piece of this checkpoint"):
        saver.put_writes(config, [("held", large)], "task")
    assert [(one.checkpoint["id"], one.pending_writes) for one in saver.list(None)] == [("1", [])]


def test_the_langgraph_store_bounds_values_and_filters(store):
    with pytest.raises(LimitExceeded):
        WellkeptStore(store).put(("a",), "k", vast())
    with pytest.raises(LimitExceeded, match="filter is larger"):
        WellkeptStore(store).search(("a",), filter={"v": "x" * limits.FILTER_BYTES})


def test_adk_state_and_events_are_measured_before_they_are_serialized(store):
    async def check():
        service = WellkeptSessionService(store)
        with pytest.raises(LimitExceeded, match="state is larger"):
            await service.create_session(app_name="app", user_id="ada", state=vast())
        session = await service.create_session(app_name="app", user_id="ada")
        result = types.Part.from_function_response(name="f", response=vast())
        for fields in (
            {"actions": EventActions(state_delta=vast())},
            {"content": types.Content(parts=[result])},
        ):
            with pytest.raises(LimitExceeded, match="the event is larger"):
                await service.append_event(session, Event(author="user", **fields))
        assert session.events == []

    asyncio.run(check())


def errors_of_learning(llm):
    with wellkept.connect(":memory:", embedder="none", llm=llm) as db:
        db.memory("ada").conversation().add(HELLO)
        return db.memory("ada").learn().errors


def test_an_llms_answer_is_bounded():
    errors = errors_of_learning(lambda prompt: '{"facts": []}' + " " * 10**6)
    assert "longer than the limit of 1,000,000 characters" in errors["default"]


def test_a_hosted_answer_is_bounded_as_it_expands(monkeypatch):
    monkeypatch.setattr(limits, "HTTP_ANSWER_BYTES", 1000)
    answer = json.dumps({"choices": [{"message": {"content": '{"facts": []}'}}]}).encode()
    with FakeApi() as api:
        api.configure(monkeypatch)
        for size in (1000, 1001):
            packed = gzip.compress(answer.ljust(size))
            api.script(Reply(packed, headers={"Content-Encoding": "gzip"}))

        assert errors_of_learning("openai:model") == {}
        assert "more than the limit of 1,000 bytes" in errors_of_learning("openai:model")["default"]
