"""An inverted index from terms to passages, cheap both to fill at once and to add to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.arrays import ranges

_ROW_MASK = np.uint64(0xFFFFFFFF)
_LONGEST_MERGED = 1_000_000


class Uses(NamedTuple):
    """For each pair of a term and a passage that uses it: which term, which row, and how often."""

    term: NDArray[np.intp]
    row: NDArray[np.intp]
    times: NDArray[np.intp]


class Postings:
    """Each use of a term is one number, the term above the passage's row, in a few sorted runs."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    @property
    def nbytes(self) -> int:
        return sum(run.nbytes for run in self._runs)

    def branch(self) -> "Postings":
        """A copy that can be changed. It shares the runs, which never are."""
        later = Postings()
        later._runs = list(self._runs)
        return later

    def add(self, terms: NDArray[np.uint32], rows: NDArray[np.intp]) -> None:
        """Record that each term is used in the row beside it. Rows must be new."""
        run = terms.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64)
        run.sort()
        # Merging only runs of like size keeps them few, and few writes pay for a large merge.
        while self._runs and len(self._runs[-1]) <= min(2 * len(run), _LONGEST_MERGED):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")  # Which takes linear time on two sorted halves.
        self._runs.append(run)

    def find(self, terms: NDArray[np.uint32]) -> Uses:
        lowest = terms.astype(np.uint64) << np.uint64(32)
        asked, uses = [np.empty(0, np.intp)], [np.empty(0, np.uint64)]
        for run in self._runs:
            starts = run.searchsorted(lowest)
            sizes = run.searchsorted(lowest | _ROW_MASK) - starts
            places, of_terms = ranges(starts, sizes)
            asked.append(of_terms)
            uses.append(run[places])
        term, row = np.concatenate(asked), (np.concatenate(uses) & _ROW_MASK).astype(np.intp)
        firsts = np.flatnonzero(np.diff(term << 32 | row, prepend=-1))
        return Uses(term[firsts], row[firsts], np.diff(firsts, append=len(row)))

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Drop the rows that are not kept, and number the rest afresh."""
        shifts = np.cumsum(~kept).astype(np.uint64)
        runs = []
        for run in self._runs:
            rows = (run & _ROW_MASK).astype(np.intp)
            runs.append((run - shifts[rows])[kept[rows]])
        self._runs = runs
