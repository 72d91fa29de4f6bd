"""Refusing filters in other systems' syntax, which would be read as values and match nothing."""

from typing import Any

from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput

# Our operators, each with its names in other systems. Those that we lack are under "".
_SYNONYMS = {
    "$eq": "eq equal equals equalto is exact = ==",
    "$ne": "ne neq not notequal notequals notequalto isnot != <>",
    "$gt": "gt greaterthan >",
    "$gte": "gte ge greaterthanequal greaterthanorequal greaterthanorequals greaterorequal >=",
    "$lt": "lt lessthan <",
    "$lte": "lte le lessthanequal lessthanorequal lessthanorequals lessorequal <=",
    "$in": "in any anyof oneof containsany",
    "": "nin notin all between range exists isnull like ilike regex match contains icontains "
    "notcontains containsall startswith beginswith endswith iexact has elemmatch",
}
_OURS = {word: ours for ours, words in _SYNONYMS.items() for word in words.split()}
_CONNECTIVES = {"and", "or", "not", "nor", "must", "mustnot", "should", "andall", "orall", "allof"}
# The keys of clauses such as {"field": "a", "op": "eq", "value": 1}.
_CLAUSES = (
    {"operator", "conditions"},
    {"operator", "operands"},
    {"operator", "path"},
    {"operator", "field", "value"},
    {"operator", "key", "value"},
    {"op", "field", "value"},
    {"key", "match"},
    {"key", "range"},
)
_KEYWORDS = {*_OURS, *_CONNECTIVES, "filter", "filters", "where", "bool", "term", "terms", "expr"}
_ADVICE = 'Write {"key": value} or {"key": {"$gte": value}}. For a choice of values, use $in'


def has_operators(condition: object) -> bool:
    return isinstance(condition, dict) and any(name.startswith("$") for name in condition)


def refuse_foreign(where: JsonObject, field: str) -> None:
    """Raise `InvalidInput`, showing our syntax, if a filter uses another system's.

    Anything under `$eq` is literal, and is never refused.
    """
    plain = {
        key: wanted
        for key, wanted in where.items()
        if not (isinstance(wanted, dict) and "$eq" in wanted)
    }
    if _is_clause(plain):
        raise InvalidInput(f"{field} is in another system's syntax. {_ADVICE}")
    for key, wanted in plain.items():
        if problem := _problem(key, wanted):
            raise InvalidInput(
                f'{field} {problem}. To match this very value, write {{{key!r}: {{"$eq": ...}}}}'
            )


def _is_clause(where: JsonObject) -> bool:
    if where.keys() == {"type", "key", "value"}:
        return _normalised(str(where["type"])) in _OURS
    return any(keys <= where.keys() for keys in _CLAUSES)


def _problem(key: str, wanted: Any) -> str | None:
    word = _normalised(key)
    is_connective = key in ("AND", "OR") and isinstance(wanted, list)
    if is_connective or (word in _KEYWORDS and (key.startswith("$") or _holds_conditions(wanted))):
        return f"has no {key}. {_ADVICE}"
    name, _, suffix = key.replace(" ", "__").rpartition("__")
    if name and _normalised(suffix) in _OURS and ("__" in key or not suffix.isalpha()):
        return _misspelt(key[: -len(suffix)].rstrip("_ "), suffix)
    if has_operators(wanted):
        return None
    if isinstance(wanted, dict) and wanted and all(_normalised(name) in _OURS for name in wanted):
        return _misspelt(key, next(iter(wanted)))
    if _nests_operator(wanted):
        return f"can't compare within the value of {key!r}. {_ADVICE}"
    return None


def _misspelt(key: str, operator: str) -> str:
    if ours := _OURS[_normalised(operator)]:
        return f'has no operator {operator!r}. Write {{{key!r}: {{"{ours}": ...}}}}'
    return f"has no operator {operator!r}. Use {' '.join(filter(None, _SYNONYMS))}"


def _holds_conditions(wanted: Any) -> bool:
    members = wanted if isinstance(wanted, list) else [wanted]
    return not has_operators(wanted) and any(isinstance(member, dict) for member in members)


def _nests_operator(wanted: Any) -> bool:
    if isinstance(wanted, dict):
        found = (name.startswith("$") and _normalised(name) in _OURS for name in wanted)
        return any(found) or any(map(_nests_operator, wanted.values()))
    return isinstance(wanted, list) and any(map(_nests_operator, wanted))


def _normalised(name: str) -> str:
    return name.lower().lstrip("$").replace("_", "").replace(" ", "")
