"""Walks over every route that the server has, so that a new one can't be left unguarded."""

import json

from tests.server.sample import CODE, fill
from tests.support.service import error_of, result_of, running_service
from wellkept.auth.credentials import Credentials
from wellkept.server.app import create_app

OPEN = {"/", "/healthz", "/docs", "/openapi.json", "/static/{name}"}
MARK = "zanzibar"


def test_only_the_health_check_the_docs_and_the_sign_in_page_are_open(service):
    routes = create_app(service.db, Credentials(service.db._keys, None)).routes
    revoked = service.key("ada")
    service.db._keys.revoke(revoked)
    forged = service.key("ada")[:-8] + "0" * 8
    strangers = [service.client(token) for token in (None, revoked, forged, "nonsense")]

    assert len(routes) > 90
    for route in routes:
        path = route.path_format.format(id="1", name="main.js")
        for method in route.methods:
            for stranger in strangers:
                response = stranger.request(method, path)
                if route.path_format in OPEN:
                    assert response.status_code == 200, path
                else:
                    assert error_of(response) == (401, "unauthenticated"), path
                    assert response.headers["www-authenticate"] == "Bearer"


def requests_about(ids, document):
    """For each operation, a valid request that names the things with these ids."""
    one, other = ids["entities"], ids["other entity"]
    known = {
        **dict.fromkeys(("source", "a", "keep"), one),
        **dict.fromkeys(("target", "b", "drop"), other),
        **dict.fromkeys(("when", "then"), (("?a", "is", "?b"),)),
        "key": "k",
        "thread": ids["threads"],
        "messages": {"role": "user", "content": "hello"},
        "code": CODE,
        "stars": 1,
        "number": 1,
        "memory_type": "WORKING_MEMORY",
        "memory_node_id": "default",
        "user": "ada",
    }
    for path, operations in document["paths"].items():
        group = [*path.split("/"), ""][2]
        for method, operation in operations.items():
            parameters = operation.get("parameters", [])
            needed = [p["name"] for p in parameters if p["required"] and p["in"] == "query"]
            content = operation.get("requestBody", {}).get("content", {})
            schema = content.get("application/json", {}).get("schema")
            body = schema and {n: known.get(n, "peanuts") for n in schema.get("required", [])}
            if method == "patch":
                body = {"metadata": {"changed": True}}
            elif group == "nodes":
                body["operation"] = "retrieve"
            url = path.format(id=ids.get(group, ids["notes"]))
            yield method.upper(), url, {name: known[name] for name in needed}, body


def everything_of(admin, user):
    records = map(json.loads, admin.get("/v1/export", params={"user": user}).text.splitlines())
    # Anyone may run and rate a procedure, which its tally counts.
    return [r for r in records if "exported_at" not in r and r.get("kind") != "procedure_tally"]


def test_another_user_can_neither_see_nor_change_anything(keyword_db):
    ids = fill(keyword_db, "ada", MARK)
    with running_service(keyword_db) as service:
        ada, bob, admin = map(service.client_of, ("ada", "bob", None))
        requests = list(requests_about(ids, result_of(bob.get("/openapi.json"))))

        # The requests are good ones: from Ada, those that read do reach her things.
        reads = [(url, query) for method, url, query, _ in requests if method == "GET"]
        answers = [ada.get(url, params=query) for url, query in reads]
        assert {answer.status_code for answer in answers} == {200, 403}
        assert sum(MARK in answer.text for answer in answers) > 30
        before = everything_of(admin, "ada")

        for method, url, query, body in requests:
            response = bob.request(method, url, params=query, json=body)
            assert response.status_code in (200, 204, 403, 404), (method, url, response.text)
            assert MARK not in response.text, (method, url)

            response = bob.request(method, url, params=query | {"user": "ada"}, json=body)
            assert MARK not in response.text, (method, url)
            if url.startswith("/v1/"):
                assert response.status_code in (403, 404, 422), (method, url)

        for id in ids.values():
            for method in ("GET", "DELETE"):
                assert error_of(bob.request(method, f"/v1/items/{id}")) == (404, "not_found")
        assert MARK in json.dumps(before)
        assert everything_of(admin, "ada") == before
