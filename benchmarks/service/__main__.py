"""What the service adds to a recall, and whether it holds up under many clients.

python -m benchmarks.service [--memories 10000] [--clients 64] [--seconds 60]

The same questions are asked in process and over one loopback connection, and must get the same
hits, in at most 1.5 times as long. Then the clients send requests without a pause, nine in ten of
them recalls. Anything but status 200 is an error.
"""

import argparse
import http.client
import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

import wellkept

USER = "ada"
PEOPLE = ["Mia", "Tomás", "Priya", "Noor", "Kenji", "Olga", "Sam", "Farid", "Lena", "Chidi"]
ACTS = ["bought", "repaired", "lost", "borrowed", "sold", "painted", "ordered", "returned"]
THINGS = ["bicycle", "cello", "laptop", "kayak", "camera", "tent", "sofa", "telescope", "van"]
PLACES = ["Lisbon", "Oslo", "Kyoto", "Nairobi", "Lima", "Leeds", "Quebec", "Tbilisi"]


def notes(count):
    pick = random.Random(1).choice
    return [
        f"{pick(PEOPLE)} {pick(ACTS)} a {pick(THINGS)} in {pick(PLACES)}, receipt {number}"
        for number in range(count)
    ]


def questions(seed):
    pick = random.Random(seed).choice
    while True:
        yield f"Who {pick(ACTS)} a {pick(THINGS)} with {pick(PEOPLE)} in {pick(PLACES)}?"


def command(*arguments):
    return [sys.executable, "-m", "wellkept", *map(str, arguments)]


@contextmanager
def serving(path):
    """The real command, with its default limits. Yields its port and its process."""
    server = subprocess.Popen(
        command("serve", "--db", path, "--port", 0), stderr=subprocess.PIPE, text=True
    )
    try:
        link = next(line for line in server.stderr if "http://" in line)
        yield int(re.search(r":(\d+)/", link)[1]), psutil.Process(server.pid)
    finally:
        server.terminate()
        server.communicate()


class Client:
    """One connection, kept open."""

    def __init__(self, port, key):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def post(self, path, **body):
        try:
            self._connection.request("POST", path, json.dumps(body).encode(), self._headers)
            response = self._connection.getresponse()
            return response.status, json.loads(response.read())
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            return type(error).__name__, None


def timed(function, *arguments, **named):
    started = time.perf_counter()
    result = function(*arguments, **named)
    return (time.perf_counter() - started) * 1000, result


def percentile(values, share):
    return sorted(values)[int(share * (len(values) - 1))]


def compare(memory, client, server, count):
    """For each measure, the milliseconds that the same questions take either way, asked in turn."""
    direct, served, direct_cpu = [], [], 0
    started = time.process_time() + sum(server.cpu_times()[:2])
    for query in itertools.islice(questions(count), count):
        before = time.process_time()
        took, hits = timed(memory.recall, query)
        direct_cpu += time.process_time() - before
        direct.append(took)
        took, (status, sent) = timed(client.post, "/v1/recall", query=query)
        served.append(took)
        assert (status, [hit["id"] for hit in sent]) == (200, [hit.id for hit in hits])
    served_cpu = time.process_time() + sum(server.cpu_times()[:2]) - started - direct_cpu
    return {
        "Median": (statistics.median(direct), statistics.median(served)),
        "p95": (percentile(direct, 0.95), percentile(served, 0.95)),
        "CPU time, with the client's": (direct_cpu * 1000 / count, served_cpu * 1000 / count),
    }


def load(port, key, server, clients, seconds):
    """Each client recalls without a pause, and rewrites a note of its own one time in ten."""
    deadline = time.monotonic() + seconds

    def work(number):
        client, outcomes = Client(port, key), []
        for turn, query in enumerate(questions(100 + number), number):
            if time.monotonic() > deadline:
                break
            if turn % 10:
                took, (status, _) = timed(client.post, "/v1/recall", query=query)
            else:
                took, (status, _) = timed(client.post, "/v1/notes", text=query, key=str(number))
            outcomes.append((status, took))
        return outcomes

    with ThreadPoolExecutor(clients) as pool:
        running, sizes = pool.map(work, range(clients)), []
        for _ in range(6):
            time.sleep(seconds / 6)
            sizes.append(server.memory_info().rss / 2**20)
        return [outcome for outcomes in running for outcome in outcomes], sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "store.db")
        create = command("keys", "create", "--user", USER, "--db", path)
        key = subprocess.check_output(create, text=True).strip()
        with wellkept.connect(path) as db, serving(path) as (port, server):
            memory, client = db.memory(USER), Client(port, key)
            memory.notes.add_many(notes(options.memories))
            compare(memory, client, server, 20)  # Loads the model and the index on both sides.
            measures = compare(memory, client, server, options.queries)
            outcomes, sizes = load(port, key, server, options.clients, options.seconds)

    print(f"| Recall among {options.memories:,} memories | In process | Over HTTP | Ratio |")
    print("|---|---|---|---|")
    for name, (direct, served) in measures.items():
        print(f"| {name} | {direct:.1f} ms | {served:.1f} ms | {served / direct:.2f} |")

    errors = Counter(status for status, _ in outcomes if status != 200)
    times = [took for _, took in outcomes]
    print(f"\n| {options.clients} clients for {options.seconds:g} s | |\n|---|---|")
    print(f"| Requests | {len(outcomes):,} ({len(outcomes) / options.seconds:.0f} a second) |")
    print(f"| Errors | {dict(errors) or 0} |")
    print(f"| Median, p95 | {statistics.median(times):.0f} ms, {percentile(times, 0.95):.0f} ms |")
    resident = ", ".join(f"{size:.0f}" for size in sizes)
    print(f"| Server's memory every {options.seconds / 6:g} s | {resident} MiB |")


if __name__ == "__main__":
    main()
