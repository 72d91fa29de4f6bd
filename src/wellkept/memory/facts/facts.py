"""Facts: a subject, a predicate and an object, each with the time for which it held."""

import builtins
from dataclasses import replace
from functools import partial
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.errors import InvalidInput
from wellkept.items import filters
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.memory.facts.inference import infer
from wellkept.memory.facts.records import (
    FACT,
    Fact,
    Term,
    fact_draft,
    holds,
    may_hold,
    premises_of,
    put_facts,
    same_term,
    term,
)
from wellkept.storage.rows import Row

_TRIPLE = "subject", "predicate", "object"
_INFERENCE_FIELDS = "rule", "rule_id", "premises"


class Facts(Collection[Fact]):
    _kind = FACT
    _draft = staticmethod(fact_draft)

    def add(
        self,
        subject: str,
        predicate: str,
        object: Term,
        *,
        confidence: float = 1.0,
        at: When | None = None,
        source: str | None = None,
        domain: str | None = None,
        replaces: bool = False,
        key: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Fact:
        """Add a fact. `replaces` ends this subject and predicate's earlier facts, as history."""
        fields = subject, predicate, object, confidence, source, domain, replaces
        draft = fact_draft(*fields, at=at, key=key, metadata=metadata)
        with self._space.write([draft]) as batch:
            return FACT.load(put_facts(batch, [draft])[0])

    def list(
        self,
        *,
        subject: str | None = None,
        predicate: str | None = None,
        object: Term | None = None,
        as_of: When | None = None,
        history: bool = False,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Fact]:
        """List the facts that hold now, or that held at `as_of`. `history` lists them all."""
        values.optional_string(predicate, "predicate")
        if values.flag(history, "history") and as_of is not None:
            raise InvalidInput("give either as_of or history")
        moment = values.optional_end(as_of, "as_of")
        if object is not None:
            term(object, "object")

        def matches(row: Row) -> bool:
            return (
                predicate in (None, row.body["predicate"])
                and (object is None or same_term(object, row.body["object"]))
                and (history or holds(row, moment or values.now()))
            )

        subject = values.optional_string(subject, "subject")
        scan = None if history else partial(may_hold, predicate=predicate, as_of=moment)
        return self._list(
            where, limit, after, newest_first, matches, scan, name=subject, mentions=predicate
        )

    def update(
        self,
        id: str,
        *,
        subject: str = KEEP,
        predicate: str = KEEP,
        object: Term = KEEP,
        confidence: float = KEEP,
        at: When = KEEP,
        source: str | None = KEEP,
        domain: str | None = KEEP,
        replaces: bool = KEEP,
        metadata: JsonObject | None = KEEP,
    ) -> Fact:
        """Correct a fact in place. An inferred one becomes stated if its claim or time changes.

        It still depends on its premises, unless its subject, predicate and object all change.
        """
        fields = {
            "subject": subject,
            "predicate": predicate,
            "object": object,
            "confidence": confidence,
            "at": at,
            "source": source,
            "domain": domain,
            "replaces": replaces,
            "metadata": metadata,
            "message_ids": KEEP,
        }
        with self._revising(id, fields) as (batch, draft):
            [row] = put_facts(batch, [draft])
            if batch.get(row.id) is None:
                raise InvalidInput("This would end one of the fact's own premises. Add a new fact.")
            return FACT.load(row)

    def clear(self, *, where: Where | None = None, before: When | None = None) -> int:
        """Remove all facts, past ones too, or those that match and began before `before`."""
        selection = self._selection(before=values.optional_moment(before, "before"))
        matches = filters.predicate(where)
        with self._space.write() as batch:
            # All at once, since removing some changes the others.
            return batch.remove(batch.scan(selection, accept=batch.matching(FACT, matches)))

    def infer(self) -> builtins.list[Fact]:
        """Apply the active rules until nothing more follows. Stores and returns the new facts."""
        return [FACT.load(row) for row in infer(self._space)]

    aadd = twin(add)
    alist = twin(list)
    aupdate = twin(update)
    aclear = twin(clear)
    ainfer = twin(infer)

    def _revised(self, row: Row, fields: dict[str, Any]) -> Draft:
        draft = super()._revised(row, fields)
        changed = [not same_term(draft.body[name], row.body[name]) for name in _TRIPLE]
        if all(changed):
            return draft
        # Some of it still comes from its premises, so it is filtered and forgotten with them.
        inference = {name: row.body[name] for name in _INFERENCE_FIELDS}
        if any(changed) or (draft.when, draft.body["replaces"]) != (row.at, row.body["replaces"]):
            inference = {"premises": premises_of(row.body)}
        return replace(draft, body=draft.body | inference)
