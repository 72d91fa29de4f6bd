"""Leaving no trace in a SQLite file of what was erased."""

from __future__ import annotations

import re
import sqlite3
from typing import TYPE_CHECKING

from wellkept import limits
from wellkept.errors import Unavailable, warn

if TYPE_CHECKING:
    from wellkept.storage.sqlite.storage import SqliteStorage


def scrub(storage: SqliteStorage) -> None:
    """Rewrite the file and empty its log, since deleting leaves copies in both."""
    try:
        with storage.outside_transaction(writing=True) as driver:
            driver.execute("VACUUM")
            if _empty_log(driver):
                return
        cause = "Another connection is in the middle of a read."
    except Unavailable as error:
        # The rest speaks of this rewrite's outcome, and would be taken for that of the erasure.
        cause = re.split(r"(?<=\.) (?=Nothing was|If this was)", str(error))[0]
    warn(
        f"The data is erased, but traces of it remain in {storage.path} or its log. {cause} "
        "Run erase again to remove them."
    )


def _empty_log(driver: sqlite3.Connection) -> bool:
    # Writers wait behind a checkpoint, so it must give up on a reader well before they would.
    [usual] = driver.execute("PRAGMA busy_timeout").fetchone()
    driver.execute(f"PRAGMA busy_timeout = {int(limits.SCRUB_WAIT_SECONDS * 1000)}")
    try:
        busy, _, _ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        driver.execute(f"PRAGMA busy_timeout = {usual}")
    return not busy
