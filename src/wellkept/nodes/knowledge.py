"""The knowledge type: facts and rules."""

from itertools import islice
from operator import itemgetter

from wellkept.common import values
from wellkept.common.chunking import group_by
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.memory.facts.records import (
    FACT,
    Fact,
    fact_draft,
    holds,
    may_hold,
    put_facts,
    same_term,
    term,
)
from wellkept.memory.facts.rules import RULE, Rule, any_integer, patterns, rule_draft
from wellkept.memory.wording import joined
from wellkept.nodes.base import PersistentMemoryBase, naming
from wellkept.nodes.fields import METADATA, REQUIRED, Field, Fields, fraction, result_count, shown
from wellkept.search.related import related
from wellkept.storage.rows import Row, Selection

_FACT_FIELDS = {
    "subject": Field("subject", values.text, REQUIRED),
    "predicate": Field("predicate", values.text, REQUIRED),
    "object": Field("object", term, REQUIRED),
    "confidence": Field("confidence", fraction, 1.0),
    "source": Field("source", values.string),
    "domain": Field("domain", values.string),
    "replaces": Field("replaces", values.flag, False),
    "timestamp": Field("at", values.moment),
    "metadata": METADATA,
}
_RULE_FIELDS = {
    "name": Field("name", values.text, REQUIRED),
    "conditions": Field("when", patterns, REQUIRED),
    "actions": Field("then", patterns, REQUIRED),
    "priority": Field("priority", any_integer, 0),
    "active": Field("active", values.flag, True),
    "metadata": METADATA,
}


class KnowledgeBaseMemory(PersistentMemoryBase, memory_type="KNOWLEDGE_BASE"):
    _kinds = (FACT, RULE)
    _selectors = ("fact_id", "rule_id")
    _narrowing = ("fact_id", "rule_id", "source", "confidence")

    def _store(self, data: Fields) -> JsonObject:
        given = data.each("facts")
        in_lists = "facts" in data or "rules" in data
        if not in_lists or any(name in data for name in ("subject", "predicate", "object")):
            given.append(data)
        facts = [fact_draft(**fact.arguments(_FACT_FIELDS)) for fact in given]
        rules = [_rule(rule) for rule in data.each("rules")]
        with self._space.write(facts) as batch:
            return {
                "fact_ids": [row.id for row in put_facts(batch, facts)],
                "rule_ids": [row.id for row in batch.put_many(rules)],
            }

    def _retrieve(self, query: Fields) -> JsonObject:
        with_rules = query.get("include_rules", values.flag, False)
        facts = [self._show_row(row) for row in self._facts(query)]
        return {
            "facts": facts,
            "rules": list(map(self._show, self.memory.rules.list())) if with_rules else [],
            "conflicts": _conflicts(facts),
            "total_count": len(facts),
        }

    def _update(self, data: Fields) -> JsonObject:
        if ("fact_id" in data) == ("rule_id" in data):
            raise InvalidInput("Give either fact_id or rule_id")
        field = "fact_id" if "fact_id" in data else "rule_id"
        id = data.required(field, values.identifier)
        with naming(field):
            if field == "fact_id":
                return self._updated(self.memory.facts.update(id, **data.changes(_FACT_FIELDS)))
            return self._updated(self.memory.rules.update(id, **data.changes(_RULE_FIELDS)))

    def _facts(self, query: Fields) -> list[Row]:
        checks = {
            name: _FACT_FIELDS[name].check for name in ("subject", "predicate", "object", "domain")
        }
        wanted = {name: query.required(name, checks[name]) for name in checks if name in query}
        least = query.get("min_confidence", fraction, 0.0)
        text = query.optional("query", values.text)
        most = query.optional("max_results", result_count)
        if inferring := query.get("infer", values.flag, False):
            self.memory.facts.infer()

        def accept(row: Row) -> bool:
            return (
                all(same_term(value, row.body[name]) for name, value in wanted.items())
                and row.body["confidence"] >= least
                and (inferring or row.body["rule_id"] is None)
                and holds(row, values.now())
            )

        if text is not None:
            return [one.row for one in related(self._space, text, FACT, most or 50, accept)]
        words = (wanted.get(name) for name in ("object", "predicate", "domain"))
        mentioned = next((word for word in words if isinstance(word, str)), None)
        selection = Selection(kind=FACT.name, name=wanted.get("subject"), mentions=mentioned)
        with self._space.read() as reader:
            rows = may_hold(reader, selection, most, predicate=wanted.get("predicate"))
            return list(islice(filter(accept, rows), most))

    def _show(self, record: Fact | Rule) -> JsonObject:
        if isinstance(record, Rule):
            return {"rule_id": record.id, **shown(record, _RULE_FIELDS)}
        grounds = {
            "inferred": record.rule is not None,
            "rule": record.rule,
            "premises": record.premises,
        }
        return {"fact_id": record.id, **shown(record, _FACT_FIELDS), **grounds}

    def _lines(self, query: Fields) -> list[str]:
        return [
            joined(" ", *map(row.body.get, ("subject", "predicate", "object")))
            for row in self._facts(query)
        ]


def _rule(given: Fields) -> Draft:
    fields = given.arguments(_RULE_FIELDS)
    with naming("conditions (when) and actions (then)", InvalidInput):
        return rule_draft(**fields)


def _conflicts(facts: list[JsonObject]) -> list[JsonObject]:
    """Return the cases where the facts give one subject and predicate more than one object."""
    groups = group_by(facts, itemgetter("subject", "predicate"))
    return [
        {
            "subject": subject,
            "predicate": predicate,
            "objects": [fact["object"] for fact in group],
            "fact_ids": [fact["fact_id"] for fact in group],
        }
        for (subject, predicate), group in groups.items()
        if not all(same_term(fact["object"], group[0]["object"]) for fact in group)
    ]
