"""With redaction on, a secret reaches neither the store nor a model."""

import asyncio
import json

import pytest
from google.adk.events import Event
from google.genai import types

from tests.policy.stored import everything_in
from wellkept.integrations.adk import WellkeptSessionService
from wellkept.integrations.langgraph import WellkeptStore

SECRET, MARK = "ghp_" + "Ab1" * 12, "[redacted:github-token]"
TEXT = f"My token is {SECRET}."
CODE = f"def token():\n    return {SECRET!r}\n"


def imported(db, tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_text(json.dumps({"messages": [{"role": "user", "content": TEXT, "id": "1"}]}))
    reports = [db.import_file(log, user="ada") for _ in range(2)]
    assert [report.added for report in reports] == [1, 0]


def session_event(db, _):
    async def talk(service):
        session = await service.create_session(app_name="app", user_id="ada", state={"a": TEXT})
        content = types.Content(role="user", parts=[types.Part(text=TEXT)])
        await service.append_event(session, Event(author="user", content=content))

    asyncio.run(talk(WellkeptSessionService(db)))


def link(db, _):
    entities = db.memory("ada").entities
    entities.link(entities.add("A").id, entities.add("B").id, "x", properties={"a": TEXT})


def procedure(db, _):
    library = db.procedures()
    saved = [library.save(TEXT, CODE, key="k") for _ in range(2)]
    assert [one.version for one in saved] == [1, 1]


def run(db, _):
    library = db.procedures()
    library.run(library.save("Echo", "def echo(text):\n    return text\n").id, TEXT)


WRITES = {
    "note": lambda db, _: db.memory("ada").remember(TEXT),
    "metadata": lambda db, _: db.memory("ada").remember("Plain", metadata={"a": [TEXT]}),
    "parts": lambda db, _: (
        db.memory("ada")
        .conversation()
        .add({"role": "user", "content": [{"type": "text", "text": TEXT}]})
    ),
    "document": lambda db, _: db.memory("ada").documents.add(f"{TEXT} And more. " * 300),
    "fact": lambda db, _: db.memory("ada").facts.add("Ada", "has", SECRET),
    "working": lambda db, _: db.memory("ada").working.set("k", {"a": TEXT}),
    "store entry": lambda db, _: WellkeptStore(db).put(("a",), "k", {"text": TEXT}),
    **{write.__name__: write for write in (imported, session_event, link, procedure, run)},
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_the_very_first_write_is_redacted(db, operator, embedder, tmp_path, write):
    operator.set_policy(redact=True)

    write(db, tmp_path)

    assert MARK in everything_in(db)
    assert SECRET not in everything_in(db) + repr(embedder.embedded)


@pytest.mark.parametrize("first", ["recall", "context", "learn", "search"])
def test_no_query_or_prompt_has_a_secret(db, operator, embedder, prompts, first):
    memory = db.memory("ada")
    memory.conversation().add({"role": "user", "content": TEXT})
    operator.set_policy(redact=True)
    embedder.embedded.clear()

    ask = db.procedures().search if first == "search" else getattr(memory, first)
    ask() if first == "learn" else ask(TEXT)

    assert MARK in repr(prompts if first == "learn" else embedder.embedded)
    assert SECRET not in repr([prompts, embedder.embedded])


def test_a_key_that_spans_passages_is_not_embedded_in_parts(db, operator, embedder):
    operator.set_policy(redact=True)
    key = "-----BEGIN PRIVATE KEY-----\n" + ("Qx7" * 21 + "\n") * 50 + "-----END PRIVATE KEY-----"

    note = db.memory("ada").remember(f"Here: {key}")

    assert note.text == embedder.embedded[-1] == "Here: [redacted:private-key]"
    assert "Qx7" not in repr(embedder.embedded)


def test_a_repeated_note_is_one_note_and_text_comes_out_whole_once_it_is_off(db, operator):
    memory = db.memory("ada")
    operator.set_policy(redact=True)
    assert memory.remember(TEXT, pinned=True) == memory.remember(TEXT)

    operator.set_policy(redact=False)

    assert memory.remember(TEXT).text == TEXT


def test_editing_an_older_secret_out_does_not_keep_it_as_a_revision(db, operator):
    note = db.memory("ada").remember(TEXT)
    operator.set_policy(redact=True, history=True)

    db.memory("ada").notes.update(note.id, text="Gone")

    assert SECRET not in everything_in(db)
