"""Writes the fixtures of the current format. Run it once for each: python -m tests.formats.make"""

import asyncio
import json
import re
import subprocess
import tempfile
from pathlib import Path

from google.adk.events import Event
from google.genai import types

import wellkept
from tests.support.histories import fill
from tests.support.postgres import PostgresServer
from wellkept.integrations.adk import WellkeptMemoryService, WellkeptSessionService
from wellkept.items.kinds import KINDS
from wellkept.nodes import GraphMemory
from wellkept.storage.items import count_by_kind
from wellkept.storage.migrations import MIGRATIONS

# What only psql, or only the newest servers, would understand.
NOT_PORTABLE = re.compile(r"^(\\|SET transaction_timeout|--).*\n", re.MULTILINE)


def llm(prompt):
    fact = {"subject": "ada", "predicate": "lands_in", "object": "Lisbon", "messages": [1]}
    return json.dumps({"facts": [fact], "summary": "Ada flies to Lisbon."})


async def chat_through_adk(db):
    sessions = WellkeptSessionService(db)
    session = await sessions.create_session(app_name="shop", user_id="ada", session_id="s2")
    said = types.Content(role="user", parts=[types.Part(text="Two tickets, please")])
    await sessions.append_event(session, Event(author="user", invocation_id="i1", content=said))
    await WellkeptMemoryService(db).add_session_to_memory(session)


def fill_with_every_kind(db):
    fill(db, "ada", "Lisbon")
    ada = db.memory("ada")
    ada.working.set("draft", {"city": "Lisbon"}, ttl=3 * 10**9)
    ada.entities.add("Augusta King", aliases=["Lady Lovelace"])
    ada.learn()
    asyncio.run(chat_through_adk(db))
    asyncio.run(
        GraphMemory("ada", "work-Lisbon", db=db).store({"nodes": [{"id": "n1", "label": "Tram"}]})
    )
    db._keys.create("ada", name="laptop")
    with db._store.storage.administer() as tx:
        assert not (missing := KINDS.keys() - count_by_kind(tx).keys()), missing


def main():
    folder = Path(__file__).parent / str(len(MIGRATIONS))
    folder.mkdir()
    with (
        tempfile.TemporaryDirectory() as scratch,
        wellkept.connect(Path(scratch, "store.db"), llm=llm) as db,
    ):
        fill_with_every_kind(db)
        db.backup(folder / "store.sqlite")
        db.export(folder / "export.jsonl")
    with PostgresServer() as server:
        with wellkept.connect(server.url, llm=llm) as db:
            fill_with_every_kind(db)
        dump = ["pg_dump", "--schema=wellkept", "--inserts", "--no-owner", "--no-acl", server.url]
        sql = re.sub(
            r"\n{3,}", "\n\n", NOT_PORTABLE.sub("", subprocess.check_output(dump).decode())
        )
        (folder / "postgres.sql").write_text(f"CREATE EXTENSION vector;{sql}", encoding="utf-8")


if __name__ == "__main__":
    main()
