import json
import stat
from datetime import timedelta
from unittest import mock

import pytest
from langgraph.types import Command
from sqlalchemy import func, select

import wellkept
from tests.support.histories import (
    CHECK,
    approval_graph,
    counts,
    exported,
    fill,
    json_lines,
    thread_of,
    turns,
)
from tests.support.processes import start_python
from wellkept import InvalidInput, WellkeptWarning
from wellkept.common import values
from wellkept.framework_state.sessions import NewEvent, Sessions, State
from wellkept.integrations.langgraph import WellkeptStore
from wellkept.storage import schema
from wellkept.transfer.storing import writer


def rows_by_table(db):
    """Counts the rows of every table, the store's own properties aside."""
    with db._store.storage.administer() as tx:
        return {
            table.name: tx.ask(select(func.count()).select_from(table)).value
            for table in schema.tables.sorted_tables
            if table is not schema.properties
        }


def edited(path, save, change):
    records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    return save("edited.jsonl", "".join(json.dumps(r) + "\n" for r in map(change, records) if r))


def say(memory, *texts):
    return memory.conversation().add([{"role": "user", "content": text} for text in texts])


def test_sqlite_to_postgres_and_back(tmp_path, postgres_url):
    def recalled(db):
        return [
            (h.id, pytest.approx(h.score, abs=1e-3)) for h in db.memory("ada").recall("my home")
        ]

    def contents(db):
        # A thread's parts are numbered anew in each store, so its history speaks for them.
        records = [r for r in exported(db, file) if not r["type"].startswith("thread_")]
        return records, list(approval_graph(db).get_state_history(thread_of("bob")))

    file = tmp_path / "store.jsonl"
    with wellkept.connect(tmp_path / "first.db") as first:
        fill(first, "ada", "Lisbon")
        fill(first, "bob", "Nairobi")
        everything, hits = contents(first), recalled(first)
        notes = first.memory("ada").notes.list()
    for url in (postgres_url, tmp_path / "last.db"):
        with wellkept.connect(url) as db:
            assert db.import_file(file).skipped == 0
            assert contents(db) == everything
            assert [(hit.id, hit.score) for hit in db.memory("ada").recall("my home")] == hits
            assert db.memory("ada").notes.list() == notes
            resumed = approval_graph(db).invoke(Command(resume="yes"), thread_of("ada"))
            assert [m.content for m in resumed["messages"]] == ["Book Lisbon", "Booked: yes"]
            trip = db.memory("ada").conversation("trip-Lisbon")
            trip.add({"role": "user", "content": "Next"})
            assert [message.position for message in trip.messages()] == [0, 2, 3, 5]


def test_export_and_erase_cover_every_table(keyword_db, store, tmp_path):
    fill(keyword_db, "ada", "Lisbon")
    before = rows_by_table(keyword_db)
    assert all(before.values()), "make fill() write to the new table, then export and erase it"
    keyword_db.export(tmp_path / "all.jsonl")
    store.import_file(tmp_path / "all.jsonl")
    after = rows_by_table(store)
    assert after.pop("passages") <= before.pop("passages")  # Tombstones are not carried over.
    assert after == before

    keyword_db.erase("ada")
    with keyword_db._store.storage.administer() as tx:
        for name in before.keys() | {"passages"}:
            owners = tx.ask(select(schema.tables.tables[f"wellkept.{name}"].c.owner)).column
            assert set(owners) <= {"library:default", "app:shop"}


def test_a_users_export_has_all_of_theirs_and_nothing_of_others(store, tmp_path):
    fill(store, "ada", "Lisbon")
    fill(store, "bob", "Nairobi")
    store._keys.create(user="ada")
    shared = store.procedures().list(author="ada")[0]
    store.procedures().revise(shared.id, CHECK + "# better\n", author="bob")
    kinds = store.export(tmp_path / "ada.jsonl", user="ada")
    text = (tmp_path / "ada.jsonl").read_text("utf-8")
    assert {"note", "link", "session", "store_entry", "procedure", "thread"} <= kinds.keys()
    assert not any(word in text for word in ('"bob"', ":bob", "Nairobi", "api_key"))
    assert "api_key" not in str(exported(store, tmp_path / "all.jsonl"))
    assert stat.S_IMODE((tmp_path / "ada.jsonl").stat().st_mode) == 0o600


