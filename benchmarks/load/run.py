"""Many processes serving many users from one Postgres, beside bare statements in the same run.

python -m benchmarks.load [--processes 8] [--users 1000] [--memories 200000] [--pooled]
    [--citus URL]
"""

import argparse
import multiprocessing
import random
import sys
import time
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial

import psycopg

import wellkept
from benchmarks.load.data import (
    TopicModel,
    add_postgres_argument,
    isolated_database,
    made_up_text,
    milliseconds,
    sharded_database,
)
from benchmarks.markdown_table import print_table
from tests.support import citus
from tests.support.hosted_postgres import pgbouncer
from tests.support.postgres import run_sql

# The two workloads take turns, so that a busy moment falls on both alike.
ROUNDS = 3
WRITES = "remember", "add a message"
SIZES = """SELECT sum(pg_table_size(oid)), sum(pg_indexes_size(oid)) FROM pg_class
WHERE relnamespace = 'wellkept'::regnamespace AND relkind = 'r'"""
SHARDED_SIZES = """SELECT sum(citus_table_size(table_name)),
  sum(citus_total_relation_size(table_name) - citus_table_size(table_name)) FROM citus_tables"""


def message(dice):
    return {"role": dice.choice(["user", "assistant"]), "content": made_up_text(dice)}


def fill(url, users, each):
    with wellkept.connect(url, embedder=TopicModel()) as db:
        for user in users:
            dice, memory = random.Random(user), db.memory(f"user-{user}")
            notes = [{"text": made_up_text(dice), "key": f"note-{n}"} for n in range(each // 2)]
            memory.notes.add_many(notes)
            memory.conversation().add([message(dice) for _ in range(each - len(notes))])


def our_operations(db, users, dice):
    def memory():
        return db.memory(f"user-{dice.randrange(users)}")

    # Each has its share of the calls, and gives something true if it worked.
    return {
        "recall": (4, lambda: memory().recall(made_up_text(dice, 5))),
        "last 10 messages": (2, lambda: memory().conversation().messages(last=10)),
        "get a note": (1, lambda: memory().notes.get(key="note-0")),
        "remember": (1.5, lambda: memory().remember(made_up_text(dice))),
        "add a message": (1.5, lambda: memory().conversation().add(message(dice))),
    }


def bare_operations(connection, rows, dice):
    def select():
        statement = "SELECT body FROM bare WHERE id = %s"
        return connection.execute(statement, [1 + dice.randrange(rows)]).fetchone()

    def insert():
        return connection.execute("INSERT INTO bare (body) VALUES (%s)", [made_up_text(dice)])

    return {"bare select": (7, select), "bare insert": (3, insert)}


def work(url, options, barrier, seed):
    warnings.simplefilter("error", wellkept.WellkeptWarning)
    dice, seconds, errors = random.Random(f"worker {seed}"), defaultdict(list), Counter()
    with (
        wellkept.connect(url, embedder=TopicModel()) as db,
        psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection,
    ):
        ours = our_operations(db, options.users, dice)
        for operations in [ours, bare_operations(connection, options.memories, dice)] * ROUNDS:
            names, shares = list(operations), [share for share, _ in operations.values()]
            barrier.wait()
            end = time.perf_counter() + options.seconds / ROUNDS
            while (started := time.perf_counter()) < end:
                [name] = dice.choices(names, shares)
                try:
                    if operations[name][1]():
                        seconds[name].append(time.perf_counter() - started)
                    else:
                        errors[f"{name}: found nothing"] += 1
                except (wellkept.WellkeptError, wellkept.WellkeptWarning, psycopg.Error) as error:
                    errors[f"{name}: {error}"] += 1
    return seconds, errors


def report(seconds, duration):
    def row(label, names):
        taken = [one for name in names for one in seconds[name]]
        return label, f"{len(taken) / duration:,.0f}", milliseconds(taken), milliseconds(taken, 95)

    rows = []
    for label, is_bare in (("**wellkept, all**", False), ("**bare, all**", True)):
        names = sorted(name for name in seconds if name.startswith("bare") == is_bare)
        rows += [*(row(name, [name]) for name in names), row(label, names)]
    print_table(["Operation", "A second", "p50 ms", "p95 ms"], rows)


def run(url, options):
    spawn, count = multiprocessing.get_context("spawn"), options.processes
    each = options.memories // options.users
    with spawn.Manager() as manager, ProcessPoolExecutor(count, spawn) as pool:
        started = time.perf_counter()
        shares = [range(first, options.users, count) for first in range(count)]
        list(pool.map(partial(fill, url, each=each), shares))
        filled, stored = time.perf_counter() - started, each * options.users
        [(tables, indexes)] = run_sql(url, SHARDED_SIZES if options.citus else SIZES)
        run_sql(url, "CREATE TABLE bare (id bigserial PRIMARY KEY, body text)")
        rows = f"SELECT repeat('word ', 20) FROM generate_series(1, {options.memories})"
        run_sql(url, f"INSERT INTO bare (body) {rows}")
        results = list(pool.map(partial(work, url, options, manager.Barrier(count)), range(count)))

    seconds, errors = defaultdict(list), sum((errors for _, errors in results), Counter())
    for name, taken in (pair for timed, _ in results for pair in timed.items()):
        seconds[name] += taken
    report(seconds, options.seconds)
    acknowledged = sum(len(seconds[name]) for name in WRITES)
    counting = "SELECT count(*) FROM wellkept.items WHERE kind IN ('note', 'message')"
    [(found,)] = run_sql(url, counting)
    print(
        f"\n{count} processes, {options.users:,} users, {stored:,} memories, stored at "
        f"{stored / filled:,.0f} a second. Each takes {tables / stored:,.0f} bytes in tables and "
        f"{indexes / stored:,.0f} in indexes.\n{errors.total()} errors. "
        f"{acknowledged:,} writes were acknowledged, and {found - stored:,} are stored."
    )
    if options.citus:
        print("Items on each worker:", ", ".join(f"{n:,}" for n in citus.items_by_worker(url)))
    for error, times in errors.most_common(5):
        print(f"{times} times: {error}")
    return not errors and acknowledged == found - stored


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--memories", type=int, default=200_000)
    parser.add_argument("--seconds", type=float, default=30, help="for each of the two workloads")
    parser.add_argument("--pooled", action="store_true", help="go through pgbouncer")
    parser.add_argument("--citus", metavar="URL", help="a cluster to make a database on")
    add_postgres_argument(parser)
    options = parser.parse_args()
    store = (
        sharded_database(options.citus) if options.citus else isolated_database(options.postgres)
    )
    with store as direct, pgbouncer(direct) if options.pooled else nullcontext(direct) as url:
        passed = run(url, options)
    sys.exit(0 if passed else 1)
