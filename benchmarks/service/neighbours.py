"""How much one user's flood of each shared resource slows another user's recall.

python -m benchmarks.service.neighbours [--seconds 3]
"""

import argparse
import json
import socket
import sqlite3
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path

import wellkept
from benchmarks.service.__main__ import (
    Client,
    command,
    notes,
    percentile,
    questions,
    serving,
    timed,
)

NAP = "import time\ndef nap():\n    time.sleep(4)"


def request(path, key, body):
    content = body if isinstance(body, str) else json.dumps(body)
    return (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
        f"Content-Length: {len(content)}\r\n\r\n{content}"
    ).encode()


def floods(key, procedure):
    """By name: how many connections, and what each sends again and again."""
    heavy = {"query": " ".join(notes(1800))[:90_000], "k": 20}
    call = {"name": "recall", "arguments": heavy}
    tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    empty_objects = f"[{'{},' * 5_000_000}0]"
    return {
        "Heavy recalls, one at a time": (1, request("/v1/recall", key, heavy)),
        "100 heavy recalls": (100, request("/v1/recall", key, heavy)),
        "100 heavy recalls over MCP": (100, request("/mcp", key, tool)),
        "25 writes on a locked store": (25, request("/v1/notes", key, {"text": "Waiting"})),
        "20 sleeping procedures": (20, request(f"/v1/procedures/{procedure}/run", key, {})),
        "10 bodies of 15 MB": (10, request("/v1/notes", key, empty_objects)),
        "10 bodies of 15 MB over MCP": (10, request("/mcp", key, empty_objects)),
        "1,000 half-sent requests": (1000, b"POST /v1/notes HTTP/1.1\r\nHo"),
    }


@contextmanager
def flooding(port, count, content):
    def send(connection):
        with suppress(OSError):  # The flood has ended, or the server has closed it.
            while True:
                connection.sendall(content)
                answer = HTTPResponse(connection)
                answer.begin()
                answer.read()

    with ThreadPoolExecutor(count) as pool, ExitStack() as stack:
        for _ in range(count):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            if b"\r\n\r\n" in content:
                pool.submit(send, connection)
                stack.callback(connection.shutdown, socket.SHUT_RDWR)
            else:
                connection.sendall(content)
        yield


def recalls(port, key, seconds):
    """The milliseconds of recalls that are due ten times a second, counted from when each was."""
    client, started, times = Client(port, key), time.perf_counter(), []
    for number, query in zip(range(int(10 * seconds)), questions(1), strict=False):
        due = started + number / 10
        time.sleep(max(due - time.perf_counter(), 0))
        assert client.post("/v1/recall", query=query)[0] == 200
        times.append((time.perf_counter() - due) * 1000)
    return times


def health(port):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", "/healthz")
        assert connection.getresponse().status == 200


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--only", default="", help="Part of a flood's name.")
    options = parser.parse_args()

    print(
        "| Flood | Median, to idle | p95, to idle | Slowest | `/healthz` |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        path, keys = Path(folder, "store.db"), {}
        with wellkept.connect(path) as db:
            procedure = db.procedures().save("Take a nap", NAP).id
            for user in ("greedy", "bo"):
                db.memory(user).notes.add_many(notes(300))
                create = command("keys", "create", "--user", user, "--db", path)
                keys[user] = subprocess.check_output(create, text=True).strip()
        idle = None
        for name, flood in floods(keys["greedy"], procedure).items():
            if options.only not in name:
                continue
            with serving(path) as (port, server), closing(sqlite3.connect(path)) as lock:
                Client(port, keys["bo"]).post("/v1/recall", query="Loads the model")
                idle = idle or recalls(port, keys["bo"], options.seconds)
                if "locked" in name:
                    lock.execute("BEGIN IMMEDIATE")
                with flooding(port, *flood):
                    busy = recalls(port, keys["bo"], options.seconds)
                    answered, _ = timed(health, port)
                server.kill()  # Or it would first work through the flood.
            median = statistics.median(busy) / statistics.median(idle)
            p95 = percentile(busy, 0.95) / percentile(idle, 0.95)
            print(f"| {name} | {median:.1f} | {p95:.1f} | {max(busy):.0f} ms | {answered:.0f} ms |")
    if idle:
        print(
            f"\nIdle: median {statistics.median(idle):.1f} ms, p95 {percentile(idle, 0.95):.1f} ms"
        )


if __name__ == "__main__":
    main()
