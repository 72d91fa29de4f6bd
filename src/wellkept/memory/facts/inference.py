"""Running the rules over a space's facts, and storing their conclusions."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wellkept.common import values
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import ALL, Reader
from wellkept.items.store import Space
from wellkept.memory.facts.chaining import Conclusion, Triple, chain
from wellkept.memory.facts.records import (
    FACT,
    Term,
    ended_at,
    ending,
    fact_draft,
    holds,
    sources_of,
)
from wellkept.memory.facts.rules import RULE, is_variable
from wellkept.storage.rows import Row, Selection


def infer(space: Space) -> list[Row]:
    """Store the new facts that follow from those that hold now."""
    # Chain outside the lock, and again under it only if another write came in between.
    with space.read() as reader:
        given = _rules_and_facts(reader)
    if not (rounds := _chain(*given)):
        return []
    claims = [fact_draft(*map(json.loads, one.triple)) for found in rounds for one in found]
    with space.write(claims) as batch:
        batch.want_scan(Selection(kind=FACT.name), ALL)
        if (current := _rules_and_facts(batch)) != given:
            rounds = _chain(*current)
        return _store(batch, rounds, *current)


def _rules_and_facts(reader: Reader) -> tuple[list[Row], dict[Triple, Row]]:
    rules = [row for row in reader.scan(Selection(kind=RULE.name)) if row.body["active"]]
    rules.sort(key=lambda row: -row.body["priority"])
    facts = reader.scan(Selection(kind=FACT.name), expected=ALL) if rules else ()
    return rules, {_triple(row): row for row in facts if holds(row, values.now())}


def _constant(term: Term) -> str:
    """Encode a term as JSON, treating 1.0 as 1, as `facts.list` does."""
    whole = isinstance(term, float) and term.is_integer() and abs(term) <= 2**53
    return values.dump_json(int(term) if whole else term)


def _triple(fact: Row) -> Triple:
    return tuple(_constant(fact.body[part]) for part in ("subject", "predicate", "object"))


def _patterns(given: Iterable[Iterable[Term]]) -> list[Triple]:
    return [
        tuple(str(part) if is_variable(part) else _constant(part) for part in pattern)
        for pattern in given
    ]


def _chain(rules: Sequence[Row], facts: Iterable[Triple]) -> list[list[Conclusion]]:
    return chain([(_patterns(r.body["when"]), _patterns(r.body["then"])) for r in rules], facts)


def _store(
    batch: Batch, rounds: list[list[Conclusion]], rules: list[Row], facts: dict[Triple, Row]
) -> list[Row]:
    stored = []
    for conclusions in rounds:
        rows = batch.put_many([_draft(one, rules[one.rule], facts) for one in conclusions])
        for conclusion, row in zip(conclusions, rows, strict=True):
            facts[conclusion.triple] = row
            batch.derive(row.id, sources_of(row))
        stored += rows
    return stored


def _draft(conclusion: Conclusion, rule: Row, facts: dict[Triple, Row]) -> Draft:
    """Build an inferred fact. It holds while all its premises do, with their lowest confidence."""
    premises = [facts[triple] for triple in dict.fromkeys(conclusion.premises)]
    domains = {row.body["domain"] for row in premises}
    subject, predicate, value = map(json.loads, conclusion.triple)
    draft = fact_draft(
        subject,
        predicate,
        value,
        confidence=min(row.body["confidence"] for row in premises),
        domain=domains.pop() if len(domains) == 1 else None,
        at=max(row.at for row in premises),
    )
    grounds = {
        "rule": rule.body["name"],
        "rule_id": rule.id,
        "premises": [row.id for row in premises],
    }
    end = min(filter(None, map(ended_at, premises)), default=None)
    return replace(draft, body=draft.body | grounds | ending(end, values.now()))
