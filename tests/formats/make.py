"""Writes the fixtures of the current format. Run it at a release: python -m tests.formats.make"""

import asyncio
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from google.adk.events import Event, EventActions
from google.genai import types

import wellkept
from tests.formats import key_values
from tests.support.histories import approval_graph, fill, thread_of
from tests.support.key_values import Cloudflare, RedisServer
from tests.support.postgres import PostgresServer
from wellkept.integrations.adk import WellkeptMemoryService, WellkeptSessionService
from wellkept.integrations.coding_agents.session import Session
from wellkept.items.kinds import KINDS
from wellkept.nodes import GraphMemory
from wellkept.storage.migrations import FORMAT
from wellkept.storage.queries.items import count_by_kind

# What only psql, or only the newest servers, would understand.
NOT_PORTABLE = re.compile(r"^(\\|SET transaction_timeout|--).*\n", re.MULTILINE)
# Endings, spellings and scripts in which a later analysis could differ.
VARIED_WORDS = """Generously, the organisations' universities were evening out emergencies: lying,
dying, skis, skies, added, ebbing, geologists, pasted, laterally, internal, interval, news, went.
Node.js, C++, BK-7731, 1,200 km, Zoë’s Straße, 東京タワー, 서울에서, สวัสดี, नमस्ते, مَرْحَبًا, 🎉.
Actually, I always prefer last Friday to 3 May 2025, don't you?"""


def llm(prompt):
    fact = {"subject": "ada", "predicate": "lands_in", "object": "Lisbon", "messages": [1]}
    return json.dumps({"facts": [fact], "summary": "Ada flies to Lisbon."})


async def chat_through_adk(db):
    sessions = WellkeptSessionService(db)
    session = await sessions.create_session(app_name="shop", user_id="ada", session_id="s2")
    said = types.Content(role="user", parts=[types.Part(text="Two tickets, please")])
    await sessions.append_event(session, Event(author="user", invocation_id="i1", content=said))
    await WellkeptMemoryService(db).add_session_to_memory(session)


async def rewind_through_adk(db):
    sessions, memories = WellkeptSessionService(db), WellkeptMemoryService(db)
    session = await sessions.create_session(app_name="shop", user_id="bo", session_id="s3")
    said = types.Content(role="user", parts=[types.Part(text="Cancel my order")])
    for event in (
        Event(author="user", invocation_id="i1", content=said),
        Event(author="user", actions=EventActions(rewind_before_invocation_id="i1")),
    ):
        await sessions.append_event(session, event)
        await memories.add_session_to_memory(session)


def fill_with_governed_memory(db):
    """Bo's memory, which has a history, a pin, an expired source and a shared space beside it."""
    db.set_policy(history=True, redact=True)
    bo = db.memory("bo", by="support")
    bo.conversation("old").add({"role": "user", "content": "We land in Lisbon", "at": "1900-01-01"})
    bo.learn()
    db.set_policy(keep_days={"message": 100 * 365})
    db.sweep()
    bo.remember("Drives a Fiat", key="car")
    bo.remember("Drives a Volvo", key="car", pinned=True)
    told = "Thanks a lot. I keep two beehives on the roof."
    bo.conversation("bees").add({"role": "user", "content": told, "at": "2025-12-28T18:00-08:00"})
    db.shared("handbook").documents.add("# Errors\n## Pro\nE04 means a jam.", key="errors")
    db._keys.create("bo", name="phone", read=["handbook"])
    library = db.procedures("reviewed")
    library.approve(library.save("Count to one", "def one():\n    return 1").id, by="root")
    asyncio.run(rewind_through_adk(db))
    Session("hooked", db.memory("bo", "project"), db.memory("bo"), []).save(None)


def fill_with_every_kind(db):
    fill(db, "ada", "Lisbon")
    ada = db.memory("ada")
    ada.working.set("draft", {"city": "Lisbon"}, ttl=3 * 10**9)
    ada.entities.add("Augusta King", aliases=["Lady Lovelace"])
    ada.learn()
    db.memory("ada", "work-Lisbon").documents.add(VARIED_WORDS)
    asyncio.run(chat_through_adk(db))
    asyncio.run(
        GraphMemory("ada", "work-Lisbon", db=db).store({"nodes": [{"id": "n1", "label": "Tram"}]})
    )
    db._keys.create("ada", name="laptop")
    fill_with_governed_memory(db)
    with db._store.storage.administer() as tx:
        assert not (missing := KINDS.keys() - count_by_kind(tx).keys()), missing


def paused_thread_in_each_service():
    with RedisServer() as redis, Cloudflare() as cloudflare:
        os.environ.update(cloudflare.environment)
        for url in (redis.url, cloudflare.kv_url, cloudflare.d1_url):
            asked = {"messages": [("user", "Book Lisbon")]}
            approval_graph(url, ttl=0).invoke(asked, thread_of("ada"))
        return {
            "redis": key_values.dump_redis(redis),
            "kv": key_values.dump_kv(cloudflare),
            "d1": key_values.dump_d1(cloudflare),
        }


def main():
    folder = Path(__file__).parent / str(FORMAT)
    folder.mkdir(exist_ok=True)
    dumped = json.dumps(paused_thread_in_each_service(), indent=1)
    (folder / "key_values.json").write_text(f"{dumped}\n", encoding="utf-8")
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
