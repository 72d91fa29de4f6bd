"""The one pass over every passage: how each matches the query, taken by itself."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from wellkept.recall.analysis.traits import Trait
from wellkept.recall.arrays import Floats, Mask, Rows
from wellkept.recall.index.index import Index
from wellkept.recall.ranking import statistics, timing
from wellkept.recall.ranking.keywords import Keywords
from wellkept.recall.ranking.languages import trust_in
from wellkept.recall.ranking.query import Query
from wellkept.recall.ranking.question import Question
from wellkept.recall.ranking.statistics import Statistics

# The cosine that usually goes with a full keyword match. It stands in where there is no vector.
_COSINE_PER_KEYWORDS = 0.55
_USER_MATCH_RANGE = (0.3, 0.9)
_QUESTION_TERMS = 12
SAME_QUESTION = 0.8  # Of the query's keywords.


class Survey:
    """Each array has a value for every row of the index."""

    def __init__(self, index: Index, query: Query, given: Statistics | None = None) -> None:
        model = None if query.by_similarity else index.model
        self.trust = trust_in(model, query.text)
        self.index = index
        self.query = query = query if self.trust.weight else replace(query, vector=None)
        #: Only these rows bear on any score.
        self.visible: Mask = index["alive"] & (index["expires_at"] > query.now)
        for kind, code in index.kinds.items():
            if kind not in query.kinds:
                self.visible &= index["kind"] != code
            elif (cutoff := query.cutoffs.get(kind)) is not None:
                self.visible &= (index["kind"] != code) | (index["at"] > cutoff) | index["pinned"]
        self.statistics = given or Statistics(int(np.count_nonzero(self.visible)))
        today = timing.today(index, self.visible, query.now)
        self.question = Question(query.text, today, index.speaking)

        self.compared: Mask = np.zeros_like(self.visible)
        self.cosines: Floats = np.zeros(len(self.visible), np.float32)
        if query.vector is not None and len(query.vector) == index.vectors.dimensions:
            self.compared = index["has_vector"]
            self.cosines = index.vectors.scan(query.vector)
            self.trust = trust_in(model, query.text, self._nearest_terms())

    def _nearest_terms(self) -> set[int]:
        table, nearest = self.index.sentences, np.where(self.visible, self.cosines, -1).argmax()
        return set(table.terms(table.of_passages(np.array([nearest])))[0].tolist())

    @cached_property
    def keywords(self) -> Keywords:
        return Keywords(self.index, self.question, self.visible, self.statistics)

    @cached_property
    def coverage(self) -> Floats:
        rows, coverage = np.flatnonzero(self.keywords.matched), np.zeros_like(self.cosines)
        coverage[rows] = self.keywords.coverage(self.keywords.strengths.take(rows, axis=1))
        return coverage

    @cached_property
    def background(self) -> float:
        if self.statistics.background is not None:
            return self.statistics.background
        unrelated = self.visible & self.compared & ~self.keywords.matched
        return statistics.background(self.cosines[unrelated])

    def above_background(self, cosines: Floats) -> Floats:
        """Cosines on a scale where every model puts unrelated texts near 0."""
        return np.asarray(np.maximum(cosines - self.background, 0) / (1 - self.background))

    @cached_property
    def meaning(self) -> Floats:
        measured = self.trust.weight * self.above_background(self.cosines)
        if self.compared.all():
            return measured
        return np.where(self.compared, measured, self.coverage * _COSINE_PER_KEYWORDS)

    @cached_property
    def match(self) -> Floats:
        """Meaning and keywords together, for comparing parts of the space."""
        return (self.meaning + self.coverage) * self.visible

    @cached_property
    def best_user_match(self) -> float:
        """From 0 to 1, how close the best match not said by an assistant is to the best of all."""
        others = (self.match * ~self.index["by_assistant"]).max()
        return float(np.interp(others / max(self.match.max(), 1e-6), _USER_MATCH_RANGE, (0, 1)))

    @cached_property
    def timeliness(self) -> Floats:
        """From 0 to 1, how well a passage fits the days that the query names."""
        return timing.timeliness(self.index, self.question.periods) * self.visible

    @cached_property
    def by_another(self) -> Floats:
        """1 for a message by someone whom the query doesn't name, if it names anyone."""
        if not (named := self.question.speakers):
            return np.zeros_like(self.cosines)
        # One who is named second, or has no name, may yet be the one who is meant.
        distance_of = {**dict.fromkeys([*named, None], 0.5), named[0]: 0}
        distances = [distance_of.get(name, 1) if role else 0 for role, name in self.index.voices]
        return np.array(distances, np.float32).take(self.index["voice"])

    @cached_property
    def circumstance(self) -> Floats:
        """For a query that has only a time or a speaker to go by, how well a passage fits those."""
        if not self.question.asks_only_who_or_when:
            return np.zeros_like(self.cosines)
        if self.question.periods:
            return self.timeliness * (self.timeliness > timing.NEAR_ENOUGH)
        return np.asarray((self.by_another == 0) & (self.index["position"] >= 0), np.float32)

    @cached_property
    def eligible(self) -> Mask:
        """The rows that may be hits, as far as can be told without their metadata."""
        eligible = self.visible.copy()
        if self.query.since is not None:
            eligible &= self.index["at"] >= self.query.since
        if self.query.until is not None:
            eligible &= self.index["at"] <= self.query.until
        if self.query.vector is None:
            eligible &= self.keywords.matched | (self.circumstance > 0)
        return eligible

    @cached_property
    def wordings(self) -> Rows:
        """Equal for repeats, and otherwise 0. A query that names days tells repeats apart."""
        collapses = not (self.query.with_repeats or self.question.periods)
        return self.index["wording"] if collapses else np.zeros_like(self.index["wording"])

    @cached_property
    def bare_question(self) -> Mask:
        """The messages that only ask, and so tell nothing that the query doesn't."""
        index = self.index
        flags = index["flags"]
        tells = (flags & int(Trait.NAME | Trait.NUMBER) > 0) & (self.coverage < SAME_QUESTION)
        is_short = (index["length"] <= _QUESTION_TERMS) & (index["number"] == 0)
        asks = flags & int(Trait.ENDS_ASKING) > 0
        # Among named people, with no assistant, a question is part of what is told.
        assisted = any(voice.role == "assistant" for voice in index.speaking)
        prompting = [bool(role) and (assisted or not name) for role, name in index.voices]
        bare: Mask = asks & is_short & ~tells
        return bare if all(prompting) else bare & np.take(prompting, index["voice"])

    def shared_keywords(self, rows: Rows, others: Rows) -> Floats:
        """For each row and each other, how many of the other's keywords the row has, as a part."""
        own, theirs = (self.keywords.found_in(some).astype(np.float32) for some in (rows, others))
        return np.asarray(own @ theirs.T / np.maximum(theirs.sum(axis=1), 1))

    def likeness(self, rows: Rows, others: Rows) -> Floats:
        """For each row and each other, their cosine or else the keywords that they share."""
        shared = self.shared_keywords(rows, others)
        if not (compared := self.compared[rows, None] & self.compared[others]).any():
            return shared
        cosines = np.vecdot(self.index.vectors.take(rows)[:, None], self.index.vectors.take(others))
        return np.where(compared, self.above_background(cosines), shared)

    def similarities(self, rows: Rows) -> Floats:
        """The exact cosines of a few rows, or NaN where there is no vector to compare."""
        if self.query.vector is None or not self.compared[rows].any():
            return np.full(len(rows), np.nan)
        cosines = np.vecdot(self.index.vectors.take(rows).astype(float), self.query.vector)
        return np.where(self.compared[rows], cosines.clip(-1, 1), np.nan)
