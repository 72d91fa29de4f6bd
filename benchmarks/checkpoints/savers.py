"""The savers that benchmarks/checkpoints/ compares, each in a new and empty place."""

import secrets
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from wellkept.integrations.langgraph import WellkeptSaver


class NoSaver(BaseCheckpointSaver):
    """Holds on to the live objects of the last checkpoint. What it costs is LangGraph's own."""

    def __init__(self):
        super().__init__()
        self.last = {}

    def get_tuple(self, config):
        return self.last.get(config["configurable"]["thread_id"])

    def put(self, config, checkpoint, metadata, new_versions):
        thread = config["configurable"]["thread_id"]
        saved = {"configurable": {"thread_id": thread, "checkpoint_id": checkpoint["id"]}}
        self.last[thread] = CheckpointTuple(saved, checkpoint, metadata, None, [])
        return saved

    def put_writes(self, config, writes, task_id, task_path=""):
        pass


@dataclass
class Place:
    #: Opens a saver there, as a context manager.
    open: Callable
    #: The bytes stored, once the saver is closed. None where nothing outlasts it.
    size: Callable[[], int] | None = None


def in_memory(create):
    return lambda: nullcontext(Place(lambda: nullcontext(create())))


def in_file(open_saver):
    @contextmanager
    def place():
        with tempfile.TemporaryDirectory() as folder:
            yield Place(
                partial(open_saver, Path(folder, "agent.db")),
                lambda: sum(file.stat().st_size for file in Path(folder).iterdir()),
            )

    return place


def in_postgres(open_saver, server):
    import psycopg

    def run(url, statement):
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.description and cursor.fetchone()[0]

    @contextmanager
    def place():
        name = f"wellkept_benchmark_{secrets.token_hex(4)}"
        url = urlsplit(server)._replace(path=f"/{name}").geturl()
        size = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"
        run(server, f"CREATE DATABASE {name}")
        try:
            yield Place(partial(open_saver, url), lambda: run(url, size))
        finally:
            run(server, f"DROP DATABASE {name} WITH (FORCE)")

    return place


@contextmanager
def sqlite_saver(path):
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        # As ours. SqliteSaver itself turns on the write-ahead log.
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        yield SqliteSaver(connection)


@contextmanager
def postgres_saver(url):
    from langgraph.checkpoint.postgres import PostgresSaver

    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        yield saver


IN_MEMORY = {
    "InMemorySaver": InMemorySaver,
    'WellkeptSaver, ":memory:"': lambda: WellkeptSaver(":memory:"),
}


def places(postgres_server):
    found = {
        "SqliteSaver": in_file(sqlite_saver),
        "WellkeptSaver, SQLite": in_file(WellkeptSaver),
    }
    if postgres_server:
        found["PostgresSaver"] = in_postgres(postgres_saver, postgres_server)
        found["WellkeptSaver, Postgres"] = in_postgres(WellkeptSaver, postgres_server)
    found |= {name: in_memory(create) for name, create in IN_MEMORY.items()}
    return found | {"A saver that does nothing": in_memory(NoSaver)}
