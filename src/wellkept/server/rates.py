"""Rate limits. A caller who is too fast is delayed, and only a flood is refused."""

import time
from collections.abc import Hashable

from wellkept import limits
from wellkept.server.responses import TooManyRequests


class Rates:
    """A token bucket for each caller, kept as the time when it will be full again."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._full_at: dict[Hashable, float] = {}

    def wait_for(self, caller: Hashable) -> float:
        """Count a request, and return the seconds that it has to wait for its turn."""
        now = time.monotonic()
        full_at = max(now, self._full_at.get(caller, now)) + 1 / self._per_second
        wait = full_at - now - limits.BURST_SECONDS
        if wait > limits.THROTTLE_SECONDS:
            raise TooManyRequests(f"The limit is {self._per_second:g} requests a second.")
        self._full_at.pop(caller, None)  # Moves it to the end, so that the first is the idlest.
        self._full_at[caller] = full_at
        if len(self._full_at) > limits.CALLERS_PACED:
            del self._full_at[next(iter(self._full_at))]
        return max(wait, 0.0)
