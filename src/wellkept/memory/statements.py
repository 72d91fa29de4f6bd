"""How facts are stored: what each rests on, and when each ends."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from operator import itemgetter
from typing import Any, Self, TypeAlias

from wellkept import values
from wellkept.errors import NotFound
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.reader import Reader
from wellkept.memory.wording import joined
from wellkept.storage.items import Row, Selection
from wellkept.values import JsonObject

Term: TypeAlias = str | int | float | bool


@dataclass(frozen=True, kw_only=True)
class Fact(Item):
    subject: str
    predicate: str
    object: Term
    confidence: float
    #: It holds from `at` until `ended_at`, when the next fact that replaces it begins.
    at: datetime
    ended_at: datetime | None
    source: str | None
    domain: str | None
    replaces: bool
    #: The ids of the messages from which it was learned.
    sources: list[str]
    #: If it was inferred: its rule's name and id, and the ids of the facts that the rule matched.
    rule: str | None
    rule_id: str | None
    premises: list[str]

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        return super()._from_row(row, ended_at=ended_at(row))


def term(value: object, field: str) -> Term:
    if not isinstance(value, Term):
        raise values.wrong_type(field, "text, a number, true or false", value)
    checked: Term = values.json_value(value, field)
    return values.text(value, field) if isinstance(value, str) else checked


def same_term(a: Term, b: Term) -> bool:
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def ended_at(row: Row) -> datetime | None:
    return values.optional_moment(row.body["ended_at"], "ended_at")


def holds(row: Row, moment: datetime) -> bool:
    end = ended_at(row)
    return row.at <= moment and (end is None or moment < end)


def ending(end: datetime | None, now: datetime) -> JsonObject:
    """The part of a body that says when it ends. A fact that is past leaves the search index."""
    return {"ended_at": end and end.isoformat(), "past": end is not None and end <= now}


def sentence(body: JsonObject) -> str:
    return joined(" ", body["subject"], body["predicate"].replace("_", " "), body["object"])


def fact_draft(
    subject: Any,
    predicate: Any,
    object: Any,
    confidence: Any = 1.0,
    source: Any = None,
    domain: Any = None,
    replaces: Any = False,
    *,
    sources: Iterable[str] = (),
    **common: Any,
) -> Draft:
    """For `put_facts`. A fact that cites `sources` is removed with the last of them."""
    body = {
        "subject": values.text(subject, "subject"),
        "predicate": values.text(predicate, "predicate"),
        "object": term(object, "object"),
        "confidence": values.number(confidence, "confidence", 0, 1),
        "source": values.optional_string(source, "source"),
        "domain": values.optional_string(domain, "domain"),
        "replaces": values.flag(replaces, "replaces"),
        "sources": list(dict.fromkeys(sources)),
        "rule": None,
        "rule_id": None,
        "premises": [],
        "ended_at": None,
        "past": False,
    }
    return Draft(FACT, body, **common)


def put_facts(batch: Batch, drafts: Sequence[Draft]) -> list[Row]:
    """Store stated facts, tie them to what they cite, and end the facts that they replace.

    To cite more messages for a stored fact, put `Draft.of(row, sources=[...])`.
    """
    cited = {id for draft in drafts for id in draft.body["sources"]}
    for id in cited - batch.get_many(sorted(cited)).keys():
        raise NotFound(f"A fact cites {id!r}, which is not here")
    by_key = batch.by_keys(FACT, [draft.key for draft in drafts if draft.key])
    by_id = batch.get_many([draft.id for draft in drafts if draft.id])
    old = [*by_key.values(), *by_id.values()]
    batch.unlink(batch.edges_from([row.id for row in old]))
    rows = batch.put_many(
        [_ending_as(d, by_id.get(d.id or "") or by_key.get(d.key or "")) for d in drafts]
    )
    for row in rows:
        batch.derive(row.id, row.body["sources"])
    settled = settle(batch, [*old, *rows])
    return [settled.get(row.id, row) for row in rows]


def facts_about(reader: Reader, subject: str, predicate: str | None = None) -> list[Row]:
    """Past, present and inferred facts alike, in the order of their creation."""
    rows = reader.scan(Selection(kind=FACT.name, name=subject, mentions=predicate))
    return [row for row in rows if predicate in (None, row.body["predicate"])]


def remove_conclusions(batch: Batch, rows: Sequence[Row]) -> None:
    """Remove all that was inferred, at any remove, from these facts or by these rules."""
    batch.remove(_conclusions(batch, {row.id for row in rows}))


def _conclusions(reader: Reader, ids: Set[str]) -> list[Row]:
    # Level by level rather than by recursion, since a chain of inferences may be long.
    found: set[str] = set()
    while ids:
        edges = reader.edges_at(sorted(ids))
        ids = {edge.source for edge in edges if edge.derived and edge.target in ids} - found
        found |= ids
    return list(reader.get_many(sorted(found)).values())


def _ending_as(draft: Draft, old: Row | None) -> Draft:
    """So that a repeated write changes nothing, even after the fact has been replaced."""
    if old is None or old.body["ended_at"] is None:
        return draft
    return replace(draft, body=draft.body | {name: old.body[name] for name in ("ended_at", "past")})


def settle(batch: Batch, changed: Iterable[Row]) -> dict[str, Row]:
    """Work out the ends of the stated facts that share a subject and predicate with these."""
    by_subject: dict[str, dict[str, _Chain]] = defaultdict(dict)
    for row in changed:
        if row.body["rule_id"] is None:
            chains = by_subject[row.body["subject"]]
            chain = chains.setdefault(row.body["predicate"], _Chain(row.at))
            chain.changed_at = min(chain.changed_at, row.at)
            chain.reaches_back |= row.body["replaces"]
    drafts = [d for subject, chains in by_subject.items() for d in _mended(batch, subject, chains)]
    return {row.id: row for row in batch.put_many(drafts)}


@dataclass
class _Chain:
    """The facts of one subject and predicate, as they are walked from the newest back."""

    changed_at: datetime
    #: Whether a changed fact replaces, and so bears on those before it.
    reaches_back: bool = False
    end: datetime | None = None


def _mended(reader: Reader, subject: str, chains: dict[str, _Chain]) -> Iterator[Draft]:
    """Walks only as far back as the changes matter, so a long history costs little."""
    reaches_back = any(chain.reaches_back for chain in chains.values())
    newest = Selection(
        kind=FACT.name,
        name=subject,
        mentions=min(chains) if len(chains) == 1 else None,
        since=None if reaches_back else min(chain.changed_at for chain in chains.values()),
        order="at",
        newest_first=True,
    )
    for row in reader.scan(newest):
        if (chain := chains.get(row.body["predicate"])) is None or row.body["rule_id"]:
            continue
        if not (end := ending(chain.end, values.now())).items() <= row.body.items():
            yield Draft.of(row, **end)
        if row.body["replaces"]:
            chain.end = row.at
            if row.at < chain.changed_at:
                del chains[row.body["predicate"]]
        if not chains:
            return


def _on_removed(batch: Batch, rows: list[Row]) -> None:
    settle(batch, rows)


def _on_source_lost(batch: Batch, rows: list[Row], lost: Set[str]) -> None:
    """A learned fact stands while any of its messages does. An inferred one cites none."""
    left = {row.id: [id for id in row.body["sources"] if id not in lost] for row in rows}
    batch.put_many([Draft.of(row, sources=left[row.id]) for row in rows if left[row.id]])
    fallen = {id for id, sources in left.items() if not sources}
    batch.remove([*batch.get_many(sorted(fallen)).values(), *_conclusions(batch, fallen)])


def _on_changed(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    claim = itemgetter("subject", "predicate", "object", "confidence", "ended_at")
    altered = [
        new for old, new in changes if (claim(old.body), old.at) != (claim(new.body), new.at)
    ]
    remove_conclusions(batch, altered)


FACT = Kind(
    "fact",
    Fact,
    text=lambda body: None if body["past"] else sentence(body),
    title=itemgetter("subject"),
    indexed_name=lambda draft: draft.body["subject"],
    holds=holds,
    recalled=True,
    on_removed=_on_removed,
    on_changed=_on_changed,
    on_source_lost=_on_source_lost,
)
