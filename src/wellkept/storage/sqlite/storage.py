"""SQLite: one file, or memory."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from wellkept import limits
from wellkept.errors import InvalidInput, Unavailable, WellkeptError
from wellkept.storage.base import Findings, Storage
from wellkept.storage.sqlite.connections import COMPILER, Connections, SqliteSession, stayed_locked
from wellkept.storage.sqlite.scrubbing import scrub
from wellkept.storage.transaction import Mode, Session, Transaction

MEMORY = ":memory:"
APPLICATION_ID = int.from_bytes(b"WKPT")

_creating = threading.Lock()


class SqliteStorage(Storage):
    compiler = COMPILER
    driver_error = sqlite3.Error

    def __init__(self, path: Path | None) -> None:
        """Open a file, or with None a store that lasts as long as this object."""
        _check_version()
        if path is not None:
            _check_place(path)
        super().__init__(str(path or MEMORY))
        self.path = path
        self._connections = Connections(path, self._connect)

    def session(self, mode: Mode, administrative: bool) -> Session:
        return SqliteSession(self._connections, writing=mode is Mode.WRITE)

    def close(self) -> None:
        super().close()
        self._connections.close()

    def examine(self, model: str | None = None) -> Findings:
        with self.administer() as tx:
            verdict = tx.ask("PRAGMA quick_check(1)").value
        damage = [] if verdict == "ok" else ["The file is damaged. Restore it from a backup."]
        return Findings(f"SQLite {sqlite3.sqlite_version}", None, damage, [])

    def is_set_up(self, tx: Transaction) -> bool:
        application = tx.ask("PRAGMA application_id")
        anything = tx.ask("SELECT 1 FROM sqlite_master LIMIT 1")
        if application.value == APPLICATION_ID:
            return True
        if application.value or anything.value:
            raise InvalidInput(
                f"{self.location} is another program's SQLite database, not a wellkept store. "
                "It was left untouched; choose another file."
            )
        return False

    @contextmanager
    def migrating(self) -> Iterator[Transaction]:
        self._use_write_ahead_log()
        with self.administer(writing=True) as tx:
            tx.ask("SELECT 1")
            tx.flush()  # This takes the lock.
            yield tx
            tx.send(f"PRAGMA application_id = {APPLICATION_ID}")

    def prepare_to_scrub(self, tx: Transaction, owners: list[str]) -> Callable[[], None]:
        return partial(scrub, self) if self.path else lambda: None

    @contextmanager
    def outside_transaction(self, *, writing: bool) -> Iterator[sqlite3.Connection]:
        """For the statements that can't run within one, such as VACUUM."""
        self._check_open()
        session = SqliteSession(self._connections, writing)
        try:
            with self.our_errors():
                yield session.borrow()
        finally:
            session.release()

    def _connect(self) -> sqlite3.Connection:
        if self.path is not None:
            _create_private(self.path)
        driver = sqlite3.connect(
            self.location,
            timeout=limits.LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            # macOS only reaches the disk with fullfsync; other systems ignore it.
            for pragma in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON"):
                driver.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            driver.close()
            raise
        return driver

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for the lock that this pragma needs, so we do.
        deadline = time.monotonic() + limits.LOCK_WAIT_SECONDS
        with self.outside_transaction(writing=False) as driver:
            while True:
                try:
                    driver.execute("PRAGMA journal_mode = WAL")
                except sqlite3.OperationalError as error:
                    if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)
                else:
                    return

    def explain(self, error: BaseException) -> WellkeptError:
        where = self.location
        match _primary_code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return stayed_locked(where)
            case sqlite3.SQLITE_NOTADB:
                return _not_a_database(where)
            case sqlite3.SQLITE_CORRUPT:
                return _damaged(where, error)
            # The driver's own error, which has no code and quotes the stored text.
            case 0 if "decode to UTF-8" in str(error):
                return _damaged(where, "a value is no longer text")
            case sqlite3.SQLITE_FULL:
                return Unavailable(
                    f"The disk that holds {where} is full. Nothing was changed; free some space."
                )
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return Unavailable(
                    f"Can't write to {where} ({error}). "
                    "Check that the file and its folder are writable."
                )
            case sqlite3.SQLITE_IOERR:
                return Unavailable(
                    f"The disk that holds {where} failed or is full ({error}). "
                    "If this was a write, its outcome is unknown."
                )
        return Unavailable(f"SQLite failed on {where}: {error}")


def _create_private(path: Path) -> None:
    """Create the file with mode 0600 if it is missing. SQLite gives -wal and -shm the same mode."""
    # Closing a file drops this process's locks on it, so no other thread may connect meanwhile.
    # SQLite will report whatever keeps the file from being made.
    with _creating, suppress(OSError):
        Path(os.path.realpath(path)).touch(0o600, exist_ok=False)


def _primary_code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _damaged(where: object, sign: object) -> Unavailable:
    return Unavailable(f"{where} is damaged ({sign}). Restore it from a backup.")


def _not_a_database(where: object) -> InvalidInput:
    return InvalidInput(
        f"{where} is not a wellkept database. It was left untouched; choose another file."
    )


def _check_version() -> None:
    if sqlite3.sqlite_version_info < (3, 35):  # The first that has RETURNING.
        raise Unavailable(
            f"wellkept needs SQLite 3.35 or later, but this Python has {sqlite3.sqlite_version}. "
            "Use a Python that brings its own, such as uv's or conda's, or use Postgres."
        )


def _check_place(path: Path) -> None:
    # os.path answers False where pathlib would raise, and SQLite then says what is wrong.
    if os.path.isdir(path):  # noqa: PTH112
        raise InvalidInput(f"{path} is a folder. Name a file in it, such as {path / 'agent.db'}")
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise Unavailable(f"Can't create {path}: there is no folder {path.parent} to write to.")
    # SQLite would take a file of one byte for an empty one, and write over it.
    if os.path.isfile(path) and path.stat().st_size == 1:  # noqa: PTH113
        raise _not_a_database(path)
