"""How much of a question's wording each passage covers: BM25, on a scale that ends near 1."""

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.arrays import Floats, Mask
from wellkept.recall.index import Index
from wellkept.recall.postings import Uses
from wellkept.recall.question import Question
from wellkept.recall.related import related
from wellkept.recall.statistics import Statistics

_MOST_KEYWORDS = 32
_SATURATION = 0.8  # BM25's k1.
_LENGTH_EFFECT = 0.2  # BM25's b.
_USUAL_LENGTH = 25
# No passage covers a long query, so past this many rare words the weight to cover grows slowly.
_AMPLE_WORDS = 2.5
# Above 1, so that one word shared by chance counts for less than its part.
_CONVEXITY = 1.3


class Keywords:
    """The matches of a question's keywords, and of words related to them, in the visible rows."""

    def __init__(
        self, index: Index, question: Question, visible: Mask, statistics: Statistics
    ) -> None:
        asked = np.array([keyword.term for keyword in question.keywords], np.uint32)
        emphasis = np.array([keyword.emphasis for keyword in question.keywords])
        uses, frequencies = _find(index, asked, visible, statistics)
        rarity = statistics.rarity(frequencies)
        weights = emphasis * rarity
        total = weights.sum()
        ample = _AMPLE_WORDS * statistics.rarity(np.ones(1))[0]
        weights /= min(total, np.sqrt(total * ample)) or 1

        self.matched = np.zeros(len(visible), bool)
        self.matched[uses.row] = True

        # The heaviest keywords are kept, those that occur somewhere first.
        kept = np.lexsort((-weights, frequencies == 0))[:_MOST_KEYWORDS]
        self._weights = weights[kept].astype(np.float32)
        variants = [
            (place, term, closeness)
            for place, keyword in enumerate(question.keywords[i] for i in kept)
            for term, closeness in ((keyword.term, 1.0), *related(keyword.word))
        ]
        places, terms, closeness = np.array(variants).reshape(-1, 3).T
        places = places.astype(np.intp)
        uses, frequencies = _find(index, terms.astype(np.uint32), visible, statistics)
        # A common word doesn't earn the weight of a rare one by being related to it.
        closeness *= np.minimum(statistics.rarity(frequencies) / rarity[kept][places], 1)
        stretch = 1 + _LENGTH_EFFECT * (index["length"][uses.row] / _USUAL_LENGTH - 1)
        strength = uses.times * (1 + _SATURATION) / (uses.times + _SATURATION * stretch)
        self.strengths = np.zeros((len(kept), len(visible)), np.float32)
        np.maximum.at(
            self.strengths.reshape(-1),
            places[uses.term] * len(visible) + uses.row,
            (strength * closeness[uses.term]).astype(np.float32),
        )
        self.exact = np.zeros(self.strengths.shape, bool)
        own = terms[uses.term] == asked[kept][places[uses.term]]
        self.exact[places[uses.term[own]], uses.row[own]] = True

    def coverage(self, strengths: Floats) -> Floats:
        """Weighs strengths, of which there is a row for each keyword, into one."""
        covered = np.zeros(strengths.shape[1:], np.float32)
        for weight, strength in zip(self._weights, strengths, strict=True):
            covered += weight * strength
        return covered**_CONVEXITY


def _find(
    index: Index, terms: NDArray[np.uint32], visible: Mask, statistics: Statistics
) -> tuple[Uses, Floats]:
    """The visible uses of the terms, and how many passages of the space use each."""
    uses = index.postings.find(terms)
    shown = visible[uses.row]
    uses = Uses(uses.term[shown], uses.row[shown], uses.times[shown])
    counted = np.bincount(uses.term, minlength=len(terms)).tolist()
    return uses, np.fromiter(map(statistics.frequencies.get, terms.tolist(), counted), float)
