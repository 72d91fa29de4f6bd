"""Makes a fork fall between SQLite transactions.

SQLite counts a process's file locks in memory, which a child inherits without the locks. If any
connection is open at the fork, the child waits for a writer that it doesn't have, or writes to a
log that its parent is free to delete.
"""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from wellkept import limits


class ForkGate:
    def __init__(self) -> None:
        #: The databases that were still in use when this process, or an ancestor, was forked.
        self.caught_in_use: set[Hashable] = set()
        self._start_empty()

    @contextmanager
    def using(self, database: Hashable) -> Iterator[None]:
        visit, thread = object(), threading.get_ident()
        with self._changed:
            # Neither a thread that is forking nor one that it waits for may be held up.
            while self._forking and thread not in self._forking | self._threads_inside():
                self._changed.wait()
            self._visits[visit] = thread, database
        try:
            yield
        finally:
            with self._changed:
                self._visits.pop(visit, None)
                if self._forking:
                    self._changed.notify_all()

    def shut(self) -> None:
        """Wait for other threads to leave, and keep them out until the fork is done."""
        self._changed.acquire()
        alone = {threading.get_ident()}
        self._forking |= alone
        self._changed.wait_for(lambda: self._threads_inside() <= alone, limits.FORK_WAIT_SECONDS)

    def open_in_parent(self) -> None:
        self._forking.discard(threading.get_ident())
        self._changed.notify_all()
        self._changed.release()

    def open_in_child(self) -> None:
        self.caught_in_use.update(database for _, database in self._visits.values())
        self._start_empty()

    def _threads_inside(self) -> set[int]:
        return {thread for thread, _ in self._visits.values()}

    def _start_empty(self) -> None:
        self._changed = threading.Condition()
        self._visits: dict[object, tuple[int, Hashable]] = {}
        self._forking: set[int] = set()


GATE = ForkGate()
