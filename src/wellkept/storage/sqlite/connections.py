"""Connections to one SQLite database: reusing them, taking turns, and running a flight."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from sqlalchemy.dialects import sqlite

from wellkept import limits
from wellkept.common.forks import ProcessLocal
from wellkept.errors import Unavailable
from wellkept.storage.sqlite.fork_gate import GATE
from wellkept.storage.statements import Compiler, Put
from wellkept.storage.transaction import Columns, Ending, GuardFailed, Request

COMPILER = Compiler(sqlite.dialect(), sqlite.insert, has_schemas=False)
_MOST_IDLE = 8


class Connections(ProcessLocal):
    def __init__(self, path: Path | None, connect: Callable[[], sqlite3.Connection]) -> None:
        """With no path, the store lives in one connection, which threads take turns to use."""
        self.path = path
        self.connect = connect
        self.identity = object() if path is None else os.path.realpath(path)
        self.idle: list[sqlite3.Connection] = []
        self.closed = False
        super().__init__()

    def close(self) -> None:
        self.closed = True
        visit = GATE.enter(self.identity)
        try:
            self._close_idle()
        finally:
            GATE.leave(visit)

    def _close_idle(self) -> None:
        idle, self.idle = self.idle, []
        for connection in idle:
            connection.close()

    def _before_fork(self) -> None:
        # A child that inherits a connection believes that it holds the parent's file locks.
        if self.path is not None:
            self._close_idle()

    def _start_afresh(self) -> None:
        # SQLite's own waiting polls, so writers queue here.
        self.turn = threading.Lock()


class SqliteSession:
    def __init__(self, connections: Connections, writing: bool) -> None:
        self._connections = connections
        self._writing = writing
        self._visit: object | None = None
        self._turn: threading.Lock | None = None
        self._connection: sqlite3.Connection | None = None

    def exchange(self, requests: Sequence[Request], ending: Ending | None) -> None:
        if (connection := self._connection) is None:
            connection = self.borrow()
            connection.execute("BEGIN IMMEDIATE" if self._writing else "BEGIN")
        for request in requests:
            request.reply = _run(connection, request)
            if request.is_guard and not request.reply:
                raise GuardFailed
        if ending:
            connection.execute(ending)

    def borrow(self) -> sqlite3.Connection:
        connections = self._connections
        if connections.identity in GATE.caught_in_use:
            raise Unavailable(
                f"This process was forked in the middle of a transaction on {connections.path}, so "
                'it can\'t use it safely. Fork at another time, or start processes by "spawn".'
            )
        self._visit = GATE.enter(connections.identity)
        if self._writing or connections.path is None:
            turn = connections.turn
            if not turn.acquire(timeout=limits.LOCK_WAIT_SECONDS):
                raise stayed_locked(connections.path or ":memory:")
            self._turn = turn
        if connections.closed:
            raise Unavailable("This database has been closed. Call connect() again.")
        try:
            self._connection = connections.idle.pop()
        except IndexError:
            self._connection = connections.connect()
        return self._connection

    def release(self) -> None:
        try:
            if connection := self._connection:
                self._give_back(connection)
        finally:
            if self._turn:
                self._turn.release()
            GATE.leave(self._visit)

    def _give_back(self, connection: sqlite3.Connection) -> None:
        connections = self._connections
        try:
            connection.rollback()
            reusable = not connections.closed and len(connections.idle) < _MOST_IDLE
        except sqlite3.Error:
            reusable = False
        if reusable:
            connections.idle.append(connection)
        else:
            connection.close()


def stayed_locked(location: object) -> Unavailable:
    return Unavailable(
        f"{location} stayed locked by another writer for {limits.LOCK_WAIT_SECONDS} "
        "seconds. Nothing was changed; try again."
    )


def _run(connection: sqlite3.Connection, request: Request) -> list[Columns]:
    statement = request.statement
    if isinstance(statement, Put):
        row = f"({', '.join('?' * len(statement.columns))})"
        connection.executemany(statement.sql(statement.table.name, row), request.parameters)
        return []
    sql, arguments = COMPILER.bind(statement, request.parameters)
    bound = [json.dumps(one) if isinstance(one, list) else one for one in arguments]
    return connection.execute(sql, bound).fetchall()
