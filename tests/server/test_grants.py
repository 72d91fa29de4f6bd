"""No route or tool reaches a shared space without a grant. They are listed by the server itself."""

from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.server.sample import fill_memory
from tests.server.test_every_route import MARK, requests_about
from tests.support.service import error_of, result_of, running_service

SHARED = {"shared": "handbook"}


@pytest.fixture
def url(tmp_path):
    """One database is enough, since grants are checked above it."""
    return tmp_path / "store.db"


@pytest.fixture
def site(keyword_db, tmp_path):
    """A service with one of everything in a shared space."""
    ids = fill_memory(keyword_db.shared("handbook"), MARK) | {"threads": "none"}

    def contents():
        keyword_db.export(path := tmp_path / "shared.jsonl", **SHARED)
        return path.read_text().splitlines()[1:]

    with running_service(keyword_db) as service:

        def key(user="bob", **grants):
            return keyword_db._keys.create(user, **grants)[0]

        document = result_of(service.client().get("/openapi.json"))
        # Erasing the caller would take the key away.
        requests = [one for one in requests_about(ids, document) if one[1] != "/v1/erase"]
        yield SimpleNamespace(
            service=service, ids=ids, key=key, requests=requests, contents=contents
        )


def ways_to_name_it(query, body):
    yield query | SHARED, body
    yield query | {"also": "handbook"}, body
    yield query | {"user": "handbook", "space": "handbook"}, body
    if body is not None:
        yield query, body | SHARED
        yield query, body | {"also": ["handbook"]}
        yield query | {"shared": "other"}, body | {"also": ["other", "handbook"]}


def test_no_route_reaches_it_without_a_grant(site):
    before = site.contents()
    bob = site.service.client(site.key(read=["Handbook", "*"], write=["other"]))
    namesake = site.service.client(site.key("handbook"))

    assert len(site.requests) > 90
    for method, url, query, body in site.requests:
        assert MARK not in namesake.request(method, url, params=query, json=body).text
        for params, fields in ways_to_name_it(query, body):
            response = bob.request(method, url, params=params, json=fields)
            assert MARK not in response.text, (method, url)
            if url.startswith("/v1/"):
                assert response.status_code in (403, 404, 422), (method, url, params, fields)
    assert result_of(bob.get("/v1/shared-spaces")) == []
    assert site.contents() == before


def test_a_grant_to_read_reads_everything_and_changes_nothing(site):
    before, reader, seen = site.contents(), site.service.client(site.key(read=["handbook"])), set()

    for method, url, query, body in site.requests:
        response = reader.request(method, url, params=query | SHARED, json=body)
        if MARK in response.text:
            seen.add(url)
    assert len(seen) > 25
    assert {"/v1/recall", "/v1/context", "/v1/export"} < seen
    assert site.contents() == before

    assert result_of(reader.get("/v1/shared-spaces")) == ["handbook"]
    hits = result_of(reader.post("/v1/recall", json={"query": "peanuts", "also": ["handbook"]}))
    assert {(hit["space"], hit["shared"]) for hit in hits} == {("handbook", True)}


def test_writing_needs_a_grant_of_its_own(site):
    def add(key, **more):
        return site.service.client(key).post("/v1/notes", params=SHARED | more, json={"text": "Hi"})

    assert error_of(add(site.key(read=["handbook"]))) == (403, "forbidden")
    assert error_of(add(site.key(write=["handbook"]), space="work")) == (422, "invalid_input")
    for key in (site.key(write=["handbook"]), site.key(None)):
        assert site.service.db.shared("handbook").forget(result_of(add(key))["id"])


async def use_every_tool(site, key, query):
    """Returns all that the tools said."""
    known, said = {"id": site.ids["notes"]}, []
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(f"{site.service.url}/mcp{query}", http_client=http)) as mcp,
    ):
        for tool in (await mcp.list_tools()).tools:
            required = tool.input_schema.get("required", ())
            given = {name: known.get(name, "peanuts") for name in required}
            for more in ({}, SHARED | {"also": ["handbook"], "space": "handbook"}):
                said += [
                    part.text for part in (await mcp.call_tool(tool.name, given | more)).content
                ]
    return "".join(said)


async def test_no_tool_reaches_it_without_a_grant(site):
    before, stranger = site.contents(), site.key(write=["other"])
    reader, writer = site.key(read=["handbook"]), site.key(write=["handbook"])

    for query in ("?shared=handbook", "?also=handbook", "?shared=other&also=other&also=handbook"):
        response = site.service.client(stranger).post(f"/mcp{query}", json={})
        assert error_of(response) == (403, "forbidden")
    assert MARK not in await use_every_tool(site, stranger, "")
    assert MARK in await use_every_tool(site, reader, "?shared=handbook")
    assert '"shared":"handbook"' in await use_every_tool(site, writer, "?also=handbook")
    assert site.contents() == before

    await use_every_tool(site, writer, "?shared=handbook")
    assert site.contents() != before
