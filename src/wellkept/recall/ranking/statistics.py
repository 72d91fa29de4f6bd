"""All that a score takes from the space as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wellkept.recall.arrays import Floats

# Counted as if there were this many more passages, or in a small space no word would be rare.
_UNSEEN_PASSAGES = 30
_SURELY_LOW = 0.25


@dataclass(frozen=True)
class Statistics:
    """What one query needs to know of the passages of the kinds that it asks for.

    The ranker measures them in its index. An index of only part of a space ranks as the whole
    would if it is given those of the whole.
    """

    passages: int
    frequencies: Mapping[int, int] = field(default_factory=dict)
    """How many passages use each term. One that is left out is counted in the index at hand."""
    background: float | None = None
    """The cosine of the query and an unrelated passage. If None, estimated in the index at hand."""

    def rarity(self, frequencies: Floats) -> Floats:
        counted = frequencies.clip(1, max(self.passages, 1))
        return np.asarray(np.log((self.passages + _UNSEEN_PASSAGES) / counted))


def background(cosines: Floats) -> float:
    """Estimates the background from the cosines of passages that share no word with the query.

    Some models put unrelated texts near 0 and others near 0.8. A low estimate is taken for the
    first sort, in a space that keeps to one subject, and is not held against its passages.
    """
    if len(cosines) < 3 or np.count_nonzero(cosines < _SURELY_LOW) > len(cosines) / 4:
        return 0.0
    quartile = (len(cosines) - 1) // 4
    low = float(np.partition(cosines, quartile)[quartile])
    return float(np.interp(low, (_SURELY_LOW, 0.5, 0.9), (0.0, 0.5, 0.9)))
