"""Searching one space: embed the query, bring the index up to date, rank, read the hits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial

from wellkept import limits, values
from wellkept.items import backlog
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.items.vectors import EmbedQuery
from wellkept.recall.candidates import Candidates
from wellkept.recall.index import Index
from wellkept.recall.lineage import Lineage
from wellkept.recall.query import Query, Ranked
from wellkept.recall.question import in_first_person
from wellkept.recall.ranker import rank
from wellkept.storage import spaces
from wellkept.storage.items import Row

# An item up to this long is shown whole, even if it was searched in several passages.
_SHORT_ITEM_CHARACTERS = 1200
_WIDENING = 8


@dataclass(frozen=True)
class Found:
    row: Row
    ranked: Ranked

    @property
    def similarity(self) -> float:
        """The plain cosine. Without a vector, the keyword score stands in."""
        cosine = self.ranked.similarity
        return self.ranked.score if cosine is None else cosine

    @property
    def text(self) -> str:
        kind, body = KINDS[self.row.kind], self.row.body
        if len(whole := kind.text(body) or "") <= _SHORT_ITEM_CHARACTERS:
            return kind.shown(body) or whole
        return whole[self.ranked.start : self.ranked.end]


def search(
    space: Space,
    text: str,
    *,
    kinds: Iterable[Kind[Item]],
    k: int,
    accepts: Predicate | None = None,
    accepts_row: Callable[[Row], bool] = lambda row: True,
    since: values.When | None = None,
    until: values.When | None = None,
    min_score: float = 0.0,
    by_similarity: bool = False,
    embed: EmbedQuery | None = None,
) -> list[Found]:
    """The best k items, best first. Every filter applies before the cut.

    The index can't test whole rows, so the search widens until k of them pass or none are left.
    `embed` stands in for the store's model, so that searches of many spaces can share its work.
    """
    values.text(text, "query", limits.QUERY_CHARACTERS)
    k = values.integer(k, "k", 1, limits.HITS)
    first, last = values.optional_moment(since, "since"), values.optional_end(until, "until")
    min_score = values.number(min_score, "min_score", -1, 1)
    query = Query(
        text=text,
        vector=None,
        k=k,
        kinds=frozenset(kind.name for kind in kinds),
        accepts=None,
        since=_microseconds(first),
        until=_microseconds(last),
        now=values.to_microseconds(values.now()),
        min_score=min_score,
        by_similarity=by_similarity,
    )
    with space.store.indexes.hold(space.owner, space.name) as cached:
        wording = _wording(query, cached.index)
    embed_once = cache(embed or space.store.vectors.for_query)
    while True:
        found = _search(space, query, accepts, wording, embed_once, may_retry=True)
        now = values.now()
        passed = [f for f in found if KINDS[f.row.kind].holds(f.row, now) and accepts_row(f.row)]
        if len(passed) >= k or len(found) < query.k or query.k == limits.HITS:
            return passed[:k]
        query = replace(query, k=min(query.k * _WIDENING, limits.HITS))


def _search(
    space: Space,
    query: Query,
    accepts: Predicate | None,
    wording: str,
    embed: EmbedQuery,
    *,
    may_retry: bool,
) -> list[Found]:
    """The model is never run under a lock, so what it must do anew calls for a second try."""
    vector, model = embed(wording)
    with space.store.indexes.hold(space.owner, space.name) as cached, space.read() as reader:
        if (state := spaces.state(reader.tx, space.name)) is None:
            # A space that was here has been erased, and its owner's others with it.
            space.store.indexes.drop(space.owner, None if len(cached.index) else space.name)
            return []
        query = replace(query, vector=vector)
        if accepts:
            derived = any(KINDS[kind].has_sources for kind in query.kinds)
            lineage = cached.lineage(reader.tx, state) if derived else Lineage()
            query = replace(query, accepts=lineage.test(accepts))
        large = reader.tx.storage.large_spaces
        if found := large and large.find(reader.tx, space.name, state.epoch, model, cached.loaded):
            candidates = Candidates(found, query)
            index, ranking = cached.keep_part(candidates.index), candidates.rank
        else:
            index = cached.current(reader.tx, state, model)
            ranking = partial(rank, index, query)
        due = _wording(query, index)
        if vector is None or not may_retry or (due == wording and not state.awaits_vectors):
            return _with_rows(reader, ranking())
    if state.awaits_vectors:
        backlog.catch_up(space)
    return _search(space, query, accepts, due, embed, may_retry=False)


def _wording(query: Query, index: Index) -> str:
    """What is embedded for a query, which depends on who speaks in the space."""
    return query.text if query.by_similarity else in_first_person(query.text, index.speaking)


def _with_rows(reader: Reader, ranking: list[Ranked]) -> list[Found]:
    rows = reader.get_many([ranked.item_id for ranked in ranking])
    return [Found(rows[ranked.item_id], ranked) for ranked in ranking if ranked.item_id in rows]


def _microseconds(at: datetime | None) -> int | None:
    return None if at is None else values.to_microseconds(at)