def test_importing_under_another_user(keyword_db, exports):
    with pytest.raises(InvalidInput, match="several users"):
        keyword_db.import_file(exports["all"], user="cy")
    assert keyword_db.import_file(exports["ada"], user="cy").skipped == 0
    assert keyword_db.users() == ["cy"]
    assert keyword_db.memory("cy").recall("allergic")[0].text == "Allergic to Lisbon"
    assert keyword_db.procedures().list(author="cy")[0].author == "cy"

    report = keyword_db.import_file(exports["ada"], user="di")
    assert report.reasons == {"thread 'ada-trip', which belongs to another user here": 1}
    assert "thread" not in keyword_db.erase("di")
    assert keyword_db.erase("cy").keys() >= {"thread", "store_entry"}


def export_entry(store, path, namespace, user, assigned=True):
    store.memory(user).remember("Hello")
    WellkeptStore(store, user_of=lambda _: user if assigned else None).put(namespace, "k", {"a": 1})
    store.export(path)
    return path


@pytest.mark.parametrize(
    ("user", "assigned", "namespace", "renamed"),
    [
        ("ada", True, ("memories", "ada"), ("memories", "cy")),
        ("ada", True, ("user_ada", "canada", "x" * 900), ("user_cy", "canada", "x" * 900)),
        ("ada", False, ("memories", "ada"), ("memories", "cy")),
        ("7", True, ("user:7", "v17"), ("user:cy", "v17")),
        ("7", False, ("projects", "7"), ("projects", "7")),
    ],
)
def test_namespaces_follow_a_user_who_is_renamed(
    keyword_db, store, tmp_path, user, assigned, namespace, renamed
):
    path = export_entry(store, tmp_path / "old.jsonl", namespace, user, assigned)
    keyword_db.import_file(path, user="cy")
    entries = WellkeptStore(keyword_db)
    assert entries.list_namespaces() == [renamed]
    assert entries.get(renamed, "k").namespace == renamed


def test_a_namespace_that_can_not_be_renamed_is_refused(keyword_db, store, tmp_path):
    path = export_entry(store, tmp_path / "old.jsonl", ("ada-notes",), "ada")
    with pytest.warns(WellkeptWarning, match="'ada-notes'.* can't be renamed"):
        keyword_db.import_file(path, user="cy")
    assert WellkeptStore(keyword_db).list_namespaces() == []


def test_a_namespace_is_not_taken_from_its_user(keyword_db, store, tmp_path):
    keyword_db.import_file(path := export_entry(store, tmp_path / "old.jsonl", ("f3a9",), "ada"))
    report = keyword_db.import_file(path, user="cy")
    assert report.reasons == {"entry in a namespace that belongs to another user here": 1}


