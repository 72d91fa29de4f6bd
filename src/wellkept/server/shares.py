"""Fair scheduling between users, so that one who floods the server doesn't delay the others.

A request uses threads, database connections, the embedder, the sandbox and memory for its body only
while it holds one of its user's turns. Limiting the turns therefore limits all of these.
"""

import time
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import anyio

from wellkept import limits
from wellkept.server.responses import TooManyRequests

# Python's threads share one core. So while others use the server, a user's costly requests run one
# at a time and rest in between. A request counts as costly until one has proved cheap.
_COSTLY_SECONDS = 0.02
_REST_PER_SECOND = 3
_CONTENTION_SECONDS = 5
# A request that only waits, as for an LLM, shouldn't delay the next. That shows as an idle process,
# so on a busy server the delay is capped instead.
_POLL_SECONDS = 0.01
_IDLE_SECONDS = 0.05
_IDLE_FRACTION = 0.1
_MAX_YIELD_SECONDS = 1


@dataclass
class _Share:
    turns: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(limits.USER_TURNS))
    large_body: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(1))
    next_to_start: anyio.Lock = field(default_factory=anyio.Lock)
    is_costly: bool = True
    #: Both running and queued.
    requests: int = 0
    running: int = 0
    rests_until: float = 0.0


class Shares:
    def __init__(self) -> None:
        self._shares: dict[Hashable, _Share] = {}
        #: When the last two users finished. For any user, one of them is someone else.
        self._last_seen: dict[Hashable, float] = {}
        self._meter = _CpuMeter()

    @asynccontextmanager
    async def turn(self, user: Hashable, *, has_large_body: bool) -> AsyncIterator[None]:
        """Wait for one of the user's turns, and hold it. Too long a queue or wait raises."""
        share = self._shares.get(user) or self._shares.setdefault(user, _Share())
        if share.requests >= limits.USER_TURNS + limits.USER_QUEUE:
            raise TooManyRequests(f"{limits.USER_QUEUE} of this user's requests are waiting.")
        share.requests += 1
        try:
            async with AsyncExitStack() as held:
                await self._wait_in_line(user, share, held, has_large_body)
                share.running += 1
                started = self._meter.start()
                try:
                    yield
                finally:
                    share.running -= 1
                    self._charge(user, share, self._meter.stop() - started)
        finally:
            others = [seen for seen in self._last_seen.items() if seen[0] != user]
            self._last_seen = dict([*others[-1:], (user, time.monotonic())])
            share.requests -= 1
            if not share.requests:
                del self._shares[user]

    async def _wait_in_line(
        self, user: Hashable, share: _Share, held: AsyncExitStack, has_large_body: bool
    ) -> None:
        with anyio.move_on_after(limits.QUEUE_SECONDS) as wait:
            if has_large_body:
                await held.enter_async_context(share.large_body)
            await held.enter_async_context(share.turns)
            if self._is_contended(user):
                async with share.next_to_start:
                    await _yield_to_others(share)
        if wait.cancelled_caught:
            raise TooManyRequests(
                f"The request waited {limits.QUEUE_SECONDS} seconds behind others of this user's."
            )

    def _charge(self, user: Hashable, share: _Share, seconds: float) -> None:
        share.is_costly = seconds > _COSTLY_SECONDS
        if share.is_costly and self._is_contended(user):
            now = time.monotonic()
            rested = max(share.rests_until, now) + seconds * _REST_PER_SECOND
            share.rests_until = min(rested, now + _CONTENTION_SECONDS)

    def _is_contended(self, user: Hashable) -> bool:
        since = time.monotonic() - _CONTENTION_SECONDS
        were_recent = (at > since for other, at in self._last_seen.items() if other != user)
        return len(self._shares) > 1 or any(were_recent)


async def _yield_to_others(share: _Share) -> None:
    """Wait while the user has a costly request running, and then until their rest ends."""
    used, began = time.process_time(), time.monotonic()
    while share.running and share.is_costly:
        waited = time.monotonic() - began
        is_idle = waited > _IDLE_SECONDS and time.process_time() - used < _IDLE_FRACTION * waited
        if is_idle or waited > _MAX_YIELD_SECONDS:
            break
        await anyio.sleep(_POLL_SECONDS)
    while (rest := share.rests_until - time.monotonic()) > 0:
        await anyio.sleep(rest)


class _CpuMeter:
    """Estimates a request's CPU time, by dividing the process's among the requests that run."""

    def __init__(self) -> None:
        self._running = 0
        self._total = self._each = 0.0

    def start(self) -> float:
        return self._read(+1)

    def stop(self) -> float:
        return self._read(-1)

    def _read(self, change: int) -> float:
        before, self._total = self._total, time.process_time()
        self._each += (self._total - before) / max(self._running, 1)
        self._running += change
        return self._each
