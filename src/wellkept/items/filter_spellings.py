"""Refusing filters in other systems' syntax, which would be read as values and match nothing."""

from typing import Any

from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput

# Each of our operators, with its names elsewhere. Under "" are those that we lack.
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
_JOINTS = {"and", "or", "not", "nor", "must", "mustnot", "should", "andall", "orall", "allof"}
# A filter with all the keys of one of these describes its comparison instead of stating it.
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
_KEYWORDS = {*_OURS, *_JOINTS, "filter", "filters", "where", "bool", "term", "terms", "expr"}
_FORM = 'Write {"key": value} or {"key": {"$gte": value}}. For a choice of values, use $in'


def has_operators(condition: object) -> bool:
    return isinstance(condition, dict) and any(name.startswith("$") for name in condition)


def refuse_foreign(where: JsonObject, field: str) -> None:
    """Raise `InvalidInput` with our spelling. Under `$eq`, any key and any value are literal."""
    plain = {
        key: wanted
        for key, wanted in where.items()
        if not (isinstance(wanted, dict) and "$eq" in wanted)
    }
    if _is_clause(plain):
        raise InvalidInput(f"{field} is in another system's syntax. {_FORM}")
    for key, wanted in plain.items():
        if problem := _problem(key, wanted):
            raise InvalidInput(
                f'{field} {problem}. To match this very value, write {{{key!r}: {{"$eq": ...}}}}'
            )


def _is_clause(where: JsonObject) -> bool:
    if where.keys() == {"type", "key", "value"}:
        return _word(str(where["type"])) in _OURS
    return any(keys <= where.keys() for keys in _CLAUSES)


def _problem(key: str, wanted: Any) -> str | None:
    word = _word(key)
    is_joint = key in ("AND", "OR") and isinstance(wanted, list)
    if is_joint or (word in _KEYWORDS and (key.startswith("$") or _holds_conditions(wanted))):
        return f"has no {key}. {_FORM}"
    name, _, suffix = key.replace(" ", "__").rpartition("__")
    if name and _word(suffix) in _OURS and ("__" in key or not suffix.isalpha()):
        return _misspelt(key[: -len(suffix)].rstrip("_ "), suffix)
    if has_operators(wanted):
        return None
    if isinstance(wanted, dict) and wanted and all(_word(name) in _OURS for name in wanted):
        return _misspelt(key, next(iter(wanted)))
    if _nests_operator(wanted):
        return f"can't compare within the value of {key!r}. {_FORM}"
    return None


def _misspelt(key: str, operator: str) -> str:
    if ours := _OURS[_word(operator)]:
        return f'has no operator {operator!r}. Write {{{key!r}: {{"{ours}": ...}}}}'
    return f"has no operator {operator!r}. Use {' '.join(filter(None, _SYNONYMS))}"


def _holds_conditions(wanted: Any) -> bool:
    members = wanted if isinstance(wanted, list) else [wanted]
    return not has_operators(wanted) and any(isinstance(member, dict) for member in members)


def _nests_operator(wanted: Any) -> bool:
    if isinstance(wanted, dict):
        found = (name.startswith("$") and _word(name) in _OURS for name in wanted)
        return any(found) or any(map(_nests_operator, wanted.values()))
    return isinstance(wanted, list) and any(map(_nests_operator, wanted))


def _word(name: str) -> str:
    return name.lower().lstrip("$").replace("_", "").replace(" ", "")
