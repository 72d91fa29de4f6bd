"""SQLite: one file, or memory."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from wellkept import limits
from wellkept.common import interrupts
from wellkept.errors import InvalidInput, Unavailable, WellkeptError
from wellkept.storage.base import Findings, Storage
from wellkept.storage.sqlite import descriptors, scrubbing
from wellkept.storage.sqlite.connections import connections_to
from wellkept.storage.sqlite.fork_gate import GATE
from wellkept.storage.sqlite.opening import MEMORY, Connection
from wellkept.storage.sqlite.session import COMPILER, SqliteSession, stayed_locked
from wellkept.storage.sqlite.waiting import primary_code, succeeds, wait_until
from wellkept.storage.transaction import Mode, Session, Transaction

APPLICATION_ID = int.from_bytes(b"WKPT")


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
        self._connections = connections_to(path)
        if path and not os.path.lexists(path):
            raise Unavailable(f"Can't create {path}. Check that its folder is writable.")

    def session(self, mode: Mode, owner: str | None) -> Session:
        return SqliteSession(self, self._connections, owner, writing=mode is Mode.WRITE)

    @interrupts.interruptible
    def close(self) -> None:
        super().close()
        interrupts.owe(leave := partial(GATE.leave, self))
        try:
            GATE.enter(self, self._connections.identity)
            self._connections.close()
        finally:
            interrupts.settle(leave)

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

    def erasing(
        self, tx: Transaction, owners: list[str]
    ) -> AbstractContextManager[Callable[[], None]]:
        return scrubbing.erasing(self, tx) if self.path else nullcontext(lambda: None)

    @contextmanager
    def outside_transaction(self, *, writing: bool) -> Iterator[Connection]:
        """Lend a bare connection, as for VACUUM. For writing, it holds the lock until a COMMIT."""
        session = SqliteSession(self, self._connections, None, writing)
        interrupts.owe(release := session.release)
        try:
            with self.our_errors():
                yield session.begin() if writing else session.borrow()
        finally:
            interrupts.settle(release)

    @contextmanager
    def descriptor(self) -> Iterator[int]:
        """Lend the file's descriptor to the holder of the write lock."""
        assert self.path
        with descriptors.borrow(self.path) as descriptor:
            if self._connections.is_replaced():  # The lock is then another file's.
                raise Unavailable(f"{self.path} was replaced while in use.")
            yield descriptor

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for the lock that this pragma needs, so we do.
        with self.outside_transaction(writing=False) as driver:
            pragma = "PRAGMA journal_mode = WAL"
            if not wait_until(lambda: succeeds(driver, pragma), limits.LOCK_WAIT_SECONDS):
                raise stayed_locked(self.location)

    def explain(self, error: BaseException) -> WellkeptError:
        where = self.location
        match primary_code(error):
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
            case sqlite3.SQLITE_CANTOPEN if not os.path.lexists(where):
                return Unavailable(
                    f"{where} is missing. Nothing was changed. Put it back, or call connect() "
                    "again to start a new store."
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
