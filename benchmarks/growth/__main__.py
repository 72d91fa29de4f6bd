"""How the cost of each operation grows when its data, or its input, grows tenfold.

python -m benchmarks.growth [--size 500] [--only notes facts] [--on sqlite] [--postgres URL]

Exits with 1 if an operation outgrows its job.

Each scene fills two stores, one ten times the other, and calls the same operations on both. A
constant job may cost 2.5 times more and a linear one 25 times, where a scan would give 10 and a
square 100. The costs are this process's CPU time, the least of up to six calls, and the rows read,
by Postgres's counters or SQLite's steps. The embedder and the LLM are stand-ins. The command, the
service, the key-value services and spaces too large to load are not covered.
"""

import argparse
import asyncio
import gc
import inspect
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import wellkept
from benchmarks.growth import frameworks, inputs, memory, nodes
from benchmarks.growth.data import no_findings
from benchmarks.load.data import TopicModel, add_postgres_argument
from benchmarks.markdown_table import print_table
from tests.support.postgres import PostgresServer, run_sql, temporary_database
from tests.support.work_done import rows_read

SCENES = {
    scene.__name__: scene
    for module in (memory, nodes, frameworks, inputs)
    for scene in module.SCENES
}
# The most that a cost may be multiplied by. A scan makes it near 10, and a square near 100.
CONSTANT, LINEAR = 2.5, 25
# Added to both counts, so that 1 row against 3 is not taken for growth.
SPARE_ROWS = 10
REPEATS, ENOUGH_SECONDS = 5, 0.1


class Growth(NamedTuple):
    #: Of the larger case.
    seconds: float
    cpu: float
    rows: float


@contextmanager
def new_store(server_url):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(temporary_database(server_url)) if server_url else folder / "db"
        with wellkept.connect(url, embedder=TopicModel(32), llm=no_findings) as db:
            db.url, db.folder = url, folder
            yield db


def cpu_seconds(operation, arguments):
    gc.disable()
    started = time.process_time()
    if inspect.isawaitable(result := operation.call(*arguments)):
        asyncio.get_event_loop().run_until_complete(result)
    seconds = time.process_time() - started
    gc.enable()
    return seconds


def counted(db, operation):
    arguments = operation.arguments()
    with rows_read(db) as rows:
        seconds = cpu_seconds(operation, arguments)
    return seconds, rows.total() + SPARE_ROWS


def measure(stores, operations):
    """The two sizes take turns, so that both meet the same machine. The least CPU time counts."""
    times = [[], []]
    while not operations[0].once and len(times[1]) < REPEATS:
        for some, operation in zip(times, operations, strict=True):
            some.append(cpu_seconds(operation, operation.arguments()))
        if sum(times[1]) > ENOUGH_SECONDS:
            break
    seconds, rows = zip(*map(counted, stores, operations), strict=True)
    usual, large = (min([last, *some]) for some, last in zip(times, seconds, strict=True))
    return Growth(large, large / usual, rows[1] / rows[0])


def results(scenes, size, server_url):
    for name in scenes:
        with new_store(server_url) as usual, new_store(server_url) as large:
            pairs = zip(SCENES[name](usual, size), SCENES[name](large, 10 * size), strict=True)
            for number, pair in enumerate(pairs):
                # As autovacuum would, but at the same point in both: dead rows count as read.
                if server_url and (number == 0 or pair[0].once):
                    for db in (usual, large):
                        run_sql(db.url, "VACUUM ANALYZE")
                yield name, pair[0], measure((usual, large), pair)


def report(measured):
    """Print each result as it comes, and return the names of those that outgrew their job."""
    outgrown = []

    def row(scene, operation, growth):
        fits = max(growth.cpu, growth.rows) <= (CONSTANT if operation.job == "constant" else LINEAR)
        if not fits:
            outgrown.append(f"{scene}: {operation.name}")
        figures = f"{growth.seconds * 1000:,.1f}", f"{growth.cpu:.1f}", f"{growth.rows:.1f}"
        return scene, operation.name, operation.job, *figures, "yes" if fits else "NO"

    header = "Scene", "Operation", "Job", "CPU at 10×, ms", "CPU ratio", "Rows ratio", "Fits"
    print_table(header, (row(*result) for result in measured))
    return outgrown


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=500, help="the usual number of items")
    parser.add_argument("--only", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--on", choices=["sqlite", "postgres"], help="by default, both")
    add_postgres_argument(parser)
    options = parser.parse_args()
    if options.size < 300:
        parser.error("--size must be at least 300, so that the smaller store fills a page")
    asyncio.set_event_loop(asyncio.new_event_loop())

    outgrown = []
    for database in [options.on] if options.on else ["sqlite", "postgres"]:
        with ExitStack() as stack:
            server_url = None
            if database == "postgres":
                server_url = options.postgres or stack.enter_context(PostgresServer()).url
            print(f"On {database}, from {options.size:,} to {10 * options.size:,}:\n")
            names = report(results(options.only, options.size, server_url))
        outgrown += (f"{name}, on {database}" for name in names)
    if outgrown:
        sys.exit("\n".join(["These outgrow their job:", *outgrown]))


if __name__ == "__main__":
    main()
