"""One user's flood is held back, and another user is served meanwhile."""

import asyncio
import gc
import json
import socket
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx2
import pytest

import wellkept
from tests.support.embedders import Topics
from tests.support.servers import wait_until
from tests.support.service import error_of, result_of, running_service
from wellkept import limits
from wellkept.server import shares

MCP = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
FLOOD = 50  # More than the server has threads.


class Holding(Topics):
    """Keeps each call that has the word "hold" until it is released."""

    def __init__(self):
        super().__init__()
        self.held, self.released = [], threading.Event()

    def embed(self, texts):
        if any("hold" in text for text in texts):
            self.held.append(texts)
            self.released.wait(60)
        return super().embed(texts)


@pytest.fixture
def model():
    return Holding()


@pytest.fixture
def service(tmp_path, model):
    with wellkept.connect(tmp_path / "store.db", embedder=model) as db, running_service(db) as up:
        for user in ("greedy", "bo"):
            db.memory(user).remember("Allergic to peanuts")
        yield up
        model.released.set()


@pytest.fixture
def connect(service):
    """Opens a connection that has sent some text, and reads nothing by itself."""
    address = httpx2.URL(service.url)
    with ExitStack() as stack:

        def connect(text):
            connection = socket.create_connection((address.host, address.port), timeout=20)
            stack.enter_context(connection).sendall(text.encode())
            return connection

        yield connect


def request(line, key, body="", length=None):
    headers = MCP | {"Authorization": f"Bearer {key}", "Content-Length": length or len(body)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{line} HTTP/1.1\r\nHost: localhost\r\n{lines}\r\n{body}"


def tool(name, **arguments):
    call = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}


def until_closed(connection):
    received = bytearray()
    with suppress(ConnectionResetError):
        while chunk := connection.recv(limits.MIB):
            received += chunk
    return received


def assert_others_are_served(service):
    bo = service.client_of("bo")
    assert result_of(bo.post("/v1/recall", json={"query": "peanuts"}, timeout=20))
    answer = bo.post("/mcp", json=tool("recall", query="peanuts"), headers=MCP, timeout=20)
    assert "Allergic" in answer.text
    assert service.client().get("/healthz", timeout=20).status_code == 200


@pytest.mark.parametrize(
    ("path", "body", "user"),
    [
        ("/v1/recall", {"query": "hold"}, "greedy"),
        ("/v1/notes", {"text": "hold"}, "greedy"),
        ("/mcp", tool("recall", query="hold"), "greedy"),
        ("/v1/recall?user=greedy", {"query": "hold"}, None),
    ],
)
def test_a_flood_takes_one_share_and_is_served_in_the_end(
    service, model, connect, path, body, user
):
    text = request(f"POST {path}", service.key(user), json.dumps(body))
    flood = [connect(text) for _ in range(FLOOD)]
    wait_until(lambda: len(model.held) >= limits.USER_TURNS, "the flood")

    assert_others_are_served(service)
    assert result_of(service.client_of(None).get("/v1/notes?user=bo", timeout=20))
    assert len(model.held) == limits.USER_TURNS
    model.released.set()
    assert {connection.recv(12) for connection in flood} == {b"HTTP/1.1 200"}


def test_hanging_up_does_not_free_a_turn_whose_work_goes_on(service, model, connect):
    text = request("POST /mcp", service.key("greedy"), json.dumps(tool("recall", query="hold")))
    first = [connect(text) for _ in range(limits.USER_TURNS)]
    wait_until(lambda: len(model.held) == limits.USER_TURNS, "the flood")
    for connection in first:
        connection.close()
        connect(text)

    assert_others_are_served(service)
    assert len(model.held) == limits.USER_TURNS


@pytest.mark.parametrize(("limit", "value"), [("USER_QUEUE", 0), ("QUEUE_SECONDS", 0.2)])
def test_too_long_a_queue_is_refused(service, model, connect, monkeypatch, limit, value):
    for _ in range(limits.USER_TURNS):
        connect(request("POST /v1/recall", service.key("greedy"), '{"query": "hold"}'))
    wait_until(lambda: len(model.held) == limits.USER_TURNS, "the flood")
    monkeypatch.setattr(limits, limit, value)

    assert error_of(service.client_of("greedy").get("/v1/me")) == (429, "too_many_requests")
    assert_others_are_served(service)


def test_a_user_has_one_large_body_in_memory_at_a_time(service, model):
    greedy, body = service.client_of("greedy"), '{"query": "hold"}' + " " * limits.MIB
    with ThreadPoolExecutor(6) as pool:
        flood = [pool.submit(greedy.post, "/v1/recall", content=body) for _ in range(6)]
        wait_until(lambda: model.held, "the flood")
        assert_others_are_served(service)
        assert greedy.get("/v1/me").status_code == 200
        held = len(model.held)
        model.released.set()
    assert (held, {sent.result().status_code for sent in flood}) == (1, {200})


