from datetime import timedelta

import google.auth
import pytest

import wellkept
from tests.support.histories import CHECK, MAY_3, counts
from tests.support.servers import free_port
from wellkept import InvalidInput, Unavailable, WellkeptWarning

DAY = timedelta(days=1)


@pytest.fixture
def client(firestore_client, monkeypatch):
    monkeypatch.setattr(google.auth, "default", lambda *_, **__: pytest.fail("sought credentials"))
    return firestore_client


def url_of(client):
    return f"firestore://{client.project}/policies-db"


def add_policy(client, id, version, **fields):
    usual = {"query": f"Find {id} tables", "code": CHECK, "source": "gcs", "embedding": [0.1, 0.2]}
    identity = {"policy_id": id, "version": version, "created_at": MAY_3 + DAY * version}
    client.document(f"policies/{id}-{version}").set(usual | identity | fields)


def add_execution(client, id, day, status, **fields):
    usual = {"policy_id": "public", "version": 1, "timestamp": MAY_3 + DAY * day, "status": status}
    client.document(f"policy_executions/{id}").set(usual | fields)


@pytest.fixture(params=["in the store", "in Firestore"])
def keyword_db(request, url, firestore_url):
    elsewhere = firestore_url if request.param == "in Firestore" else None
    with wellkept.connect(url, embedder="none", procedures=elsewhere) as db:
        yield db


def test_policies_arrive_with_their_versions_and_history(keyword_db, client):
    add_policy(client, "public", 2, code=CHECK + "# v2\n", author="bob", total_runs=1)
    add_policy(client, "public", 1, author="ada", ratings=[5, 4], feedback=["Handy"], total_runs=6)
    add_policy(client, "stale", 1, code="import pandas\n" + CHECK, last_used=MAY_3)
    add_execution(client, "a", 3, "failure", summary="Timed out")
    add_execution(client, "b", 2, "violations_found", violation_count=2, violated_resources=["t1"])
    url, library = url_of(client), keyword_db.procedures("governance")

    assert counts(keyword_db.import_file(url, library="governance", dry_run=True)) == (5, 0, 0)
    assert library.list() == []
    assert counts(keyword_db.import_file(url, library="governance")) == (5, 0, 0)
    for dry_run in (True, False):
        assert counts(keyword_db.import_file(url, library="governance", dry_run=dry_run)) == (
            0,
            5,
            0,
        )

    public = library.search("public tables")[0].procedure
    assert (public.key, public.version, public.run_count) == ("public", 2, 7)
    first, second = library.versions(public.id)
    assert (first.author, first.rating, first.created_at) == ("ada", 4.5, MAY_3 + DAY)
    assert (second.author, second.metadata) == ("bob", {"source": "gcs"})
    assert "Handy" in [rating.feedback for rating in library.ratings(public.id)]
    found, failed = library.runs(public.id)
    assert [violation["resource_name"] for violation in found.violations] == ["t1", None]
    assert (failed.error, failed.at) == ("Timed out", MAY_3 + 3 * DAY)
    stale = library.get(key="stale")
    assert "pandas" in stale.problem
    assert (stale.code.startswith("import pandas"), stale.last_used) == (True, MAY_3)


def test_broken_documents_are_named(store, client):
    add_policy(client, "public", 1, ratings=[9, 4.0, "good"])
    add_policy(client, "empty", 1, code=None)
    add_execution(client, "odd", 1, "exploded")
    client.document("policy_executions/undated").set({"policy_id": "public", "status": "success"})
    with pytest.warns(WellkeptWarning):
        report = store.import_file(url_of(client))
    assert counts(report) == (1, 0, 5)
    assert store.procedures().get(key="public").rating == 4
    named = [problem.split(", ")[1].partition(":")[0] for problem in report.problems]
    assert named == ["policies/empty-1", "policy_executions/undated", "policy_executions/odd"]


def test_a_wrong_url_an_empty_database_and_a_server_that_is_down(store, client, monkeypatch):
    with pytest.raises(InvalidInput, match="firestore://PROJECT/DATABASE"):
        store.import_file("firestore:///")
    with pytest.raises(InvalidInput, match="no documents"):
        store.import_file(url_of(client))
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", f"127.0.0.1:{free_port()}")
    with pytest.raises(Unavailable, match="Can't read firestore://"):
        store.import_file(url_of(client))
