"""The seven-message debate on Cloudflare KV and D1: its requests, and the time that they add.

python -m benchmarks.kv [--runs 5] [--latency 100] [--speech 0 0.5]

Miniflare stands in for Cloudflare, and holds each request for `--latency` milliseconds. Run
`npm ci` in tests/emulators first.

The added time is the median difference from the same debate on InMemorySaver, and includes
Miniflare's own. Debates a minute are worked out from the API's 1,200 requests in five minutes.
"""

import argparse
import os
import time
import uuid
from statistics import median

from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.markdown_table import print_table
from examples.debate import build_graph, scripted
from tests.support.key_values import Cloudflare
from wellkept.integrations.langgraph import WellkeptSaver

REQUESTS_A_MINUTE = 1200 / 5
COLUMNS = (
    *("Service", "`durability`", "Speech, s", "Requests", "For each step"),
    *("In memory, s", "Added, s", "Debates a minute"),
)


def debate(saver, durability, speech):
    """Run one on a new thread. Returns its seconds, and its steps: the input is one too."""
    graph = build_graph(saver, scripted(speech))
    config = {"configurable": {"thread_id": uuid.uuid4().hex}}
    started = time.perf_counter()
    events = list(
        graph.stream({"topic": "Tea"}, config, stream_mode="debug", durability=durability)
    )
    seconds = time.perf_counter() - started
    return seconds, sum(event["type"] == "checkpoint" for event in events)


def measure(cloudflare, saver, durability, speech, runs):
    baselines, added, requests = [], [], 0
    for _ in range(runs):
        baseline, steps = debate(InMemorySaver(), durability, speech)
        cloudflare.control()
        seconds, _ = debate(saver, durability, speech)
        requests = max(requests, len(cloudflare.control()))
        baselines.append(baseline)
        added.append(seconds - baseline)
    return (
        *(durability, f"{speech:g}", requests, f"{requests / steps:.2f}"),
        *(f"{median(baselines):.2f}", f"{median(added):.2f}", int(REQUESTS_A_MINUTE / requests)),
    )


def rows(cloudflare, given):
    for service, url in ("KV", cloudflare.kv_url), ("D1", cloudflare.d1_url):
        with WellkeptSaver(url) as saver:
            cloudflare.control(latency=0)
            debate(saver, "sync", 0)  # Opens connections, and on D1 makes the table.
            cloudflare.control(latency=given.latency)
            for speech in given.speech if service == "KV" else given.speech[:1]:
                for durability in "sync", "async", "exit":
                    yield [service, *measure(cloudflare, saver, durability, speech, given.runs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5, help="debates for each row")
    parser.add_argument("--latency", type=int, default=100, help="milliseconds for each request")
    parser.add_argument("--speech", type=float, nargs="+", default=[0, 0.5], help="seconds each")
    given = parser.parse_args()
    with Cloudflare() as cloudflare:
        os.environ.update(cloudflare.environment)
        print_table(COLUMNS, rows(cloudflare, given))


if __name__ == "__main__":
    main()
