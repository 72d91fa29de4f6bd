"""What a release stored opens, whole, in every later one."""

import asyncio
import json
import shutil
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from langgraph.types import Command
from sqlalchemy import Column, Index, MetaData, Table, Text

import wellkept
from tests.formats import key_values
from tests.support.histories import MAY_3, approval_graph, thread_of, turns
from tests.support.hosted_postgres import (
    as_role,
    check_closed_after_the_usual_grant,
    temporary_role,
)
from tests.support.key_values import Cloudflare, RedisServer
from tests.support.postgres import run_sql, temporary_database
from tests.support.processes import start_python
from wellkept import limits
from wellkept.integrations.adk import WellkeptMemoryService, WellkeptSessionService
from wellkept.integrations.langgraph import WellkeptStore
from wellkept.items.reindex import count_backlog
from wellkept.memory.format_1 import CONTENT_STEPS
from wellkept.storage import format_2
from wellkept.storage.digests import digest, indexable
from wellkept.storage.schema import SCHEMA
from wellkept.storage.urls import _storage_at, open_storage

FORMAT_1, FORMAT_2 = RELEASED = [Path(__file__).parent / number for number in "12"]
TITLED_DOCUMENT = "6637753d8e2160000008945c"


@pytest.fixture
def released():
    """The fixtures of the format under test."""
    return FORMAT_1


@pytest.fixture(params=["file", "dump"])
def old_store(request, released, tmp_path):
    if request.param == "file":
        yield shutil.copy(released / "store.sqlite", tmp_path)
    else:
        with temporary_database(request.getfixturevalue("postgres_server")) as url:
            run_sql(url, (released / "postgres.sql").read_text("utf-8"))
            yield url


def check_memory(ada):
    note, odd = ada.notes.list()
    assert (note.text, note.key, note.at) == ("Allergic to Lisbon", "key-Lisbon", MAY_3)
    assert odd.text == "odd \0 \ud800 \u2028"
    assert json.dumps(odd.metadata) == json.dumps({"z": 1.0, "a": 1, "big": 10**30})
    assert turns(ada, "trip-Lisbon") == [("user", f"We land in Lisbon on day {n}.") for n in "023"]
    trip = ada.conversation("trip-Lisbon")
    assert trip.summary().text == "Ada flies to Lisbon."
    assert ada.learn().calls == 0
    assert ada.documents.list(tag="Lisbon")[0].text == "A guide to Lisbon. " * 400
    assert ada.episodes.list(actor="ada")[0].action == "visited Lisbon"
    assert ada.entities.list(name="lady lovelace")[0].name == "Augusta King"
    [link] = ada.entities.links(ada.entities.list(name="ada")[0].id)
    assert (link.type, link.weight, link.properties) == ("likes Lisbon", 0.5, {"since": "Lisbon"})
    assert " likes Lisbon " in ada.recall("Ada", kinds="entity")[0].text
    assert [fact.object for fact in ada.facts.list(as_of="2021-01-01")] == ["Oslo"]
    assert ada.facts.list(predicate="knows")[0].rule == ada.rules.list()[0].name == "Lisbon"
    assert ada.facts.list(predicate="lands_in")[0].message_ids == [trip.messages()[0].id]
    assert ada.working.get("draft").value == {"city": "Lisbon"}


def check_sessions(db):
    fetching = WellkeptSessionService(db).get_session(
        app_name="shop", user_id="ada", session_id="s2"
    )
    session = asyncio.run(fetching)
    assert session.state == {"user:city": "Lisbon", "app:n": 1}
    assert [event.content.parts[0].text for event in session.events] == ["Two tickets, please"]
    asyncio.run(WellkeptMemoryService(db).add_session_to_memory(session))
    assert turns(db.memory("ada", "shop"), "s2") == [("user", "Two tickets, please")]


def check_thread(db):
    resumed = approval_graph(db).invoke(Command(resume="yes"), thread_of("ada"))
    assert [m.content for m in resumed["messages"]] == ["Book Lisbon", "Booked: yes"]


def check_whole(url):
    with wellkept.connect(url, embedder="none") as db:
        assert db.memory("ada").recall("allergic")[0].text == "Allergic to Lisbon"
    with wellkept.connect(url, llm=lambda prompt: "unused") as db:
        assert db.spaces("ada") == ["default", "shop", "work-Lisbon"]
        check_memory(db.memory("ada"))
        assert db.memory("ada", "work-Lisbon").recall("a bill")[0].signals["meaning"] > 0
        assert WellkeptStore(db).get(("ada",), "k").value == {"text": "Lisbon"}
        [procedure] = db.procedures().list()
        assert (procedure.author, procedure.rating, procedure.run_count) == ("ada", 4, 1)
        assert [run.status for run in db.procedures().runs()] == ["success"]
        check_thread(db)
        check_sessions(db)
        assert db.memory("ada", "work-Lisbon").recall("tram")[0].kind == "graph_node"


