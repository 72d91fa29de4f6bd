"""Storing facts, with their sources and the periods for which they hold."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from operator import attrgetter, itemgetter
from typing import Any, Self, TypeAlias

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import NotFound
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.reader import Reader
from wellkept.memory.wording import joined
from wellkept.storage.digests import digest
from wellkept.storage.rows import Edge, Row, Selection
from wellkept.storage.transaction import Later

Term: TypeAlias = str | int | float | bool

_TIME_ORDER = attrgetter("at", "id")
_ENDS_EXPECTED = 4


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
    message_ids: list[str]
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
    """Build the body's fields for a fact's end. One that has already ended isn't searched."""
    in_utc = end and end.astimezone(UTC).isoformat()
    return {"ended_at": in_utc, "past": end is not None and end <= now}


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
    message_ids: Iterable[str] = (),
    **common: Any,
) -> Draft:
    """Check a fact for `put_facts`. It is removed once all its `message_ids` are."""
    body = {
        "subject": values.text(subject, "subject"),
        "predicate": values.text(predicate, "predicate"),
        "object": term(object, "object"),
        "confidence": values.number(confidence, "confidence", 0, 1),
        "source": values.optional_string(source, "source"),
        "domain": values.optional_string(domain, "domain"),
        "replaces": values.flag(replaces, "replaces"),
        "message_ids": list(dict.fromkeys(message_ids)),
        "rule": None,
        "rule_id": None,
        "premises": [],
        "ended_at": None,
        "past": False,
    }
    return Draft(FACT, body, **common)


def put_facts(batch: Batch, drafts: Sequence[Draft]) -> list[Row]:
    """Store facts, link them to their sources, and end the facts that they replace.

    To cite more messages for a stored fact, put `Draft.of(row, message_ids=[...])`.
    """
    cited = {id for draft in drafts for id in draft.body["message_ids"]}
    batch.want_ids(cited)
    batch.want_to_put(drafts)
    _want_histories(batch, ((draft.body, draft.when) for draft in drafts))
    if missing := cited - batch.sources(sorted(cited)).keys():
        raise NotFound(f"A fact cites {min(missing)!r}, which is not here")
    by_key = batch.by_keys(FACT, [draft.key for draft in drafts if draft.key])
    by_id = batch.get_many([draft.id for draft in drafts if draft.id])
    old = [*by_key.values(), *by_id.values()]
    # Unlink only the cited sources. Links to messages whose words were borrowed stay.
    replaced = {(row.id, id) for row in old for id in sources_of(row)}
    batch.unlink(
        e for e in batch.edges_from([r.id for r in old]) if (e.source, e.target) in replaced
    )
    rows = batch.put_many(
        [_with_stored_end(d, by_id.get(d.id or "") or by_key.get(d.key or "")) for d in drafts]
    )
    for row in rows:
        batch.derive(row.id, sources_of(row))
    settled = settle(batch, rows, gone=old)
    return [settled.get(row.id, row) for row in rows]


def sources_of(fact: Row) -> list[str]:
    """Return the ids of a fact's messages, or of its rule and premises."""
    return premises_of(fact.body) or fact.body["message_ids"]


def premises_of(body: JsonObject) -> list[str]:
    """Return the ids of the rule and facts that a fact was inferred from, even if it was edited."""
    return [body["rule_id"], *body["premises"]] if body["rule_id"] else body["premises"]


def has_facts(reader: Reader, subject: str) -> bool:
    return any(reader.scan(Selection(kind=FACT.name, name=subject), limit=1))


def want_facts_about(reader: Reader, subject: str, predicate: str) -> None:
    """Ask for what `has_facts` and `facts_about` read, which is also all that `settle` needs."""
    reader.want_scan(Selection(kind=FACT.name, name=subject), 1)
    for series in _all_series(subject, predicate):
        reader.want_scan(series)


def facts_about(reader: Reader, subject: str, predicate: str) -> list[Row]:
    """List a subject and predicate's past, present and inferred facts, in order of creation."""
    rows = (row for series in _all_series(subject, predicate) for row in reader.scan(series))
    return sorted(rows, key=attrgetter("id"))


def latest_replacement(reader: Reader, fact: Row) -> Later[Row | None]:
    """Ask for the latest fact with `replaces` that has this fact's subject and predicate."""
    replacing = _all_series(fact.body["subject"], fact.body["predicate"])[0]
    begun = replace(replacing, until=reader.now, newest_first=True)
    reader.want_scan(begun, 1)
    return lambda: next(reader.scan(begun, limit=1), None)


def may_hold(
    reader: Reader,
    selection: Selection,
    expected: int | None,
    *,
    predicate: str | None,
    as_of: datetime | None = None,
) -> Iterable[Row]:
    """Scan the selected facts. Given a subject and predicate, skip those that were replaced."""
    if selection.name is not None and predicate is not None:
        replacing, others, inferred = _all_series(selection.name, predicate)
        begun = replace(replacing, until=as_of or values.now(), newest_first=True)
        for latest in reader.scan(begun, limit=1):
            stated = [replace(s, since=latest.at, until=as_of) for s in (replacing, others)]
            for series in (*stated, inferred):
                reader.want_scan(series)
            return selection.arrange(r for s in (*stated, inferred) for r in reader.scan(s))
    return reader.scan(selection, expected=expected)


def remove_conclusions(batch: Batch, rows: Sequence[Row]) -> None:
    """Remove all that was inferred, directly or not, from these facts or by these rules."""
    batch.remove(_conclusions(batch, {row.id for row in rows}))


