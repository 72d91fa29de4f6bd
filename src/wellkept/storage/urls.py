"""From what the user typed to an open, up-to-date storage."""

import os
import re
from contextlib import closing
from pathlib import Path

from wellkept import values
from wellkept.errors import InvalidInput
from wellkept.storage.base import Storage
from wellkept.storage.migrations import migrate
from wellkept.storage.sqlite import MEMORY, SqliteStorage

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)
# A server's address that lacks its scheme, or that was put in a Path, may hold a password.
_MEANT_FOR_A_SERVER = re.compile(r"://|:[^/\\]*@|\b(?:password|dbname)=")
# Other libraries read these. As part of a name they would open a new, empty store.
_SQLITE_OPTIONS = re.compile(r"(?:sqlite:///|file:).*\?\w+=")
_EXPECTED = 'a file path, ":memory:", sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE'


def open_storage(url: str | os.PathLike[str]) -> Storage:
    storage = _storage_at(url)
    try:
        migrate(storage)
    except BaseException:
        storage.close()
        raise
    return storage


def holds_store(url: str | os.PathLike[str]) -> bool:
    """Whether a store is there already. Unlike opening one, this creates nothing."""
    with closing(_storage_at(url)) as storage:
        if isinstance(storage, SqliteStorage) and not (storage.path and storage.path.exists()):
            return False
        with storage.administer() as tx:
            return storage.is_set_up(tx)


def _storage_at(url: str | os.PathLike[str]) -> Storage:
    if isinstance(url, os.PathLike):
        return _sqlite_at(os.fsdecode(url))
    url = values.text(url, "url").strip()
    if _SQLITE_OPTIONS.match(url):
        raise InvalidInput('An SQLite URL takes no options after "?". Give the path alone.')
    if url.startswith("sqlite:///"):
        return _sqlite_at(url.removeprefix("sqlite:///"))
    if (scheme := _SCHEME.match(url)) is None:
        return _sqlite_at(url)
    if scheme[1].lower().partition("+")[0] in ("postgres", "postgresql"):
        from wellkept.storage.postgres import PostgresStorage

        return PostgresStorage("postgresql" + url[scheme.end(1) :])
    # Only the scheme is quoted, since the rest may hold a password.
    raise InvalidInput(f"Can't open a database URL that starts with {scheme[0]}/. Give {_EXPECTED}")


def _sqlite_at(path: str) -> Storage:
    if _MEANT_FOR_A_SERVER.search(path):
        raise InvalidInput(f"The database URL is malformed. Give {_EXPECTED}")
    if "\0" in path:
        raise InvalidInput("The database path must not contain NUL")
    try:
        os.fsencode(path)
        file = None if path == MEMORY else Path(path).expanduser().absolute()
    except (UnicodeError, RuntimeError, OSError) as error:
        raise InvalidInput(f"The database path {path!a} can't be used: {error}") from None
    return SqliteStorage(file)
