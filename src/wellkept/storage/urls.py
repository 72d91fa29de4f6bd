"""From what the user typed to an open, up-to-date storage."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.storage.base import Storage
from wellkept.storage.format_2 import Step
from wellkept.storage.migrations import migrate
from wellkept.storage.sqlite.opening import MEMORY
from wellkept.storage.sqlite.storage import SqliteStorage

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)
# A server's address that lacks its scheme, or that was put in a Path, may hold a password.
_MEANT_FOR_A_SERVER = re.compile(r"://|:[^/\\]*@|\b(?:password|dbname)=")
# Other libraries read these. As part of a name they would open a new, empty store.
_SQLITE_OPTIONS = re.compile(r"(?:sqlite:///|file:).*\?\w+=")
_EXPECTED = 'a file path, ":memory:", sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE'


def open_storage(url: str | os.PathLike[str], content_steps: Sequence[Step]) -> Storage:
    """Open a store. If it has to be migrated, `content_steps` run after those of the schema."""
    storage = _storage_at(url)
    try:
        migrate(storage, content_steps)
    except BaseException:
        storage.close()
        raise
    return storage


def holds_store(url: str | os.PathLike[str]) -> bool:
    """Whether a store is there already. Unlike opening one, this creates nothing."""
    place = _parse(url)
    if place is None or (isinstance(place, Path) and not os.path.exists(place)):  # noqa: PTH110
        return False
    with closing(_storage_at(url)) as storage, storage.administer() as tx:
        return storage.is_set_up(tx)


def is_postgres(url: str | os.PathLike[str]) -> bool:
    return isinstance(_parse(url), str)


def is_in_memory(url: str | os.PathLike[str]) -> bool:
    return _parse(url) is None


def location_of(url: str | os.PathLike[str]) -> str:
    """What messages call the store: its path, or its URL without the password."""
    if isinstance(place := _parse(url), Path):
        return str(place)
    with closing(_storage_at(url)) as storage:
        return storage.location


def _storage_at(url: str | os.PathLike[str]) -> Storage:
    if isinstance(place := _parse(url), str):
        from wellkept.storage.postgres.storage import PostgresStorage

        return PostgresStorage(place)
    return SqliteStorage(place)


def _parse(url: str | os.PathLike[str]) -> str | Path | None:
    """A Postgres URL, the path of a SQLite file, or None for memory."""
    if isinstance(url, os.PathLike):
        return _sqlite_file(os.fsdecode(url))
    url = values.text(url, "url").strip()
    if _SQLITE_OPTIONS.match(url):
        raise InvalidInput('An SQLite URL takes no options after "?". Give the path alone.')
    if url.startswith("sqlite:///"):
        return _sqlite_file(url.removeprefix("sqlite:///"))
    if (scheme := _SCHEME.match(url)) is None:
        return _sqlite_file(url)
    if scheme[1].lower().partition("+")[0] in ("postgres", "postgresql"):
        return "postgresql" + url[scheme.end(1) :]
    # Only the scheme is quoted, since the rest may hold a password.
    raise InvalidInput(f"Can't open a database URL that starts with {scheme[0]}/. Give {_EXPECTED}")


def _sqlite_file(path: str) -> Path | None:
    if _MEANT_FOR_A_SERVER.search(path):
        raise InvalidInput(f"The database URL is malformed. Give {_EXPECTED}")
    if "\0" in path:
        raise InvalidInput("The database path must not contain NUL")
    try:
        os.fsencode(path)
        return None if path == MEMORY else Path(path).expanduser().absolute()
    except (UnicodeError, RuntimeError, OSError) as error:
        raise InvalidInput(f"The database path {path!a} can't be used: {error}") from None
