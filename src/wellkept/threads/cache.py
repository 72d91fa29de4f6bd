"""What is cached for each recent thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

from wellkept import limits
from wellkept.common import interrupts
from wellkept.common.lru import Lru
from wellkept.common.slots import Slots

#: Roughly what Python adds to each cached piece of bytes, and to each thread.
PIECE_OVERHEAD = 200
_THREAD_OVERHEAD = 4 * limits.KIB


class Sized(Protocol):
    size: int


Weighed = TypeVar("Weighed", bound=Sized)


def weigh(cache: Lru[str, Weighed], thread: str, kept: Weighed) -> None:
    """Account for the size of a thread's entry, which goes if it is too large for the cache."""
    size = kept.size + _THREAD_OVERHEAD
    if size <= limits.THREAD_CACHE_BYTES:
        cache.resize(thread, kept, size, limits.THREAD_CACHE_BYTES)
    else:
        cache.drop(thread)


class Cached:
    def __init__(self) -> None:
        self.turn = Slots(1)
        self.size = 0


Kept = TypeVar("Kept", bound=Cached)


class ThreadCache(Lru[str, Kept]):
    @contextmanager
    def using(self, thread: str) -> Iterator[Kept]:
        """Lock a thread's entry for the block, and account for its size afterwards."""
        # Not `release` itself as the holder, which would leave a cycle to collect after every use.
        kept, holder, is_sound = self.get(thread), object(), False

        def release() -> None:
            if is_sound:
                weigh(self, thread, kept)
            else:
                self.drop(thread)
            kept.turn.give_back(holder)

        interrupts.owe(release)
        try:
            has_turn = kept.turn.take(holder, None, limits.LOCK_WAIT_SECONDS)
            yield kept if has_turn else self._create()
            is_sound = True
        except Exception:
            is_sound = True  # Only Ctrl+C can strike in the middle of a change to it.
            raise
        finally:
            interrupts.settle(release)
