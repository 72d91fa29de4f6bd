import json
import tempfile

import pytest

import wellkept
from tests.server.sample import CODE, fill
from tests.support.servers import wait_until
from tests.support.service import error_of, result_of, running_service

RULE = {"name": "r", "when": [["?a", "is", "?b"]], "then": [["?b", "is", "?a"]]}
KINDS = [
    ("notes", {"text": "one"}, {"text": "two"}),
    ("documents", {"text": "one", "tags": ["a"]}, {"title": "two"}),
    ("episodes", {"action": "one", "importance": 1}, {"outcome": {"ok": True}}),
    ("entities", {"name": "one", "type": "person"}, {"type": None}),
    ("facts", {"subject": "a", "predicate": "is", "object": 1}, {"object": 1.5}),
    ("rules", RULE, {"active": False}),
    ("working", {"value": [1]}, {"value": None}),
]


@pytest.mark.parametrize(("kind", "fields", "change"), KINDS, ids=[kind for kind, *_ in KINDS])
def test_every_kind_has_the_same_routes(client, kind, fields, change):
    path, key = f"/v1/{kind}", "a/../b?c#d e%2F\n"
    first = result_of(client.post(path, json=fields | {"key": key}))
    second = result_of(client.post(path, json=fields | {"key": "b", "metadata": {"n": 2}}))
    assert first | fields == first
    assert result_of(client.get(f"{path}/{first['id']}")) == first
    assert result_of(client.get(f"{path}/by-key", params={"key": key})) == first

    assert result_of(client.get(path, params={"limit": 1})) == [first]
    assert result_of(client.get(path, params={"after": first["id"]})) == [second]
    assert result_of(client.get(path, params={"where": '{"n": {"$gt": 1}}'})) == [second]

    changed = result_of(client.patch(f"{path}/{first['id']}", json=change))
    assert changed == first | change | {"updated_at": changed["updated_at"]}

    assert client.delete(f"{path}/{first['id']}").status_code == 204
    assert error_of(client.delete(f"{path}/{first['id']}")) == (404, "not_found")
    assert client.delete(f"{path}/by-key", params={"key": "b"}).status_code == 204
    client.post(path, json=fields | {"key": "c"})
    assert result_of(client.post(f"{path}/clear", json={})) == 1
    assert result_of(client.post(f"{path}/clear", json={})) == 0


def test_recall_and_context_need_only_a_query(service, client, user):
    note = service.db.memory(user).remember("Allergic to peanuts")
    service.db.memory(user).remember("Drives a Volvo")

    hits = result_of(client.post("/v1/recall", json={"query": "what can't I eat?"}))
    assert (hits[0]["id"], hits[0]["text"]) == (note.id, note.text)
    assert hits[0]["signals"]["meaning"] > 0
    assert note.text in result_of(client.post("/v1/context", json={"query": "peanuts"}))["text"]


def test_messages_belong_to_a_conversation_and_a_space(service, client, user):
    where = {"conversation": "trips/2026", "space": "work"}
    sent = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": None, "id": "x"}]
    added = result_of(client.post("/v1/messages", params=where, json={"messages": sent}))

    stored = service.db.memory(user, "work").conversation("trips/2026").messages()
    assert [message.to_dict() for message in stored] == sent
    assert result_of(client.get("/v1/messages", params=where)) == added
    assert result_of(client.get("/v1/messages")) == []
    assert result_of(client.get("/v1/conversations?space=work")) == ["trips/2026"]
    [latest] = result_of(client.get("/v1/conversations/recent?space=work&limit=5"))
    assert (latest["name"], latest["title"], latest["messages"]) == ("trips/2026", "Hi", 2)
    assert result_of(client.get("/v1/spaces")) == ["work"]


def test_entities_are_linked_and_facts_inferred(client):
    a, b = (result_of(client.post("/v1/entities", json={"name": name}))["id"] for name in "ab")
    link = result_of(client.post("/v1/entities/link", json={"source": a, "target": b, "type": "t"}))
    assert result_of(client.get(f"/v1/entities/{b}/links")) == [link]
    assert [e["id"] for e in result_of(client.get(f"/v1/entities/path?a={a}&b={b}"))] == [a, b]
    assert client.post("/v1/entities/unlink", json={"source": a, "target": b}).status_code == 204

    client.post("/v1/rules", json=RULE)
    client.post("/v1/facts", json={"subject": "x", "predicate": "is", "object": "y"})
    assert [fact["subject"] for fact in result_of(client.post("/v1/facts/infer"))] == ["y"]


def test_a_fact_is_found_by_an_object_of_any_type(client):
    objects = {"30": 30, '"30"': "30", "1.5": 1.5, "true": True}
    objects |= {text: text for text in ("Lisbon", "null", "NaN", "[1]", "007")}
    for object in objects.values():
        client.post("/v1/facts", json={"subject": "a", "predicate": "is", "object": object})

    for spelt, object in objects.items():
        found = result_of(client.get("/v1/facts", params={"object": spelt}))
        assert [fact["object"] for fact in found] == [object]


def test_the_schema_describes_what_comes_back_and_nothing_private(client):
    document = result_of(client.get("/openapi.json"))

    def result(path):
        content = document["paths"][path]["get"]["responses"]["200"]["content"]
        return content["application/json"]["schema"]

    assert result("/v1/procedures/{id}")["$ref"] == "#/components/schemas/Procedure"
    assert {"$ref": "#/components/schemas/Note"} in result("/v1/items/{id}")["anyOf"]
    records = document["components"]["schemas"].values()
    assert all(record.get("properties") or record.get("enum") for record in records)


