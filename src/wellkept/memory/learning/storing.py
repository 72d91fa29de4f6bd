"""Storing an LLM's facts and entities, each of which may be new, restated or changed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.memory.entities.entities import entities_named, entity_draft, want_entities_named
from wellkept.memory.facts.records import (
    Term,
    fact_draft,
    facts_about,
    has_facts,
    holds,
    put_facts,
    want_facts_about,
)
from wellkept.memory.learning.borrowing import PromptSources
from wellkept.memory.learning.prompt import Answer, NamedEntity, StatedFact
from wellkept.memory.wording import plain
from wellkept.recall.analysis import dates
from wellkept.storage.rows import Row


def store_answer(batch: Batch, answer: Answer, sources: PromptSources) -> list[str | None]:
    """Store an answer's entities and facts. Returns the ids of those that are new."""
    entity_names = {entity.name for entity in answer.entities}
    want_entities_named(batch, entity_names | {fact.subject for fact in answer.facts})
    batch.want_edges_from([row.id for name in entity_names for row in entities_named(batch, name)])
    ids = [_learn_entity(batch, entity, sources) for entity in answer.entities]
    _want_earlier_facts(batch, answer.facts)
    # Message by message, so that history doesn't depend on how an answer lists or groups them.
    statements = [(message, fact) for fact in answer.facts for message in fact.messages]
    statements.sort(key=lambda statement: statement[0].position or 0)
    return ids + [_learn_fact(batch, fact, message, sources) for message, fact in statements]


def _want_earlier_facts(batch: Batch, facts: Sequence[StatedFact]) -> None:
    topics = {(name, fact.predicate) for fact in facts for name in _spellings(batch, fact.subject)}
    for topic in topics:
        want_facts_about(batch, *topic)
    earlier = [row for topic in topics for row in facts_about(batch, *topic)]
    batch.want_edges_at([row.id for row in earlier])
    batch.want_ids(id for row in earlier for id in row.body["message_ids"])


def _learn_fact(batch: Batch, fact: StatedFact, message: Row, sources: PromptSources) -> str | None:
    """Store a fact and return its id. If it is already known, add a citation and return None."""
    said_at, message_ids = message.at, [message.id]
    spellings = _spellings(batch, fact.subject)
    subject = next((name for name in spellings if has_facts(batch, name)), fact.subject)
    value = _with_date_resolved(fact.object, _last_said(fact))
    earlier = facts_about(batch, subject, fact.predicate)
    same_value = [row for row in earlier if _normalised(row.body["object"]) == _normalised(value)]
    # Inferred facts are left out, since nothing replaces them.
    conflicting = [row for row in earlier if row not in same_value and row.body["rule_id"] is None]
    at = _start_time(fact, said_at, conflicting)
    ends_another = fact.replaces and any(holds(row, said_at) for row in conflicting)
    same = [row for row in same_value if _continues(row, conflicting, said_at, ends_another)]
    if stated := next((row for row in same if row.body["rule_id"] is None), None):
        # A fact that a caller added directly must not come to depend on a message.
        cited = stated.body["message_ids"]
        if cited and not sources.only_refers_to(cited, str(fact.object), [message]):
            restated = Draft.of(stated, message_ids=list(dict.fromkeys([*cited, *message_ids])))
            put_facts(batch, [replace(restated, at=min(stated.at, at))])
        return None
    batch.remove(same)  # They were only inferred, and would fall with their premises.
    if fact.replaces:
        _split_at(batch, [row for row in conflicting if holds(row, at)], said_at)
    draft = fact_draft(
        subject, fact.predicate, value, replaces=fact.replaces, message_ids=message_ids, at=at
    )
    [row] = put_facts(batch, [draft])
    batch.derive(row.id, sources.borrowed_from(str(fact.object), fact.messages))
    return row.id


def _learn_entity(batch: Batch, entity: NamedEntity, sources: PromptSources) -> str | None:
    """Store an entity and return its id. If it is already known, add sources and return None."""
    message_ids = [row.id for row in entity.messages]
    if known := entities_named(batch, entity.name):
        cited = [edge.target for edge in batch.edges_from([known[0].id]) if edge.derived]
        if cited and not sources.only_refers_to(cited, entity.name, entity.messages):
            batch.derive(known[0].id, message_ids)
        return None
    row = batch.put(entity_draft(entity.name, entity.type))
    batch.derive(row.id, message_ids)
    batch.derive(row.id, sources.borrowed_from(entity.name, entity.messages), borrowed=True)
    return row.id


def _last_said(fact: StatedFact) -> datetime:
    """Return the time of a fact's last message, from which its relative dates are resolved."""
    return max(message.at for message in fact.messages)


def _normalised(value: Term) -> str:
    return plain(str(value)).rstrip(".")


def _spellings(batch: Batch, subject: str) -> list[str]:
    named = [row.body["name"] for row in entities_named(batch, subject)]
    return list(dict.fromkeys([subject, *named, subject.title(), subject.lower()]))


def _continues(row: Row, conflicting: list[Row], said_at: datetime, ends_another: bool) -> bool:
    """Whether a stored fact covers the same value said at `said_at`, with no change in between."""
    if ends_another and row.at <= said_at:
        return False
    if row.at <= said_at:
        return holds(row, said_at)
    return not any(said_at < other.at <= row.at for other in conflicting)


def _split_at(batch: Batch, conflicting: list[Row], said_at: datetime) -> None:
    """Make facts that were also stated after `said_at` start again at that later time.

    Messages may be learned out of order, so a new value can fall between two mentions of an old
    one.
    """
    for other in conflicting:
        cited = batch.sources(other.body["message_ids"])
        if later := sorted(id for id, message in cited.items() if message.at > said_at):
            again = Draft.of(other, message_ids=later, replaces=True)
            drafts = [replace(again, at=min(cited[id].at for id in later))]
            if sooner := sorted(cited.keys() - later):
                drafts = [
                    Draft.of(other, message_ids=sooner),
                    replace(drafts[0], id=None, key=None),
                ]
            linked = {edge.target for edge in batch.edges_from([other.id])}
            borrowed = sorted(linked.difference(other.body["message_ids"]))
            batch.derive(put_facts(batch, drafts)[-1].id, borrowed)


def _start_time(fact: StatedFact, said_at: datetime, conflicting: list[Row]) -> datetime:
    since = _moment(fact.since, _last_said(fact)) if fact.since else said_at
    if not fact.replaces:
        return min(since, said_at)  # A plan is known from the day on which it is told.
    # If a correction began before the value that it corrects, that value would end it.
    return said_at if any(since < other.at <= said_at for other in conflicting) else since


def _moment(text: str, said_at: datetime) -> datetime:
    try:
        return values.moment(text, "since")
    except InvalidInput:
        periods = dates.periods(f"in {text.casefold()}", said_at.date())
        return values.moment(periods[0].first, "since") if periods else said_at


def _with_date_resolved(value: Term, said_at: datetime) -> Term:
    """Convert a value that is only a date, such as "next Friday", to ISO form."""
    if not isinstance(value, str) or dates.without_periods(value.casefold()).strip():
        return value
    periods = dates.periods(value.casefold(), said_at.date())
    if len(periods) != 1 or periods[0].yearly:  # A birthday has no year.
        return value
    first, last = periods[0].first, periods[0].last
    return str(first) if first == last else f"{first}/{last}"