def test_a_truncated_export_is_reported_and_nothing_is_imported(store, exports, save):
    whole = exports["all"].read_bytes()
    last_line = whole.rindex(b"\n", 0, -1) + 1
    for size in (30, whole.index(b"\n") + 1, len(whole) // 2, last_line, len(whole) - 2):
        with pytest.raises(InvalidInput, match="truncated"):
            store.import_file(save("cut.jsonl", whole[:size]))
    assert store.users() == []


def test_an_export_that_a_tool_has_reformatted_is_intact(store, exports, save):
    records = map(json.loads, exports["ada"].read_text("utf-8").splitlines())
    text = "\r\n".join(json.dumps(record, sort_keys=True, indent=2) for record in records)
    report = store.import_file(save("pretty.json", text.encode("utf-16")))
    assert report.skipped == 0
    assert store.procedures().list()[0].rating == 4


def test_a_newer_format_is_refused(store, save):
    newer = json_lines({"type": "wellkept_export", "version": 2}, {"type": "end", "records": 0})
    with pytest.raises(InvalidInput, match=r"version 2.*Upgrade"):
        store.import_file(save("new.jsonl", newer))


def test_lost_lines_are_reported_and_leave_no_procedure_without_code(store, exports, save):
    path = edited(exports["all"], save, lambda r: r.get("kind") != "procedure_version" and r)
    with pytest.warns(WellkeptWarning, match="are left"):
        report = store.import_file(path)
    assert report.reasons["procedure whose latest version is missing"] == 2
    assert store.procedures().list() == []


@pytest.mark.parametrize("cause", ["key taken", "line lost"])
def test_a_procedure_that_is_passed_over_leaves_no_code_behind(keyword_db, tmp_path, save, cause):
    with wellkept.connect(":memory:", embedder="none") as other:
        theirs = other.procedures().save("Check ports", CHECK, key="ports")
        other.procedures().rate(theirs.id, 5)
        other.export(path := tmp_path / "theirs.jsonl")
    keyword_db.procedures().save("Ours", CHECK, key="ports" if cause == "key taken" else None)
    before = rows_by_table(keyword_db)

    if cause == "key taken":
        keyword_db.import_file(path)
    else:
        with pytest.raises(InvalidInput, match="are left"):
            keyword_db.import_file(edited(path, save, lambda r: r.get("kind") != "procedure" and r))
    assert rows_by_table(keyword_db) == before


def test_text_may_be_edited_but_not_into_something_unreadable(store, exports, save):
    def change(record):
        body = record.get("body")
        match record.get("kind"):
            case "note":
                body["text"] = body["text"].replace("Lisbon", "walnuts")
            case "document":
                body["tags"] = 7
            case "episode":
                body["importance"] = "high"
            case "fact" if body["object"] == "Oslo":
                body["subject"] = ""
            case "procedure_tally":
                body["runs"] = "many"
        return record

    store.import_file(exports["ada"])
    with pytest.warns(WellkeptWarning):
        report = store.import_file(edited(exports["ada"], save, change))
    assert store.memory("ada").recall("walnuts")[0].text == "Allergic to walnuts"
    assert report.updated == 2
    causes = ("tags has the wrong type", "importance has", "must not be empty", "can't be edited")
    assert all(cause in problem for cause, problem in zip(causes, report.problems, strict=True))
    assert store.procedures().list()[0].run_count == 1


def test_an_old_export_brings_back_what_was_lost_and_undoes_nothing(keyword_db, tmp_path):
    memory, file = keyword_db.memory("ada"), tmp_path / "old.jsonl"
    note, (_, lost, _) = memory.remember("Old", key="k"), say(memory, "a", "b", "c")
    keyword_db.export(file)
    memory.notes.update(note.id, text="New")
    memory.forget(lost.id)
    say(memory, "d")

    assert counts(keyword_db.import_file(file)) == (1, 2, 1)
    say(memory, "e")
    assert memory.get(note.id).text == "New"
    assert [(m.position, m.content) for m in memory.conversation().messages()] == list(
        enumerate("abcde")
    )


def test_a_conversation_of_the_same_name_is_continued_in_order(keyword_db, store, tmp_path):
    say(store.memory("ada"), "a", "b", "c")
    store.memory("ada").remember("Theirs", key="k")
    store.export(tmp_path / "other.jsonl")
    memory = keyword_db.memory("ada")
    say(memory, "x")
    memory.remember("Ours", key="k")

    assert counts(keyword_db.import_file(tmp_path / "other.jsonl")) == (3, 0, 1)
    assert counts(keyword_db.import_file(tmp_path / "other.jsonl")) == (0, 3, 1)
    assert [text for _, text in turns(memory, "default")] == list("xabc")
    assert memory.notes.get(key="k").text == "Ours"


def test_a_session_of_the_same_id_gets_none_of_the_exports_events(keyword_db, store, tmp_path):
    def chat(db, session, said):
        sessions = Sessions(db._store, "shop", "ada")
        revision = sessions.create(session, State(), 1.0).revision
        event = NewEvent(body={"id": said, "timestamp": 2.0}, changes=State(session={said: 1}))
        sessions.append(session, [event], revision=revision, updated=1.0)
        return sessions

    chat(store, "main", "theirs")
    chat(store, "other", "new")
    store.export(tmp_path / "other.jsonl")
    sessions = chat(keyword_db, "main", "ours")

    assert counts(keyword_db.import_file(tmp_path / "other.jsonl")) == (2, 0, 2)
    for session, said in ("main", "ours"), ("other", "new"):
        found = sessions.get(session, last=None, since=None)
        assert [event["id"] for event in found.events] == list(found.state.session) == [said]


def test_a_thread_that_has_expired_since_is_skipped(keyword_db, store, tmp_path, monkeypatch):
    approval_graph(store, ttl=60).invoke({"messages": ["Book it"]}, thread_of("ada"))
    store.export(tmp_path / "old.jsonl")
    later = values.now() + timedelta(seconds=61)
    monkeypatch.setattr(values, "now", lambda: later)

    report = keyword_db.import_file(tmp_path / "old.jsonl")
    assert (report.added, report.reasons) == (0, {"thread that has expired": 1})
    assert not any(rows_by_table(keyword_db).values())


def test_facts_from_an_export_end_those_that_they_replace(keyword_db, store, tmp_path):
    store.memory("ada").facts.add("Ada", "lives_in", "Lisbon", at="2024-01-01", replaces=True)
    store.export(tmp_path / "other.jsonl")
    facts = keyword_db.memory("ada").facts
    facts.add("Ada", "lives_in", "Oslo", at="2020-01-01")
    keyword_db.import_file(tmp_path / "other.jsonl")
    assert [fact.object for fact in facts.list()] == ["Lisbon"]


def test_an_import_that_is_run_again_ends_the_facts_that_it_had_not(keyword_db, store, tmp_path):
    store.memory("ada").facts.add("Ada", "lives_in", "Lisbon", at="2024-01-01", replaces=True)
    store.export(tmp_path / "other.jsonl")
    facts = keyword_db.memory("ada").facts
    facts.add("Ada", "lives_in", "Oslo", at="2020-01-01")
    interrupted = mock.patch.object(writer, "settle", side_effect=KeyboardInterrupt)
    with interrupted, pytest.raises(KeyboardInterrupt):
        keyword_db.import_file(tmp_path / "other.jsonl")
    assert counts(keyword_db.import_file(tmp_path / "other.jsonl")) == (0, 1, 0)
    assert [fact.object for fact in facts.list()] == ["Lisbon"]


@pytest.mark.parametrize("edit", [{"at": "2025-01-01"}, {"body": {"predicate": "lives_in"}}])
def test_an_edited_fact_takes_its_place_in_the_history(keyword_db, store, tmp_path, save, edit):
    def change(record):
        if record.get("key") != "moved":
            return record
        return record | edit | {"body": record["body"] | edit.get("body", {})}

    predicate, at = ("lives_in", "2019-01-01") if "at" in edit else ("visits", "2025-01-01")
    store.memory("ada").facts.add("Ada", "lives_in", "Oslo", at="2020-01-01", replaces=True)
    store.memory("ada").facts.add("Ada", predicate, "Lisbon", at=at, replaces=True, key="moved")
    store.export(tmp_path / "facts.jsonl")
    keyword_db.import_file(edited(tmp_path / "facts.jsonl", save, change))
    facts = keyword_db.memory("ada").facts
    assert [fact.object for fact in facts.list()] == ["Lisbon"]
    assert facts.list(subject="Ada", predicate="lives_in") == facts.list()


def test_a_message_cannot_be_made_to_expire(keyword_db, store, tmp_path, save):
    def change(record):
        return record | {"expires_at": "2999-01-01"} if record.get("position") == 0 else record

    say(store.memory("ada"), "a", "b")
    store.export(tmp_path / "chat.jsonl")
    with pytest.warns(WellkeptWarning, match="a message can't expire"):
        keyword_db.import_file(edited(tmp_path / "chat.jsonl", save, change))
    assert [text for _, text in turns(keyword_db.memory("ada"), "default")] == ["b"]


def likes_tea(prompt):
    fact = {"subject": "Ada", "predicate": "likes", "object": "tea", "messages": [1]}
    return json.dumps({"facts": [fact], "entities": [], "summary": "Ada likes tea."})


@pytest.fixture
def learned(tmp_path):
    """The export of a store that has learned from its one message."""
    with wellkept.connect(":memory:", embedder="none", llm=likes_tea) as db:
        memory = db.memory("ada")
        memory.conversation().add({"role": "user", "content": "I like tea", "key": "m"})
        assert memory.learn().facts
        ada, acme = memory.entities.add("Ada", key="ada"), memory.entities.add("Acme")
        memory.entities.link(ada.id, acme.id, "works_at")
        db.export(tmp_path / "learned.jsonl")
    return tmp_path / "learned.jsonl"


@pytest.mark.parametrize(("said_here", "unread"), [((), 0), (("I like jazz",), 2)])
def test_a_bookmark_is_kept_unless_it_would_hide_messages(learned, said_here, unread):
    with wellkept.connect(":memory:", embedder="none", llm=likes_tea) as db:
        say(db.memory("ada"), *said_here)
        db.import_file(learned)
        assert db.memory("ada").learn().messages == unread


def test_links_and_facts_lead_to_the_items_that_have_the_same_keys_here(keyword_db, learned):
    memory = keyword_db.memory("ada")
    [said] = memory.conversation().add({"role": "user", "content": "I like tea", "key": "m"})
    ada = memory.entities.add("Ada", key="ada")
    assert keyword_db.import_file(learned, dry_run=True) == keyword_db.import_file(learned)
    assert keyword_db.import_file(learned).added == 0

    assert [entity.name for entity in memory.entities.neighbours(ada.id)] == ["Acme"]
    assert memory.facts.list()[0].message_ids == [said.id]
    memory.forget(said.id)
    assert memory.recall("tea") == []


def test_aliases_and_computed_positions_are_rebuilt(keyword_db, store, tmp_path, save):
    memory = store.memory("ada")
    memory.entities.add("Augusta King", aliases=["Lady Lovelace"])
    memory.facts.add("Ada", "lives_in", "Oslo", at="2020-01-01")
    for importance in (0.2, 0.9):
        memory.episodes.add(f"did {importance}", importance=importance)
    store.export(tmp_path / "all.jsonl")
    path = edited(tmp_path / "all.jsonl", save, lambda record: record | {"position": None})
    assert keyword_db.import_file(path).skipped == 0

    assert exported(keyword_db, path) == exported(store, path)
    assert keyword_db.memory("ada").entities.list(name="lady lovelace")[0].name == "Augusta King"


WRITER = """
    import sys, wellkept
    db = wellkept.connect(sys.argv[1], embedder="none")
    for n in range(10**9):
        for user in "az":
            db.memory(user).conversation().add({"role": "tool", "content": str(n)})
        if n == 50:
            print("writing", flush=True)
"""


@pytest.fixture
def written_to(url):
    """A store in which the user a is always as far as the user z, or one message ahead."""
    with start_python(WRITER, url) as writer, wellkept.connect(url, embedder="none") as db:
        try:
            writer.stdout.readline()
            yield db
        finally:
            writer.kill()


def lead_of_a(db):
    first, last = (len(db.memory(user).conversation().messages()) for user in "az")
    assert last > 50
    return first - last


def test_an_export_is_one_snapshot(written_to, store, tmp_path):
    written_to.export(tmp_path / "live.jsonl")
    store.import_file(tmp_path / "live.jsonl")
    assert lead_of_a(store) in (0, 1)


def test_a_backup_is_one_snapshot(written_to, url, tmp_path):
    if url.startswith("postgres"):
        with pytest.raises(InvalidInput, match="pg_dump"):
            written_to.backup(tmp_path / "copy.db")
        return
    for _ in range(2):
        written_to.backup(tmp_path / "copy.db")
    assert (tmp_path / "copy.db").read_bytes()[18:20] == b"\2\2"  # It uses a write-ahead log.
    with wellkept.connect(tmp_path / "copy.db", embedder="none") as copy:
        assert lead_of_a(copy) in (0, 1)
