"""What recall returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from wellkept.common import values
from wellkept.common.values import JsonObject, When
from wellkept.errors import InvalidInput
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.store import Space
from wellkept.memory.conversations.conversation import update_summaries
from wellkept.memory.conversations.summaries import SUMMARY, index_summaries, passing_summaries
from wellkept.search.search import Found, search


@dataclass(frozen=True, kw_only=True)
class Hit:
    id: str
    kind: str
    key: str | None
    #: The item's text or, if that is long, its best passage.
    text: str
    #: From 0 to 1.
    score: float
    at: datetime
    metadata: JsonObject
    conversation: str | None
    role: str | None
    #: The speaker, title or name.
    name: str | None
    #: What each ranking signal gave to the score. Their names may change between releases.
    signals: dict[str, float] = field(default_factory=dict, repr=False, compare=False)


def to_hit(found: Found) -> Hit:
    row, kind = found.row, KINDS[found.row.kind]
    return Hit(
        id=row.id,
        kind=row.kind,
        key=row.key,
        text=found.text,
        score=found.ranked.score,
        at=row.at,
        metadata=row.metadata,
        conversation=row.parent or None,
        role=kind.role(row.body),
        name=kind.title(row.body),
        signals=found.ranked.shares,
    )


def search_memory(
    space: Space,
    query: str,
    *,
    kinds: Iterable[str] | None,
    k: int,
    accepts: Predicate | None,
    min_score: float,
    since: When | None = None,
    until: When | None = None,
) -> list[Found]:
    """Search the kinds that recall looks at, best first.

    Summaries repeat messages, so unless they are asked for they take only places left over, and
    none under a filter.
    """
    wanted = set(recalled_kinds(kinds))
    first, last = values.optional_moment(since, "since"), values.optional_end(until, "until")
    find = partial(search, space, query, k=k, min_score=min_score)
    filtered = bool(accepts or first or last)
    if summaries_asked := kinds is not None and SUMMARY in wanted:
        update_summaries(space)
        index_summaries(space)
        if not filtered:
            return find(kinds=wanted)
    found = find(kinds=wanted - {SUMMARY}, accepts=accepts, since=first, until=last)
    if summaries_asked:
        with space.read() as reader:
            passing = set(passing_summaries(reader, accepts, since=first, until=last))
        found += find(kinds=[SUMMARY], accepts_row=passing.__contains__)
    elif kinds is None and len(found) < k and not filtered and index_summaries(space):
        found += find(kinds=[SUMMARY], k=k - len(found))
    else:
        return found
    return sorted(found, key=lambda one: -one.ranked.score)[:k]


def recalled_kinds(names: Iterable[str] | None) -> list[Kind[Item]]:
    """The kinds with these names, or all that recall looks at."""
    known = {name: kind for name, kind in KINDS.items() if kind.recalled}
    if names is None:
        return list(known.values())
    wanted = values.texts([names] if isinstance(names, str) else names, "kinds")
    for name in wanted:
        if name not in known:
            raise InvalidInput(f"kinds has {name!r}, which is none of {', '.join(sorted(known))}")
    return [known[name] for name in wanted]
