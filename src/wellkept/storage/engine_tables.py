"""Reading a workflow engine's own tables from its Postgres database, which is left untouched."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import text

from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.storage.schema import SCHEMA
from wellkept.storage.transaction import Transaction

#: In an order in which entities come before their relationships.
TABLES = ("conversation_buffers", "embeddings", "entities", "entity_relationships", "memory_data")

_FIND = text(
    "SELECT oid::regclass::text FROM pg_catalog.pg_class WHERE oid = to_regclass(:name) "
    f"AND relnamespace::regnamespace::text <> '{SCHEMA}'"
)
# Rows are read as JSON, so an engine's choice of column types doesn't matter.
_ROWS = """
    DECLARE engine_rows NO SCROLL CURSOR FOR
    SELECT j::text FROM (SELECT (to_jsonb(t) - 'embedding') {more} AS j FROM {table} t {join}) rows
    ORDER BY j -> 'user_id', j -> 'memory_node_id', j -> 'message_order',
        (j ->> 'created_at') COLLATE "C", j -> 'id'
"""
_WITH_SOURCE = "|| jsonb_build_object('source_entity', to_jsonb(e))"
_JOIN_SOURCE = "LEFT JOIN {entities} e ON e.id::text = t.source_entity_id::text"


class EngineTables:
    def __init__(self, tx: Transaction) -> None:
        self._run = tx.ask
        self.location = tx.storage.location
        # Without this, row-level security would hide rows instead of failing.
        self._run("SET LOCAL row_security = off")
        self._run("SET LOCAL timezone = 'UTC'")
        found = {name: tx.ask(_FIND, name=name).value for name in TABLES}
        self._quoted = {name: quoted for name, quoted in found.items() if quoted}
        self.names = list(self._quoted)
        if not self.names:
            raise InvalidInput(
                f"{self.location} has none of the tables {', '.join(TABLES)}. To copy a wellkept "
                "store, export it and import the file."
            )

    def rows(self, name: str) -> Iterator[JsonObject]:
        """Oldest first. A relationship comes with its `source_entity`."""
        more = join = ""
        if name == "entity_relationships" and "entities" in self._quoted:
            more, join = _WITH_SOURCE, _JOIN_SOURCE.format_map(self._quoted)
        self._run(_ROWS.format(table=self._quoted[name], more=more, join=join))
        while page := self._run("FETCH 200 FROM engine_rows").column:
            yield from map(json.loads, page)
        self._run("CLOSE engine_rows")

    def users(self) -> Iterator[object]:
        for table in self._quoted.values():
            yield from (self._run(f"SELECT DISTINCT user_id::text FROM {table} LIMIT 2").column)


@contextmanager
def open_engine_tables(url: str) -> Iterator[EngineTables]:
    """One read-only snapshot of them all."""
    from wellkept.storage.postgres.storage import PostgresStorage

    standard = "postgresql" + url[url.index("://") :]
    with closing(PostgresStorage(standard)) as storage, storage.snapshot() as tx:
        yield EngineTables(tx)
