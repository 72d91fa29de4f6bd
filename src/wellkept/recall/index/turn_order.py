"""Which message comes before and after which."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.arrays import Rows

# Tool calls and deletions leave gaps between positions. A wider gap, or a longer silence, parts
# two turns as the end of a conversation does.
_WIDEST_GAP = 12
_LONGEST_SILENCE = 12 * 3600 * 10**6


class Turns:
    """Each message is known by the row of its first passage."""

    def __init__(
        self, rows: Rows, places: NDArray[np.int64], at: NDArray[Any], number: NDArray[Any]
    ) -> None:
        """`rows` are in order of their `places`, which are far apart between conversations."""
        self._number = number
        self._rows = np.append(rows, -1)
        # The last slot, -1, stands for what is no message, and is in a stretch of its own.
        self._slots = np.full(len(at), -1)
        self._slots[rows] = np.arange(len(rows))
        breaks = np.ones(len(rows) + 1, bool)
        breaks[1:-1] = (np.diff(places) > _WIDEST_GAP) | (np.diff(at[rows]) > _LONGEST_SILENCE)
        self._stretches = np.cumsum(breaks)

    def around(self, rows: Rows, steps: Rows) -> Rows:
        """For each step and each row, the message that many turns later, or -1."""
        slots = self._slots[rows - self._number[rows]]
        others = np.maximum(slots + steps[:, None], -1).clip(max=len(self._rows) - 1)
        found: Rows = np.where(
            self._stretches[others] == self._stretches[slots], self._rows[others], -1
        )
        return found
