"""What recall returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from wellkept import values
from wellkept.errors import InvalidInput
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.search import Found, search
from wellkept.items.store import Space
from wellkept.memory.conversations import update_summaries
from wellkept.memory.summaries import SUMMARY, index_summaries
from wellkept.values import JsonObject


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
    space: Space, query: str, *, kinds: Iterable[str] | None, k: int, **filters: Any
) -> list[Found]:
    """Summaries repeat messages, so unless they are asked for they take only places left over.

    Under a filter they take none, since they would quote the messages that it left out.
    """
    wanted = recalled_kinds(kinds)
    if kinds is not None:
        if SUMMARY in wanted:
            update_summaries(space)
            index_summaries(space)
        return search(space, query, kinds=wanted, k=k, **filters)
    found = search(space, query, kinds=set(wanted) - {SUMMARY}, k=k, **filters)
    filtered = any(filters.get(name) is not None for name in ("accepts", "since", "until"))
    if len(found) < k and not filtered and index_summaries(space):
        found += search(space, query, kinds=[SUMMARY], k=k - len(found), **filters)
        found.sort(key=lambda one: -one.ranked.score)
    return found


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
