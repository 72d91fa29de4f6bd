"""LangGraph's filters on values and on namespaces, with the meaning that InMemoryStore gives them.

They differ from our `where`: objects match by their named fields, and text may be a number.
"""

import operator
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Any

from langgraph.store.base import ListNamespacesOp, MatchCondition

from wellkept import limits
from wellkept.common import values
from wellkept.errors import InvalidInput
from wellkept.framework_state import namespaces
from wellkept.framework_state.namespaces import Namespace
from wellkept.items.filters import Predicate

_Test = Callable[[Any], bool]
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_COMPARISONS = [*_EQUALITIES, *_ORDERINGS, "$in", "$nin"]
_COMBINATIONS = ["$and", "$or", "$not"]
# Other stores' spellings. Read as the names of fields, they would quietly match nothing.
_SPELLINGS = {name[1:]: name for name in _COMPARISONS + _COMBINATIONS} | {
    "=": "$eq",
    "==": "$eq",
    "!=": "$ne",
    "neq": "$ne",
    "not_in": "$nin",
    "not in": "$nin",
    ">": "$gt",
    ">=": "$gte",
    "ge": "$gte",
    "<": "$lt",
    "<=": "$lte",
    "le": "$lte",
}
_UNSUPPORTED = {"contains", "icontains", "like", "ilike", "regex", "exists", "between"}


def value_filter(wanted: Mapping[str, Any] | None) -> Predicate | None:
    checked = values.json_object(wanted, "filter", limits.FILTER_BYTES)
    return _compile_object(checked, outermost=True) if checked else None


def _compile_object(wanted: Mapping[str, Any], *, outermost: bool) -> _Test:
    """Compile a dict of fields and operators, all of which must match."""
    tests = [_compile_member(key, member, outermost) for key, member in wanted.items()]
    return lambda found: all(test(found) for test in tests)


def _compile_member(key: str, wanted: Any, outermost: bool) -> _Test:
    if key in _COMBINATIONS:
        return _compile_combination(key, wanted, outermost)
    if key.startswith("$") and not outermost:
        return _compile_comparison(key, wanted)
    if not (isinstance(wanted, dict) and list(wanted) == ["$eq"]):
        _refuse_misspelling(key, outermost)
    test = _compile_value(wanted)
    return lambda found: isinstance(found, dict) and test(_field(found, key))


def _refuse_misspelling(key: str, outermost: bool) -> None:
    field, _, last = key.rpartition("__")
    right = _SPELLINGS.get(last.lower())
    if key.startswith("$"):
        remedy = f"Only {' '.join(_COMBINATIONS)} go outside a field"
    elif field and right:
        remedy = f'Write {{"{field}": {{"{right}": ...}}}}'
    elif right and (right in _COMBINATIONS or not outermost):
        remedy = f"Write {right}"
    elif last.lower() in _UNSUPPORTED and (field or not outermost):
        remedy = f"Use {' '.join(_COMPARISONS)}"
    else:
        return
    raise InvalidInput(
        f"filter has the unknown operator {key!r}. {remedy}. "
        f'To match a field of that name, write {{"{key}": {{"$eq": ...}}}}'
    )


def _field(found: dict[str, Any], key: str) -> Any:
    """Return the field of this name or, failing that, the one at this dotted path."""
    if key in found:
        return found[key]
    value: Any = found
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _compile_value(wanted: Any) -> _Test:
    if isinstance(wanted, list):
        members = list(map(_compile_value, wanted))
        return lambda found: (
            isinstance(found, list)
            and len(found) == len(members)
            and all(map(operator.call, members, found))
        )
    if not isinstance(wanted, dict):
        return _compile_comparison("$eq", wanted)
    if not wanted:
        return lambda found: isinstance(found, dict)
    return _compile_object(wanted, outermost=False)


def _compile_combination(name: str, wanted: Any, outermost: bool) -> _Test:
    parts = [wanted] if name == "$not" else wanted
    if not (parts and isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
        expected = "a filter" if name == "$not" else "a list of one or more filters"
        raise values.wrong_type(f"{name} in filter", expected, wanted)
    tests = [_compile_object(part, outermost=outermost) for part in parts]
    if name == "$not":
        return lambda found: not tests[0](found)
    combine = any if name == "$or" else all
    return lambda found: combine(test(found) for test in tests)


def _compile_comparison(name: str, bound: Any) -> _Test:
    if equality := _EQUALITIES.get(name):
        return lambda found: equality(found, bound)
    if name in ("$in", "$nin"):
        if not isinstance(bound, list):
            raise values.wrong_type(f"{name} in filter", "a list", bound)
        return lambda found: (found in bound) == (name == "$in")
    if (ordering := _ORDERINGS.get(name)) is None:
        known = " ".join(_COMPARISONS + _COMBINATIONS)
        raise InvalidInput(f"filter has the unknown operator {name!r}. Use {known}")
    if (number := _number(bound)) is not None:
        return lambda found: (own := _number(found)) is not None and ordering(own, number)
    if not isinstance(bound, str):
        raise values.wrong_type(f"{name} in filter", "a number or text", bound)
    return lambda found: isinstance(found, str) and ordering(found, bound)


def _number(value: Any) -> float | None:
    try:
        return value if isinstance(value, int) else float(value)
    except (TypeError, ValueError):
        return None


def fixed_prefix(op: ListNamespacesOp) -> Namespace:
    """Return the labels with which every match must start."""
    paths = (c.path for c in op.match_conditions or () if c.match_type == "prefix")
    return tuple(takewhile(lambda label: label != "*", namespaces.checked(next(paths, ()))))


def matches(condition: MatchCondition, namespace: Namespace) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInput(f'match_type must be "prefix" or "suffix", not {condition.match_type!r}')
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    long_enough = len(namespace) >= len(condition.path)
    return long_enough and all(wanted in ("*", label) for wanted, label in pairs)
