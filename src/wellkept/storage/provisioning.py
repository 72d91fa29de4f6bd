"""What an operator needs to set up a database server, for callers that don't know which it is."""

import os

from wellkept.errors import InvalidInput
from wellkept.storage.postgres import ddl
from wellkept.storage.urls import is_postgres


def schema_script(*, sharded: bool) -> str:
    """Return the SQL that creates an empty store, without connecting to anything."""
    return ddl.script(sharded=sharded)


def check_can_isolate(url: str | os.PathLike[str]) -> None:
    """Refuse a database that has no row-level security, without opening or creating it."""
    if not is_postgres(url):
        raise InvalidInput("Row-level security needs Postgres. Check --db or WELLKEPT_URL.")
