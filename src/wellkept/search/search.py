"""Searching one or more spaces in two round trips: refresh the indexes, rank, read the hits."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from wellkept import limits
from wellkept.common import values
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.store import Space
from wellkept.items.vectors import EmbedQuery
from wellkept.recall.ranking.query import Query, Ranked
from wellkept.recall.ranking.ranker import rank
from wellkept.search.pooling import pooled
from wellkept.search.source import Gathered, Source
from wellkept.storage.rows import Row

# An item up to this long is shown whole, even if it was searched in several passages.
_SHORT_ITEM_CHARACTERS = 1200
_WIDENING = 8


class Placed(NamedTuple):
    """A ranked item, whose row has not been read yet."""

    source: Source
    ranked: Ranked


@dataclass(frozen=True)
class Found:
    space: Space
    row: Row
    ranked: Ranked
    #: An entity's links, in words.
    links: tuple[str, ...] = ()

    @property
    def similarity(self) -> float:
        """The plain cosine. Without a vector, the keyword score stands in."""
        return _similarity(self.ranked)

    @property
    def own_text(self) -> str:
        kind, body = KINDS[self.row.kind], self.row.body
        if len(whole := kind.text(body) or "") <= _SHORT_ITEM_CHARACTERS:
            return kind.shown(body) or whole
        return whole[self.ranked.start : self.ranked.end]

    @property
    def text(self) -> str:
        return ". ".join([self.own_text, *self.links])


class Search:
    """One query. Rank as often as you like, and then read all the hits at once.

    Whatever is wanted from a source's reader travels with the search's next flight.
    """

    def __init__(
        self,
        spaces: Sequence[Space],
        text: str | None,
        *,
        kinds: Iterable[Kind[Item]],
        accepts: Predicate | None = None,
        since: values.When | None = None,
        until: values.When | None = None,
        min_score: float = 0.0,
        by_similarity: bool = False,
        embed: EmbedQuery | None = None,
    ) -> None:
        """The spaces belong to one store. `embed` stands in for its model, for the query alone.

        With no text, there is nothing to rank, but the indexes can be gathered.
        """
        self._query = Query(
            text="" if text is None else values.text(text, "query", limits.QUERY_CHARACTERS),
            vector=None,
            k=0,
            kinds=frozenset(kind.name for kind in kinds),
            accepts=None,
            since=_microseconds(values.optional_moment(since, "since")),
            until=_microseconds(values.optional_end(until, "until")),
            now=values.to_microseconds(values.now()),
            min_score=values.number(min_score, "min_score", -1, 1),
            by_similarity=by_similarity,
        )
        store = spaces[0].store
        self._vectors = store.vectors
        self._embed = cache(self._no_vector if text is None else embed or store.vectors.for_query)
        self._tx = store.storage.read(spaces[0].owner)  # It holds nothing between its flights.
        self.sources = [Source(space, self._tx, self._query, accepts) for space in spaces]
        self._is_fresh = False

    def rank(
        self, k: int, kinds: Iterable[Kind[Item]] | None = None, *, with_repeats: bool = False
    ) -> list[Placed]:
        """Returns the best `k` items of all the search's kinds, or of some of them."""
        query = replace(
            self._query, k=values.integer(k, "k", 1, limits.HITS), with_repeats=with_repeats
        )
        if kinds is not None:
            query = replace(query, kinds=frozenset(kind.name for kind in kinds))
        self.refresh()
        parts = pooled([source.candidates(query, self._embed) for source in self.sources])
        rankings = (
            [Placed(source, ranked) for ranked in rank(*part)]
            for source, part in zip(self.sources, parts, strict=True)
        )
        return list(islice(heapq.merge(*rankings, key=self._merit, reverse=True), k))

    def gather(self) -> Sequence[Gathered]:
        """Returns each source's index and query, for a caller with a ranking of its own."""
        self.refresh()
        return pooled([source.gather(self._query, self._embed) for source in self.sources])

    def read(self, ranking: Sequence[Placed]) -> list[Found]:
        """Read the items, less those that no longer exist, pass the filter or hold true."""
        ids: dict[Source, list[str]] = {}
        for source, ranked in ranking:
            ids.setdefault(source, []).append(ranked.item_id)
        asked = {source: source.read(wanted) for source, wanted in ids.items()}
        described = {source: source.read_links(wanted) for source, wanted in ids.items()}
        rows, now = {source: reply() for source, reply in asked.items()}, values.now()
        links = {source: described[source](rows[source], source.passes) for source in ids}
        return [
            Found(source.space, row, ranked, links[source].get(row.id, ()))
            for source, ranked in ranking
            if (row := rows[source].get(ranked.item_id)) and KINDS[row.kind].holds(row, now)
        ]

    def best(
        self,
        k: int,
        accepts_row: Callable[[Row], bool] | None = None,
        kinds: Sequence[Kind[Item]] | None = None,
    ) -> list[Found]:
        """Rank and read. The index can't test whole rows, so this widens until `k` of them pass."""
        count = k
        while True:
            ranking = self.rank(count, kinds)
            found = [one for one in self.read(ranking) if not accepts_row or accepts_row(one.row)]
            if len(found) >= k or len(ranking) < count or count == limits.HITS:
                return found[:k]
            count = min(count * _WIDENING, limits.HITS)

    def refresh(self) -> None:
        """Embed the query, and bring every index up to date in one flight."""
        while not self._is_fresh:
            vector, model = self._embed(self.sources[0].wording())
            model_changed = self._vectors.watch(self._tx)
            refreshes = [
                source.refresh(model, embeds=vector is not None) for source in self.sources
            ]
            if model_changed():  # Another process has reindexed the store.
                self._embed.cache_clear()
                continue
            for finish in refreshes:
                finish()
            self._is_fresh = True

    def _no_vector(self, text: str) -> tuple[None, str | None]:
        return None, self._vectors.label if self._vectors.embedder else None

    def _merit(self, placed: Placed) -> float:
        return _similarity(placed.ranked) if self._query.by_similarity else placed.ranked.score


def search(
    space: Space,
    text: str,
    *,
    k: int,
    accepts_row: Callable[[Row], bool] | None = None,
    **criteria: Any,
) -> list[Found]:
    """Returns the best `k` items of one space, given what `Search` takes."""
    return Search([space], text, **criteria).best(k, accepts_row)


def _similarity(ranked: Ranked) -> float:
    return ranked.score if ranked.similarity is None else ranked.similarity


def _microseconds(at: datetime | None) -> int | None:
    return None if at is None else values.to_microseconds(at)