def test_sleeping_procedures_leave_the_sandbox_to_others(service, connect):
    pytest.importorskip("pydantic_monty")
    code = "import time\ndef nap(seconds):\n    time.sleep(seconds)\n    return 1"
    path = f"/v1/procedures/{service.db.procedures().save('Take a nap', code).id}/run"
    text = request(f"POST {path}", service.key("greedy"), '{"args": [4]}')
    flood = [connect(text) for _ in range(20)]
    assert_others_are_served(service)

    assert result_of(service.client_of("bo").post(path, json={"args": [0]}))["result"] == 1
    assert len(service.db.procedures().runs()) == 1
    for connection in flood:
        connection.close()


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("/v1/notes", '{"text": "a", "metadata": {"a": [%s]}}'),
        ("/v1/notes", "[%s]"),
        ("/v1/notes", '{"text": [%s'),
        ("/mcp", "[%s]"),
        ("/mcp", json.dumps(tool("recall", query=["?"])).replace('"?"', "%s")),
    ],
)
def test_a_refused_body_is_freed_with_its_answer(service, path, shape):
    client, body = service.client_of("greedy"), (shape % ",".join(["{}"] * 100_000)).encode()
    client.post(path, content=shape % "{}", headers=MCP)
    gc.disable()
    tracemalloc.start()
    try:
        assert "error" in client.post(path, content=body, headers=MCP).text.lower()
        client.get("/v1/me")
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert kept < peak / 10


@pytest.mark.parametrize("path", ["/v1/notes", "/mcp"])
@pytest.mark.parametrize("member", ["{},", "[],"])
def test_a_body_of_countless_values_is_refused_unparsed(service, path, member):
    body = f'["\\\\", {member * limits.BODY_LISTS_AND_OBJECTS}0]'
    refused = service.client_of("greedy").post(path, content=body, headers=MCP)
    assert error_of(refused) == (422, "limit_exceeded")


def test_brackets_in_text_are_not_counted(service, monkeypatch):
    monkeypatch.setattr(limits, "BODY_LISTS_AND_OBJECTS", 10)
    text = '"[{' * 101
    assert result_of(service.client_of("bo").post("/v1/notes", json={"text": text}))["text"] == text


@pytest.mark.parametrize(
    ("has_company", "uses_cpu", "at_once"), [(True, True, 1), (True, False, 3), (False, True, 3)]
)
def test_requests_that_use_the_cpu_run_one_at_a_time_in_company(
    monkeypatch, has_company, uses_cpu, at_once
):
    clock = SimpleNamespace(monotonic=time.monotonic, process_time=lambda: 0)
    if uses_cpu:
        clock.process_time = time.monotonic
    monkeypatch.setattr(shares, "time", clock)
    monkeypatch.setattr(shares, "_REST_PER_SECOND", 0.1)
    line, running, counts = shares.Shares(), set(), []

    async def call(user, number):
        async with line.turn(user, has_large_body=False):
            running.add(number)
            await asyncio.sleep(0.3)
            counts.append(len(running))
            running.remove(number)

    async def burst():
        await call("bo" if has_company else "greedy", 0)
        await asyncio.gather(*(call("greedy", number) for number in range(3)))

    asyncio.run(burst())
    assert max(counts) == at_once


def test_stalled_requests_are_closed_and_slow_work_is_not(service, model, connect, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.3)
    key = service.key("greedy")
    slow = connect(request("POST /v1/recall", key, '{"query": "hold"}'))
    wait_until(lambda: model.held, "the slow request")
    second = connect(request("GET /v1/me", key))
    assert second.recv(12) == b"HTTP/1.1 200"
    second.sendall(b"GET /hea")

    for connection in (connect(""), connect("GET /healthz HTTP/1.1\r\nHo"), second):
        assert b"HTTP" not in until_closed(connection)
    half_sent = connect(request("POST /v1/notes", key, "{", length=100))
    assert until_closed(half_sent).startswith(b"HTTP/1.1 408")
    model.released.set()
    assert slow.recv(12) == b"HTTP/1.1 200"


def test_clients_that_do_not_read_are_closed(service, connect, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.3)
    monkeypatch.setattr(limits, "USER_TURNS", 1)
    for number in range(4):
        service.db.memory("greedy").remember(f"{number}{' ' * 4 * limits.MIB}.")
    deaf = connect(request("GET /v1/notes", service.key("greedy")))
    assert deaf.recv(12) == b"HTTP/1.1 200"

    assert service.client_of("greedy").get("/v1/me").status_code == 200  # It needs that turn.
    assert len(until_closed(deaf)) < 16 * limits.MIB


def test_stalled_connections_make_room_for_new_ones(service, model, connect, monkeypatch):
    monkeypatch.setattr(limits, "CLIENT_CONNECTIONS", 20)
    monkeypatch.setattr(limits, "STALL_SECONDS", 600)
    working = connect(request("POST /v1/recall", service.key("greedy"), '{"query": "hold"}'))
    wait_until(lambda: model.held, "the request")
    stalled = [connect("GET /healthz HTTP/1.1\r\nHo") for _ in range(100)]

    assert_others_are_served(service)
    assert not any(until_closed(connection) for connection in stalled[:50])
    model.released.set()
    assert working.recv(12) == b"HTTP/1.1 200"
