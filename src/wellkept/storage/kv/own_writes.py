"""What this process has lately written to a service that may not show it yet."""

import heapq
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from itertools import groupby
from typing import ClassVar, NamedTuple

from wellkept import limits
from wellkept.errors import Unavailable


class _Change(NamedTuple):
    at: float
    deleted: bool


class OwnWrites:
    """Corrects what the service answers. Keys are kept for a time, and values within a size too."""

    _by_location: ClassVar[dict[tuple[int, str], "OwnWrites"]] = {}

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changes: OrderedDict[str, _Change] = OrderedDict()
        self._values: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    @classmethod
    def to(cls, location: str) -> "OwnWrites":
        """One for all savers of a process. A forked child can't use its parent's lock."""
        return cls._by_location.setdefault((os.getpid(), location), cls())

    def note(self, key: str, value: bytes | None) -> None:
        """Record a write, or with None a deletion."""
        with self._lock:
            self._forget(key)
            self._changes[key] = _Change(time.monotonic(), deleted=value is None)
            if value is not None:
                self._values[key] = value
                self._size += len(value)
            while self._size > limits.THREAD_CACHE_BYTES:
                self._size -= len(self._values.popitem(last=False)[1])
            self._forget_old()

    def value(self, key: str, answered: bytes) -> bytes:
        """The key's value, given the one that the service has. Empty if there is none."""
        with self._lock:
            self._forget_old()
            change, own = self._changes.get(key), self._values.get(key)
        if change is None:
            return answered
        if change.deleted:
            return b""
        if value := answered or own:
            return value
        raise Unavailable(
            "A checkpoint that this process wrote can't be read back yet. Try again in a minute."
        )

    def keys(self, prefix: str, listed: Iterator[str]) -> Iterator[str]:
        """The keys with a prefix, in order, given those that the service lists."""
        with self._lock:
            self._forget_old()
            own = {key: change for key, change in self._changes.items() if key.startswith(prefix)}
        merged = groupby(heapq.merge(listed, sorted(own)))
        return (key for key, _ in merged if key not in own or not own[key].deleted)

    def _forget(self, key: str) -> None:
        self._changes.pop(key, None)
        self._size -= len(self._values.pop(key, b""))

    def _forget_old(self) -> None:
        horizon = time.monotonic() - limits.KV_STALE_SECONDS
        while self._changes and self._changes[oldest := next(iter(self._changes))].at <= horizon:
            self._forget(oldest)
