"""A step's writes and its checkpoint in one commit.

A graph saves a task's writes in the background, and the step's checkpoint follows at once. So the
writes wait a moment for it, which saves two commits in five. Neither call returns before its
entries are durable.

Some callers send a checkpoint only after the writes have returned. So waiting starts when a
checkpoint arrives while writes are being stored, and stops when none comes in time.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from queue import Empty, SimpleQueue

from wellkept import limits
from wellkept.common.cancellation import is_cancellable
from wellkept.common.forks import ProcessLocal
from wellkept.errors import InvalidInput
from wellkept.threads.protocol import Entry

Store = Callable[[Sequence[Entry]], None]

_WAIT_SECONDS = 0.01


class _Offer:
    """Writes that a checkpoint may take along."""

    def __init__(self, writes: Sequence[Entry]) -> None:
        self.writes = writes
        self._claim = threading.Lock()
        self._outcome: SimpleQueue[bool] = SimpleQueue()

    def claim(self) -> bool:
        """Only the first caller gets True, and with it the job of storing the writes."""
        return self._claim.acquire(blocking=False)

    def report(self, is_stored: bool) -> None:
        self._outcome.put(is_stored)

    def outcome(self, seconds: float) -> bool | None:
        """Wait to hear whether the writes were stored. Returns None if nobody says."""
        try:
            return self._outcome.get(timeout=seconds)
        except Empty:
            return None


class Grouping(ProcessLocal):
    """Joins calls that have the same key. If their commit fails, the writes try again alone."""

    def put_writes(self, key: Hashable, writes: Sequence[Entry], store: Store) -> None:
        # A call that may be cancelled has to make its own commit, so that it can refuse to.
        if self._is_worth_waiting and not is_cancellable() and self._hand_over(key, writes):
            return
        try:
            self._storing_writes.add(key)
            store(writes)
        finally:
            self._storing_writes.discard(key)

    def put_checkpoints(self, key: Hashable, entries: Sequence[Entry], store: Store) -> None:
        if key in self._storing_writes:
            self._is_worth_waiting = True
        offer, is_stored = self._offers.pop(key, None), False
        if offer is None or not offer.claim():
            store(entries)
            return
        try:
            store([*offer.writes, *entries])
            is_stored = True
        except InvalidInput:  # The fault may lie with the writes.
            store(entries)
        finally:
            offer.report(is_stored)

    def _hand_over(self, key: Hashable, writes: Sequence[Entry]) -> bool:
        """Offer writes to the next checkpoint. Returns whether they were stored with it."""
        offer = _Offer(writes)
        try:
            if self._offers.setdefault(key, offer) is not offer:
                return False
            if (is_stored := offer.outcome(_WAIT_SECONDS)) is not None:
                return is_stored
            if offer.claim():
                self._is_worth_waiting = False
                return False
            return bool(offer.outcome(limits.LOCK_WAIT_SECONDS))
        finally:
            if self._offers.get(key) is offer:
                self._offers.pop(key, None)

    def _start_afresh(self) -> None:
        self._offers: dict[Hashable, _Offer] = {}
        # These two are only hints, so they need no lock.
        self._storing_writes: set[Hashable] = set()
        self._is_worth_waiting = False
