"""One transaction on SQLite: waiting for its turn, and running its flights."""

import json
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from sqlalchemy.dialects import sqlite

from wellkept import limits
from wellkept.common.cancellation import committing
from wellkept.errors import Unavailable
from wellkept.storage.base import Storage
from wellkept.storage.sqlite.connections import Connections
from wellkept.storage.sqlite.fork_gate import GATE
from wellkept.storage.sqlite.opening import MEMORY, Connection, ReadOnly, companion, fingerprint
from wellkept.storage.sqlite.replacement import number_commit
from wellkept.storage.sqlite.waiting import succeeds, wait_until
from wellkept.storage.statements import Compiler, Put
from wellkept.storage.transaction import Columns, GuardFailed, OutcomeUnknown, Request

COMPILER = Compiler(sqlite.dialect(), sqlite.insert, has_schemas=False)


class SqliteSession:
    def __init__(
        self, storage: Storage, connections: Connections, owner: str | None, writing: bool
    ) -> None:
        self._storage, self._connections = storage, connections
        self._owner, self._writing = owner, writing
        self._connection: Connection | None = None
        self._changes_before = 0

    def exchange(self, requests: Sequence[Request], commits: bool) -> None:
        connection = self._connection or self.begin()
        try:
            for request in requests:
                request.reply = _run(connection, request)
        finally:
            if isinstance(connection, ReadOnly) and connection.is_outdated():
                raise Unavailable(f"{self._connections.path} changed while being read. Try again.")
        if commits and self._writing:
            self._commit(connection)
        elif commits:
            connection.execute("COMMIT")

    def begin(self) -> Connection:
        # SQLite's own wait is deaf to Ctrl+C, and tries too seldom to get in between busy writers.
        connection = self.borrow(waits_for_locks=not self._writing)
        if self._writing:
            self._wait_for(lambda: _lock(connection))
            self._changes_before = connection.total_changes
        else:
            connection.execute("BEGIN")
        return connection

    def borrow(self, *, waits_for_locks: bool = True) -> Connection:
        connections = self._connections
        if connections.identity in GATE.caught_in_use:
            raise Unavailable(
                f"This process was forked in the middle of a transaction on {connections.path}, so "
                'it can\'t use it safely. Fork at another time, or start processes by "spawn".'
            )
        GATE.enter(self, connections.identity)
        if self._writing or connections.path is None:
            turn = connections.turn
            self._wait_for(lambda: turn.take(self, self._owner, limits.LOCK_WAIT_SECONDS))
        self._storage.check_open()
        self._connection = connections.take(self)
        self._connection.set_busy_timeout(limits.LOCK_WAIT_SECONDS if waits_for_locks else 0)
        return self._connection

    def release(self) -> None:
        self._connections.give_back(self)
        if self._storage.closed:
            self._connections.close()
        self._connections.turn.give_back(self)
        GATE.leave(self)

    def _commit(self, connection: Connection) -> None:
        path = self._connections.path
        if self._connections.is_replaced():
            raise Unavailable(f"{path} was replaced during this write. Nothing was changed.")
        if path and connection.total_changes != self._changes_before:
            number_commit(connection)
        with committing():
            connection.execute("COMMIT")
        if self._connections.is_replaced():
            raise OutcomeUnknown(
                f"{path} was replaced while committing, so the outcome of this write is unknown."
            )

    def _wait_for(self, attempt: Callable[[], bool]) -> None:
        """Try again for as long as the lock's holder is at work, as on a large erasure."""
        deadline = time.monotonic() + limits.MIGRATION_WAIT_SECONDS
        while not attempt():
            if time.monotonic() > deadline or not self._was_written_lately():
                raise stayed_locked(self._connections.path or MEMORY)

    def _was_written_lately(self) -> bool:
        path = self._connections.path
        files = [fingerprint(path), fingerprint(companion(path, "wal"))] if path else []
        since = time.time() - limits.LOCK_WAIT_SECONDS / 2
        return any(file and file.written_ns > since * 1e9 for file in files)


def stayed_locked(location: object) -> Unavailable:
    return Unavailable(
        f"{location} stayed locked by another writer for {limits.LOCK_WAIT_SECONDS} "
        "seconds. Nothing was changed; try again."
    )


def _lock(connection: Connection) -> bool:
    return wait_until(partial(succeeds, connection, "BEGIN IMMEDIATE"), limits.LOCK_WAIT_SECONDS)


def _run(connection: Connection, request: Request) -> list[Columns]:
    statement = request.statement
    if isinstance(statement, Put):
        connection.executemany(_insert(statement), request.parameters)
        return []
    sql, arguments = COMPILER.bind(statement, request.parameters)
    bound = [json.dumps(one) if isinstance(one, list) else one for one in arguments]
    cursor = connection.execute(sql, bound)
    if request.is_guard and cursor.rowcount < 1:
        raise GuardFailed
    return cursor.fetchall()


@lru_cache(maxsize=64)
def _insert(statement: Put) -> str:
    return statement.sql(statement.table.name, f"({', '.join('?' * len(statement.columns))})")
