"""Makes a fork fall between SQLite transactions.

SQLite counts a process's file locks in memory, which a child inherits without the locks. If any
connection is open at the fork, the child waits for a writer that it doesn't have, or writes to a
log that its parent is free to delete.
"""

import threading
from collections.abc import Hashable

from wellkept import limits
from wellkept.common.forks import ProcessLocal


class ForkGate(ProcessLocal):
    def __init__(self) -> None:
        #: The databases that were still in use when this process, or an ancestor, was forked.
        self.caught_in_use: set[Hashable] = set()
        self._visits: dict[object, tuple[int, Hashable]] = {}
        super().__init__()

    def enter(self, visit: object, database: Hashable) -> None:
        """Wait for any fork to finish, and hold off others until `leave`."""
        thread = threading.get_ident()
        with self._lock:
            # Neither a thread that is forking nor one that it waits for may be held up.
            while self._forking and thread not in self._forking | self._threads_inside():
                self._changed.wait()
            self._visits[visit] = thread, database

    def leave(self, visit: object) -> None:
        with self._lock:
            self._visits.pop(visit, None)
            if self._forking:
                self._changed.notify_all()

    def _before_fork(self) -> None:
        """Wait for other threads to leave, and keep them out until the fork is done."""
        self._changed.acquire()
        alone = {threading.get_ident()}
        self._forking |= alone
        self._changed.wait_for(lambda: self._threads_inside() <= alone, limits.FORK_WAIT_SECONDS)

    def _after_fork_in_parent(self) -> None:
        self._forking.discard(threading.get_ident())
        self._changed.notify_all()
        self._changed.release()

    def _start_afresh(self) -> None:
        self.caught_in_use.update(database for _, database in self._visits.values())
        # Entered directly, since Ctrl+C could strike inside a condition's `__enter__`.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._visits = {}
        self._forking: set[int] = set()

    def _threads_inside(self) -> set[int]:
        return {thread for thread, _ in self._visits.values()}


GATE = ForkGate()
