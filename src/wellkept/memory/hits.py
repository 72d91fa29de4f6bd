"""Searching memory for `recall`, and the hits that it returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject, When
from wellkept.errors import InvalidInput
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.store import Space
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.summaries import SUMMARY, all_turns_pass, current_summary
from wellkept.memory.documents import DOCUMENT
from wellkept.memory.facts.records import FACT
from wellkept.memory.facts.superseded import asks_about_the_past, current_facts_first, learned_from
from wellkept.memory.passages import Passages
from wellkept.recall.ranking.query import Ranked
from wellkept.search.search import Found, Search
from wellkept.search.source import Source
from wellkept.storage.rows import Row
from wellkept.storage.transaction import Later

_SUPERSEDED_AMONG = 10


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
    #: For a document: the headings above its best passage, and that passage's page.
    headings: list[str]
    page: int | None
    #: The name of the space that it is from, and whether that is a shared one.
    space: str
    shared: bool
    #: What each ranking signal gave to the score. Their names may change between releases.
    signals: dict[str, float] = field(default_factory=dict, repr=False, compare=False)


def to_hit(found: Found) -> Hit:
    row, kind = found.row, KINDS[found.row.kind]
    span = found.ranked.start, found.ranked.end
    setting = Passages(row.body).setting(*span) if kind is DOCUMENT else None
    return Hit(
        id=row.id,
        kind=row.kind,
        key=row.key,
        text=row.body["text"] if kind is SUMMARY else found.text,
        score=found.ranked.score,
        at=row.utc_at,
        metadata=row.metadata,
        conversation=row.parent or None,
        role=kind.role(row.body),
        name=kind.title(row.body),
        headings=setting.headings if setting else [],
        page=setting.page if setting else None,
        space=found.space.public_name,
        shared=found.space.is_shared,
        signals=found.ranked.shares,
    )


def search_memory(
    spaces: Sequence[Space],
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

    Summaries repeat messages, so they are searched only if `kinds` names them.
    """
    k, wanted = values.integer(k, "k", 1, limits.HITS), recalled_kinds(kinds)
    first, last = values.optional_moment(since, "since"), values.optional_end(until, "until")
    others = [kind for kind in wanted if kind is not SUMMARY]
    search = Search(
        spaces, query, kinds=wanted, accepts=accepts, since=first, until=last, min_score=min_score
    )

    def accept(fact: Row) -> bool:
        in_time = (first is None or first <= fact.at) and (last is None or fact.at <= last)
        return FACT in wanted and in_time

    if SUMMARY not in wanted:
        found = _best_with_current_facts(search, query, k, accept)
        return [one for one in found if one.ranked.score >= min_score][:k]
    summaries = _best_summaries(search, k, accepts, first, last)
    found = (search.best(k, kinds=others) if others else []) + summaries()
    return sorted(found, key=lambda one: -one.ranked.score)[:k]


def _best_with_current_facts(
    search: Search, query: str, k: int, accept: Callable[[Row], bool]
) -> list[Found]:
    search.refresh()
    if asks_about_the_past(query) or not any(one.may_have(FACT) for one in search.sources):
        return search.best(k)
    ranking = search.rank(max(k, _SUPERSEDED_AMONG))
    learned = {
        source: learned_from(source.reader, [r.item_id for s, r in ranking if s is source])
        for source in search.sources
    }
    if len(found := search.read(ranking)) < min(k, len(ranking)):
        found = search.best(k)
    for source, facts in learned.items():
        found = current_facts_first(source, found, facts(), query, accept)
    return found


def _best_summaries(
    search: Search,
    k: int,
    accepts: Predicate | None,
    since: datetime | None,
    until: datetime | None,
) -> Later[list[Found]]:
    """Ask for the best summaries. Each is scored by its written text or its best message."""
    ranking = search.rank(limits.HITS, [MESSAGE, SUMMARY], with_repeats=True)
    best: dict[tuple[Source, str], Ranked] = {}
    for source, ranked in ranking:
        best.setdefault((source, ranked.parent), ranked)
    asked = [
        (
            source.space,
            ranked,
            current_summary(source.reader, name),
            all_turns_pass(source.reader, name, accepts, since, until),
        )
        for (source, name), ranked in islice(best.items(), None if accepts or since or until else k)
    ]

    def found() -> list[Found]:
        passing = (
            Found(space, row, ranked)
            for space, ranked, summary, passes in asked
            if passes() and (row := summary())
        )
        return list(islice(passing, k))

    return found


def recalled_kinds(names: Iterable[str] | None) -> list[Kind[Item]]:
    """Look up kinds by name. None means those that recall searches by default."""
    known = {name: kind for name, kind in KINDS.items() if kind.recalled}
    if names is None:
        return [kind for kind in known.values() if kind is not SUMMARY]
    wanted = values.texts([names] if isinstance(names, str) else names, "kinds")
    for name in wanted:
        if name not in known:
            raise InvalidInput(f"kinds has {name!r}, which is none of {', '.join(sorted(known))}")
    return [known[name] for name in wanted]
