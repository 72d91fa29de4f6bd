import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

import wellkept
from tests.support.service import error_of, result_of, running_service
from wellkept import limits
from wellkept.server.rates import Rates
from wellkept.server.responses import TooManyRequests


@pytest.mark.parametrize(
    ("line", "body", "status", "cause"),
    [
        ("POST /v1/recall", b"", 422, "The body is empty"),
        ("POST /v1/notes/clear", b"", 422, "The body is empty"),
        ("POST /v1/recall", b'{"query": ', 422, "not valid JSON"),
        ("POST /v1/recall", b"\xff\xff\xff", 422, "not UTF-8"),
        ("POST /v1/recall", b"[" * 100_000, 422, "nested too deeply"),
        ("POST /v1/recall", b"[]", 422, "JSON object"),
        ("POST /v1/recall", b"{}", 422, "needs 'query'"),
        ("POST /v1/recall", b'{"query": 1}', 422, "query must be text"),
        ("POST /v1/recall", b'{"query": "a", "k": 1e400}', 422, "k must be a whole number"),
        ("POST /v1/recall", b'{"query": "a", "user": "bob"}', 422, "?user="),
        ("POST /v1/notes", b'{"text": "a", "metadata": {"n": NaN}}', 422, "nan"),
        ("POST /v1/notes/clear", b'{"were": {"a": 1}}', 422, "no 'were'"),
        ("POST /v1/notes/clear?spce=work", b"{}", 422, "no 'spce'"),
        ("POST /v1/notes/clear?space=a&space=b", b"{}", 422, "'space' twice"),
        ("POST /v1/notes/clear?space=caf%E9", b"{}", 422, "UTF-8"),
        ("POST /mcp?spce=work", b"{}", 422, "no 'spce'"),
        ("POST /mcp?user=", b"{}", 422, "user must not be empty"),
        ("POST /mcp", b"{}", 422, "Content-Type"),
        ("GET /v1/notes?limit=5000", b"", 422, "limit"),
        ("GET /v1/notes?where=gold", b"", 422, "where is not valid JSON"),
        ("GET /v1/notes/%00", b"", 422, "NUL"),
        ("GET /v1/notes/a%2Fb/c", b"", 404, "no such item"),
        ("DELETE /v1/notes/", b"", 422, "must not be empty"),
        ("GET /v1/nothing", b"", 404, "/docs"),
        ("PUT /v1/recall", b"", 405, "/docs"),
        ("GET /static/%2e%2e/app.py", b"", 404, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_explained_in_the_one_shape(client, line, body, status, cause):
    response = client.request(*line.split(), content=body)

    assert error_of(response)[0] == status
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_is_read_as_editors_save_it(client, encoding):
    body = '{"text": "Café"}\r\n'.encode(encoding)
    assert result_of(client.post("/v1/notes", content=body))["text"] == "Café"


def test_a_body_is_json_under_the_content_type_that_curl_gives_it(client):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    added = client.post("/v1/notes", content='{"text": "1+1=2 & 5%"}', headers=form)
    assert result_of(added)["text"] == "1+1=2 & 5%"


@pytest.mark.parametrize("path", ["/v1/notes", "/mcp"])
def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_its_length(client, path):
    body = b" " * (limits.BODY_BYTES + 1)
    for content in (body, iter([body])):
        assert error_of(client.post(path, content=content)) == (413, "body_too_large")


def test_endless_headers_end_the_connection(client):
    for length in (66_000, 4_000_000):
        with pytest.raises(httpx2.TransportError):
            client.get("/healthz", headers={"Padding": "x" * length})
    assert client.get("/healthz", headers={"Padding": "x" * 30_000}).status_code == 200


def send_raw(service, request):
    """For what httpx would put right before sending it."""
    address = httpx2.URL(service.url)
    with socket.create_connection((address.host, address.port), timeout=60) as connection:
        connection.sendall(request.encode())
        response = HTTPResponse(connection)
        response.begin()
        return httpx2.Response(
            response.status, headers=response.getheaders(), content=response.read()
        )


@pytest.mark.parametrize("line", ["GET /v1/notes?space=café", "GET /?a b", "CONNECT localhost:1"])
def test_a_malformed_request_is_explained_in_the_one_shape(service, line):
    response = send_raw(service, f"{line} HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert error_of(response) == (400, "bad_request")


def test_a_client_that_offers_http2_keeps_its_body(service, client, user):
    client.headers.update({"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"})
    bodies = [json.dumps({"text": text}).encode() for text in ("a", "b" * 100_000, "c")]

    for content in (bodies[0], bodies[1], iter([bodies[2]])):
        result_of(client.post("/v1/notes", content=content))
    assert [len(note["text"]) for note in result_of(client.get("/v1/notes"))] == [1, 100_000, 1]
    whole = (
        f"POST /v1/notes/clear HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c"
        f"\r\nAuthorization: Bearer {service.key(user)}\r\nContent-Length: 2\r\n\r\n{{}}"
    )
    assert result_of(send_raw(service, whole)) == 3


def test_a_burst_passes(client):
    with ThreadPoolExecutor(30) as pool:
        statuses = pool.map(lambda _: client.get("/v1/me").status_code, range(300))
    assert set(statuses) == {200}


def test_a_flood_is_refused_and_others_are_not(monkeypatch):
    monkeypatch.setattr(limits, "BURST_SECONDS", 3000)
    db = wellkept.connect(":memory:", embedder="none")
    with db, running_service(db, rate=0.001) as service:
        ada, stranger = service.client_of("ada"), service.client("guess")
        assert [ada.get("/v1/me").status_code for _ in range(4)] == [200, 200, 200, 429]
        assert [stranger.get("/v1/me").status_code for _ in range(4)] == [401, 401, 401, 429]
        assert error_of(refused := ada.get("/v1/me")) == (429, "too_many_requests")
        assert "retry-after" in refused.headers
        assert service.client_of("bob").get("/v1/me").status_code == 200


def test_requests_past_the_burst_wait_their_turn_before_any_is_refused(monkeypatch):
    now = 0
    monkeypatch.setattr("wellkept.server.rates.time", SimpleNamespace(monotonic=lambda: now))
    rates = Rates(8)

    assert [rates.wait_for("ada") for _ in range(40)] == [0] * 40
    assert [rates.wait_for("ada") for _ in range(8)] == [n / 8 for n in range(1, 9)]
    with pytest.raises(TooManyRequests):
        rates.wait_for("ada")
    now = 6
    assert [rates.wait_for("ada") for _ in range(40)] == [0] * 40


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Memory.example", "Origin": "https://memory.example"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_kept_out(client, headers, status):
    response = client.post("/v1/recall", json={"query": "a"}, headers=headers)

    assert response.status_code == status
    assert not any(name.startswith(("access-control", "set-cookie")) for name in response.headers)


def test_a_failure_tells_strangers_nothing(tmp_path, monkeypatch, caplog):
    db = wellkept.connect(tmp_path / "store.db", embedder="none")
    with db, running_service(db) as service:
        client = service.client_of("ada")
        assert result_of(service.client().get("/healthz")) == {"status": "ok"}
        assert service.client().head("/healthz").status_code == 200

        monkeypatch.setattr(db, "memory", lambda *_, **__: {}["a bug"])
        assert error_of(failed := client.get("/v1/notes")) == (500, "internal")
        assert "a bug" not in failed.text
        assert "a bug" in caplog.text

        db.close()
        for response in (service.client().get("/healthz"), client.get("/v1/me")):
            assert error_of(response) == (503, "unavailable")
            assert "closed" not in response.text


def test_metrics_count_by_route_and_hold_nothing_that_a_caller_chose(client, user):
    client.get("/v1/notes/zanzibar", params={"space": "zanzibar"})
    client.get("/zanzibar")
    client.request("PROPFIND", "/v1/notes")
    client.post("/mcp", json={})
    metrics = client.get("/metrics").text

    assert 'wellkept_requests_total{method="GET",route="/v1/notes/{id}",status="404"}' in metrics
    assert 'route="/mcp"' in metrics
    assert not re.search(f"zanzibar|PROPFIND|{user}", metrics)
    rules = (Path(__file__).parents[2] / "examples/alerts.yml").read_text()
    watched = set(re.findall(r"wellkept_\w+", rules))
    assert len(watched) == 3
    assert watched <= set(re.findall(r"^wellkept_\w+", metrics, re.MULTILINE))
