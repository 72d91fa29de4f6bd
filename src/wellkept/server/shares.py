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

# Python's threads share one core, and a long call can't be interrupted. So a user who has a queue
# of costly requests gets one at a time and rests between them, while others use the server.
_COSTLY_SECONDS = 0.02
_REST_PER_SECOND = 3
_COMPANY_SECONDS = 5


@dataclass
class _Share:
    turns: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(limits.USER_TURNS))
    large_body: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(1))
    costly: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(1))
    is_costly: bool = False
    #: Those that run and those that wait.
    requests: int = 0
    rests_until: float = 0.0


class Shares:
    def __init__(self) -> None:
        self._shares: dict[Hashable, _Share] = {}
        #: When the last two users came, which tells of any user when another last did.
        self._last_seen: dict[Hashable, float] = {}
        self._meter = _Meter()

    @asynccontextmanager
    async def turn(self, user: Hashable, *, has_large_body: bool) -> AsyncIterator[None]:
        """Wait for one of the user's turns, and hold it. Too long a queue or wait is refused."""
        share = self._shares.get(user) or self._shares.setdefault(user, _Share())
        if share.requests >= limits.USER_TURNS + limits.USER_QUEUE:
            raise TooManyRequests(f"{limits.USER_QUEUE} of this user's requests are waiting.")
        others = [seen for seen in self._last_seen.items() if seen[0] != user]
        self._last_seen = dict([*others[-1:], (user, time.monotonic())])
        share.requests += 1
        try:
            async with AsyncExitStack() as held:
                await _wait_in_line(share, held, has_large_body)
                started = self._meter.start()
                try:
                    yield
                finally:
                    self._charge(user, share, self._meter.stop() - started)
        finally:
            share.requests -= 1
            if not share.requests:
                del self._shares[user]

    def _charge(self, user: Hashable, share: _Share, seconds: float) -> None:
        now = time.monotonic()
        others_came = (at for other, at in self._last_seen.items() if other != user)
        has_company = any(now - at < _COMPANY_SECONDS for at in others_came)
        share.is_costly = has_company and seconds > _COSTLY_SECONDS
        if share.is_costly:
            rested = max(share.rests_until, now) + seconds * _REST_PER_SECOND
            share.rests_until = min(rested, now + _COMPANY_SECONDS)


async def _wait_in_line(share: _Share, held: AsyncExitStack, has_large_body: bool) -> None:
    is_queued = not share.turns.value or (has_large_body and not share.large_body.value)
    with anyio.move_on_after(limits.QUEUE_SECONDS) as wait:
        if has_large_body:
            await held.enter_async_context(share.large_body)
        await held.enter_async_context(share.turns)
        if is_queued and share.is_costly:
            await held.enter_async_context(share.costly)
        while is_queued and (rest := share.rests_until - time.monotonic()) > 0:
            await anyio.sleep(rest)
    if wait.cancelled_caught:
        raise TooManyRequests(
            f"The request waited {limits.QUEUE_SECONDS} seconds behind others of this user's."
        )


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