def check_what_format_2_added(url):
    with wellkept.connect(url) as db:
        bo, handbook = db.memory("bo"), db.shared("handbook")
        [car] = bo.notes.list(pinned=True)
        assert [(one.item.text, one.by) for one in bo.history(car.id)] == [
            ("Drives a Fiat", "support"),
            ("Drives a Volvo", "support"),
        ]
        assert bo.conversation("old").messages() == []
        assert bo.facts.list(predicate="lands_in", where={"private": {"$ne": True}})
        text = bo.context("my rooftop beehives", kinds=["message"]).text
        assert "2025-12-28" in text
        assert "I keep two beehives" in text
        assert handbook.recall("E04")[0].headings == ["Errors", "Pro"]
        assert db.memory("bo", "shop").recall("cancel") == []
        assert db.procedures("reviewed").list()[0].approved


def test_a_store_of_format_1_opens_whole(old_store):
    check_whole(old_store)
    with wellkept.connect(old_store) as db:
        assert [key.name for key in db._keys.all()] == ["laptop"]


@pytest.mark.parametrize("released", [FORMAT_2])
def test_a_store_of_format_2_opens_whole(old_store):
    check_whole(old_store)
    check_what_format_2_added(old_store)
    with wellkept.connect(old_store) as db:
        assert {key.name: key.read for key in db._keys.all()} == {
            "laptop": [],
            "phone": ["handbook"],
        }
        assert db.policy() == wellkept.Policy(
            history=True, redact=True, keep_days={"message": 36_500}
        )


def test_a_fact_of_format_1_is_filtered_by_its_message(old_store):
    with wellkept.connect(old_store, embedder="none") as db:
        ada, public = db.memory("ada"), {"private": {"$ne": True}}
        [fact] = ada.facts.list(predicate="lands_in", where=public)
        ada.conversation("trip-Lisbon").update(fact.message_ids[0], metadata={"private": True})
        assert ada.facts.list(predicate="lands_in", where=public) == []


@pytest.mark.parametrize("isolation", ["none", "isolated", "forced"])
def test_a_plain_owner_migrates_a_store_and_closes_it_to_others(postgres_server, isolation):
    with (
        temporary_role(postgres_server) as keeper,
        temporary_role(postgres_server) as app,
        temporary_role(postgres_server) as other,
        temporary_database(postgres_server) as admin,
    ):
        url = as_role(admin, keeper)
        run_sql(admin, f"GRANT CREATE ON DATABASE {admin.rpartition('/')[2]} TO {keeper}")
        extension, dump = (FORMAT_1 / "postgres.sql").read_text("utf-8").split(";", 1)
        run_sql(admin, extension)
        run_sql(url, dump)
        run_sql(url, f"GRANT USAGE ON SCHEMA wellkept TO {app}")
        run_sql(url, f"GRANT ALL ON ALL TABLES IN SCHEMA wellkept TO {app}")
        if isolation != "none":
            run_sql(admin, (FORMAT_1 / "isolate.sql").read_text("utf-8"))
        if isolation == "forced":
            for (table,) in run_sql(url, "SELECT relname FROM pg_class WHERE relrowsecurity"):
                run_sql(url, f"ALTER TABLE wellkept.{table} FORCE ROW LEVEL SECURITY")

        with pytest.raises(wellkept.Unavailable, match=r"format 1.*role that owns"):
            wellkept.connect(as_role(admin, app))
        with wellkept.connect(url, embedder="none") as db:
            assert db._store.storage.examine().isolated

        check_whole(as_role(admin, app))
        check_closed_after_the_usual_grant(admin, other)


def test_a_process_waits_for_a_migration_that_outlasts_its_wait_for_a_lock(old_store, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0.25)
    with closing(_storage_at(old_store)) as first, ThreadPoolExecutor() as pool:
        with first.migrating():
            second = pool.submit(wellkept.connect, old_store, embedder="none")
            time.sleep(0.8)
        with second.result() as db:
            assert db.users() == ["ada"]


