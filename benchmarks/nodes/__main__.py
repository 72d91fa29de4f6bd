"""Each workflow node's operations through the executor, in memory, on SQLite and on Postgres.

python -m benchmarks.nodes [--rows 100000] [--per-node 1000] [--calls 50] [--postgres URL]

The budgets are for p95 on Postgres, on cores that are not saturated: 10 ms for a read, 20 for a
write and 50 for a search. Timed calls embed one sentence with the default model. Then 50 executions
share one node at once, while a timer measures how late the event loop runs.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import wellkept
from benchmarks.load.data import add_postgres_argument, isolated_database, milliseconds
from benchmarks.markdown_table import print_table
from benchmarks.nodes.data import NODE, FillingModel, fill, operations, sentence
from wellkept.nodes import MemoryNodeExecutor

BUDGETS = {"read": 10, "write": 20, "search": 50}
WARM_UP = 3
AT_ONCE = 50


async def execute(executor, user, memory_type, operation, data):
    settings = {"memory_type": memory_type, "operation": operation}
    result = await executor.execute(
        SimpleNamespace(
            node=SimpleNamespace(id=NODE, configurations=settings),
            execution={"user_id": user},
            input_data={"main": data},
        )
    )
    if result.status != "success":
        raise RuntimeError(f"{memory_type} {operation}: {result.error_message}")
    return result.output_data["main"]


async def latencies(executor, held, calls):
    """The types take turns, so that a busy moment falls on all of them alike."""
    seconds, cpu, chance = defaultdict(list), defaultdict(list), random.Random(1)
    for call in range(-WARM_UP, calls):
        for memory_type, script in operations(chance, held).items():
            result = None
            while step := _next_step(script, result):
                label, budget, data = step
                started, used = time.perf_counter(), time.process_time()
                result = await execute(executor, "user 0", memory_type, label.split()[0], data)
                if call >= 0:
                    seconds[memory_type, label, budget].append(time.perf_counter() - started)
                    cpu[memory_type, label, budget].append(time.process_time() - used)
    return seconds, cpu


def _next_step(script, result):
    try:
        return script.send(result)
    except StopIteration:
        return None


async def at_once(executor):
    """Executions that each save a turn and a value in one node, and read the conversation back."""

    async def run(number):
        turn = {"content": sentence(random.Random(number))}
        await execute(executor, "crowd", "CONVERSATION_BUFFER", "store", turn)
        await execute(executor, "crowd", "WORKING_MEMORY", "store", {"key": str(number)})
        await execute(executor, "crowd", "CONVERSATION_BUFFER", "retrieve", {})

    started, stalls = time.perf_counter(), []
    everything = asyncio.gather(*map(run, range(AT_ONCE)), return_exceptions=True)
    while not everything.done():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        stalls.append(time.perf_counter() - before - 0.001)
    elapsed = time.perf_counter() - started
    turns = await execute(executor, "crowd", "CONVERSATION_BUFFER", "retrieve", {})
    kept = await execute(executor, "crowd", "WORKING_MEMORY", "retrieve", {})
    lost = 2 * AT_ONCE - len({m["message_order"] for m in turns["messages"]}) - kept["total_keys"]
    errors = sum(outcome is not None for outcome in everything.result())
    return errors, lost, f"{elapsed:.2f}", milliseconds(stalls), milliseconds(stalls, 100)


@contextmanager
def sqlite_file():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "nodes.db"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000, help="items in the store")
    parser.add_argument("--per-node", type=int, default=1000, help="items of a type in one node")
    parser.add_argument("--calls", type=int, default=50, help="timed calls of each operation")
    add_postgres_argument(parser)
    options = parser.parse_args()
    places = {
        "In memory": nullcontext(":memory:"),
        "SQLite": sqlite_file(),
        "Postgres": isolated_database(options.postgres),
    }
    model, timings, crowds = FillingModel(), {}, []
    for name, place in places.items():
        with place as url, wellkept.connect(url, embedder=model) as db:
            held, rows = fill(db, model, options.rows, options.per_node)
            print(f"{name}: {rows:,} rows stored", file=sys.stderr)
            timings[name], cpu = asyncio.run(latencies(MemoryNodeExecutor(db), held, options.calls))
            crowds.append([name, *asyncio.run(at_once(MemoryNodeExecutor(db)))])

    table = [
        [
            *measured[:2],
            *(
                f"{milliseconds(t[measured])} / {milliseconds(t[measured], 95)}"
                for t in timings.values()
            ),
            milliseconds(cpu[measured], 95),
            BUDGETS[measured[2]],
            "yes" if np.percentile(seconds, 95) * 1000 <= BUDGETS[measured[2]] else "no",
        ]
        for measured, seconds in timings["Postgres"].items()
    ]
    on_postgres = ["Our CPU on Postgres, p95 ms", "Budget, ms", "Met"]
    columns = (f"{name}, p50 / p95 ms" for name in places)
    print_table(["Type", "Operation", *columns, *on_postgres], table)
    stalls = ["Event loop late by, p50 ms", "At worst, ms"]
    print_table(
        [f"{AT_ONCE} executions at once", "Errors", "Lost writes", "Seconds", *stalls], crowds
    )


if __name__ == "__main__":
    main()
