"""A store as a file: backing it up, and keeping imports and exports off it."""

import os
import re
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from wellkept import limits
from wellkept.errors import InvalidInput, Unavailable
from wellkept.storage.base import Storage
from wellkept.storage.sqlite.storage import SqliteStorage

#: How every SQLite file begins.
SIGNATURE = b"SQLite format 3\0"

_HEADER_BYTES = 100
_USER_VERSION = slice(60, 64)
_COMPANION = re.compile(r"(.+)-(?:wal|shm|journal)")


def copy_into(storage: Storage, empty_file: Path) -> None:
    """Copy one snapshot while writers carry on. Free pages, and what they held, stay behind."""
    if not isinstance(storage, SqliteStorage):
        raise InvalidInput(
            "backup copies a SQLite store. For Postgres use export, or pg_dump --schema wellkept."
        )
    with storage.outside_transaction(writing=False) as driver:
        try:
            driver.execute("VACUUM INTO ?", (str(empty_file),))
        except sqlite3.OperationalError as error:
            # Only the copy is written to, so the store's own disk is not to blame.
            if error.sqlite_errorcode not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                raise
            raise Unavailable(
                f"The disk that holds {empty_file.parent} failed or is full, so no backup was made."
            ) from error
        checksum = _checksum(empty_file)
        with closing(sqlite3.connect(empty_file)) as copy:
            copy.execute(f"PRAGMA user_version = {checksum}")
            copy.execute("PRAGMA journal_mode = WAL")


def is_backup(path: Path) -> bool:
    """Whether `copy_into` made the file and nothing has been written to it since.

    A backup has its own checksum in its header. Once it is used as a store, that no longer fits.
    """
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    marked = int.from_bytes(header[_USER_VERSION]) if header.startswith(SIGNATURE) else 0
    return marked != 0 and marked == _checksum(path)


def _checksum(path: Path) -> int:
    """Of all but the header. It is odd and positive, so no unmarked file has it."""
    crc = 0
    with path.open("rb") as file:
        file.seek(_HEADER_BYTES)
        while block := file.read(limits.MIB):
            crc = zlib.crc32(block, crc)
    return crc >> 1 | 1


def is_in_use(path: Path) -> bool:
    """Whether it is part of an open database, whose locks reading and closing it would drop."""
    name = os.path.realpath(path)
    companion = _COMPANION.fullmatch(name)
    return os.path.lexists(f"{companion[1] if companion else name}-wal")


def check_not_in_use(storage: Storage, path: Path) -> None:
    """Refuse a path that belongs to this store, to an open database, or to any database's log."""
    # Nothing is opened here: closing a file drops all this process's locks on it.
    own = storage.path if isinstance(storage, SqliteStorage) else None
    if own and own.exists() and path.exists() and path.samefile(own):
        raise InvalidInput(f"{path} is the store itself. Name another file.")
    if (companion := _COMPANION.fullmatch(str(path))) and Path(companion[1]).is_file():
        raise InvalidInput(f"{path} is part of the database {companion[1]}. Name another file.")
    if Path(f"{path}-wal").exists():
        raise InvalidInput(f"{path} is a database that is in use. Name another file.")
