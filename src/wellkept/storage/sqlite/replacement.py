"""Noticing that an open SQLite file was deleted, renamed over or copied over.

SQLite doesn't. It goes on writing to the old file, or lays the old log over the new one. A copy
keeps the file's identity, so every commit numbers the file's header. A checkpoint can only give
the file a number that its log holds, and any other comes from outside.
"""

import os
import secrets
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from wellkept.errors import Unavailable
from wellkept.storage.sqlite.opening import companion, connect_without_log, fingerprint

_HIGHEST_NUMBER = 2**31 - 1
_LOG_HEADER = struct.Struct(">8xI4x8s8x")  # The page size and the salt.
# The page, the file's pages if this ends a commit, the salt and, in page 1, the user version.
_FRAME = struct.Struct(">II8s8x60xi")
_FRAME_HEADER_BYTES = 24


def number_commit(connection: sqlite3.Connection) -> None:
    [last] = connection.execute("PRAGMA user_version").fetchone()
    last = last or secrets.randbelow(_HIGHEST_NUMBER)
    connection.execute(f"PRAGMA user_version = {last % _HIGHEST_NUMBER + 1}")


class Watch:
    """Make it before a file's first connection is opened, and close it after its last."""

    def __init__(self, path: Path) -> None:
        self._path, self._log_path = path, companion(path, "wal")
        self._seen, self._number = fingerprint(path), _number_in(path)
        self._log: int | None = None
        self._log_inode = 0
        self._is_moved = self._is_overwritten = False
        #: Whether the file changed in a way that the connections' caches may have missed.
        self.is_in_doubt = False
        self._open_log()
        if self._has_foreign_log():
            self.close()
            raise Unavailable(
                f"{path} was replaced, but {self._log_path.name} is still the old file's log, and "
                "would damage it. Nothing was changed. Move the -wal and -shm files away."
            )

    def is_replaced(self) -> bool:
        if not (self._is_moved or self._is_overwritten):
            self._look()
        return self._is_moved or self._is_overwritten or self._has_lost_log()

    def disown_log(self, connection: sqlite3.Connection | None) -> None:
        """Keep the old file's log away from the new file. Call it before closing the connection."""
        if self._log is None:
            return
        if self._is_overwritten:
            os.ftruncate(self._log, 0)  # Or closing would copy it in.
        elif self._is_moved and connection:
            with suppress(sqlite3.Error):  # The old file may live on under another name.
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if not self._has_lost_log():
            for name in "shm", "wal":
                companion(self._path, name).unlink(missing_ok=True)

    def close(self) -> None:
        log, self._log = self._log, None
        if log is not None:
            os.close(log)

    def _open_log(self) -> None:
        if self._log is None:
            with suppress(OSError):  # SQLite takes no locks on the log, so closing it drops none.
                log = os.open(self._log_path, os.O_RDWR | getattr(os, "O_BINARY", 0))
                self._log, self._log_inode = log, os.fstat(log).st_ino

    def _has_foreign_log(self) -> bool:
        # A file that was never numbered gets any number, and so does one that SQLite restores.
        if not self._number or self._log_starts_with_whole_file():
            return False
        logged = self._numbers_in_log()
        return bool(
            logged and self._number not in logged and _number_in(self._path) == self._number
        )

    def _look(self) -> None:
        self._open_log()
        if (now := fingerprint(self._path)) == self._seen:
            return
        if not (now and self._seen and now.inode == self._seen.inode):
            self._is_moved = True
            return
        if (number := _number_in(self._path)) != self._number:
            logged = self._numbers_in_log()
            if logged is None or _number_in(self._path) != number:
                return  # A checkpoint is under way. The next look will tell.
            self._is_overwritten = bool(logged) and number not in logged
            self.is_in_doubt |= not logged
        self._seen, self._number = now, number

    def _has_lost_log(self) -> bool:
        if self._log is None:
            return False
        log = fingerprint(self._log_path)
        return log is None or log.inode != self._log_inode

    def _numbers_in_log(self) -> set[int] | None:
        """Returns those of its commits and of the one before, or None if it was reset meanwhile."""
        header = self._read_log(0, _LOG_HEADER.size)
        numbers = {number for page, _, number in self._frames() if page == 1}
        numbers |= {number - 1 or _HIGHEST_NUMBER for number in numbers}
        return numbers if self._read_log(0, _LOG_HEADER.size) == header else None

    def _log_starts_with_whole_file(self) -> bool:
        written = set()
        for page, pages, _ in self._frames():
            written.add(page)
            if pages:
                return len(written) >= pages - 1  # One page of a large file is never used.
        return True

    def _frames(self) -> Iterator[tuple[int, int, int]]:
        """Read the log. See https://sqlite.org/fileformat.html#wal_file_format"""
        offset = _LOG_HEADER.size
        if len(header := self._read_log(0, offset)) < offset:
            return
        page_size, salt = _LOG_HEADER.unpack(header)
        while len(frame := self._read_log(offset, _FRAME.size)) == _FRAME.size:
            page, pages, its_salt, number = _FRAME.unpack(frame)
            if its_salt != salt:
                return
            yield page, pages, number
            offset += _FRAME_HEADER_BYTES + page_size

    def _read_log(self, offset: int, size: int) -> bytes:
        if self._log is None:
            return b""
        os.lseek(self._log, offset, os.SEEK_SET)
        return os.read(self._log, size)


def _number_in(path: Path) -> int | None:
    """Returns the number in the file itself, or None if it is no database."""
    # Through SQLite, since closing a descriptor of our own would drop this process's locks.
    try:
        with closing(connect_without_log(path)) as connection:
            connection.execute("PRAGMA writable_schema = ON")  # Bear a checkpoint's half-done work.
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB or fingerprint(path) is None:
            return None
        raise
