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
        # Every transaction looks at both files, and pathlib would take longer than the system does.
        self._name, self._log_name = str(path), str(self._log_path)
        self._log: int | None = None
        self._log_inode = 0
        self._is_moved = self._is_overwritten = False
        #: Whether the file changed in a way that the connections' caches may have missed.
        self.is_in_doubt = False
        try:
            self._salt, self._seen = self._read_salt(), fingerprint(path)
            self._number = _number_in(path)
            if self._has_foreign_log():
                raise Unavailable(
                    f"{path} was replaced, but {self._log_path.name} is still the old file's log, "
                    "and would damage it. Nothing was changed. Move the -wal and -shm files away."
                )
        except BaseException:
            self.close()
            raise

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

    def _read_salt(self) -> bytes:
        """Returns a value that changes whenever the log starts over."""
        if self._log is None:
            with suppress(OSError):  # SQLite takes no locks on the log, so closing it drops none.
                log = os.open(self._log_path, os.O_RDWR | getattr(os, "O_BINARY", 0))
                self._log, self._log_inode = log, os.fstat(log).st_ino
        return self._read_log(0, _LOG_HEADER.size)

    def _has_foreign_log(self) -> bool:
        if not self._number:  # A file that was never numbered gets any number.
            return False
        possible = self._possible_numbers(is_new_log=True)
        is_steady = self._read_salt() == self._salt and _number_in(self._path) == self._number
        return bool(possible) and self._number not in possible and is_steady

    def _look(self) -> None:
        salt, now = self._read_salt(), fingerprint(self._name)
        if (salt, now) == (self._salt, self._seen):
            return
        if not (now and self._seen and now.inode == self._seen.inode):
            self._is_moved = now != self._seen
            return
        if (number := _number_in(self._path)) != self._number:
            possible = self._possible_numbers(is_new_log=salt != self._salt)
            if self._read_salt() != salt or _number_in(self._path) != number:
                return  # A checkpoint is under way. The next look will tell.
            self._is_overwritten = bool(possible) and number not in possible
            self.is_in_doubt |= not possible
        self._salt, self._seen, self._number = salt, now, number

    def _has_lost_log(self) -> bool:
        if self._log is None:
            return False
        log = fingerprint(self._log_name)
        return log is None or log.inode != self._log_inode

    def _possible_numbers(self, *, is_new_log: bool) -> set[int]:
        """Returns the numbers that a checkpoint can have given the file, or none if any can be."""
        if is_new_log and not self._log_continues_numbering():
            return set()
        numbers = [number for page, _, number in self._frames() if page == 1]
        if is_new_log and numbers:
            numbers.append(numbers[0] - 1 or _HIGHEST_NUMBER)
        return set(numbers)

    def _log_continues_numbering(self) -> bool:
        """Whether the log's first number can be trusted to follow the last of the log before.

        Not if its page may be half written, or was written alone, as by `PRAGMA user_version`, or
        with all the others, as when SQLite restores a backup.
        """
        written = set()
        for page, pages, _ in self._frames():
            written.add(page)
            if pages and 1 in written:
                return 1 < len(written) < pages - 1  # One page of a large file is never used.
            if pages:
                written.clear()
        return False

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
