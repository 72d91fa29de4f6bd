"""A fair semaphore that stays correct when a thread is interrupted."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Hashable
from queue import Empty, SimpleQueue


class Slots:
    """Slots that parties, such as users, take in turn.

    A party gets another slot only while it holds fewer than are free, so none can take them all.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._lock = threading.Lock()
        self._holding: dict[object, Hashable] = {}
        self._waiting: OrderedDict[object, tuple[Hashable, SimpleQueue[bool]]] = OrderedDict()

    def take(self, holder: object, party: Hashable, seconds: float) -> bool:
        """Wait for a slot, and return whether one was taken.

        Whatever the outcome, call `give_back` afterwards, or `take` again to wait longer.
        """
        with self._lock:
            if holder in self._holding:
                return True
            if not (self._holding or self._waiting):
                self._holding[holder] = party
                return True
            _, admitted = self._waiting.setdefault(holder, (party, SimpleQueue()))
            self._admit()
        try:
            return admitted.get(timeout=seconds)
        except Empty:
            return False

    def is_held_by(self, holder: object) -> bool:
        return holder in self._holding

    def give_back(self, holder: object) -> None:
        """Free the holder's slot or its place in the queue, if it has either."""
        with self._lock:
            if not self._waiting:
                self._holding.pop(holder, None)
                return
            self._waiting.pop(holder, None)
            if holder in self._holding:
                served = self._holding.pop(holder)
                for other in [one for one, (party, _) in self._waiting.items() if party == served]:
                    self._waiting.move_to_end(other)
            self._admit()

    def _admit(self) -> None:
        held = Counter(self._holding.values())
        for holder, (party, admitted) in list(self._waiting.items()):
            if holder in self._holding or held[party] < self._count - len(self._holding):
                self._holding[holder] = party
                held[party] += 1
                admitted.put(True)
                del self._waiting[holder]
