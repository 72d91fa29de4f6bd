"""What is particular to Firestore. The other files here test its libraries as they do the rest."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from google.api_core import exceptions
from google.cloud.firestore_v1.services.firestore import FirestoreClient
from google.cloud.firestore_v1.vector import Vector

import wellkept
from tests.support.embedders import Topics
from tests.support.processes import run_wellkept
from tests.support.servers import free_port
from wellkept import InvalidInput, LimitExceeded, Unavailable, WellkeptWarning, limits
from wellkept.procedures.history import PastRun, add_runs

ECHO = "def check_policy(found):\n    return found\n"
MAY_3 = datetime(2026, 5, 3, tzinfo=UTC)
THEIRS = {"embedding": Vector([0.6, 0.8]), "team": {"name": "governance"}}


@pytest.fixture
def url(firestore_url, tmp_path, monkeypatch):
    monkeypatch.setenv("WELLKEPT_PROCEDURES", firestore_url)
    return str(tmp_path / "store.db")


@pytest.fixture
def db(url):
    with wellkept.connect(url, embedder=Topics()) as database:
        yield database


@pytest.fixture
def library(db):
    return db.procedures()


def add_their_policy(client, id="peanuts", version=1, **fields):
    """As the other agent does, under a random document id."""
    usual = {"policy_id": id, "version": version, "query": f"Find {id}", "code": ECHO}
    usual |= {"source": "gcs", "author": "ada", "created_at": MAY_3, "last_used": MAY_3}
    usual |= {"ratings": [5, 4], "feedback": ["Handy"], "total_runs": 6}
    return client.collection("policies").add(usual | THEIRS | fields)[1]


def contents(client, collection):
    return [one.to_dict() for one in client.collection(collection).stream()]


def everything(client):
    return {one.id: contents(client, one.id) for one in client.collections()}


def test_another_agents_documents_are_listed_and_run_as_they_are(db, library, firestore_client):
    add_their_policy(firestore_client)
    add_their_policy(firestore_client, 7, code="def only(): return 7", total_runs="2")
    execution = {"policy_id": "peanuts", "version": 1, "timestamp": MAY_3, "violation_count": 1}
    execution |= {"status": "violations_found", "violated_resources": ["t1"], "source": "gcs"}
    firestore_client.collection("policy_executions").add(execution)
    before = everything(firestore_client)

    seven, found = library.list()
    assert (found.id, found.request, found.author) == ("peanuts", "Find peanuts", "ada")
    assert (found.rating, found.run_count, found.metadata) == (4.5, 6, {"source": "gcs"})
    assert library.get("peanuts") == library.get(key="peanuts") == found
    assert [rating.feedback for rating in library.ratings("peanuts")] == [None, None, "Handy"]
    assert [count.name for count in library.report().resources] == ["t1"]
    assert (db.libraries(), library.search("eat")) == (["default"], [])
    assert everything(firestore_client) == before

    assert (library.run(seven.id).result, library.get("7").run_count) == (7, 3)
    assert [db.reindex(), db.reindex()] == [2, 0]
    assert library.search("eat")[0].procedure == found


def test_the_other_agent_reads_what_we_write_and_keeps_its_own_fields(library, firestore_client):
    first = add_their_policy(firestore_client)
    library.run("peanuts", [{"violation": "Public", "resource_name": "t1"}], by="bo", source="s")
    library.rate("peanuts", 1, by="bo", feedback="Slow")
    library.rate("peanuts", 4, by="bo", feedback="Fine")
    library.approve("peanuts")
    library.revise("peanuts", f"{ECHO}# mended", author="bo")
    library.update("peanuts", request="Eat", metadata={"core": True})

    kept = first.get().to_dict()
    assert {name: kept[name] for name in THEIRS} == THEIRS
    assert (kept["total_runs"], kept["ratings"]) == (7, [5, 4, 4])
    assert kept["feedback"] == ["Handy", "Fine"]
    [second] = (one for one in contents(firestore_client, "policies") if one["version"] == 2)
    assert second.keys() == kept.keys() - {"team"}
    assert (second["query"], second["embedding"]) == ("Eat", THEIRS["embedding"])
    [run] = contents(firestore_client, "policy_executions")
    assert (run["policy_id"], run["status"], run["source"]) == ("peanuts", "violations_found", "s")
    assert (run["violation_count"], run["violated_resources"]) == (1, ["t1"])


def test_the_other_agent_may_revise_edit_and_delete_ours(db, library, firestore_client):
    id = library.approve(library.save("Drive", ECHO, key="mine").id).id
    [ours] = firestore_client.collection("policies").list_documents()
    theirs = add_their_policy(firestore_client, id, 2, query="Play music")
    ours.update({"code": "def other(): pass"})

    assert [(p.entry, p.approved) for p in library.versions(id)] == [
        ("other", False),
        ("check_policy", False),
    ]
    assert db.reindex() == 1
    assert library.search("cello")[0].score > 0.99
    assert library.revise(id, ECHO).version == 3

    for document in firestore_client.collection("policies").list_documents():
        document.delete()
    assert not theirs.get().exists
    assert library.list() == library.search("cello") == []
    assert library.save("Drive", ECHO, key="mine").version == 1


def test_a_broken_document_is_named_and_the_rest_are_listed(library, firestore_client):
    add_their_policy(firestore_client)
    broken = add_their_policy(firestore_client, "empty", code=None)
    with pytest.warns(WellkeptWarning, match=broken.id):
        assert [one.id for one in library.list()] == ["peanuts"]


def test_a_run_is_counted_on_the_document_that_ran(library, firestore_client):
    add_their_policy(firestore_client, code=None)
    add_their_policy(firestore_client)
    with pytest.warns(WellkeptWarning, match="left out"):  # noqa: PT031
        library.run("peanuts", [])
        assert library.get("peanuts").run_count == 7


@pytest.mark.parametrize("newest_first", [False, True])
def test_runs_whose_times_are_text_are_found_by_period(library, firestore_client, newest_first):
    times = {"stamp": MAY_3, "text": "2026-05-03T09:00:00Z", "east": "2026-05-04T01:00:00+09:00"}
    times |= {"early": "2026-05-02T23:00:00Z", "late": "2026-05-04T00:00:01Z"}
    for id, at in times.items():
        run = {"policy_id": "peanuts", "status": "success", "timestamp": at}
        firestore_client.collection("policy_executions").add(run, id)
    assert library.report(since="2026-05-03", until="2026-05-03").runs == 3

    ids = [None]
    while page := library.runs(since=MAY_3, limit=1, after=ids[-1], newest_first=newest_first):
        ids.append(page[0].id)
    assert ids[1:] == ["stamp", "text", "late", "east"][:: -1 if newest_first else 1]


def test_a_redacted_revision_keeps_its_entry(db, library):
    db.set_policy(redact=True)
    code = "def chosen():\n    return '{}'\ndef check_policy():\n    return 'the wrong one'\n"
    id = library.save("Choose", code.format("first"), entry="chosen").id
    revised = library.revise(id, code.format("second ghp_" + "Ab1" * 12))

    assert revised == library.get(id)
    assert library.run(id).result.startswith("second")
    assert "Ab1" not in revised.code


def test_erasing_leaves_no_trace_of_a_person(db, library, firestore_client):
    add_their_policy(firestore_client, author="zebra")
    library.approve("peanuts", by="zebra")
    library.run("peanuts", [{"violation": 1, "resource_name": "zebra"}], by="zebra", source="zebra")
    library.rate("peanuts", 3, by="zebra", feedback="I am zebra")
    db.erase("zebra")
    assert "zebra" not in repr(everything(firestore_client))
    assert (library.get("peanuts").rating, library.report().violations_found) == (4, 1)


def test_a_document_past_the_limit_is_refused_and_nothing_is_written(library, firestore_client):
    id = library.save("Repeat", "def repeat(n): return 'x' * n").id
    add_their_policy(firestore_client, "full", notes="x" * (limits.MIB - 2000))
    before = everything(firestore_client)
    for call in (
        lambda: library.run(id, limits.MIB),
        lambda: library.rate(id, 5, feedback="x" * limits.MIB),
        lambda: library.rate("full", 5, feedback="x" * 3000),
        lambda: library.update("full", request="x" * 3000),
    ):
        with pytest.raises(LimitExceeded, match="Firestore"):
            call()
    assert everything(firestore_client) == before
    assert library.run(id, 1_000_000) == library.runs()[0]


def test_values_that_firestore_has_no_type_for_come_back(library):
    odd = {"a.b": [[1], [2**70]], "__name__": "\ud800", "": None}
    saved = library.save("Echo", ECHO, key="a/b", metadata=odd)
    run = library.run(saved.id, [[1, [2**70]]], source="\ud800")
    assert (library.get(key="a/b").metadata, library.runs()) == (odd, [run])
    with pytest.raises(InvalidInput, match="surrogate"):
        library.save("Echo \ud800", ECHO)


def test_a_filter_reaches_past_what_one_vector_search_returns(library, monkeypatch):
    monkeypatch.setattr(limits, "FIRESTORE_NEAREST", 3)
    far = library.save("Drive", ECHO, author="bo")
    for number in range(5):
        library.save(f"Peanuts {number}", ECHO)
    assert [match.procedure for match in library.search("eat", k=1, author="bo")] == [far]
    assert len(library.search("eat", k=10)) == 6


def test_what_was_saved_without_a_model_is_found_by_meaning(url, library):
    library.save("Drive", ECHO)
    with wellkept.connect(url, embedder="none") as db:
        saved = db.procedures().save("Peanuts", ECHO)
    assert library.search("eat")[0].procedure == saved


@contextmanager
def counting_reads(monkeypatch):
    """Count as Firestore bills: each document returned, and one for a query that returns none."""
    billed = []

    def counted(call, returns):
        def counting(self, *args, **kwargs):
            replies = list(call(self, *args, **kwargs))
            billed.append(max(1, sum(map(returns, replies))))
            return iter(replies)

        return counting

    with monkeypatch.context() as patch:
        for name, returns in (
            ("run_query", lambda reply: "document" in reply),
            ("batch_get_documents", lambda reply: True),
        ):
            patch.setattr(FirestoreClient, name, counted(getattr(FirestoreClient, name), returns))
        yield billed


@pytest.mark.parametrize("runs", [0, 300])
def test_billed_reads_do_not_grow_with_the_audit(library, monkeypatch, runs):
    id, *_ = (library.save(f"Peanuts {n}", ECHO, key=str(n)).id for n in range(8))
    past = {"procedure_key": "0", "version": 1, "status": "success", "at": MAY_3}
    assert add_runs(library, [PastRun(key=str(n), **past) for n in range(runs)]) == runs
    with counting_reads(monkeypatch) as search:
        assert len(library.search("eat", k=5)) == 5
    with counting_reads(monkeypatch) as run:
        library.run(id, [])
    assert (sum(search), sum(run)) == (11, 3)


def test_a_missing_index_is_explained_with_its_command(library, firestore_client, monkeypatch):
    def refuse(*_, **__):  # As the hosted service does. The emulator never asks for an index.
        raise exceptions.FailedPrecondition("Missing vector index configuration.")

    monkeypatch.setattr(FirestoreClient, "run_query", refuse)
    start = f"gcloud firestore indexes composite create --project={firestore_client.project} "
    start += "--database=policies-db --collection-group="
    for call, rest in {
        lambda: library.search("eat"): (
            "wellkept_procedures --query-scope=COLLECTION "
            "--field-config=field-path=model,order=ascending "
            """--field-config='field-path=vector,vector-config={"dimension":"4","flat":"{}"}'"""
        ),
        lambda: library.runs("id", newest_first=True): (
            "policy_executions --query-scope=COLLECTION "
            "--field-config=field-path=policy_id,order=ascending "
            "--field-config=field-path=timestamp,order=descending"
        ),
    }.items():
        with pytest.raises(Unavailable) as raised:
            call()
        assert str(raised.value).splitlines()[-1] == start + rest


def test_a_library_moves_to_firestore_and_back_by_export(db, url, tmp_path, monkeypatch):
    monkeypatch.delenv("WELLKEPT_PROCEDURES")
    file = tmp_path / "export.jsonl"

    def contents_of(database):
        library = database.procedures("a/b")
        return library.versions(id), library.ratings(id), library.runs()

    with wellkept.connect(":memory:", embedder="none") as source:
        library = source.procedures("a/b")
        id = library.save("Peanuts", ECHO, key="p", author="ada", metadata={"a": 1}).id
        library.revise(id, f"{ECHO}#")
        library.rate(id, 4, by="bo", feedback="Good")
        library.run(id, [], by="bo")
        source.export(file)
        original = contents_of(source)

    assert (db.import_file(file, dry_run=True).added, db.libraries()) == (2, [])
    assert [db.import_file(file).added for _ in range(2)] == [2, 0]
    assert contents_of(db) == original
    assert db.export(file) == {"procedure": 1, "procedure_run": 1}
    with wellkept.connect(url, embedder="none") as without_firestore:
        assert without_firestore.libraries() == []
        without_firestore.import_file(file)
        assert contents_of(without_firestore) == original


def test_importing_a_database_or_its_export_into_itself_adds_nothing(
    db, library, firestore_client, firestore_url, tmp_path
):
    add_their_policy(firestore_client)
    execution = {"policy_id": "peanuts", "timestamp": MAY_3, "status": "success"}
    firestore_client.collection("policy_executions").add(execution)
    library.run("peanuts", [])
    library.rate("peanuts", 2)
    before = everything(firestore_client)
    db.export(tmp_path / "export.jsonl")
    assert db.import_file(tmp_path / "export.jsonl").added == 0
    with pytest.raises(InvalidInput, match="already"):
        db.import_file(firestore_url)
    assert everything(firestore_client) == before


def test_the_command_finds_their_policies_after_reindex(url, firestore_client):
    add_their_policy(firestore_client, query="Every dataset needs an owner")
    wellkept.connect(url).close()
    assert run_wellkept("reindex", "--db", url).returncode == 0
    found = run_wellkept("procedures", "search", "who is in charge", "--json", "--db", url)
    assert [match["procedure"]["id"] for match in json.loads(found.stdout)] == ["peanuts"]


def test_a_wrong_url_and_a_server_that_is_down(tmp_path, monkeypatch):
    with pytest.raises(InvalidInput, match="firestore://PROJECT/DATABASE"):
        wellkept.connect(tmp_path / "new.db", procedures="postgresql://elsewhere")
    assert not (tmp_path / "new.db").exists()
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    with wellkept.connect(":memory:", embedder="none", procedures="firestore://p/d") as db:
        db.memory("ada").remember("Memories need no Firestore")
        for call in (db.procedures().list, lambda: db.erase("ada")):
            with pytest.raises(Unavailable, match="firestore://p/d"):
                call()
        assert db.users() == ["ada"]


def test_a_store_without_a_model_leaves_the_vector_of_an_unchanged_request(db, library):
    library.save("Peanuts", ECHO, key="p")
    with wellkept.connect(":memory:", embedder="none") as other:
        other.procedures().save("Peanuts", f"{ECHO}#", key="p")
    assert db.reindex() == 0
