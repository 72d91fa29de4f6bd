"""Leaving no trace in a SQLite file of what was erased, while writers carry on.

`secure_delete` blanks deleted rows. Copies remain in the log, and in the unused middle of pages
that were once rebalanced. VACUUM would remove those, but shuts out writers until the whole file is
rewritten. So the unused parts are blanked in place, a slice of the file at a time.

That is safe because the write lock is held and the log is all copied, so nobody else writes to the
file, and because SQLite never reads those bytes, so it doesn't matter which survive a power cut.
"""

from __future__ import annotations

import os
import re
import secrets
import sqlite3
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from wellkept import limits
from wellkept.errors import Unavailable, warn
from wellkept.storage.queries import properties
from wellkept.storage.sqlite.replacement import number_commit
from wellkept.storage.sqlite.waiting import wait_until
from wellkept.storage.transaction import Transaction

if TYPE_CHECKING:
    from wellkept.storage.sqlite.storage import SqliteStorage

#: A property that is set until the traces are gone, so that the next erase can finish the job.
_PENDING = "unscrubbed"
_SLICE_SECONDS = 0.3
_PAUSE_SECONDS = 0.1
# How long writers may be held up, so that the readers of the moment can finish.
_HOLD_SECONDS = 2
_PAGES_PER_READ = 256
# By the first byte of a b-tree page. See https://sqlite.org/fileformat.html#b_tree_pages
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
_CELLS_AND_CONTENT = struct.Struct(">3xHH")
# From here on, the page number that begins an overflow page can look like a b-tree's first byte.
_MOST_PAGES = 2**25


@contextmanager
def erasing(storage: SqliteStorage, tx: Transaction) -> Iterator[Callable[[], None]]:
    before = tx.ask("SELECT total_changes()")
    yield partial(_scrub, storage)
    if tx.ask("SELECT total_changes()").value != before.value:
        properties.put(tx, _PENDING, secrets.token_hex(8))


def _scrub(storage: SqliteStorage) -> None:
    try:
        with storage.administer() as tx:
            pending = properties.get(tx, _PENDING)()
        if pending is None:
            _empty_log(storage, seconds=0)  # It may hold what was deleted earlier.
            return
        # A writer that rebalances may swap a page that is yet to come with one that is done.
        if not _blank_file(storage):
            _blank_file(storage)
        _despite_readers(storage, partial(_empty_log, storage, _HOLD_SECONDS))
        with storage.administer(writing=True) as tx:
            properties.remove_if(tx, _PENDING, pending)
    except (Unavailable, OSError) as error:
        # The rest speaks of this step's outcome, and would be taken for that of the erasure.
        cause = re.split(r"(?<=\.) (?=Nothing was|If this was)", str(error))[0]
        warn(
            f"The data is erased, but traces of it remain in {storage.path} or its log. {cause} "
            "Run erase again to remove them."
        )


def _blank_file(storage: SqliteStorage) -> bool:
    """Blank the unused part of every page. Returns whether no other writer came in between."""
    with storage.outside_transaction(writing=False) as driver:
        if not _can_be_blanked(driver):
            driver.execute("VACUUM")
            return True
    blanking = _Blanking(storage)
    _despite_readers(storage, blanking.next_slice)
    while not blanking.is_done:
        time.sleep(_PAUSE_SECONDS)
        _despite_readers(storage, blanking.next_slice)
    return blanking.was_alone


def _can_be_blanked(driver: sqlite3.Connection) -> bool:
    """Whether the file has a log, and its b-tree pages can be told by their first byte."""
    return (
        driver.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        and not _pragma(driver, "auto_vacuum")
        and _pragma(driver, "page_count") < _MOST_PAGES
    )


class _Blanking:
    def __init__(self, storage: SqliteStorage) -> None:
        self._storage = storage
        self._page = 1  # Counted from 0. The first holds the schema alone.
        self._last_commit: int | None = None
        self.is_done, self.was_alone = False, True

    def next_slice(self) -> bool:
        """Returns False if readers kept the log from being copied into the file."""
        with self._storage.outside_transaction(writing=True) as driver:
            if not wait_until(lambda: _checkpoint(self._storage)[0], _HOLD_SECONDS):
                return False
            self.was_alone &= self._last_commit in (None, _pragma(driver, "user_version"))
            if not _can_be_blanked(driver):
                raise Unavailable("The file's layout changed meanwhile.")
            size, pages = _pragma(driver, "page_size"), _pragma(driver, "page_count")
            until = time.monotonic() + _SLICE_SECONDS
            with self._storage.descriptor() as file:
                while not self.is_done:
                    _blank_pages(file, self._page, size)
                    self._page += _PAGES_PER_READ
                    self.is_done = self._page >= pages
                    if time.monotonic() > until:
                        break
                os.fsync(file)
            # Connections would write their cached pages back. A commit empties the others' caches.
            number_commit(driver)
            self._last_commit = _pragma(driver, "user_version")
            driver.execute("COMMIT")
            driver.execute("PRAGMA shrink_memory")
        return True


def _blank_pages(file: int, first: int, size: int) -> None:
    os.lseek(file, first * size, os.SEEK_SET)
    pages = os.read(file, _PAGES_PER_READ * size)
    for page in range(0, len(pages), size):
        if header := _HEADER_BYTES.get(pages[page]):
            cells, content = _CELLS_AND_CONTENT.unpack_from(pages, page)
            start, end = page + header + 2 * cells, page + (content or 65536)
            if start < end <= page + size and pages[start:end] != (zeros := bytes(end - start)):
                os.lseek(file, first * size + start, os.SEEK_SET)
                os.write(file, zeros)


def _despite_readers(storage: SqliteStorage, attempt: Callable[[], bool]) -> None:
    """Repeat a step that readers can thwart. The long ones are waited for with no lock held."""
    goal = _checkpoint(storage)[1]

    def once_readers_have_moved_on() -> bool:
        nonlocal goal
        is_whole, logged, copied = _checkpoint(storage)
        if not (is_whole or (logged >= 0 and (copied >= goal or logged < goal))):
            return False
        if attempt():
            return True
        time.sleep(_PAUSE_SECONDS)
        goal = _checkpoint(storage)[1]
        return False

    if not wait_until(once_readers_have_moved_on, limits.SCRUB_WAIT_SECONDS, pause=0.02):
        raise Unavailable("Another connection stayed in the middle of a read.")


def _checkpoint(storage: SqliteStorage) -> tuple[bool, int, int]:
    """Copy the log into the file. Returns whether all was, its pages, and how many were."""
    with storage.outside_transaction(writing=False) as driver:
        busy, logged, copied = driver.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    return not busy and logged == copied, logged, copied


def _empty_log(storage: SqliteStorage, seconds: float) -> bool:
    with storage.outside_transaction(writing=False) as driver:
        driver.set_busy_timeout(seconds)
        return not _pragma(driver, "wal_checkpoint(TRUNCATE)")


def _pragma(driver: sqlite3.Connection, name: str) -> int:
    return int(driver.execute(f"PRAGMA {name}").fetchone()[0])
