"""What is cached for each recent thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from wellkept import limits
from wellkept.common.lru import Lru

#: Roughly what Python adds to each cached piece of bytes, and to each thread.
PIECE_OVERHEAD = 200
_THREAD_OVERHEAD = 4 * limits.KIB


class Cached:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.size = 0


Kept = TypeVar("Kept", bound=Cached)


class ThreadCache(Lru[str, Kept]):
    @contextmanager
    def using(self, thread: str) -> Iterator[Kept]:
        """Lock a thread's entry for the block, and account for its size afterwards."""
        kept = self.get(thread)
        with kept.lock:
            try:
                yield kept
            finally:
                size = kept.size + _THREAD_OVERHEAD
                if size > limits.THREAD_CACHE_BYTES:
                    self.drop(thread)
                else:
                    self.resize(thread, kept, size, limits.THREAD_CACHE_BYTES)
