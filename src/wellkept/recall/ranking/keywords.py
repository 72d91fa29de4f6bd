"""How much of a question's wording each passage covers: BM25, on a scale that ends near 1."""

import numpy as np

from wellkept.recall.arrays import Floats, Mask, Rows
from wellkept.recall.index.index import Index
from wellkept.recall.index.postings import Uses
from wellkept.recall.ranking.question import Question
from wellkept.recall.ranking.statistics import Statistics

_MOST_KEYWORDS = 64  # A Chinese question has two terms for each character.
_SATURATION = 0.8  # BM25's k1.
_LENGTH_EFFECT = 0.2  # BM25's b.
_USUAL_LENGTH = 25
# No passage covers a long query, so past this many rare words the weight to cover grows slowly.
_AMPLE_WORDS = 2.5


class Keywords:
    """The matches of a question's keywords in the visible rows."""

    def __init__(
        self, index: Index, question: Question, visible: Mask, statistics: Statistics
    ) -> None:
        self._index, self._visible, self._statistics = index, visible, statistics
        keywords = question.keywords
        uses, rarity = self._find([keyword.term for keyword in keywords])
        #: The rows that have a keyword.
        self.matched = np.zeros(len(visible), bool)
        self.matched[uses.row] = True

        weights = rarity * [keyword.emphasis for keyword in keywords]
        total, ample = weights.sum(), _AMPLE_WORDS * statistics.rarity(np.ones(1))[0]
        weights /= min(total, np.sqrt(total * ample)) or 1
        # The heaviest keywords are kept, those that occur somewhere first.
        absent = np.bincount(uses.term, minlength=len(keywords)) == 0
        kept = np.sort(np.lexsort((-weights, absent))[:_MOST_KEYWORDS])
        self._weights = weights[kept].astype(np.float32)
        if len(kept) < len(keywords):
            keywords = [keywords[place] for place in kept]
            uses, _ = self._find([keyword.term for keyword in keywords])

        #: For each keyword and each row, about 1 for a match.
        self.strengths = np.zeros((len(keywords), len(visible)), np.float32)
        self.strengths[uses.term, uses.row] = self._saturated(uses)

    def coverage(self, strengths: Floats) -> Floats:
        """Weighs strengths, of which there is a row for each keyword, into one."""
        covered = np.zeros(strengths.shape[1:], np.float32)
        for weight, strength in zip(self._weights, strengths, strict=True):
            covered += weight * strength
        # A power of 1.25, so that one word shared by chance counts for less than its part.
        return covered * np.sqrt(np.sqrt(covered))

    def found_in(self, rows: Rows) -> Mask:
        """For each of a few rows, which keywords it has."""
        return np.asarray(self.strengths[:, rows].T > 0)

    def _saturated(self, uses: Uses) -> Floats:
        stretch = 1 + _LENGTH_EFFECT * (self._index["length"][uses.row] / _USUAL_LENGTH - 1)
        return np.asarray(uses.times * (1 + _SATURATION) / (uses.times + _SATURATION * stretch))

    def _find(self, terms: list[int]) -> tuple[Uses, Floats]:
        """The visible uses of the terms, and how rare each is in the space."""
        uses = self._index.postings.find(np.array(terms, np.uint32))
        if not (shown := self._visible[uses.row]).all():
            uses = Uses(uses.term[shown], uses.row[shown], uses.times[shown])
        counted = np.bincount(uses.term, minlength=len(terms)).tolist()
        frequencies = np.fromiter(map(self._statistics.frequencies.get, terms, counted), float)
        return uses, self._statistics.rarity(frequencies)
