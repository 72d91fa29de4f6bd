"""Ranking a space without loading it: the database proposes passages, and the ranker judges."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from wellkept.common import values
from wellkept.recall.index.index import Index, IndexRow
from wellkept.recall.ranking import statistics
from wellkept.recall.ranking.query import Query
from wellkept.recall.ranking.question import Question
from wellkept.recall.ranking.ranker import shortlist
from wellkept.recall.ranking.statistics import Statistics
from wellkept.recall.ranking.survey import Survey
from wellkept.storage.large_space import LargeSpace, Place
from wellkept.storage.transaction import Columns, Later

# How many passages are taken by meaning, and again by keyword.
_CANDIDATES = 200
_MOST_TERMS = 200
# From each end of the space: they show the cosine of an unrelated passage, and who speaks.
_SAMPLE = 24
# The ranker weighs the turns near its best passages, each by the turns around it.
_TURNS_AROUND = 6
# A period with more items than this has its share of the other candidates.
_MOST_IN_PERIOD = 20_000
_DAYS_TOLD_LATE = timedelta(7)


class Candidates:
    """An index of the passages of a large space that may answer one query."""

    def __init__(self, space: LargeSpace, query: Query, *also: Later[list[Place]]) -> None:
        """`also` are passages to take in whatever the query is."""
        self._space, self._query = space, query
        self._accepts = query.accepts or (lambda id, metadata: True)
        self._question = Question(query.text, values.from_microseconds(query.now).date(), [])
        self._rows: dict[Place, IndexRow] = {}
        #: The last proposals, by meaning or by keyword, that the space may have more of.
        self._cut_short: list[list[Place]] = []
        self._frequencies: dict[int, int] = {}
        self._count = max(_CANDIDATES, 4 * query.k)
        self._sample = space.ends(_SAMPLE)
        self._fetch(self._propose(self._count), self._sample, *also)

    def complete(self) -> Statistics:
        """Fetch what the filters and the best candidates call for. Returns the space's figures."""
        query = self._query
        if self._lacks_hits() and self._count < self._space.widest_search:
            self._fetch(self._propose(self._space.widest_search))
        if self._lacks_hits():  # The filters let few through, so start from those that they do.
            self._fetch(self._propose_among(self._passing(query.since, query.until)()))
        elif self._question.periods and not query.by_similarity:
            self._fetch(*self._propose_from_periods())
        known = Statistics(self._space.size, self._frequencies, self._background())
        if not query.by_similarity and len(index := self.index):
            best = shortlist(Survey(index, query, known)).rows
            if len(messages := best[index["position"][best] >= 0]):
                self._add(self._space.rows_around(set(index["item_id"][messages]), _TURNS_AROUND))
        return known

    def _propose(self, count: int, among: Sequence[str] | None = None) -> Later[list[Place]]:
        """Ask for the best passages by meaning and by keyword."""
        query, space = self._query, self._space
        nearest = matching = None
        if query.vector is not None:
            nearest = space.nearest(query.vector.astype("<f2").tobytes(), count, among)
        if self._question.keywords and (query.vector is None or not query.by_similarity):
            matching = space.matching(self._term_weights(), count, among)

        def proposals() -> list[Place]:
            near = nearest() if nearest else []
            matches, frequencies = matching() if matching else ([], {})
            self._cut_short = [near] if nearest else []  # A search of the graph may stop early.
            if len(matches) == count:
                self._cut_short.append(matches)
            if among is None:
                self._frequencies = frequencies
            return near + matches

        return proposals

    def _propose_among(self, ids: Sequence[str]) -> Later[list[Place]]:
        """Ask for the best of some items, and the newest, for a query with no words to match."""
        best = self._propose(self._count, ids)
        return lambda: best() + [Place(id, 0) for id in ids[-self._count :]]

    def _propose_from_periods(self) -> list[Later[list[Place]]]:
        """Ask for the best of each period that the query names, where a weaker match may win."""
        asked = [
            self._passing(
                _start_of(period.first),
                _start_of(min(period.last, date.max - _DAYS_TOLD_LATE) + _DAYS_TOLD_LATE),
            )
            for period in self._question.periods
        ]
        found = (passing() for passing in asked)
        return [self._propose_among(ids) for ids in found if 0 < len(ids) <= _MOST_IN_PERIOD]

    def _passing(self, since: int | None, until: int | None) -> Later[list[str]]:
        items = self._space.items(self._query.kinds, since, until, self._query.now)
        return lambda: [id for id, metadata in items if self._accepts(id, metadata)]

    def _lacks_hits(self) -> bool:
        """Whether so few candidates pass the filters that better ones may have been left out."""
        # Each way answers for itself: matches of a keyword don't make up for the nearest.
        enough = max(2 * self._query.k, _CANDIDATES // 8)
        return any(self._count_passing(places) < enough for places in self._cut_short)

    def _count_passing(self, places: Iterable[Place]) -> int:
        query = self._query
        passing = {
            row.item_id
            for row in filter(None, map(self._rows.get, places))
            if row.kind in query.kinds
            and (row.expires_at is None or row.expires_at > query.now)
            and row.at > query.cutoffs.get(row.kind, -math.inf)
            and (query.since is None or row.at >= query.since)
            and (query.until is None or row.at <= query.until)
            and self._accepts(row.item_id, row.metadata)
        }
        return len(passing)

    def _term_weights(self) -> dict[int, float]:
        keywords = self._question.keywords[:_MOST_TERMS]
        return {keyword.term: keyword.emphasis for keyword in keywords}

    def _background(self) -> float:
        rows = filter(None, map(self._rows.get, self._sample()))
        vectors = [np.frombuffer(row.vector, "<f2") for row in rows if row.vector]
        if self._query.vector is None or not vectors:
            return 0.0
        return statistics.background(np.array(vectors, np.float32) @ self._query.vector)

    def _fetch(self, *proposals: Later[list[Place]]) -> None:
        places = {place for proposed in proposals for place in proposed()}
        places |= {Place(place.item_id, 0) for place in places}  # The index knows items by these.
        if missing := sorted(places - self._rows.keys()):
            self._add(self._space.rows_at(missing))

    def _add(self, rows: Later[list[Columns]]) -> None:
        for row in map(IndexRow._make, rows()):
            self._rows.setdefault(Place(row.item_id, row.number), row)
        vars(self).pop("index", None)

    @cached_property
    def index(self) -> Index:
        """The passages fetched so far. An item's are numbered afresh, since it may have no gaps."""
        rows, taken = [], Counter[str]()
        for _, row in sorted(self._rows.items()):
            number = taken[row.item_id]
            rows.append(row if row.number == number else row._replace(number=number))
            taken[row.item_id] += 1
        index = Index(self._space.model)
        index.add(rows)
        return index


def _start_of(day: date) -> int:
    return values.to_microseconds(values.moment(day, "a period"))
