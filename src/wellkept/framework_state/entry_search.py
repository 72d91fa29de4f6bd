"""Searching the entries under a prefix: rank each namespace, and merge by score."""

import functools
import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wellkept import limits
from wellkept.framework_state.entries import ENTRY, Entries, Entry
from wellkept.framework_state.namespaces import Namespace
from wellkept.items.filters import Predicate
from wellkept.items.vectors import EmbedQuery
from wellkept.search.search import Found, search
from wellkept.storage.rows import Row

# A filter is first tried on this many times the hits wanted, which spares most searches a scan.
_SPARE_HITS = 4


class Scored(NamedTuple):
    entry: Entry
    score: float | None


class EntrySearch:
    """`embed` gives a query's vector. With `by_similarity`, a score is the plain cosine."""

    def __init__(self, entries: Entries, embed: EmbedQuery, *, by_similarity: bool) -> None:
        self._entries = entries
        self._embed = embed
        self._by_similarity = by_similarity

    def first(
        self, count: int, prefix: Namespace, query: str | None, accepts: Predicate | None
    ) -> list[Scored]:
        """The best accepted entries, then those that the query can't score, oldest first."""
        under = self._entries.under(prefix) if count else []
        found = []
        if query and not query.isspace():
            embed, k = functools.cache(self._embed), min(count, limits.HITS)
            ranked = (hit for at in under for hit in self._ranked(at, query, embed, k, accepts))
            best = heapq.nlargest(count, ranked, key=self._score)
            found = [Scored(ENTRY.load(hit.row), self._score(hit)) for hit in best]
        taken = {(entry.namespace, entry.id) for entry, _ in found}
        for namespace in under:
            if len(found) >= count:
                break
            left = _left_in(namespace, taken, accepts)
            found += (Scored(e, None) for e in self._entries.scan(namespace, left, count))
        return found[:count]

    def _score(self, hit: Found) -> float:
        return hit.similarity if self._by_similarity else hit.ranked.score

    def _ranked(
        self, namespace: Namespace, query: str, embed: EmbedQuery, k: int, accepts: Predicate | None
    ) -> Iterator[Found]:
        space = self._entries.space(namespace)
        rank = functools.partial(
            search, space, query, kinds=[ENTRY], embed=embed, by_similarity=self._by_similarity
        )
        asked = min(k * _SPARE_HITS, limits.HITS) if accepts else k
        hits = rank(k=asked)
        passing = _left_in(namespace, set(), accepts)
        if len(hits) == asked and sum(passing(hit.row) for hit in hits) < k:
            keys = {entry.metadata["key"] for entry in self._entries.scan(namespace, passing, None)}
            hits = rank(k=k, accepts=lambda metadata: metadata["key"] in keys)
        return (hit for hit in hits if passing(hit.row))


def _left_in(
    namespace: Namespace, taken: set[tuple[Namespace, str]], accepts: Predicate | None
) -> Callable[[Row], bool]:
    return lambda row: (
        (namespace, row.id) not in taken and (accepts is None or accepts(row.body["value"]))
    )
