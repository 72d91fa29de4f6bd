"""Waiting for SQLite's locks, where its own way of waiting won't do."""

import sqlite3
import time
from collections.abc import Callable


def wait_until(condition: Callable[[], bool], seconds: float, pause: float = 0.002) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def succeeds(connection: sqlite3.Connection, sql: str) -> bool:
    """Run a statement. Returns False if another connection's lock is in its way."""
    try:
        connection.execute(sql)
    except sqlite3.OperationalError as error:
        if primary_code(error) != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def primary_code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