def schema_of(url):
    if not str(url).startswith("postgres"):
        with closing(sqlite3.connect(url)) as store:
            # Not a table's SQL, in which an added column comes last.
            columns = 'SELECT t.name, c.name, c.type, c."notnull", c.pk FROM sqlite_master t'
            return {
                *store.execute(f"{columns}, pragma_table_info(t.name) c"),
                *store.execute("SELECT sql FROM sqlite_master WHERE type <> 'table'"),
            }
    ours = "IN (SELECT oid FROM pg_class WHERE relnamespace = 'wellkept'::regnamespace)"
    columns = "attrelid::regclass::text, attname, atttypid::regtype::text, attnotnull"
    return {
        *run_sql(url, f"SELECT {columns} FROM pg_attribute WHERE attnum > 0 AND attrelid {ours}"),
        *run_sql(url, f"SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid {ours}"),
    }


@pytest.mark.parametrize("released", RELEASED)
def test_a_released_store_ends_with_the_schema_of_a_new_one(old_store, request, tmp_path):
    with ExitStack() as stack:
        new = tmp_path / "new.db"
        if str(old_store).startswith("postgres"):
            server = request.getfixturevalue("postgres_server")
            new = stack.enter_context(temporary_database(server))
        for url in (old_store, new):
            wellkept.connect(url, embedder="none").close()
        assert schema_of(old_store) == schema_of(new) != set()


@pytest.mark.parametrize("released", RELEASED)
def test_a_released_export_imports_whole(url, released):
    with wellkept.connect(url) as db:
        assert db.import_file(released / "export.jsonl").skipped == 0
    check_whole(url)
    if released == FORMAT_2:
        check_what_format_2_added(url)


@pytest.mark.parametrize("service", ["redis", "kv", "d1"])
@pytest.mark.parametrize("released", RELEASED)
def test_a_released_thread_resumes_from_a_key_value_service(released, service, monkeypatch):
    dumped = json.loads((released / "key_values.json").read_bytes())[service]
    with RedisServer() if service == "redis" else Cloudflare() as server:
        for name, value in getattr(server, "environment", {}).items():
            monkeypatch.setenv(name, value)
        check_thread(getattr(key_values, f"load_{service}")(server, dumped))


def test_text_is_still_analysed_as_it_was_in_format_1(tmp_path):
    """Else a query's terms would miss the stored ones, as after a change in the stemmer."""

    def passages(path):
        columns = "owner, space, item_id, number, start, stop, terms, traits"
        kept = f"number >= 0 AND item_id != '{TITLED_DOCUMENT}'"
        with closing(sqlite3.connect(path)) as store:
            return set(store.execute(f"SELECT {columns} FROM passages WHERE {kept}"))

    with wellkept.connect(tmp_path / "new.db", embedder="none") as db:
        db.import_file(FORMAT_1 / "export.jsonl")
    stored = passages(shutil.copy(FORMAT_1 / "store.sqlite", tmp_path))
    assert stored
    assert passages(tmp_path / "new.db") == stored


def test_a_stored_document_is_cut_at_its_headings_and_each_part_gets_its_own_vector(tmp_path):
    path = shutil.copy(FORMAT_1 / "store.sqlite", tmp_path)
    with closing(sqlite3.connect(path)) as store, store:
        text = "## Trams\nThey run until one.\n## Ferries\nThey run until ten."
        change = "UPDATE items SET body = json_set(body, '$.text', ?) WHERE id = ?"
        store.execute(change, [text, TITLED_DOCUMENT])

    with wellkept.connect(path, embedder="none") as db:
        [hit] = db.memory("ada").recall("ferries", kinds=["document"])
    assert hit.headings == ["Ferries"]

    def meanings(memory):
        hits = memory.recall("When is the last boat?", kinds=["document"])
        return {hit.headings[0]: hit.signals["meaning"] for hit in hits}

    with wellkept.connect(path) as db:
        ada, new = db.memory("ada"), db.memory("new")
        old = ada.get(TITLED_DOCUMENT)
        new.documents.add(old.text, title=old.title, description=old.description)
        assert "Ferries" in (expected := meanings(new))
        assert meanings(ada) == pytest.approx(expected, abs=0.01)
        ada.remember("Any write stores the missing vectors.")
    with closing(sqlite3.connect(path)) as store:
        counts = "SELECT count(*), count(DISTINCT vector) FROM passages WHERE item_id = ?"
        assert store.execute(counts, [TITLED_DOCUMENT]).fetchone() == (2, 2)


def test_a_stored_key_does_not_depend_on_the_characters_that_python_knows():
    """Else it would not be found after an upgrade. These came with Unicode 15, 16 and never."""
    for key in ("\U0001fa77", "\U0001fae9", "\U0010ffff"):
        assert indexable(key) == key
    for key in ("a\0", "a\n", "\x85", "\ud83d", "#a", "a" * 101):
        assert indexable(key) == f"#{digest(key)}"


