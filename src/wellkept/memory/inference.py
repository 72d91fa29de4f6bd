"""Forward chaining. Rules make no new terms, so it ends on any cycle, and limits bound its cost."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from wellkept import limits, values
from wellkept.errors import LimitExceeded
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.memory.rules import RULE, is_variable
from wellkept.memory.statements import FACT, Term, ended_at, ending, fact_draft, holds
from wellkept.storage.items import Row, Selection

# Each constant is JSON text, so that 1 is not true, and no constant starts with "?".
_Triple: TypeAlias = tuple[str, ...]
_Bindings: TypeAlias = dict[str, str]
_Match: TypeAlias = tuple[_Bindings, tuple[_Triple, ...]]


class _Conclusion(NamedTuple):
    triple: _Triple
    rule: Row
    premises: tuple[_Triple, ...]


def infer(space: Space) -> list[Row]:
    """Store what follows from the facts that hold now, and is not yet among them."""
    # The search runs outside the lock, and again within it only if a write came between.
    with space.read() as reader:
        given = _rules_and_facts(reader)
    if not (rounds := _chain(*given)):
        return []
    with space.write() as batch:
        if (current := _rules_and_facts(batch)) != given:
            rounds = _chain(*current)
        return _store(batch, rounds, current[1])


def _rules_and_facts(reader: Reader) -> tuple[list[Row], dict[_Triple, Row]]:
    rules = [row for row in reader.scan(Selection(kind=RULE.name)) if row.body["active"]]
    rules.sort(key=lambda row: -row.body["priority"])
    facts = reader.scan(Selection(kind=FACT.name)) if rules else ()
    return rules, {_triple(row): row for row in facts if holds(row, values.now())}


def _triple(fact: Row) -> _Triple:
    return tuple(values.dump_json(fact.body[part]) for part in ("subject", "predicate", "object"))


def _patterns(given: Iterable[Iterable[Term]]) -> list[_Triple]:
    return [
        tuple(str(part) if is_variable(part) else values.dump_json(part) for part in pattern)
        for pattern in given
    ]


class _Index:
    """Triples by each of their parts."""

    def __init__(self, triples: Iterable[_Triple]) -> None:
        self.all: dict[_Triple, None] = {}
        self._by_part: dict[tuple[int, str], list[_Triple]] = defaultdict(list)
        self.add(triples)

    def add(self, triples: Iterable[_Triple]) -> None:
        for triple in triples:
            self.all[triple] = None
            for part in enumerate(triple):
                self._by_part[part].append(triple)

    def candidates(self, pattern: _Triple) -> Collection[_Triple]:
        known = [part for part in enumerate(pattern) if part[1][0] != "?"]
        if len(known) == len(pattern):
            return [pattern] if pattern in self.all else []
        return min((self._by_part.get(part, []) for part in known), key=len, default=self.all)


class _Matcher:
    def __init__(self, facts: Iterable[_Triple]) -> None:
        self.known = _Index(facts)
        self._steps = 0

    def matches(self, when: list[_Triple], fresh: _Index) -> Iterator[_Match]:
        """Every way to satisfy the patterns with at least one fresh triple."""
        for i, pattern in enumerate(when):
            for bindings, triple in self._unify(pattern, {}, fresh):
                for whole, premises in self._join(when[:i] + when[i + 1 :], bindings):
                    yield whole, (*premises[:i], triple, *premises[i:])

    def _join(self, patterns: list[_Triple], bindings: _Bindings) -> Iterator[_Match]:
        if not patterns:
            yield bindings, ()
            return
        for more, triple in self._unify(patterns[0], bindings, self.known):
            for whole, premises in self._join(patterns[1:], more):
                yield whole, (triple, *premises)

    def _unify(
        self, pattern: _Triple, bindings: _Bindings, index: _Index
    ) -> Iterator[tuple[_Bindings, _Triple]]:
        pattern = _filled(pattern, bindings)
        candidates = index.candidates(pattern)
        self._steps += len(candidates)
        if self._steps > limits.INFERENCE_STEPS:
            raise _too_much(f"{limits.INFERENCE_STEPS:,} comparisons")
        for triple in candidates:
            more = dict(bindings)
            for wanted, found in zip(pattern, triple, strict=True):
                if (more.setdefault(wanted, found) if wanted[0] == "?" else wanted) != found:
                    break
            else:
                yield more, triple


def _filled(pattern: _Triple, bindings: _Bindings) -> _Triple:
    return tuple(map(bindings.get, pattern, pattern))


def _chain(rules: Sequence[Row], facts: Iterable[_Triple]) -> list[list[_Conclusion]]:
    """The conclusions of each round. They rest on the facts and on the rounds before."""
    compiled = [
        (rule, _patterns(rule.body["when"]), _patterns(rule.body["then"])) for rule in rules
    ]
    matcher, rounds = _Matcher(facts), list[list[_Conclusion]]()
    fresh, room = matcher.known, limits.INFERRED_FACTS
    while True:
        new: dict[_Triple, _Conclusion] = {}
        for rule, when, then in compiled:
            for bindings, premises in matcher.matches(when, fresh):
                for triple in (_filled(pattern, bindings) for pattern in then):
                    if triple not in new and triple not in matcher.known.all and _is_fact(triple):
                        new[triple] = _Conclusion(triple, rule, premises)
                if len(new) > room:
                    raise _too_much(f"{limits.INFERRED_FACTS:,} new facts")
        if not new:
            return rounds
        rounds.append(list(new.values()))
        matcher.known.add(new)
        fresh, room = _Index(new), room - len(new)


def _is_fact(triple: _Triple) -> bool:
    """A variable may stand for a number, which can't be a subject or a predicate."""
    return triple[0][0] == triple[1][0] == '"'


def _too_much(limit: str) -> LimitExceeded:
    return LimitExceeded(
        f"Inference passed the limit of {limit}, so nothing was stored. Narrow the rules."
    )


def _store(batch: Batch, rounds: list[list[_Conclusion]], facts: dict[_Triple, Row]) -> list[Row]:
    stored = []
    for conclusions in rounds:
        rows = batch.put_many([_draft(conclusion, facts) for conclusion in conclusions])
        for conclusion, row in zip(conclusions, rows, strict=True):
            facts[conclusion.triple] = row
            batch.derive(row.id, [conclusion.rule.id, *row.body["premises"]])
        stored += rows
    return stored


def _draft(conclusion: _Conclusion, facts: dict[_Triple, Row]) -> Draft:
    """It holds while all its premises do, and is as sure as the least sure of them."""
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
        "rule": conclusion.rule.body["name"],
        "rule_id": conclusion.rule.id,
        "premises": [row.id for row in premises],
    }
    end = min(filter(None, map(ended_at, premises)), default=None)
    return replace(draft, body=draft.body | grounds | ending(end, values.now()))
