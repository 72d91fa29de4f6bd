"""What operations cost on a distant Postgres: a proxy delays each round trip by 0, 5 or 20 ms.

python -m benchmarks.latency [--postgres URL] [--only chat nodes graph threads]
"""

import argparse
import asyncio
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from statistics import median

import wellkept
from benchmarks.checkpoints.run import chat_graph, talk
from benchmarks.checkpoints.savers import postgres_saver
from benchmarks.load.data import add_postgres_argument, isolated_database
from benchmarks.markdown_table import print_table
from benchmarks.nodes.__main__ import BUDGETS, execute
from benchmarks.nodes.data import FillingModel, fill, operations, sentence
from tests.support.far_postgres import FarPostgres
from wellkept.integrations.langgraph import WellkeptSaver
from wellkept.nodes import MemoryNodeExecutor

ADDED_MS = (0, 5, 20)
COLUMNS = ["Round trips", *(f"+{added} ms" for added in ADDED_MS)]
THREADS, RECALLS = 8, 10


class Timings:
    """The median time of each operation at each latency, and its median number of round trips."""

    def __init__(self, far):
        self._far = far
        self._added = None
        self.trips = defaultdict(list)
        self._seconds = defaultdict(list)

    def rounds(self, count):
        """Yields once to warm up, and then `count` times at each latency, which take turns."""
        for self._added in (None, *ADDED_MS * count):
            self._far.latency = (self._added or 0) / 1000
            yield
        self._far.latency = 0

    @contextmanager
    def of(self, operation):
        trips, started = self._far.trips, time.perf_counter()
        yield
        if self._added is not None:
            self._seconds[operation, self._added].append(time.perf_counter() - started)
            self.trips[operation].append(self._far.trips - trips)

    def milliseconds(self, operation):
        return [1000 * median(self._seconds[operation, added]) for added in ADDED_MS]

    def cells(self, operation):
        times = (f"{each:.1f}" for each in self.milliseconds(operation))
        return [f"{median(self.trips[operation]):g}", *times]


def chat(far, db, _):
    memory, chance, timings = db.memory("chatter"), random.Random(2), Timings(far)
    conversation = memory.conversation("today")

    def turn():
        return [{"role": role, "content": sentence(chance)} for role in ("user", "assistant")]

    for day in range(10):
        memory.conversation(f"day {day}").add([message for _ in range(20) for message in turn()])
    for _ in timings.rounds(10):
        messages = turn()
        with timings.of("turn"):
            assert str(memory.context(messages[0]["content"], conversation="today"))
            conversation.add(messages)
    print_table(
        ["Chat", *COLUMNS], [["`context`, then adding two messages", *timings.cells("turn")]]
    )


def nodes(far, db, model):
    held, _ = fill(db, model, rows=1, per_node=100)
    executor, chance, timings = MemoryNodeExecutor(db), random.Random(1), Timings(far)

    async def run(memory_type, script):
        result = None
        with suppress(StopIteration):
            while True:
                label, budget, data = script.send(result)
                with timings.of((memory_type, label, budget)):
                    result = await execute(executor, "user 0", memory_type, label.split()[0], data)

    async def run_all():
        for _ in timings.rounds(5):
            for memory_type, script in operations(chance, held).items():
                await run(memory_type, script)

    asyncio.run(run_all())
    rows = []
    for operation in timings.trips:
        budget, times = BUDGETS[operation[2]], timings.milliseconds(operation)
        met = [f"+{added} ms" for added, ms in zip(ADDED_MS, times, strict=True) if ms <= budget]
        rows.append([*operation[:2], *timings.cells(operation), budget, met[-1] if met else "no"])
    print_table(["Node", "Operation", *COLUMNS, "Budget, ms", "Met up to"], rows)


def graph(far, db, _):
    rows = []
    with postgres_saver(far.url) as theirs:
        graphs = {
            "WellkeptSaver": chat_graph(WellkeptSaver(db)),
            "PostgresSaver": chat_graph(theirs),
        }
        for name, length in (("2 to 5", 1), ("101 to 131", 100)):
            timings = Timings(far)
            for number, _ in enumerate(timings.rounds(10)):
                # A short thread is replaced before it grows.
                thread, taken = divmod(number, 4 if length == 1 else 100)
                for saver, one in graphs.items():
                    if not taken:
                        latency, far.latency = far.latency, 0
                        talk(one, (name, thread), range(length))
                        far.latency = latency
                    with timings.of(saver):
                        talk(one, (name, thread), [length + taken])
            rows += ([name, saver, *timings.cells(saver)] for saver in graphs)
            pairs = zip(*map(timings.milliseconds, graphs), strict=True)
            rows.append([name, "Ours / its", "", *(f"{ours / its:.2f}" for ours, its in pairs)])
    print_table(["Graph turns", "Saver", *COLUMNS], rows)


def threads(far, db, _):
    memory, chance = db.memory("reader"), random.Random(3)
    memory.notes.add_many([sentence(chance) for _ in range(500)])

    def rate(workers):
        queries = [sentence(chance) for _ in range(workers * RECALLS)]
        with ThreadPoolExecutor(workers) as pool:
            started = time.perf_counter()
            assert all(pool.map(memory.recall, queries))
            return len(queries) / (time.perf_counter() - started)

    far.latency = max(ADDED_MS) / 1000
    rate(THREADS)  # Opens the connections and loads the index.
    one, many = (median(rate(workers) for _ in range(3)) for workers in (1, THREADS))
    far.latency = 0
    print_table(
        [f"Recalls a second at +{max(ADDED_MS)} ms, one thread", f"{THREADS} threads", "Ratio"],
        [[f"{one:.0f}", f"{many:.0f}", f"{many / one:.1f}"]],
    )


def main():
    parts = {part.__name__: part for part in (chat, nodes, graph, threads)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    add_postgres_argument(parser)
    options, model = parser.parse_args(), FillingModel()
    with (
        isolated_database(options.postgres) as url,
        FarPostgres(url) as far,
        wellkept.connect(far.url, embedder=model) as db,
    ):
        for name in options.only:
            parts[name](far, db, model)


if __name__ == "__main__":
    main()
