"""Something kept for each recent thread, within a bound in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

from wellkept import limits
from wellkept.common.forks import ProcessLocal

#: Roughly what Python adds to each cached piece of bytes, and to each thread.
PIECE_OVERHEAD = 200
_THREAD_OVERHEAD = 4 * limits.KIB


class Sized(Protocol):
    @property
    def size(self) -> int: ...


Kept = TypeVar("Kept", bound=Sized)


class _Slot(Generic[Kept]):
    def __init__(self, kept: Kept) -> None:
        self.kept = kept
        self.lock = threading.Lock()
        self.counted = 0


class ThreadCache(ProcessLocal, Generic[Kept]):
    def __init__(self, create: Callable[[], Kept]) -> None:
        self._create = create
        super().__init__()

    def _start_afresh(self) -> None:
        self._slots: OrderedDict[str, _Slot[Kept]] = OrderedDict()
        self._lock = threading.Lock()
        self.size = 0

    @contextmanager
    def using(self, thread: str) -> Iterator[Kept]:
        """Have what is kept for a thread to oneself. Afterwards the least recent ones may go."""
        with self._lock:
            slot = self._slots.get(thread)
            if slot is None:
                slot = self._slots[thread] = _Slot(self._create())
            self._slots.move_to_end(thread)
        with slot.lock:
            try:
                yield slot.kept
            finally:
                self._count(thread, slot)

    def peek(self, thread: str) -> Kept | None:
        """What is kept, for one look, while others may be using it."""
        slot = self._slots.get(thread)
        return None if slot is None else slot.kept

    def drop(self, thread: str) -> None:
        with self._lock:
            if slot := self._slots.pop(thread, None):
                self.size -= slot.counted

    def _count(self, thread: str, slot: _Slot[Kept]) -> None:
        size = slot.kept.size + _THREAD_OVERHEAD
        with self._lock:
            if self._slots.get(thread) is not slot:
                return
            self.size += size - slot.counted
            slot.counted = size
            if size > limits.THREAD_CACHE_BYTES:
                self._slots.move_to_end(thread, last=False)
            while self.size > limits.THREAD_CACHE_BYTES:
                self.size -= self._slots.popitem(last=False)[1].counted