def test_a_migration_that_is_killed_leaves_the_store_whole_for_the_next(old_store):
    code = """
        import os, signal, sys, wellkept
        from wellkept.storage.format_2 import STEPS
        from wellkept.storage.schema import items

        STEPS.append(lambda tx: tx.ask(items.update().values(body="{}")))
        STEPS.append(lambda tx: os.kill(os.getpid(), signal.SIGKILL))
        wellkept.connect(sys.argv[1])
    """
    before = schema_of(old_store)
    killed = start_python(code, old_store)
    killed.communicate()

    assert killed.returncode == -signal.SIGKILL
    assert schema_of(old_store) == before
    check_whole(old_store)


def test_of_two_processes_that_start_together_one_migrates(old_store):
    code = """
        import sys, wellkept
        from wellkept.storage import format_2, urls

        def once_both_have_found_format_1(migrating):
            def wait(storage):
                print("ready", flush=True)
                input()
                return migrating(storage)
            return wait

        kind = type(urls._storage_at(sys.argv[1]))
        kind.migrating = once_both_have_found_format_1(kind.migrating)
        format_2.STEPS.append(lambda tx: print("migrated"))
        print(wellkept.connect(sys.argv[1], embedder="none").users())
    """
    both = [start_python(code, old_store, stdin=subprocess.PIPE) for _ in range(2)]
    assert [process.stdout.readline() for process in both] == ["ready\n"] * 2
    for process in both:
        print(file=process.stdin, flush=True)

    said = sorted(process.communicate()[0] for process in both)
    assert said == ["['ada']\n", "migrated\n['ada']\n"]


def test_steps_add_columns_and_indexes(old_store, monkeypatch):
    later = MetaData(schema=SCHEMA)
    items = Table("items", later, Column("colour", Text), Index("items_by_colour", "colour"))
    steps = [
        format_2.add_column(items.c.colour),
        format_2.add_index(items, "items_by_colour"),
    ]
    monkeypatch.setattr(format_2, "STEPS", format_2.STEPS + steps)

    with closing(open_storage(old_store, CONTENT_STEPS)) as storage, storage.administer() as tx:
        assert set(tx.ask(items.select()).rows) == {(None,)}
    assert "items_by_colour" in str(schema_of(old_store))


def test_messages_of_format_1_are_quoted_by_the_sentence(old_store):
    with wellkept.connect(old_store, embedder="none") as db:
        text = db.memory("ada").context("Where do we land?", kinds=["message"]).text

    assert "user: We land in Lisbon on day 0." in text


def test_large_metadata_of_format_1_is_filtered_and_repeated_as_new_metadata_is(old_store):
    metadata = {"rows": [{"n": 1}] * 500, "n": 2}
    compact = json.dumps(metadata, separators=(",", ":"))
    change = f"items SET metadata = '{compact}' WHERE key = 'key-Lisbon' AND kind = 'note'"
    if str(old_store).startswith("postgresql"):
        run_sql(old_store, f"UPDATE wellkept.{change}")
    else:
        with closing(sqlite3.connect(old_store)) as store, store:
            store.execute(f"UPDATE {change}")

    with wellkept.connect(old_store, embedder="none") as db:
        ada = db.memory("ada")
        [note] = ada.notes.list(where={"n": 2})
        assert note.metadata == metadata
        assert ada.remember(note.text, key=note.key, at=note.at, metadata=metadata) == note


def test_sentences_of_format_1_get_their_vectors_without_a_reindex(old_store):
    """The message keeps its old vector, so only a sentence's own can match the question."""
    said = "Thanks a lot. I keep two beehives on the roof."
    body = json.dumps({"role": "user", "content": said})
    first = "(SELECT min(id) FROM wellkept.items WHERE parent = 'trip-Lisbon' AND kind = 'message')"
    script = f"""
        UPDATE wellkept.items SET body = '{body}' WHERE id = {first};
        UPDATE wellkept.passages SET stop = {len(said)} WHERE item_id = {first};
    """
    if str(old_store).startswith("postgres"):
        run_sql(old_store, script)
    else:
        with closing(sqlite3.connect(old_store)) as store:
            store.executescript(script.replace("wellkept.", ""))

    def prompt(db):
        return db.memory("ada").context("my rooftop beehives", profile=False).text

    with wellkept.connect(old_store) as db:
        assert "beehives" in prompt(db)
        assert count_backlog(db._store)
        db.memory("ada").remember("Prefers tea")
        assert not count_backlog(db._store)
    with wellkept.connect(old_store) as db:
        assert "beehives" in prompt(db)
