"""Gives each user a share of the server, so that one who floods it holds up nobody else.

Threads, database connections, the embedder, the sandbox and memory for bodies are used only by a
request that has its turn. Limiting a user's turns therefore limits their part of all of these.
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
_COMPANY_SECONDS = 5
# A request that only waits, as for an LLM, doesn't hold up the next. A busy server hides that.
_GLANCE_SECONDS = 0.01
_IDLE_SECONDS = 0.05
_IDLE_FRACTION = 0.1
_BEHIND_SECONDS = 1


@dataclass
class _Share:
    turns: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(limits.USER_TURNS))
    large_body: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(1))
    next_to_start: anyio.Lock = field(default_factory=anyio.Lock)
    is_costly: bool = True
    #: Those that run and those that wait.
    requests: int = 0
    running: int = 0
    rests_until: float = 0.0


class Shares:
    def __init__(self) -> None:
        self._shares: dict[Hashable, _Share] = {}
        #: When the last two users left, which tells of any user when another last did.
        self._last_seen: dict[Hashable, float] = {}
        self._meter = _Meter()

    @asynccontextmanager
    async def turn(self, user: Hashable, *, has_large_body: bool) -> AsyncIterator[None]:
        """Wait for one of the user's turns, and hold it. Too long a queue or wait is refused."""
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
            if self._has_company(user):
                async with share.next_to_start:
                    await _give_way(share)
        if wait.cancelled_caught:
            raise TooManyRequests(
                f"The request waited {limits.QUEUE_SECONDS} seconds behind others of this user's."
            )

    def _charge(self, user: Hashable, share: _Share, seconds: float) -> None:
        share.is_costly = seconds > _COSTLY_SECONDS
        if share.is_costly and self._has_company(user):
            now = time.monotonic()
            rested = max(share.rests_until, now) + seconds * _REST_PER_SECOND
            share.rests_until = min(rested, now + _COMPANY_SECONDS)

    def _has_company(self, user: Hashable) -> bool:
        since = time.monotonic() - _COMPANY_SECONDS
        came_lately = (at > since for other, at in self._last_seen.items() if other != user)
        return len(self._shares) > 1 or any(came_lately)


async def _give_way(share: _Share) -> None:
    """Wait while the user has a costly request at work, and then for their rest to end."""
    used, began = time.process_time(), time.monotonic()
    while share.running and share.is_costly:
        waited = time.monotonic() - began
        is_idle = waited > _IDLE_SECONDS and time.process_time() - used < _IDLE_FRACTION * waited
        if is_idle or waited > _BEHIND_SECONDS:
            break
        await anyio.sleep(_GLANCE_SECONDS)
    while (rest := share.rests_until - time.monotonic()) > 0:
        await anyio.sleep(rest)


class _Meter:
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
