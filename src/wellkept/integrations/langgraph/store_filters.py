"""LangGraph's filters on values and on namespaces, with the meaning that InMemoryStore gives them.

They differ from our `where`: objects match by their named fields, and text may be a number.
"""

import operator
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Any

from langgraph.store.base import ListNamespacesOp, MatchCondition

from wellkept import limits, values
from wellkept.errors import InvalidInput
from wellkept.items.filters import Predicate
from wellkept.memory.frameworks import namespaces
from wellkept.memory.frameworks.namespaces import Namespace

_Test = Callable[[Any], bool]
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}


def value_filter(wanted: Mapping[str, Any] | None) -> Predicate | None:
    checked = values.json_object(wanted, "filter", limits.FILTER_BYTES)
    return _fields(checked) if checked else None


def _fields(wanted: Mapping[str, Any]) -> _Test:
    tests = {key: _test(member) for key, member in wanted.items()}
    return lambda found: (
        isinstance(found, dict) and all(test(found.get(key)) for key, test in tests.items())
    )


def _test(wanted: Any) -> _Test:
    if isinstance(wanted, list):
        members = list(map(_test, wanted))
        return lambda found: (
            isinstance(found, list)
            and len(found) == len(members)
            and all(map(operator.call, members, found))
        )
    if not isinstance(wanted, dict):
        return _comparison("$eq", wanted)
    if not any(key.startswith("$") for key in wanted):
        return _fields(wanted)
    comparisons = [_comparison(name, bound) for name, bound in wanted.items()]
    return lambda found: all(test(found) for test in comparisons)


def _comparison(name: str, bound: Any) -> _Test:
    if equality := _EQUALITIES.get(name):
        return lambda found: equality(found, bound)
    if (ordering := _ORDERINGS.get(name)) is None:
        known = " ".join([*_EQUALITIES, *_ORDERINGS])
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
    """Labels with which every match must start."""
    paths = (c.path for c in op.match_conditions or () if c.match_type == "prefix")
    return tuple(takewhile(lambda label: label != "*", namespaces.checked(next(paths, ()))))


def matches(condition: MatchCondition, namespace: Namespace) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInput(f'match_type must be "prefix" or "suffix", not {condition.match_type!r}')
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    long_enough = len(namespace) >= len(condition.path)
    return long_enough and all(wanted in ("*", label) for wanted, label in pairs)
