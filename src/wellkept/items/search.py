"""Searching one space: embed the query, bring the index up to date, rank, read the hits."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from wellkept import limits, values
from wellkept.errors import LimitExceeded
from wellkept.items import backlog
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.recall.query import Query, Ranked
from wellkept.recall.ranker import rank
from wellkept.storage import spaces
from wellkept.storage.items import Row

# An item up to this long is shown whole, even if it was searched in several passages.
_SHORT_ITEM_CHARACTERS = 1200


@dataclass(frozen=True)
class Found:
    row: Row
    ranked: Ranked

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
    since: values.When | None = None,
    until: values.When | None = None,
    min_score: float = 0.0,
    by_similarity: bool = False,
) -> list[Found]:
    """The best k items, best first. Every filter applies before the cut."""
    if len(values.text(text, "query")) > limits.QUERY_CHARACTERS:
        raise LimitExceeded(
            f"query is longer than the limit of {limits.QUERY_CHARACTERS:,} characters"
        )
    k = values.integer(k, "k", 1, limits.HITS)
    first, last = values.optional_moment(since, "since"), values.optional_moment(until, "until")
    min_score = values.number(min_score, "min_score", -1, 1)
    vector, model = space.store.vectors.for_query(text)
    query = Query(
        text=text,
        vector=vector,
        k=k,
        kinds=frozenset(kind.name for kind in kinds),
        accepts=_on_json(accepts) if accepts else None,
        since=_microseconds(first),
        until=_microseconds(last),
        now=values.to_microseconds(values.now()),
        min_score=min_score,
        by_similarity=by_similarity,
    )
    found = _search(space, query, model, insist_on_vectors=vector is not None)
    if found is None:
        backlog.catch_up(space)
        found = _search(space, query, model, insist_on_vectors=False)
    return found or []


def _search(
    space: Space, query: Query, model: str | None, *, insist_on_vectors: bool
) -> list[Found] | None:
    """None, if vectors are insisted on and some passage is still waiting for its own."""
    with space.store.indexes.hold(space.owner, space.name) as cached, space.read() as reader:
        if (state := spaces.state(reader.tx, space.name)) is None:
            space.store.indexes.drop(space.owner)
            return []
        if insist_on_vectors and state.awaits_vectors:
            return None
        return _with_rows(reader, rank(cached.current(reader.tx, state, model), query))


def _with_rows(reader: Reader, ranking: list[Ranked]) -> list[Found]:
    rows = reader.get_many([ranked.item_id for ranked in ranking])
    rows = {id: row for id, row in rows.items() if KINDS[row.kind].holds(row, values.now())}
    return [Found(rows[ranked.item_id], ranked) for ranked in ranking if ranked.item_id in rows]


def _on_json(accepts: Predicate) -> Callable[[str], bool]:
    return lambda metadata: accepts(json.loads(metadata))


def _microseconds(at: datetime | None) -> int | None:
    return None if at is None else values.to_microseconds(at)
