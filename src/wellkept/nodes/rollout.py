"""Which store a node uses: the database, or during a rollout the one in this process."""

import os
from collections.abc import Collection

from wellkept.api.database import Database, DatabaseOrUrl, Url, connect, own_or_borrow
from wellkept.api.internals import store_of
from wellkept.common import forks, settings
from wellkept.errors import InvalidInput

IN_MEMORY = ":memory:"
_FLAG = "USE_PERSISTENT_MEMORY"

_lock = forks.Lock()
_shared: dict[str | None, Database] = {}


def persists(memory_type: str, known: Collection[str]) -> bool:
    """Whether a type is stored durably. A misspelt flag raises, or data would stay in memory."""
    flag = (settings.setting(_FLAG) or "true").upper()
    if flag in ("TRUE", "FALSE"):
        return flag == "TRUE"
    listed = {name.strip() for name in flag.split(",")} - {""}
    if unknown := listed - {name.upper() for name in (*known, memory_type)}:
        raise InvalidInput(
            f"{_FLAG} must be true, false or a list of types, but has {min(unknown)!r}. "
            f"The types are {', '.join(known)}."
        )
    return memory_type.upper() in listed


def database(db: DatabaseOrUrl | None) -> Database:
    """Return the database. Nodes are short-lived, so all that name one URL share it."""
    return _shared_at(_configured_url()) if db is None else own_or_borrow(db, _shared_at)[0]


def _shared_at(given: Url | None) -> Database:
    url = None if given is None else os.fspath(given)
    with _lock:
        if url not in _shared or store_of(_shared[url]).storage.closed:
            _shared[url] = connect(url)
        return _shared[url]


def in_memory_database() -> Database | None:
    """Return the in-memory store, if a node has opened it."""
    db = _shared.get(IN_MEMORY)
    return None if db is None or store_of(db).storage.closed else db


def _configured_url() -> str | None:
    if (url := settings.setting("WELLKEPT_URL")) is None and settings.setting("SUPABASE_URL"):
        raise InvalidInput(
            "SUPABASE_URL is the address of the REST API, and wellkept needs the Postgres "
            "connection string. Copy it from Connect in the Supabase dashboard, and set "
            "WELLKEPT_URL=postgresql://USER:PASSWORD@HOST:PORT/postgres"
        )
    return url
