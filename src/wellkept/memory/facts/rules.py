"""Rules: patterns of facts from which other facts follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Self, TypeAlias

from wellkept import limits
from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.batch import Batch
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.memory.facts.records import Term, remove_conclusions, term
from wellkept.storage.rows import Row

#: A subject, a predicate and an object. Text that starts with "?" is a variable.
Pattern: TypeAlias = tuple[str, str, Term]


@dataclass(frozen=True, kw_only=True)
class Rule(Item):
    name: str
    when: list[Pattern]
    then: list[Pattern]
    priority: int
    active: bool

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        patterns = {part: list(map(tuple, row.body[part])) for part in ("when", "then")}
        return super()._from_row(row, **patterns)


def _on_changed(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    remove_conclusions(batch, [new for old, new in changes if old.body_json != new.body_json])


RULE = Kind("rule", Rule, title=itemgetter("name"), on_changed=_on_changed)


def rule_draft(name: Any, when: Any, then: Any, priority: Any, active: Any, **common: Any) -> Draft:
    body = {
        "name": values.text(name, "name"),
        "when": patterns(when, "when"),
        "then": patterns(then, "then"),
        "priority": any_integer(priority, "priority"),
        "active": values.flag(active, "active"),
    }
    if unbound := _variables(body["then"]) - _variables(body["when"]):
        raise InvalidInput(f"then uses {min(unbound)}, which is not in when")
    return Draft(RULE, body, **common)


class Rules(Collection[Rule]):
    _kind = RULE
    _draft = staticmethod(rule_draft)

    def add(
        self,
        name: str,
        when: Sequence[Pattern],
        then: Sequence[Pattern],
        *,
        priority: int = 0,
        active: bool = True,
        key: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Rule:
        """Add a rule. Wherever facts match all of `when`, `facts.infer()` will conclude `then`."""
        return self._add(
            self._draft(name, when, then, priority, active, key=key, metadata=metadata)
        )

    def update(
        self,
        id: str,
        *,
        name: str = KEEP,
        when: Sequence[Pattern] = KEEP,
        then: Sequence[Pattern] = KEEP,
        priority: int = KEEP,
        active: bool = KEEP,
        metadata: JsonObject | None = KEEP,
    ) -> Rule:
        """Change a rule, and remove the facts that it inferred."""
        return self._update(
            id, name=name, when=when, then=then, priority=priority, active=active, metadata=metadata
        )

    aadd = twin(add)
    aupdate = twin(update)


def any_integer(value: object, field: str) -> int:
    return values.integer(value, field, -(2**53))


def is_variable(part: Term) -> bool:
    return isinstance(part, str) and part.startswith("?")


def patterns(given: object, field: str) -> list[list[Term]]:
    if not (members := values.sequence(given, field, limits.RULE_PATTERNS)):
        raise InvalidInput(f"{field} must not be empty")
    return [_pattern(member, f"{field}[{i}]") for i, member in enumerate(members)]


def _pattern(given: object, field: str) -> list[Term]:
    if not isinstance(given, list | tuple) or len(given) != 3:
        raise InvalidInput(
            f'{field} must be a subject, a predicate and an object, such as ["?p", "likes", "tea"]'
        )
    return [
        values.text(given[0], f"the subject of {field}"),
        values.text(given[1], f"the predicate of {field}"),
        term(given[2], f"the object of {field}"),
    ]


def _variables(checked: Any) -> set[str]:
    return {part for pattern in checked for part in pattern if is_variable(part)}
