"""An inverted index from terms to passages, cheap both to fill at once and to add to."""

import numpy as np
from numpy.typing import NDArray

_ROW_MASK = np.uint64(0xFFFFFFFF)


class Postings:
    """Each use of a term is one number, the term above the passage's row, in a few sorted runs."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    @property
    def nbytes(self) -> int:
        return sum(run.nbytes for run in self._runs)

    def add(self, terms: NDArray[np.uint32], rows: NDArray[np.intp]) -> None:
        """Record that each term is used in the row beside it. Rows must be new."""
        run = terms.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64)
        # Merging only small runs of like size keeps them few, and no write pays for a large sort.
        while self._runs and len(self._runs[-1]) <= min(2 * len(run), 100_000):
            run = np.concatenate([self._runs.pop(), run])
        run.sort()
        self._runs.append(run)

    def find(self, terms: NDArray[np.uint32]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """For each term, the rows that use it, in order, and how often each does."""
        lowest = terms.astype(np.uint64) << np.uint64(32)
        spans = [
            (run, run.searchsorted(lowest), run.searchsorted(lowest | _ROW_MASK))
            for run in self._runs
        ]
        found = []
        for i in range(len(terms)):
            uses = np.concatenate([run[starts[i] : ends[i]] for run, starts, ends in spans])
            rows = (uses & _ROW_MASK).astype(np.intp)
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))
            found.append((rows[firsts], np.diff(firsts, append=len(rows))))
        return found

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Drop the rows that are not kept, and number the rest afresh."""
        shifts = np.cumsum(~kept).astype(np.uint64)
        runs = []
        for run in self._runs:
            rows = (run & _ROW_MASK).astype(np.intp)
            runs.append((run - shifts[rows])[kept[rows]])
        self._runs = runs