def _conclusions(reader: Reader, ids: Set[str]) -> list[Row]:
    # Level by level rather than by recursion, since a chain of inferences may be long.
    found: set[str] = set()
    while ids:
        ids = {edge.source for edge in reader.edges_derived_from(sorted(ids))} - found
        found |= ids
        reader.want_ids(ids)
        reader.want_edges_at(ids)
    return list(reader.get_many(sorted(found)).values())


def _with_stored_end(draft: Draft, old: Row | None) -> Draft:
    """Give a draft the stored fact's end, so that repeating a write changes nothing."""
    if old is None or old.body["ended_at"] is None:
        return draft
    return replace(draft, body=draft.body | {name: old.body[name] for name in ("ended_at", "past")})


def settle(batch: Batch, stored: Iterable[Row], gone: Iterable[Row] = ()) -> dict[str, Row]:
    """Recompute when stated facts end, after `stored` were written and `gone` were removed."""
    chains: dict[tuple[str, str], list[Row]] = defaultdict(list)
    # Removing a fact affects others only if it replaced them.
    for row in (*stored, *(row for row in gone if row.body["replaces"])):
        if row.body["rule_id"] is None:
            chains[row.body["subject"], row.body["predicate"]].append(row)
    _want_histories(batch, ((row.body, row.at) for chain in chains.values() for row in chain))
    affected = [(changed, *_affected_facts(batch, changed)) for changed in chains.values()]
    drafts = [draft for one in affected for draft in _with_new_ends(batch, *one)]
    return {row.id: row for row in batch.put_many(drafts)}


def _want_histories(reader: Reader, changes: Iterable[tuple[JsonObject, datetime]]) -> None:
    """Ask for what `settle` reads first, given the bodies and times of the facts that change."""
    chains = defaultdict(list)
    for body, at in changes:
        if body["rule_id"] is None:
            chains[body["subject"], body["predicate"]].append((at, body["replaces"]))
    for chain, facts in chains.items():
        replacing, since = _all_series(*chain)[0], min(facts)[0]
        if any(replaces for _, replaces in facts):
            reader.want_scan(replace(replacing, before=since, newest_first=True), 1)
        else:
            reader.want_scan(replace(replacing, since=since), _ENDS_EXPECTED)


def _affected_facts(reader: Reader, changed: list[Row]) -> tuple[Selection, Selection | None]:
    """Ask for the replacing facts that bear on the changes, and any others whose ends may move."""
    replacing, others, _ = _all_series(changed[0].body["subject"], changed[0].body["predicate"])
    first = min(row.at for row in changed)
    if not any(row.body["replaces"] for row in changed):
        return replace(replacing, since=first), None
    earlier = list(reader.scan(replace(replacing, before=first, newest_first=True), limit=1))
    since = earlier[0].at if earlier else None
    ends = replace(replacing, since=since)
    ended = replace(others, since=since, until=max(row.at for row in changed))
    reader.want_scan(ends, _ENDS_EXPECTED)
    reader.want_scan(ended)
    reader.want_edges_derived_from([row.id for row in earlier])
    return ends, ended


def _with_new_ends(
    reader: Reader, changed: list[Row], replacing: Selection, others: Selection | None
) -> Iterator[Draft]:
    """Yield new drafts for the facts of one subject and predicate whose ends have changed."""
    until, ends = max(row.at for row in changed), []
    for row in reader.scan(replacing):
        ends.append(row)
        if row.at > until:
            break
    affected = [*reader.scan(others), *(r for r in ends if r.at <= until)] if others else changed
    for row in affected:
        following = bisect_right(ends, _TIME_ORDER(row), key=_TIME_ORDER)
        end = ending(ends[following].at if following < len(ends) else None, values.now())
        if not end.items() <= row.body.items():
            yield Draft.of(row, **end)


def _series(subject: str, predicate: str, replaces: bool, stated: bool) -> int:
    """Hash these fields to a position, so that the index of positions groups facts by them."""
    return int(digest(values.dump_json([subject, predicate, replaces, stated]))[:13], 16)


def _series_of(body: JsonObject) -> int:
    return _series(body["subject"], body["predicate"], body["replaces"], body["rule_id"] is None)


def _all_series(subject: str, predicate: str) -> list[Selection]:
    """Select the stated facts that replace others, the other stated ones, and the inferred ones."""
    return [
        Selection(kind=FACT.name, parent="", position=_series(subject, predicate, *how), order="at")
        for how in ((True, True), (False, True), (False, False))
    ]


def _want_for_hooks(batch: Batch, rows: list[Row]) -> None:
    batch.want_edges_at([row.id for row in rows])
    _want_histories(batch, ((row.body, row.at) for row in rows if row.body["replaces"]))


def _on_removed(batch: Batch, rows: list[Row]) -> None:
    settle(batch, (), gone=rows)


def _on_source_lost(batch: Batch, rows: list[Row], lost: list[Edge]) -> None:
    """Remove the facts that lost the last message that they cite, or any other source."""
    gone = {(edge.source, edge.target) for edge in lost}
    cited = {(row.id, id) for row in rows for id in row.body["message_ids"]}
    lost_another = {fact for fact, _ in gone - cited}
    left = {r.id: [id for id in r.body["message_ids"] if (r.id, id) not in gone] for r in rows}
    unsupported = {id for id, messages in left.items() if not messages or id in lost_another}
    batch.put_many([Draft.of(r, message_ids=left[r.id]) for r in rows if r.id not in unsupported])
    batch.remove([*batch.get_many(sorted(unsupported)).values(), *_conclusions(batch, unsupported)])


def _on_changed(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    claim = itemgetter("subject", "predicate", "object", "confidence", "domain", "ended_at")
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
    position=_series_of,
    holds=holds,
    recalled=True,
    has_sources=True,
    want_for_hooks=_want_for_hooks,
    on_removed=_on_removed,
    on_changed=_on_changed,
    on_source_lost=_on_source_lost,
)
