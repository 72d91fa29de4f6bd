"""Searching the store entries of several namespaces at once."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from wellkept import limits
from wellkept.framework_state.entries import ENTRY, Entries, Entry
from wellkept.framework_state.namespaces import Namespace
from wellkept.items.filters import Predicate
from wellkept.items.store import Space
from wellkept.items.vectors import EmbedQuery
from wellkept.search.search import Found, Search
from wellkept.storage.rows import Row, Selection

# A filter is first tried on this many times the hits wanted, which spares most searches a scan.
_SPARE_HITS = 4
# One round trip of a scan reads this many namespaces and, for a filter, this many rows of each.
_NAMESPACES_PER_FLIGHT, _FILTERED_PAGE = 100, 100


class Scored(NamedTuple):
    entry: Entry
    score: float | None


class EntrySearch:
    """Searches entries, using `embed` for the query. With `by_similarity`, scores are cosines."""

    def __init__(self, entries: Entries, embed: EmbedQuery, *, by_similarity: bool) -> None:
        self._entries = entries
        self._embed = embed
        self._by_similarity = by_similarity

    def first(
        self, count: int, prefix: Namespace, query: str | None, accepts: Predicate | None
    ) -> list[Scored]:
        """Return the best accepted entries, then those the query can't score, oldest first."""
        spaces = list(map(self._entries.space, self._entries.under(prefix) if count else ()))
        rest, hits = self._scan(spaces, accepts, count), []
        if spaces and query and not query.isspace():
            search = Search(
                spaces, query, kinds=[ENTRY], embed=self._embed, by_similarity=self._by_similarity
            )
            asked = min(count * _SPARE_HITS if accepts else count, limits.HITS)
            ranking = search.rank(asked)
            hits = [hit for hit in search.read(ranking) if _passes(hit.row, accepts)][:count]
            if accepts and len(ranking) == asked and len(hits) < count:
                passing = list(rest)
                rest, hits = iter(passing), _rank_among(search, passing, count)
        taken = {(hit.space.owner, hit.row.id) for hit in hits}
        unscored = (row for owner, row in rest if (owner, row.id) not in taken)
        return [
            *(Scored(ENTRY.load(hit.row), self._score(hit)) for hit in hits),
            *(Scored(ENTRY.load(row), None) for row in islice(unscored, count - len(hits))),
        ]

    def _score(self, hit: Found) -> float:
        return hit.similarity if self._by_similarity else hit.ranked.score

    def _scan(
        self, spaces: list[Space], accepts: Predicate | None, count: int
    ) -> Iterator[tuple[str, Row]]:
        """Yield accepted rows with their owners, reading only when the next one is asked for."""
        selection = Selection(kind=ENTRY.name)
        # Every namespace has an entry, so without a filter `count` of them are enough.
        step = _NAMESPACES_PER_FLIGHT if accepts else min(count, _NAMESPACES_PER_FLIGHT) or 1
        for start in range(0, len(spaces), step):
            readers = spaces[0].store.read(spaces[start : start + step])
            expected = max(count, _FILTERED_PAGE) if accepts else count
            for reader in readers:
                reader.want_scan(selection, expected)
            for reader in readers:
                rows = reader.scan(selection, accept=lambda row: _passes(row, accepts))
                yield from ((str(reader.tx.owner), row) for row in rows)


def _passes(row: Row, accepts: Predicate | None) -> bool:
    return accepts is None or accepts(row.body["value"])


def _rank_among(search: Search, rows: list[tuple[str, Row]], count: int) -> list[Found]:
    """Rank only these rows, which have been read already."""
    of_owner: dict[str, dict[str, Row]] = defaultdict(dict)
    for owner, row in rows:
        of_owner[owner][row.id] = row
    for source in search.sources:
        source.restrict_to(of_owner[source.space.owner])
    return [
        Found(source.space, of_owner[source.space.owner][ranked.item_id], ranked)
        for source, ranked in search.rank(min(count, limits.HITS))
    ]
