"""SQLite: one file, or memory."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection, QueuePool, StaticPool, Table, create_engine
from sqlalchemy.dialects import sqlite

from wellkept import limits
from wellkept.errors import InvalidInput, Unavailable, WellkeptError
from wellkept.storage.base import Findings, Owners, Storage, Transaction, Upsert
from wellkept.storage.fork_gate import GATE
from wellkept.storage.schema import SCHEMA

MEMORY = ":memory:"
APPLICATION_ID = int.from_bytes(b"WKPT")

_creating = threading.Lock()


class SqliteStorage(Storage):
    driver_error = sqlite3.Error

    def __init__(self, path: Path | None) -> None:
        """Open a file, or with None a store that lasts as long as this object."""
        _check_version()
        self.path = path
        self._identity = object() if path is None else os.path.realpath(path)
        self._lock = threading.Lock()
        # The pool costs as much as a short transaction, so the last connection stays out of it.
        self._at_hand: list[Connection] = []
        pool: dict[str, object] = {"poolclass": StaticPool}
        if path is not None:
            _check_place(path)
            pool = {"poolclass": QueuePool, "pool_size": 8, "max_overflow": -1}
        engine = create_engine(
            URL.create("sqlite"),
            creator=self._connect,
            execution_options={"schema_translate_map": {SCHEMA: None}},
            hide_parameters=True,
            **pool,
        )
        super().__init__(engine, str(path or MEMORY))

    def close(self) -> None:
        self.closed = True
        with GATE.using(self._identity):
            self._return_to_pool()
            super().close()

    @staticmethod
    def upsert(table: Table) -> Upsert:
        return sqlite.insert(table)

    def examine(self) -> Findings:
        with self.administer() as tx:
            verdict = tx.connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
        damage = [] if verdict == "ok" else ["The file is damaged. Restore it from a backup."]
        return Findings(f"SQLite {sqlite3.sqlite_version}", None, damage, [])

    def is_set_up(self, tx: Transaction) -> bool:
        ask = tx.connection.exec_driver_sql
        application = ask("PRAGMA application_id").scalar()
        if application == APPLICATION_ID:
            return True
        if application or ask("SELECT 1 FROM sqlite_master LIMIT 1").first():
            raise InvalidInput(
                f"{self.location} is another program's SQLite database, not a wellkept store. "
                "It was left untouched; choose another file."
            )
        return False

    @contextmanager
    def migrating(self) -> Iterator[Transaction]:
        self._use_write_ahead_log()
        with self.administer(writing=True) as tx:
            yield tx
            tx.connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")

    @contextmanager
    def outside_transaction(self, *, writing: bool) -> Iterator[sqlite3.Connection]:
        """For the statements that can't run within one, such as VACUUM."""
        self._check_open()
        with self._our_errors(), self._turn(writing), self.engine.connect() as connection:
            yield cast(sqlite3.Connection, connection.connection.driver_connection)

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

    @contextmanager
    def _turn(self, writing: bool) -> Iterator[None]:
        if self._identity in GATE.caught_in_use:
            raise Unavailable(
                f"This process was forked in the middle of a transaction on {self.location}, so "
                'it can\'t use it safely. Fork at another time, or start processes by "spawn".'
            )
        # SQLite's own waiting polls, so writers queue here. Memory has a single connection.
        queue = self._locked() if writing or self.path is None else nullcontext()
        with GATE.using(self._identity), queue:
            yield

    @contextmanager
    def _locked(self) -> Iterator[None]:
        lock = self._lock
        if not lock.acquire(timeout=limits.LOCK_WAIT_SECONDS):
            raise self._stayed_locked()
        try:
            yield
        finally:
            lock.release()

    def _borrow(self) -> Connection:
        try:
            return self._at_hand.pop()
        except IndexError:
            return self.engine.connect()

    def _give_back(self, connection: Connection) -> None:
        if self._at_hand or self.closed:
            connection.close()
        else:
            self._at_hand.append(connection)

    def _return_to_pool(self) -> None:
        with suppress(IndexError):
            while True:
                self._at_hand.pop().close()

    def _begin(self, driver: sqlite3.Connection, owners: Owners, writing: bool) -> None:
        driver.execute("BEGIN IMMEDIATE" if writing else "BEGIN")

    def _before_fork(self) -> None:
        # A child that inherits a connection believes that it holds the parent's file locks.
        if self.path is not None:
            self._return_to_pool()
            self.engine.pool.dispose()

    def _after_fork_in_child(self) -> None:
        self._lock = threading.Lock()

    def _stayed_locked(self) -> Unavailable:
        return Unavailable(
            f"{self.location} stayed locked by another writer for {limits.LOCK_WAIT_SECONDS} "
            "seconds. Nothing was changed; try again."
        )

    def _explain(self, error: BaseException) -> WellkeptError:
        where = self.location
        match _primary_code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return self._stayed_locked()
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
