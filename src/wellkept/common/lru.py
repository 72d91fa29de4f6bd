"""A cache that is bounded in bytes, and evicts the least recently used entries."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

from wellkept.common.forks import ProcessLocal

Key = TypeVar("Key")
Entry = TypeVar("Entry")


class Lru(ProcessLocal, Generic[Key, Entry]):
    def __init__(self, create: Callable[[], Entry]) -> None:
        self._create = create
        super().__init__()

    def get(self, key: Key) -> Entry:
        """Return the key's entry, which is created if it is missing."""
        with self._lock:
            if key not in self._entries:
                self._entries[key] = self._create(), 0
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def peek(self, key: Key) -> Entry | None:
        return self._entries.get(key, (None, 0))[0]

    def held(self) -> list[Key]:
        with self._lock:
            return list(self._entries)

    def resize(self, key: Key, entry: Entry, size: int, capacity: int) -> None:
        """Record an entry's new size, and evict others to make room. The newest always stays."""
        with self._lock:
            if self.peek(key) is entry:
                self.size += size - self._entries[key][1]
                self._entries[key] = entry, size
            while self.size > capacity and len(self._entries) > 1:
                self.size -= self._entries.popitem(last=False)[1][1]

    def drop(self, key: Key) -> None:
        with self._lock:
            self.size -= self._entries.pop(key, (None, 0))[1]

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[Key, tuple[Entry, int]] = OrderedDict()
        self.size = 0