def test_what_goes_in_comes_out(keyword_db):
    odd = {"z": 10**400, "a": 1.0, "nul\0": "\0", "half": "\ud83d", "big": 1e20, "文": "👩‍👧"}
    body = json.dumps({"text": "peanuts \0 \udc00 \u2028", "metadata": odd})
    with running_service(keyword_db) as service:
        client = service.client_of("a/b c")
        id = result_of(client.post("/v1/notes", content=body))["id"]
        fetched = result_of(client.get(f"/v1/items/{id}"))
        [hit] = result_of(client.post("/v1/recall", json={"query": "peanuts"}))

    for found in (fetched, hit):
        assert json.dumps({"text": found["text"], "metadata": found["metadata"]}) == body


def test_an_administrator_acts_for_whomever_they_name(service, admin, client, user):
    note = result_of(admin.post("/v1/notes", params={"user": user}, json={"text": "peanuts"}))

    assert result_of(client.get("/v1/notes", params={"user": user})) == [note]
    assert user in result_of(admin.get("/v1/users?limit=1000"))
    assert result_of(admin.get("/v1/me")) == {
        "user": None,
        "credential": "key",
        "read": [],
        "write": [],
    }
    assert error_of(client.get("/v1/users")) == (403, "forbidden")
    assert error_of(admin.get("/v1/notes?user=")) == (422, "invalid_input")


def test_a_node_runs_as_the_caller(service, client, user):
    node = {"memory_type": "WORKING_MEMORY", "memory_node_id": "cart"}
    store = {"data": {"key": "k", "value": 1}, "options": {"user_id": "eve", "db": "other.db"}}

    assert result_of(client.post("/v1/nodes/execute", json=node | store))["status"] == "success"
    assert service.db.memory(user, "cart").working.get("k").value == 1
    # Without data, a delete must not be taken for one that clears the node.
    failed = result_of(client.post("/v1/nodes/execute", json=node | {"operation": "delete"}))
    assert failed["error_details"]["reason"] == "database_operation_failed"


def test_procedures_are_shared_but_changed_only_by_their_author(service, admin, user):
    ada, bob = service.client_of(user), service.client_of("bob")
    for client in (ada, bob, admin):
        client.params = {"library": user}
    saved = result_of(ada.post("/v1/procedures", json={"request": "Double it", "code": CODE}))
    path = f"/v1/procedures/{saved['id']}"

    [match] = result_of(bob.post("/v1/procedures/search", json={"request": "Double it"}))
    assert match["procedure"]["author"] == user
    run = result_of(bob.post(f"{path}/run", json={"args": [21]}))
    assert (run["result"], run["by"]) == (42, "bob")
    assert result_of(bob.post(f"{path}/ratings", json={"stars": 5}))["rating"] == 5
    assert [result_of(who.get("/v1/runs")) for who in (ada, bob, admin)] == [[], [run], [run]]
    assert result_of(admin.get("/v1/runs/report"))["runs"] == 1

    for refused in (
        bob.post(f"{path}/versions", json={"code": CODE}),
        bob.patch(path, json={"request": "Other"}),
        bob.delete(path),
        bob.post("/v1/procedures", json={"request": "Other", "code": CODE, "key": "k"}),
        bob.get("/v1/runs/report"),
    ):
        assert error_of(refused) == (403, "forbidden")
    assert error_of(bob.post(f"{path}/run", json={"by": user})) == (422, "invalid_input")
    assert result_of(ada.post(f"{path}/versions", json={"code": CODE}))["version"] == 2
    assert admin.delete(path).status_code == 204


def test_a_user_steps_through_their_thread(service, client, user):
    thread = {"thread": fill(service.db, user, user)["threads"]}

    assert [found["id"] for found in result_of(client.get("/v1/threads"))] == [thread["thread"]]
    steps = result_of(client.get("/v1/checkpoints", params=thread))
    assert [step["step"] for step in steps] == [1, 0, -1]
    state = result_of(client.get(f"/v1/checkpoints/{steps[1]['id']}", params=thread))["state"]
    assert [message["content"] for message in state["messages"]] == [f"Question {user}"]


def test_an_export_restores_and_leaves_no_file_or_key(admin, client, user, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    note = result_of(client.post("/v1/notes", json={"text": "peanuts"}))
    (tmp_path / "mine.jsonl").write_bytes(client.get("/v1/export").content)

    with wellkept.connect(":memory:", embedder="none") as other:
        other.import_file(tmp_path / "mine.jsonl")
        assert other.users() == [user]
        assert other.memory(user).get(note["id"]).text == "peanuts"
    assert "wk_" not in admin.get("/v1/export").text
    wait_until(lambda: not list(scratch.iterdir()), "the export's file to go")


def test_erasing_takes_the_users_keys_too(client, user):
    client.post("/v1/notes", json={"text": "peanuts"})

    assert error_of(client.post("/v1/erase")) == (422, "invalid_input")
    assert result_of(client.post("/v1/erase", params={"user": user})) == {"note": 1}
    assert error_of(client.get("/v1/me")) == (401, "unauthenticated")
